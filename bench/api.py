"""The Python API. The commands call these functions, and then print."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from bench.contract import Examples
from bench.errors import BenchError
from bench.results.request import Leak, Preset, Request
from bench.results.run_folder import Run, check_destination, runs_in
from bench.results.tables import ResultsTable, tabulate
from bench.results.tracking import mirror
from bench.running import exchange, model_check
from bench.running.configured import Configured
from bench.running.models import find_model
from bench.running.plan import Plan
from bench.running.run import execute
from bench.scoring import verdict
from bench.scoring.bare import Columns, score_bare_file
from bench.scoring.scorecard import Scorecard
from bench.tasks.data import DataSummary
from bench.tasks.preparing import prepare_task

RunLike = Run | str | Path


class DataOptions(TypedDict, total=False):
    """Choose the trials, as the flags of the same names do."""

    split: str | None
    task_settings: Mapping[str, Any]
    fold: int | None
    on: Literal["test", "validation"]
    limit: int | None
    demo: bool
    demo_signal: float | None


class RunOptions(DataOptions, total=False):
    preset: Preset | None
    settings: Mapping[str, Any]
    seeds: Sequence[int]
    train_on: Literal["signal", "noise"]
    leak: Leak | None
    device: str | None


@dataclass(frozen=True)
class TrainingData:
    """What a model is fitted on. Test trials are only ever given blind."""

    train: Examples
    validation: Examples


def prepare(
    task: str | Path, source: str | Path | None = None, text_only: bool = False
) -> DataSummary:
    """Read a task's files into its store, downloading them unless `source` names them."""
    return prepare_task(str(task), Path(source) if source else None, text_only).summary()


def prepare_model(
    model: str | type, preset: Preset = "default", settings: Mapping[str, Any] | None = None
) -> dict[str, str]:
    """Fetch a model's pretrained weights, and give their revisions."""
    return Configured.of(find_model(model), preset, settings or {}).weights


def load(task: str | Path, **options: Unpack[DataOptions]) -> TrainingData:
    """The training and validation examples of a fold, by default the first."""
    plan = _plan(task, "", options)
    fold = plan.fold(plan.fold_numbers[0])
    return TrainingData(fold.feed.examples(fold.train), fold.feed.examples(fold.validation))


def run(
    task: str | Path,
    model: str | type,
    *,
    out: str | Path | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Fit a model, decode the test trials and their controls blind, and score the outputs.

    `model` is a name, `file.py:Class`, or a class. Finished work is reused, except for a class.
    """
    source = find_model(model)
    request = _request(task, model if isinstance(model, str) else source.name, options)
    _check_out(out)
    return _deliver(execute(request, source), out)


def export(task: str | Path, out: str | Path, **options: Unpack[DataOptions]) -> None:
    """Write a task's training data and blind test signals as plain files."""
    exchange.export(_plan(task, "", options), Path(out))


def score_export(
    file: str | Path,
    task: str | Path,
    *,
    model: str | None = None,
    output_column: str | None = None,
    out: str | Path | None = None,
    **options: Unpack[DataOptions],
) -> Run:
    """Score the `{id, output}` rows that answer an export made with the same options."""
    _check_out(out)
    plan = _plan(task, model or Path(file).stem, options)
    headings = Columns(output=output_column).output_headings
    return _deliver(exchange.score_exported(plan, Path(file), headings), out)


def score(
    file: str | Path,
    noise: str | Path | None = None,
    target_column: str | None = None,
    output_column: str | None = None,
) -> Scorecard:
    """Score a table of targets and outputs; `noise` holds the same model's outputs for noise."""
    columns = Columns(target_column, output_column)
    return score_bare_file(Path(file), Path(noise) if noise else None, columns)


def compare(first: RunLike, second: RunLike) -> verdict.Comparison:
    """The first run minus the second, paired over cells."""
    return verdict.compare(_opened(first).result, _opened(second).result)


def table(
    runs: RunLike | Iterable[RunLike],
    by: str | None = None,
    metric: str | None = None,
    plot: str | Path | None = None,
) -> ResultsTable:
    """A row per run, or columns `by` subject or setting. A folder stands for the runs in it."""
    given: Iterable[RunLike] = [runs] if isinstance(runs, RunLike) else runs
    found = ([run] if isinstance(run, Run) else runs_in(Path(run)) for run in given)
    arranged = tabulate([run for several in found for run in several], by, metric)
    if plot:
        from bench.results.plots import plot_table

        plot_table(arranged, Path(plot))
    return arranged


def tsne(run: RunLike, out: str | Path) -> None:
    """Draw how a run's fitted encoder arranges the validation steps."""
    from bench.running.embedding import plot_embedding

    plot_embedding(_opened(run).result, Path(out))


def check_model(
    model: str | type,
    task: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    device: str | None = None,
) -> list[model_check.CheckResult]:
    """Check a model against the contract. A result with a `problem` is a failed check."""
    name = str(task) if task else None
    return model_check.check_model(find_model(model), name, settings or {}, device)


def _opened(run: RunLike) -> Run:
    return run if isinstance(run, Run) else Run.open(run)


def _request(task: str | Path, model: str, options: Mapping[str, Any]) -> Request:
    return Request.checked({"task": str(task), "model": model, **options}, "Options")


def _plan(task: str | Path, model: str, options: Mapping[str, Any]) -> Plan:
    if extra := options.keys() - DataOptions.__optional_keys__:
        raise BenchError(f"{', '.join(sorted(extra))} applies to a run only.")
    return Plan.of(_request(task, model, options))


def _check_out(out: str | Path | None) -> None:
    if out is not None:
        check_destination(Path(out))


def _deliver(finished: Run, out: str | Path | None) -> Run:
    delivered = finished if out is None else finished.copy_to(Path(out))
    mirror(finished)
    return delivered
