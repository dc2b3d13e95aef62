"""Reads a user's own recordings, described by a `task.toml` and a table of trials."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, field_validator

from bench.data.source import Kind, Part, Recording, StepFormat
from bench.data.store_writer import write_store
from bench.data.trials import Trial, Trials, grouped
from bench.errors import BenchError
from bench.files import digest, home
from bench.forms import Form
from bench.records import Record
from bench.tabular import Table, read_table
from bench.tasks.builtin import TASKS
from bench.tasks.data import TaskData
from bench.tasks.task import Task
from bench.text import words

_REQUIRED = {name: [name] for name in ("subject", "target", "signal")}
_OPTIONAL = {name: [name] for name in ("group", "position", "start", "stop", "step_texts")}
_SHARED_ORDER = 0.6
"""The share of successions on which recordings agree, above which they have one order."""


class TaskFile(Record):
    format: Literal[1] = 1
    name: str = Field(pattern=r"^\w[\w .-]{0,79}$")
    target: Literal["text", "class"]
    trials: str
    sampling_rate: float | None = Field(default=None, gt=0)
    channels: tuple[str, ...] | None = None
    step_shape: tuple[PositiveInt, ...] | None = None
    simulated: bool = False

    @field_validator("name")
    @classmethod
    def _is_new(cls, name: str) -> str:
        if name in TASKS:
            raise ValueError(f"{name} is a built-in task; choose another name")
        return name


def is_own_task(name: str) -> bool:
    return name.lower().endswith(".toml")


def open_own_task(path: Path) -> TaskData:
    """Bring the task's store up to date with its files, and open it."""
    if not path.is_file():
        raise BenchError(f"There is no task file {path}.")
    described = TaskFile.from_toml(path)
    table = read_table(_beside(path, described.trials), _REQUIRED, _OPTIONAL)
    files = [_beside(path, name) for name in table.filled("signal")]
    rows_of = {files[rows[0]]: rows.tolist() for rows in grouped(files)}
    shapes = _shapes(table, rows_of)
    trials = _trials(table, [shapes[file][0] for file in files], described.target == "text")
    form = _form(described, trials)
    if form is Form.SENTENCE:
        trials = [trial._replace(step_texts=()) for trial in trials]

    read = partial(_read, table, rows_of, trials, "simulated" if described.simulated else "own")
    store = write_store(
        home() / "stores" / f"own-{digest(str(path.resolve()))[:12]}",
        form,
        _step_format(path, described, shapes[files[0]][1]),
        [Part(str(table.path), [path, table.path, *rows_of], read)],
    )
    task = Task(
        name=described.name,
        summary=str(path),
        form=form,
        default_split="by-stimuli" if form.is_text else "within-subject",
        validation_share=0.1 if form.is_text else 0.2,
        test_share=0.2,
        shared_order=form.is_text and _has_one_order(store.trials),
    )
    return TaskData(task, store, path.parent.resolve() / "splits")


def _step_format(path: Path, described: TaskFile, width: int) -> StepFormat:
    shape = described.step_shape or (width,)
    if math.prod(shape) != width:
        raise BenchError(f"{path}: step_shape {list(shape)} does not make {width} features.")
    if described.channels and len(described.channels) != shape[-1]:
        raise BenchError(f"{path}: {len(described.channels)} channels, but {shape[-1]} are due.")
    return StepFormat(shape, described.sampling_rate, described.channels)


def _beside(task_file: Path, name: str) -> Path:
    return task_file.parent / name.replace("\\", "/")


def _load(table: Table, row: int, file: Path) -> NDArray[Any]:
    try:
        array = np.lib.format.open_memmap(file, mode="r")
    except FileNotFoundError:
        raise table.fault(row, "signal", f"there is no file {file}.") from None
    except (OSError, ValueError, EOFError) as error:
        raise table.fault(row, "signal", f"{file} is not a .npy of numbers: {error}") from None
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not array.size:
        found = f"{array.dtype} of shape {array.shape}"
        raise table.fault(row, "signal", f"{file} must be steps x features, not {found}.")
    return array


def _shapes(table: Table, rows_of: dict[Path, list[int]]) -> dict[Path, tuple[int, ...]]:
    shapes = {file: _load(table, rows[0], file).shape for file, rows in rows_of.items()}
    ((usual, _),) = Counter(shape[1] for shape in shapes.values()).most_common(1)
    for file, (_, width) in shapes.items():
        if width != usual:
            problem = f"{file} has {width} features (columns), but others have {usual}."
            raise table.fault(rows_of[file][0], "signal", problem)
    return shapes


