"""The work of one fold and seed: fit, decode the blinded signals, then identify."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field

from bench.contract import Model, Persistent, Scorer
from bench.data.trials import Trial
from bench.files import PACKAGE, code_digest, digest, write_atomically
from bench.progress import progress
from bench.records import Record
from bench.results.predictions import Prediction
from bench.running.blinding import Blinded, chunks
from bench.running.feed import Probe
from bench.running.fitting import LOG, Fit
from bench.running.identification import candidate_texts, share_won
from bench.running.journal import Journal, read_journals
from bench.running.outputs import check_classes, checked_scores, checked_texts
from bench.running.settings import as_json
from bench.scoring.text_metrics import subword_statistics


class FoldOutcome(Record):
    predictions: list[Prediction]
    n_steps: int
    fit_s: float = 0.0
    predict_s: float = 0.0
    curves: dict[str, list[tuple[int, float]]] = Field(default_factory=dict)
    facts: dict[str, str] = Field(default_factory=dict)


class _Chunk(Record):
    values: list[Any]
    seconds: float


class FoldJob:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.leak = fit.plan.request.leak
        self._seconds = 0.0

    @cached_property
    def blinded(self) -> Blinded:
        panel = self.fit.fold.panel
        hints = [self._hint(trial) for trial in panel.trials.rows()]
        return Blinded.of(panel, self.fit.plan.data.trials.subjects.numbers, hints)

    @cached_property
    def folder(self) -> Path:
        code = code_digest(PACKAGE / "running")
        key = digest([as_json(self.fit.model.settings), self.leak, self.blinded.ids, code])
        return self.fit.folder / f"outputs-{key[:16]}"

    def run(self) -> FoldOutcome:
        finished = self.folder / "outcome.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if not finished.exists():
                write_atomically(finished, self._work().model_dump_json())
                shutil.rmtree(self.folder / "chunks")
            return FoldOutcome.from_json(finished)

    def _work(self) -> FoldOutcome:
        model = self.fit.fitted(Journal(self.folder / LOG))
        probes = list(self.blinded.probes.values())
        self._forget_chunks_of_another_fit(model, probes)
        texts = self._in_chunks("Decoding", probes, lambda at: self._decode(model, probes[at]))
        answers = dict(zip(self.blinded.probes, texts, strict=True))
        predictions = self.blinded.predictions(answers, self.fit.seed)
        # Only now, with the outputs on disk, does a model of a strict run meet test texts.
        if self.leak == "teacher-forcing":
            predictions = self._with_subwords(model, predictions)
        elif isinstance(model, Scorer) and self.fit.fold.panel.form.is_text and not self.leak:
            predictions = self._with_identification(model, predictions)
        curves, facts = read_journals(self.fit.folder / LOG, self.folder / LOG)
        return FoldOutcome(
            predictions=predictions,
            n_steps=self.blinded.n_steps,
            fit_s=self.fit.seconds,
            predict_s=self._seconds,
            curves=curves,
            facts=facts,
        )

    def _hint(self, trial: Trial) -> str | tuple[str, ...]:
        if self.fit.model.is_oracle:
            return trial.step_texts
        if self.leak == "first-word":
            return (trial.step_texts or trial.target.split())[0]
        return trial.target if self.leak == "teacher-forcing" else ""

    def _decode(self, model: Any, probes: Sequence[Probe]) -> list[str]:
        hints = [probe.hint for probe in probes]
        arguments: tuple[Any, ...]
        if self.fit.model.is_oracle:
            prompts = [texts[0] for texts in hints] if self.leak == "first-word" else None
            method, arguments = "predict_oracle", (hints, prompts)
        elif self.leak in ("first-word", "teacher-forcing"):
            method = "predict_prompted" if self.leak == "first-word" else "predict_forced"
            arguments = (self.fit.fold.feed.signals(probes), hints)
        else:
            method, arguments = "predict", (self.fit.fold.feed.signals(probes),)
        with self.fit.model.calling(method, self.fit.seed):
            returned = getattr(model, method)(*arguments)
        caller = f"{self.fit.model.source.name}.{method}"
        texts = checked_texts(returned, len(probes), caller)
        if not self.fit.fold.panel.form.is_text:
            check_classes(texts, set(self.fit.fold.train.target), caller)
        return texts

    def _in_chunks(
        self, stage: str, probes: Sequence[Probe], compute: Callable[[slice], list[Any]]
    ) -> list[Any]:
        """Each chunk is saved as it is finished, and one that is already saved is not redone."""
        values = []
        with progress(stage, len(probes)) as advance:
            for at in chunks(probes, self._n_features):
                path = self._chunk_path(stage, at)
                if not path.exists():
                    started = time.perf_counter()
                    chunk = _Chunk(values=compute(at), seconds=time.perf_counter() - started)
                    write_atomically(path, chunk.model_dump_json())
                chunk = _Chunk.from_json(path)
                values += chunk.values
                self._seconds += chunk.seconds
                advance(len(chunk.values))
        return values

    def _forget_chunks_of_another_fit(self, model: Model, probes: Sequence[Probe]) -> None:
        """A model that cannot be saved is fitted anew after a kill, perhaps to other weights."""
        first = next(chunks(probes, self._n_features))
        path = self._chunk_path("Decoding", first)
        if isinstance(model, Persistent) or not path.exists():
            return
        if _Chunk.from_json(path).values != self._decode(model, probes[first]):
            shutil.rmtree(path.parent)

    def _with_identification(self, model: Scorer, rows: list[Prediction]) -> list[Prediction]:
        blinded, candidates = self.blinded, candidate_texts(self.fit.fold.panel)
        contested = [row for row, texts in enumerate(candidates) if texts]
        contested.sort(key=lambda row: blinded.ids[row])
        probes = [blinded.probes[blinded.ids[row][0]] for row in contested]

        def identify(at: slice) -> list[float]:
            texts = [candidates[row] for row in contested[at]]
            signals = self.fit.fold.feed.signals(probes[at])
            with self.fit.model.calling("score", self.fit.seed):
                returned = model.score(signals, [list(choices) for choices in texts])
            scores = checked_scores(returned, texts, f"{self.fit.model.source.name}.score")
            true = (candidates[row].index(blinded.trials[row].target) for row in contested[at])
            return list(map(share_won, scores, true))

        shares = dict(zip(contested, self._in_chunks("Identifying", probes, identify), strict=True))
        return [p.model_copy(update={"identification": shares.get(n)}) for n, p in enumerate(rows)]

    def _with_subwords(self, model: Any, rows: list[Prediction]) -> list[Prediction]:
        with self.fit.model.calling("subwords", self.fit.seed):
            targets = model.subwords([trial.target for trial in self.blinded.trials])
            outputs = model.subwords([row.output for row in rows])
        counts = subword_statistics(targets, outputs).astype(int).tolist()
        return [p.model_copy(update={"subwords": c}) for p, c in zip(rows, counts, strict=True)]

    def _chunk_path(self, stage: str, at: slice) -> Path:
        return self.folder / "chunks" / f"{stage.lower()}-{at.start}.json"

    @property
    def _n_features(self) -> int:
        return math.prod(self.fit.plan.data.store.manifest.steps.step_shape)
