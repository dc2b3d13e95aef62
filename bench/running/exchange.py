"""Lets code in another environment take part: blind signals go out, and outputs come back."""

import json
import math
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench import __version__
from bench.contract import Steps
from bench.data.trials import Trials
from bench.errors import BenchError
from bench.files import atomic_path, file_digest
from bench.progress import track
from bench.results.predictions import match_ids
from bench.results.result import Provenance
from bench.results.run_folder import Run
from bench.running.blinding import Blinded
from bench.running.fold_job import FoldOutcome
from bench.running.noise import covering_slices
from bench.running.outputs import check_classes
from bench.running.plan import FoldData, Plan
from bench.running.run import record_run, run_folder
from bench.tabular import read_table

EXPORT_FORMAT = 1


def export(plan: Plan, out: Path) -> None:
    """Write `export.json`, and for each fold and partition a `.npy` and a `.jsonl`."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise BenchError(f"--out: {out} is not empty. Choose a new folder.")
    manifest = plan.data.store.manifest
    width = math.prod(manifest.steps.step_shape)
    with atomic_path(out.resolve()) as scratch:
        for number in track(plan.fold_numbers, "Exporting folds"):
            fold, folder = plan.fold(number), scratch / f"fold-{number}"
            folder.mkdir(parents=True)
            _write_examples(folder / "train", fold, fold.train, width)
            _write_examples(folder / "validation", fold, fold.validation, width)
            _write_test(folder / "test", fold, _blinded(plan, fold), width)
        description = {
            "format": EXPORT_FORMAT,
            "task": plan.data.task.name,
            "split": plan.split.name,
            "kind": manifest.kind,
            "form": manifest.form,
            "folds": [f"fold-{number}" for number in plan.fold_numbers],
            **vars(manifest.steps),
        }
        (scratch / "export.json").write_text(json.dumps(description, indent=2) + "\n")


def score_exported(plan: Plan, path: Path, output_headings: Sequence[str]) -> Run:
    """Score `{id, output}` rows for the test signals of every fold of an export."""
    table = read_table(path, {"id": ["id"], "output": output_headings})
    folds = [_blinded(plan, plan.fold(number)) for number in plan.fold_numbers]
    expected = [name for blinded in folds for name in blinded.probes]
    given = [name.lower() for name in table.filled("id")]
    if set(given).isdisjoint(expected):
        raise BenchError(f"No id in {path} is known. Use the data and options of its export.")
    rows = match_ids(given, expected, path)
    outputs = [table.columns["output"][row] for row in rows]
    if not plan.data.task.form.is_text:
        outputs = [output.strip() for output in outputs]
        check_classes(outputs, set(plan.data.trials.target), path)
    answers = dict(zip(expected, outputs, strict=True))
    outcomes = [
        FoldOutcome(predictions=blinded.predictions(answers, seed=0), n_steps=blinded.n_steps)
        for blinded in folds
    ]
    return record_run(
        run_folder(plan, plan.request.model, file_digest(path), output_headings),
        plan,
        outcomes,
        model=plan.request.model,
        diagnostic=False,
        settings={},
        provenance=Provenance(bench_version=__version__),
    )


def _blinded(plan: Plan, fold: FoldData) -> Blinded:
    return Blinded.of(fold.panel, plan.data.trials.subjects.numbers)


def _write_examples(stem: Path, fold: FoldData, trials: Trials, width: int) -> None:
    """Overlapping windows share their steps, here as in the store."""
    pieces = list(covering_slices(trials))
    firsts = np.cumsum([0, *(piece.stop - piece.start for piece in pieces)]).tolist()
    shifts: dict[str, list[tuple[int, int]]] = {}
    for piece, first in zip(pieces, firsts, strict=False):
        shifts.setdefault(piece.recording, []).append((piece.stop, first - piece.start))
    rows = []
    for trial in trials.rows():
        shift = next(shift for stop, shift in shifts[trial.recording] if trial.stop <= stop)
        row = {name: getattr(trial, name) for name in ("subject", "group", "target", "step_texts")}
        rows.append(row | {"start": trial.start + shift, "stop": trial.stop + shift})
    _write_partition(stem, rows, (fold.feed.store.read(*piece) for piece in pieces), width)


def _write_test(stem: Path, fold: FoldData, blinded: Blinded, width: int) -> None:
    probes = blinded.probes
    stops = np.cumsum([probe.steps for probe in probes.values()]).tolist()
    rows = [
        {"id": name, "subject": p.subject, "group": p.group, "start": stop - p.steps, "stop": stop}
        for (name, p), stop in zip(probes.items(), stops, strict=True)
    ]
    _write_partition(stem, rows, map(fold.feed.read, probes.values()), width)


def _write_partition(
    stem: Path, rows: list[dict[str, Any]], arrays: Iterable[Steps], width: int
) -> None:
    shape = (max(row["stop"] for row in rows), width)
    if (size := 4 * math.prod(shape)) > shutil.disk_usage(stem.parent).free:
        raise BenchError(f"The {stem.name} signals take {size / 1e9:.1f} GB, more than is free.")
    stem.with_suffix(".jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with stem.with_suffix(".npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for array in arrays:
            file.write(array.astype("<f4", copy=False).data)
