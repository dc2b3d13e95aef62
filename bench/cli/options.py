"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bench.errors import BenchError

TASK_HELP = "A task's name, or the path of a task.toml."
MODEL_HELP = "A model's name, or FILE.py:CLASS."

Split = Annotated[str | None, Option(help="The split. Default: the task's own.")]
Preset = Annotated[
    Literal["paper", "default", "small"] | None,
    Option(help="The published settings, a laptop's night, or minutes."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the model.")
]
TaskSettings = Annotated[
    list[str] | None,
    Option("--task-set", metavar="KEY=VALUE", help="window, stride or lag of fMRI. Unranked."),
]
Demo = Annotated[bool, Option("--demo", help="Use simulated data, and the small preset.")]
DemoSignal = Annotated[
    float | None, Option(help="Strength of the demo's planted signal: 0 is none. Default: 1.")
]
Device = Annotated[str | None, Option(help="A torch device. Default: cuda, or cpu.")]
Out = Annotated[Path | None, Option(help="A folder for a copy of the run's files.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]


def assignments(pairs: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise BenchError(f"Expected KEY=VALUE, but got {pair!r}.")
        if values.setdefault(key.strip(), value) != value:
            raise BenchError(f"{key} is set twice: to {values[key.strip()]} and to {value}.")
    return values
