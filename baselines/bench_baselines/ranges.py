"""The ranges of the baselines' settings, which `--set` enforces."""

from typing import Annotated

from pydantic import Field

from bench import BenchError

Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


def require_multiple(model: object, setting: str, of: str) -> None:
    whole, part = getattr(model, setting), getattr(model, of)
    if whole % part:
        raise BenchError(f"{setting}={whole} is not a multiple of {of}={part}. Change either.")
