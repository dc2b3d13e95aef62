"""Scores an entry's predictions again, against references that the submitter had no hand in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.data.trials import Trial, Trials, trial_id
from bench.errors import BenchError, some
from bench.results.predictions import Prediction, score_predictions
from bench.results.result import Result
from bench.results.submissions.entry import MANIFEST, PACKED, Entry
from bench.results.submissions.quotes import Corpus
from bench.results.submissions.rules import frozen_design, frozen_split, refuse_differences
from bench.scoring.panel import Panel
from bench.splitting.audit import audit_split
from bench.splitting.design import Design
from bench.tasks.data import TaskData


@dataclass(frozen=True)
class References:
    """A task's targets. For ZuCo they may list only a few readers, who have every sentence."""

    data: TaskData

    @cached_property
    def corpus(self) -> Corpus:
        stored, form = self.data.store.trials, self.data.task.form
        if form.is_continuous:
            return Corpus(" ".join(filter(None, story)) for story in set(stored.step_texts))
        return Corpus(stored.target if form.is_text else ())

    @cached_property
    def trials(self) -> dict[str, Trial]:
        return dict(zip(self.data.trials.ids, self.data.trials.rows(), strict=True))

    @cached_property
    def unlisted(self) -> set[str]:
        """The subject/group pairs of the design whose trials are not known here."""
        return set(self.data.missing)

    def trial_of(self, row: Prediction) -> Trial:
        if known := self.trials.get(row.trial):
            if known.stop - known.start != row.steps:
                steps = known.stop - known.start
                raise BenchError(f"The trial {row.trial} has {steps} steps, not {row.steps}.")
            return known
        if _pair(row) not in self.unlisted:
            raise BenchError(f"The predictions hold {row.trial}, which is no trial of the task.")
        shared = self._by_place.get((row.group, row.position))
        if shared is None:
            raise BenchError(
                f"The references here lack the target of {row.trial}. Prepare more of them: "
                f"bench prepare --task {self.data.task.name} --text-only"
            )
        return shared._replace(subject=row.subject, start=0, stop=row.steps)

    @cached_property
    def _by_place(self) -> dict[tuple[str, int], Trial]:
        """Where everyone met the texts in one order, any subject's target serves for all."""
        if not self.data.task.shared_order:
            return {}
        return {(trial.group, trial.position): trial for trial in self.trials.values()}


def rescore(entry: Entry, references: References) -> list[str]:
    """Raise unless the entry holds up. Returns notes on what these references cannot check."""
    result, corpus = entry.result, references.corpus
    _check_data(result, references)
    about = (entry.metadata.model_dump_json(), result.model_dump_json())
    if any(map(corpus.is_quoted_in, about)):
        raise BenchError("The metadata or the settings hold corpus text. Take it out.")
    if not entry.is_strict:
        return ["Only its scores are kept, so they are checked against each other, not rescored."]

    packed = entry.packed()
    predictions = packed.predictions(corpus)
    literals = (part for text in packed.texts for part in text.parts if isinstance(part, str))
    if any(map(corpus.is_quoted_in, literals)):
        raise BenchError(f"{PACKED} holds corpus text. Make the entry with `bench submit`.")
    if {row.seed for row in predictions} != set(result.seeds):
        raise BenchError(f"The seeds in {PACKED} are not those of result.json.")
    unchecked = sorted({_pair(row) for row in predictions} & references.unlisted)
    _check_scores(result, predictions, references, is_complete=not unchecked)
    if packed.samples() != entry.manifest.samples:
        raise BenchError(f"The samples in {MANIFEST} are not those of the predictions.")
    if not unchecked:
        return []
    return [
        f"The references do not list the trials of {some(unchecked, 3)}, so their completeness "
        "and step counts are unchecked. The entry ranks only with those on the same trials."
    ]


def _check_data(result: Result, references: References) -> None:
    planned = frozen_design(result.task).trials
    pairs = {
        f"{subject}/{group}"
        for subject, group in set(zip(planned.subject, planned.group, strict=True))
    }
    if strangers := sorted(set(result.data.missing) - pairs):
        raise BenchError(f"data.missing lists {some(strangers)}, which the task does not have.")
    manifest = references.data.store.manifest
    if manifest.fingerprint == result.data.fingerprint:
        expected = {"data": {"kind": manifest.kind, "missing": references.data.missing}}
        refuse_differences(result.model_dump(), expected, "the data with its fingerprint has")


def _check_scores(
    result: Result, predictions: Sequence[Prediction], references: References, is_complete: bool
) -> None:
    missing = set(result.data.missing)
    if claimed := sorted({_pair(row) for row in predictions} & missing):
        raise BenchError(f"data.missing lists {some(claimed)}, yet the predictions hold them.")
    # Cells are numbered in the order of the trials, so the run's own order comes first. The
    # references then add the training trials, and any test trial that the entry left out.
    trials = {row.trial: references.trial_of(row) for row in predictions}
    for trial in references.trials.values():
        if _pair(trial) not in missing:
            trials.setdefault(trial_id(trial.subject, trial.group, trial.position), trial)
    published, split = frozen_design(result.task), frozen_split(result.task, result.split.name)
    design = Design(published.task, Trials.of(trials.values()), published.alike)
    panel = Panel.of(design.picker, split, design.task.form)
    card = score_predictions(predictions, panel, design.picker, split, leaky=False)

    rests_on_unscored_trials = set() if is_complete else {"n_dropped", "copied_from_training"}
    expected = card.model_dump(exclude=rests_on_unscored_trials)
    if is_complete and not references.unlisted - missing:
        expected["split"] = {"audit": audit_split(design, split).model_dump()}
    refuse_differences(result.model_dump(), expected, "rescoring the predictions gives")
    for name in "metrics", "subjects", "signatures":
        if extra := sorted(getattr(result, name).keys() - getattr(card, name).keys()):
            raise BenchError(f"In result.json, {name} has {some(extra)}, which rescoring lacks.")


def _pair(row: Prediction | Trial) -> str:
    return f"{row.subject}/{row.group}"