def _read(
    table: Table, rows_of: dict[Path, list[int]], trials: list[Trial], kind: Kind
) -> Iterator[Recording]:
    """Only the steps that trials use are checked and kept; a NaN between trials is harmless."""
    for file, rows in rows_of.items():
        array = _load(table, rows[0], file)
        steps = np.zeros(array.shape, array.dtype)
        for row in rows:
            span = slice(trials[row].start, trials[row].stop)
            steps[span] = array[span]
            if not np.isfinite(steps[span]).all():
                step = span.start + np.argwhere(~np.isfinite(steps[span]))[0, 0]
                raise table.fault(row, "signal", f"{file} has a NaN or infinity at step {step}.")
        yield Recording(steps, [trials[row] for row in rows], kind)


def _trials(table: Table, file_lengths: list[int], is_text: bool) -> list[Trial]:
    given = {name for name, cells in table.columns.items() if "".join(cells).strip()}
    subjects, targets = table.filled("subject"), table.filled("target")
    groups = table.filled("group") if "group" in given else ["all"] * len(table)
    starts = table.integers("start") if "start" in given else [0] * len(table)
    stops = table.integers("stop") if "stop" in given else file_lengths
    times = table.integers("position") if "position" in given else list(range(len(table)))
    positions = _positions(table, subjects, groups, times, "position" in given)
    for column, names in ("subject", subjects), ("target", [] if is_text else targets):
        _refuse_case_variants(table, column, names)
    trials, slices = [], dict[tuple[str, int, int], int]()
    for row, (start, stop, length) in enumerate(zip(starts, stops, file_lengths, strict=True)):
        if not start < stop <= length:
            problem = f"steps {start} to {stop} are not within the {length} of its file."
            raise table.fault(row, "stop", problem)
        first = slices.setdefault((table.columns["signal"][row].strip(), start, stop), row)
        if first != row:
            problem = f"the same steps as in row {table.lines[first]}. Give each a start and stop."
            raise table.fault(row, "signal", problem)
        texts = _step_texts(table, row, targets[row], stop - start) if is_text else ()
        trials.append(
            Trial(subjects[row], groups[row], positions[row], start, stop, targets[row], texts)
        )
    return trials


def _refuse_case_variants(table: Table, column: str, names: list[str]) -> None:
    """`S1` and `s1` as two people would put one person on both sides of a split."""
    spellings: dict[str, str] = {}
    for row, name in enumerate(names):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise table.fault(row, column, f"{name!r} differs from {other!r} only in case.")


def _positions(
    table: Table, subjects: list[str], groups: list[str], times: list[int], given: bool
) -> list[int]:
    """Positions count trials, so times in other units, such as samples, become ranks."""
    positions = np.array(times)
    recordings = grouped(subjects, groups)
    for rows in recordings:
        order = rows[np.argsort(positions[rows], kind="stable")]
        for repeat in order[1:][np.diff(positions[order]) == 0]:
            raise table.fault(repeat, "position", "it occurs twice for this subject and group.")
    steps = np.concatenate([np.diff(np.sort(positions[rows])) for rows in recordings])
    if not given or np.mean(steps == 1 if len(steps) else 1) < 0.5:
        for rows in recordings:
            positions[rows] = np.argsort(np.argsort(positions[rows]))
    return positions.tolist()


def _step_texts(table: Table, row: int, target: str, steps: int) -> tuple[str, ...]:
    cell = table.columns["step_texts"][row].strip() if "step_texts" in table.columns else ""
    if not cell:
        return tuple(target.split()) if len(target.split()) == steps else ()
    try:
        texts = json.loads(cell) if cell.startswith('["') else cell.split("|")
        joined = " ".join(texts)
    except (ValueError, TypeError):
        raise table.fault(row, "step_texts", 'expected a|b|c or ["a", "b", "c"].') from None
    if len(texts) != steps:
        raise table.fault(row, "step_texts", f"{len(texts)} texts for {steps} steps.")
    if "".join(words(joined)) != "".join(words(target)):
        raise table.fault(row, "step_texts", "joined, they are not the words of the target.")
    return tuple(text.strip() for text in texts)


def _form(described: TaskFile, trials: list[Trial]) -> Form:
    if described.target == "class":
        return Form.EPOCHS
    return Form.WORDS if all(trial.step_texts for trial in trials) else Form.SENTENCE


def _has_one_order(trials: Trials) -> bool:
    """Whether a text is mostly followed by the same text. A lone recording counts as such."""
    successors = defaultdict[str, Counter[str]](Counter)
    for rows in grouped(trials.subject, trials.group):
        for text, following in pairwise(trials.stimulus[rows]):
            successors[text][following] += 1
    agreeing = sum(max(counts.values()) for counts in successors.values())
    return agreeing >= _SHARED_ORDER * sum(counts.total() for counts in successors.values())
