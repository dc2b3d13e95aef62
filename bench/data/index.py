"""An experiment's design without its text or signals: what the frozen splits are made from."""

from typing import Literal

from bench.data.trials import Trial, Trials, trial_id
from bench.data.windows import Windows, cut
from bench.files import frozen_splits
from bench.forms import Form
from bench.records import Record

INDEX = "index.json"


class Stretch(Record):
    """Consecutive positions of a group, and who was there."""

    group: str
    subjects: tuple[str, ...]
    start: int = 0
    length: int
    stimuli: tuple[str, ...] = ()
    """For sentences, the digest at each position."""


class Index(Record):
    format: Literal[1] = 1
    stretches: tuple[Stretch, ...]
    alike: tuple[tuple[str, str], ...] = ()
    """Pairs of nearly equal sentences (by digest) or of variants of one story (by group)."""

    @classmethod
    def of(cls, task: str) -> "Index":
        return cls.from_json(frozen_splits() / task / INDEX)

    def trials(self, form: Form) -> Trials:
        """Every trial that the design provides for, with no target or signal."""
        heard = [(stretch, subject) for stretch in self.stretches for subject in stretch.subjects]
        if form.is_continuous:
            passages = (
                Trial(subject, s.group, s.start, 0, s.length, "", ("?",) * s.length)
                for s, subject in heard
            )
            return cut(Trials.of(passages), Windows(lag=0))
        return Trials.of(
            Trial(subject, s.group, position, 0, 1, "", stimulus=stimulus)
            for s, subject in heard
            for at, position in enumerate(range(s.start, s.start + s.length))
            for stimulus in [s.stimuli[at] if s.stimuli else trial_id(subject, s.group, position)]
        )
