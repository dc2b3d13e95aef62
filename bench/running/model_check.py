"""Checks a model against the contract, on a few simulated trials."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.contract import Context, Persistent, Prompted, Scorer, TeacherForced
from bench.data.trials import Trials
from bench.errors import BenchError
from bench.results.request import Request
from bench.running.blinding import Blinded
from bench.running.configured import Configured, choose_device
from bench.running.feed import Probe
from bench.running.models import ModelSource
from bench.running.outputs import check_classes, checked_scores, checked_texts
from bench.running.plan import Plan
from bench.tasks.builtin import TASKS

_N_TRAIN, _N_VALIDATION, _N_PROBES = 32, 8, 6
# Rounding in bfloat16 depends on a batch's shape, which would pass for a neighbour's influence.
_QUICK_AND_EXACT = {"precision": "float32", "epochs": 1}


@dataclass(frozen=True)
class CheckResult:
    check: str
    problem: str | None = None


def check_model(
    source: ModelSource, task: str | None, settings: Mapping[str, Any], device: str | None
) -> list[CheckResult]:
    """On data of the task's form: by default, the first form that the model serves."""
    device = choose_device(device)
    model = Configured.of(source, "small", settings)
    quick = {k: v for k, v in _QUICK_AND_EXACT.items() if k in model.settings and k not in settings}
    model = replace(model, settings=model.settings | quick)
    task = task or next(each.name for each in TASKS.values() if each.form is model.forms[0])
    plan = Plan.of(Request(task=task, model=source.name, demo=task in TASKS))
    model.check_serves(plan.data.task, leak=None)
    _ = model.weights
    with tempfile.TemporaryDirectory() as folder:
        return list(_Checker(model, plan, device, Path(folder)).results())


class _Checker:
    def __init__(self, configured: Configured, plan: Plan, device: str, folder: Path) -> None:
        self.configured, self.device, self.folder = configured, device, folder
        self.fold = plan.fold(plan.fold_numbers[0])
        self.train = _spread(self.fold.train, _N_TRAIN)
        self.validation = _spread(self.fold.validation, _N_VALIDATION)
        blinded = Blinded.of(self.fold.panel, plan.data.trials.subjects.numbers)
        self.probes = list(blinded.probes.values())[:_N_PROBES]
        # Hints and candidates must match a probe's length, but need not be its truth.
        said = " ".join(self.train.target).split()
        self.hints = {
            probe: tuple(said[n : n + probe.steps]) for n, probe in enumerate(self.probes)
        }
        self.model = self._fitted("first")

    def results(self) -> Iterator[CheckResult]:
        try:
            self.expected = self._predict(self.model, self.probes)
        except BenchError as error:
            yield CheckResult("predict gives one text or class per trial", str(error))
            return
        yield CheckResult("predict gives one text or class per trial")
        for name, check in self._checks().items():
            try:
                yield CheckResult(name, check())
            except BenchError as error:
                yield CheckResult(name, str(error))

    def _checks(self) -> dict[str, Callable[[], str | None]]:
        model, probes = self.model, self.probes
        checks: dict[str, Callable[[], str | None]] = {
            "the same call gives the same outputs": lambda: self._differs(
                self._predict(model, probes)
            ),
            "outputs do not depend on batch order": lambda: self._differs(
                self._predict(model, probes[::-1])[::-1]
            ),
            "outputs do not depend on neighbours": lambda: self._differs(
                [self._predict(model, [probe])[0] for probe in probes]
            ),
            "a new subject can be decoded": self._new_subject,
            "the same seed gives the same fit": lambda: self._differs(
                self._predict(self._fitted("second"), probes)
            ),
        }
        if isinstance(model, Persistent):
            checks["load restores what save wrote"] = self._restores
        if self.fold.panel.form.is_text:
            if isinstance(model, Scorer):
                checks["score rates each candidate on its own"] = self._scores
            if isinstance(model, TeacherForced):
                checks["predict_forced gives texts"] = lambda: self._leaks("predict_forced", None)
            if isinstance(model, Prompted):
                checks["predict_prompted gives texts"] = lambda: self._leaks("predict_prompted", 1)
        return checks

    def _built(self, name: str) -> Any:
        work, cache = self.folder / name / "work", self.folder / name / "cache"
        for folder in work, cache:
            folder.mkdir(parents=True)
        return self.configured.build(Context(device=self.device, work_dir=work, cache_dir=cache))

    def _call(self, model: Any, method: str, *arguments: Any) -> Any:
        with self.configured.calling(method, seed=0):
            return getattr(model, method)(*arguments)

    def _fitted(self, name: str) -> Any:
        model = self._built(name)
        self._call(model, "fit", *map(self.fold.feed.examples, (self.train, self.validation)))
        return model

    def _predict(self, model: Any, probes: Sequence[Probe]) -> list[str]:
        if self.configured.is_oracle:
            hints = [self.hints.get(probe, ("a",)) for probe in probes]
            returned = self._call(model, "predict_oracle", hints, None)
        else:
            returned = self._call(model, "predict", self.fold.feed.signals(probes))
        texts = checked_texts(returned, len(probes), "predict")
        if not self.fold.panel.form.is_text:
            check_classes(texts, set(self.train.target), "predict")
        return texts

    def _differs(self, outputs: list[str]) -> str | None:
        pairs = zip(self.expected, outputs, strict=True)
        return next((f"{before!r} became {now!r}." for before, now in pairs if before != now), None)

    def _new_subject(self) -> None:
        self._predict(self.model, [replace(self.probes[0], subject="a-new-subject")])

    def _restores(self) -> str | None:
        saved = self.folder / "saved"
        saved.mkdir()
        self._call(self.model, "save", saved)
        restored = self._built("restored")
        self._call(restored, "load", saved)
        return self._differs(self._predict(restored, self.probes))

    def _scores(self) -> str | None:
        def rate(probes: list[Probe], texts: list[str]) -> list[float]:
            candidates = [texts] * len(probes)
            returned = self._call(self.model, "score", self.fold.feed.signals(probes), candidates)
            return checked_scores(returned, candidates, "score")[0]

        texts = self.validation.target[:3].tolist()
        together, alone = rate(self.probes, texts), rate(self.probes[:1], texts[::-1])[::-1]
        agree = np.allclose(together, alone, rtol=1e-3, atol=1e-3)
        return None if agree else f"{together} became {alone}, alone and in another order."

    def _leaks(self, method: str, n_words: int | None) -> None:
        hints = [" ".join(self.hints[probe][:n_words]) for probe in self.probes]
        returned = self._call(self.model, method, self.fold.feed.signals(self.probes), hints)
        checked_texts(returned, len(hints), method)


def _spread(trials: Trials, count: int) -> Trials:
    return trials[np.sort(np.random.default_rng(0).permutation(len(trials))[:count])]
