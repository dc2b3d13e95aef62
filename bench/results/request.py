"""Everything that defines a run."""

import json
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator
from pydantic_core import to_jsonable_python

from bench.records import Record

Preset = Literal["paper", "default", "small"]
Leak = Literal["teacher-forcing", "first-word", "test-selection"]
DEFAULT_DEMO_SIGNAL = 1.0


def _as_json(settings: Any) -> Any:
    """Python callers pass tuples, paths and numpy values too."""
    return to_jsonable_python(
        settings, fallback=lambda v: v.tolist() if hasattr(v, "tolist") else repr(v)
    )


Settings = Annotated[dict[str, JsonValue], BeforeValidator(_as_json)]


class Request(Record):
    """The options of `bench run`, which `docs/reference.md` describes."""

    task: str
    model: str
    split: str | None = None
    preset: Preset | None = None
    settings: Settings = Field(default_factory=dict)
    task_settings: Settings = Field(default_factory=dict)
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**32)], ...] = Field(default=(0,), min_length=1)
    fold: int | None = Field(default=None, ge=0)
    on: Literal["test", "validation"] = "test"
    limit: int | None = Field(default=None, ge=1)
    train_on: Literal["signal", "noise"] = "signal"
    leak: Leak | None = None
    demo: bool = False
    demo_signal: float | None = Field(default=None, ge=0, le=100)
    device: str | None = Field(default=None, pattern=r"^[a-z]+(:\d+)?$")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is given twice")
        if self.demo_signal is not None and not self.demo:
            raise ValueError("--demo-signal needs --demo")
        return self

    @property
    def chosen_preset(self) -> Preset:
        return self.preset or ("small" if self.demo else "default")

    @property
    def simulated_signal(self) -> float | None:
        """The strength of the planted signal, or None for real data."""
        if not self.demo:
            return None
        return DEFAULT_DEMO_SIGNAL if self.demo_signal is None else self.demo_signal

    def command(self) -> str:
        """The shell command that makes this request."""
        words = ["bench", "run"]
        for name, value in self.model_dump(exclude_defaults=True).items():
            flag = {"settings": "--set", "task_settings": "--task-set"}.get(name)
            if flag:
                words += [w for key in value for w in (flag, f"{key}={_spelt(value[key])}")]
            elif name == "seeds":
                words += ["--seeds", ",".join(map(str, value))]
            else:
                words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        return shlex.join(words)


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
