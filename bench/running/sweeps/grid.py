"""The sweep file: grids of options, each list an axis."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, Field, JsonValue, PositiveInt

from bench.errors import BenchError
from bench.records import Record
from bench.results.request import Request
from bench.tasks.own import is_own_task

MAX_CELLS = 10_000
Axis = JsonValue
"""One value, or a list of values to try."""


class Grid(Record):
    """The options of `bench run`. A setting whose value is a list needs a list of lists."""

    task: Axis = Field(default=None, validation_alias=AliasChoices("task", "tasks"))
    model: Axis = Field(default=None, validation_alias=AliasChoices("model", "models"))
    split: Axis = Field(default=None, validation_alias=AliasChoices("split", "splits"))
    preset: Axis = None
    seeds: tuple[int, ...] | None = None
    """Pooled within each cell, as `--seeds` does."""
    fold: Axis = None
    on: Axis = None
    limit: Axis = None
    train_on: Axis = None
    leak: Axis = None
    demo: Axis = None
    demo_signal: Axis = None
    device: Axis = None
    set: dict[str, Axis] = Field(
        default_factory=dict, validation_alias=AliasChoices("set", "settings")
    )
    task_set: dict[str, Axis] = Field(default_factory=dict)


class Slurm(Record):
    minutes: PositiveInt = 240
    cpus: PositiveInt = 1
    gpus: PositiveInt | None = None
    memory_gb: PositiveInt | None = None
    partition: str | None = None
    account: str | None = None
    at_once: PositiveInt = 64
    requeues: int = Field(default=20, ge=0)


class SweepFile(Grid):
    """Options at the top hold for every `[[grid]]`. With none, they are the grid."""

    format: Literal[1] = 1
    grid: tuple[Grid, ...] = ()
    slurm: Slurm = Field(default_factory=Slurm)


def read_sweep(path: Path, demo: bool, smoke: bool) -> tuple[list[Request], Slurm]:
    """`demo` and `smoke` swap in simulated data; `smoke` keeps only each axis's first value."""
    if not path.is_file():
        raise BenchError(f"There is no sweep file {path}.")
    sweep = SweepFile.from_toml(path)
    requests: dict[str, Request] = {}
    for grid in sweep.grid or [Grid()]:
        axes = _axes(sweep) | _axes(grid)
        if smoke:
            axes = {
                key: values if key[1] == "model" else values[:1] for key, values in axes.items()
            }
        if len(requests) + math.prod(map(len, axes.values())) > MAX_CELLS:
            raise BenchError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")
        if empty := [name for (_, name), values in axes.items() if not values]:
            raise BenchError(f"{path}: the list of values for {empty[0]} is empty.")
        for options in _cells(axes, path.parent):
            if demo or smoke:
                options |= {"demo": True, "preset": "small"}
            if smoke:
                options |= {"seeds": (0,), "fold": 0, "limit": 1}
            request = Request.checked(options, path)
            requests[request.command()] = request
    return list(requests.values()), sweep.slurm


def _axes(grid: Grid) -> dict[tuple[str, str], list[Any]]:
    """By (table, name), where the table of a plain option is empty."""
    given = grid.model_dump(include={*Grid.model_fields} - {"set", "task_set"}, exclude_none=True)
    tables = {"": given, "settings": grid.set, "task_settings": grid.task_set}
    return {
        (table, name): value if isinstance(value, list) else [value]
        for table, values in tables.items()
        for name, value in values.items()
    }


def _cells(axes: Mapping[tuple[str, str], list[Any]], folder: Path) -> Iterator[dict[str, Any]]:
    for values in itertools.product(*axes.values()):
        options: dict[str, Any] = {"settings": {}, "task_settings": {}}
        for (table, name), value in zip(axes, values, strict=True):
            if table:
                options[table][name] = value
            elif name in ("task", "model") and (is_own_task(str(value)) or ".py:" in str(value)):
                options[name] = str(folder.resolve() / value)
            elif value != "none":  # TOML has no null.
                options[name] = value
        yield options
