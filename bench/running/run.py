"""A whole run: its fold jobs, their scoring and the run folder."""

import json
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench import __version__
from bench.contract import Context
from bench.files import PACKAGE, code_digest, digest, home, write_atomically
from bench.progress import track
from bench.results.predictions import score_predictions
from bench.results.request import Request
from bench.results.result import DataInfo, Provenance, Result, SplitInfo, StrictTwin, Timing
from bench.results.run_folder import CURVES, RESULT, Run
from bench.running.configured import Configured, choose_device, library_versions
from bench.running.fitting import Fit
from bench.running.fold_job import FoldJob, FoldOutcome
from bench.running.models import ModelSource
from bench.running.plan import Plan
from bench.running.settings import as_json
from bench.running.weights import revision
from bench.tasks.builtin import builtin_task
from bench.tasks.preparing import NotPreparedError
from bench.tasks.task import Task


def execute(request: Request, source: ModelSource) -> Run:
    """Do whatever of the run is not done yet, and give its folder in `BENCH_HOME`."""
    try:
        plan = Plan.of(request)
    except NotPreparedError:
        # Nobody should download 30 GB, only to hear that the model cannot use it.
        _model_for(source, request, builtin_task(request.task))
        raise
    if finished := finished_run(plan, source):
        return finished
    model = configure(plan, source)
    strict = None
    if request.leak and not model.is_oracle:
        twin = execute(request.model_copy(update={"leak": None}), source).result
        strict = StrictTwin(verdict=twin.verdict, metrics=twin.metrics, gain=twin.gain)

    device = choose_device(request.device)
    jobs = [(seed, number) for seed in request.seeds for number in plan.fold_numbers]
    outcomes = [
        FoldJob(Fit(plan, plan.fold(number), model, seed, device)).run()
        for seed, number in (track(jobs, "Folds and seeds") if len(jobs) > 1 else jobs)
    ]
    provenance = Provenance(
        bench_version=__version__,
        model_source=source.digest,
        code_commit=_commit(source.files),
        weights=model.weights,
        libraries=library_versions(),
        facts={"device": device} | {k: v for outcome in outcomes for k, v in outcome.facts.items()},
    )
    folder = _runs() / f"{_name(plan, source)}{digest(model.weights)[:4]}"
    curves = {
        f"seed{seed}/fold{number}/{name}" if len(jobs) > 1 else name: points
        for (seed, number), outcome in zip(jobs, outcomes, strict=True)
        for name, points in outcome.curves.items()
    }
    write_atomically(folder / CURVES, json.dumps(curves))
    return record_run(
        folder,
        plan,
        outcomes,
        model=source.name,
        diagnostic=model.is_oracle or request.leak is not None,
        settings=as_json(model.settings),
        provenance=provenance,
        strict=strict,
    )


def configure(plan: Plan, source: ModelSource, fetch: bool = True) -> Configured:
    """Everything that can be refused is refused here, before any training."""
    model = _model_for(source, plan.request, plan.data.task)
    for number in plan.fold_numbers:
        plan.fold(number)
    _ = model.weights if fetch else model.build(Context())
    return model


def finished_run(plan: Plan, source: ModelSource) -> Run | None:
    """The same request's result, if nothing that it rests on has changed. Imports no model."""
    for path in _runs().glob(f"{_name(plan, source)}*/{RESULT}"):
        run = Run.open(path)
        if all(revision(name) == was for name, was in run.result.provenance.weights.items()):
            return run
    return None


def record_run(folder: Path, plan: Plan, outcomes: Sequence[FoldOutcome], **about: Any) -> Run:
    """Score the outcomes and write the run folder. `about` holds the result's model fields."""
    predictions = [row for outcome in outcomes for row in outcome.predictions]
    started = time.perf_counter()
    leaky = about["diagnostic"] or not plan.audit.clean
    card = score_predictions(predictions, plan.panel, plan.design.picker, plan.split, leaky)
    data, manifest = plan.data, plan.data.store.manifest
    result = Result(
        **dict(card),
        **about,
        task=data.task.name,
        seeds=plan.request.seeds,
        n_steps=sum(outcome.n_steps for outcome in outcomes),
        data=DataInfo(kind=manifest.kind, fingerprint=manifest.fingerprint, missing=data.missing),
        split=SplitInfo(
            name=plan.split.name,
            sha256=plan.split.sha256,
            ranked=plan.audit.clean and data.windows is None,
            audit=plan.audit,
        ),
        timing=Timing(
            fit_s=sum(outcome.fit_s for outcome in outcomes),
            predict_s=sum(outcome.predict_s for outcome in outcomes),
            score_s=time.perf_counter() - started,
        ),
        request=plan.request,
    )
    return Run.write(folder, result, predictions)


def run_folder(plan: Plan, model: str, *rests_on: object) -> Path:
    """Named by the request, the data, the split, the harness's code and whatever else is given."""
    manifest = plan.data.store.manifest
    given = [plan.request.model_dump(), manifest.fingerprint, manifest.kind, plan.split.sha256]
    key = digest([given, code_digest(PACKAGE), rests_on])
    return _runs() / re.sub(r"[^\w.-]", "_", f"{plan.data.task.name}-{model[:60]}-{key[:12]}")


def _model_for(source: ModelSource, request: Request, task: Task) -> Configured:
    model = Configured.of(source, request.chosen_preset, request.settings)
    model.check_serves(task, request.leak)
    return model


def _runs() -> Path:
    return home() / "runs"


def _name(plan: Plan, source: ModelSource) -> str:
    return run_folder(plan, source.name, source.digest, library_versions()).name


def _commit(files: Sequence[Path]) -> str | None:
    """The commit of the checkout that tracks these files, unless they differ from it."""

    def git(*arguments: str | Path) -> str:
        command = ["git", "-C", files[0].parent, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        if files and not git("status", "--porcelain", "--ignored", "--", *files):
            return git("rev-parse", "HEAD")
    except (OSError, subprocess.CalledProcessError):
        return None
    return None
