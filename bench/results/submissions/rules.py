"""Which runs may be entries, and what of a result can be checked without any data."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from bench.errors import BenchError
from bench.results.result import Result
from bench.scoring.scorecard import Cell
from bench.scoring.verdict import decide, measure_controls, weakest_gain
from bench.splitting.audit import Audit, audit_split
from bench.splitting.design import Design
from bench.splitting.frozen import published_split
from bench.splitting.split import Split
from bench.tabular import MAX_ROWS
from bench.tasks.builtin import TASKS

SEEDS = ([0], [0, 1, 2])
"""Fixed, so that nobody submits the luckiest of many."""
TOLERANCE = 1e-6
"""Sums of floats differ in their last digits from one machine to another."""
_ORACLE = "oracle_llm"


@cache
def frozen_design(task: str) -> Design:
    return Design.published(TASKS[task])


@cache
def frozen_split(task: str, name: str) -> Split:
    return published_split(TASKS[task], name)


@cache
def frozen_audit(task: str, name: str) -> Audit:
    return audit_split(frozen_design(task), frozen_split(task, name))


def is_strict(result: Result) -> bool:
    """Only a strict run keeps its predictions, is rescored, and can be ranked."""
    return result.split.ranked and not result.diagnostic and result.request.train_on == "signal"


def check_eligible(result: Result) -> None:
    request = result.request
    if result.data.kind == "simulated" or request.demo:
        raise BenchError("The run used simulated data. Run it again without --demo.")
    if result.data.kind == "own" or result.task not in TASKS:
        raise BenchError(
            "The run used your own data, which nobody else can rescore. The leaderboard takes "
            f"these tasks: {', '.join(TASKS)}."
        )
    has_folds = len(frozen_split(result.task, result.split.name).folds) > 1
    flags = {
        "--limit": request.limit is not None,
        "--on validation": request.on != "test",
        "--fold": request.fold is not None and has_folds,
        "--task-set": bool(request.task_settings),
    }
    if used := [flag for flag, is_used in flags.items() if is_used]:
        raise BenchError(
            "An entry covers the task's own test trials, in every fold. Run it again without "
            f"{' and '.join(used)}; finished folds are reused."
        )
    if sorted(result.seeds) not in SEEDS:
        given = ",".join(map(str, result.seeds))
        raise BenchError(f"The run has the seeds {given}. Use --seeds 0 or --seeds 0,1,2.")


def check_consistent(result: Result) -> None:
    """Whatever follows from the frozen split, the request or the cells is worked out again."""
    request, task, split = result.request, result.task, result.split.name
    is_clean = frozen_audit(task, split).clean
    is_diagnostic = result.diagnostic or bool(request.leak) or result.model == _ORACLE
    expected: dict[str, Any] = {
        "task": request.task,
        "seeds": request.seeds,
        "diagnostic": is_diagnostic,
        "split": {
            "name": request.split or TASKS[task].default_split,
            "sha256": frozen_split(task, split).sha256,
            "ranked": is_clean,
            "audit": {"clean": is_clean},
        },
    }
    if not request.leak:
        expected["strict"] = None
    stated = result.model_dump()
    refuse_differences(stated, expected, "the request and the frozen split give")
    if sorted(result.by_seed) != sorted(result.seeds) or result.primary not in result.metrics:
        raise BenchError("result.json lacks the scores of a seed, or its primary metric.")
    if not result.cells or not all(map(_is_possible, result.cells)):
        raise BenchError("result.json needs cells, each with a percentage for all three controls.")

    controls = measure_controls(result.cells, result.pooled_folds)
    gain = weakest_gain(controls)
    score = sum(cell.real for cell in result.cells) / sum(cell.n_stimuli for cell in result.cells)
    expected = {
        "verdict": decide(gain, len(result.cells), True, is_diagnostic or not is_clean),
        "gain": gain.model_dump(),
        "controls": {name: control.model_dump() for name, control in controls.items()},
        "metrics": {result.primary: {"value": score}},
    }
    refuse_differences(stated, expected, "its own cells give")


def refuse_differences(stated: Any, expected: Any, authority: str) -> None:
    if found := list(_differences(stated, expected, "")):
        path, theirs, ours = found[0]
        more = f" {len(found) - 1:,} more values differ." if len(found) > 1 else ""
        raise BenchError(
            f"In result.json, {path} is {_brief(theirs)}, but {authority} {_brief(ours)}.{more}"
        )


def _is_possible(cell: Cell) -> bool:
    sums = [cell.real, *cell.controls.values()]
    return (
        cell.controls.keys() == {"shuffle", "swap", "noise"}
        and 0 < cell.n_stimuli <= MAX_ROWS
        and all(0 <= total <= 100 * cell.n_stimuli + TOLERANCE for total in sums)
    )


def _differences(stated: Any, expected: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """A mapping is compared on the expected keys."""
    if isinstance(stated, dict) and isinstance(expected, dict):
        for key, value in expected.items():
            yield from _differences(stated.get(key), value, f"{path}.{key}".lstrip("."))
    elif isinstance(stated, tuple) and isinstance(expected, tuple) and len(stated) == len(expected):
        for at, (theirs, ours) in enumerate(zip(stated, expected, strict=True)):
            yield from _differences(theirs, ours, f"{path}[{at}]")
    elif isinstance(stated, float) and isinstance(expected, float):
        if not math.isclose(stated, expected, abs_tol=TOLERANCE):
            yield path, stated, expected
    elif stated != expected:
        yield path, stated, expected


def _brief(value: object) -> str:
    return f"{value:.6f}" if isinstance(value, float) else f"{value!s:.80}"
