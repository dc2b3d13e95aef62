"""Validated records, and reading them from JSON and TOML files."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.errors import BenchError

MAX_TOML_BYTES = 2**20


class Record(BaseModel):
    """Immutable, and refuses unknown fields and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Any, source: object) -> Self:
        """Validate a mapping or JSON bytes. A fault is reported as lying in `source`."""
        try:
            if isinstance(values, bytes):
                return cls.model_validate_json(values)
            return cls.model_validate(values)
        except ValidationError as error:
            raise BenchError(f"{source}: {cls._describe(error)}") from None

    @classmethod
    def from_json(cls, path: Path) -> Self:
        return cls.checked(path.read_bytes(), path)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise BenchError(f"{path} is over the limit of 1 MiB for a TOML file.")
        try:
            return cls.checked(tomllib.loads(read_text(path)), path)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise BenchError(f"{path} is not valid TOML: {error}.") from None

    @classmethod
    def _describe(cls, error: ValidationError) -> str:
        faults = []
        for fault in error.errors()[:5]:
            field = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
                faults.append(f"{field} is unknown (valid: {', '.join(cls.model_fields)})")
            elif field == "format" and fault["type"] == "literal_error":
                return f"format {fault['input']!r} is not one that this release reads. Upgrade it."
            else:
                message = fault["msg"].removeprefix("Value error, ")
                faults.append(f"{field}: {message}" if field else message)
        return "; ".join(faults) + "."


def read_text(path: Path) -> str:
    """A user's text file, with its line endings as they are."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BenchError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
