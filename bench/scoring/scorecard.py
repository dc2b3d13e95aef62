"""What scoring reports. Every score is in percent."""

from typing import Literal

from bench.records import Record

Verdict = Literal["signal", "no-signal", "incomplete", "leaky"]
ControlName = Literal["shuffle", "swap", "noise"]


class Estimate(Record):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Gain(Estimate):
    p: float
    """One-sided, for "above 0"."""


class Control(Record):
    """A control's score, and the real score's gain over it with that gain's interval."""

    value: float
    gain: float
    low: float
    high: float
    p: float


class Cell(Record):
    """Sums of the primary score over a cell's stimuli: all that a paired comparison needs."""

    n_stimuli: int
    real: float
    controls: dict[ControlName, float]


class Breakdown(Record):
    """The part of a result that belongs to one subject or one seed."""

    n_trials: int
    score: float
    gain: float


class Scorecard(Record):
    format: Literal[1] = 1
    verdict: Verdict
    primary: Literal["rouge1_f", "accuracy"]
    """The metric that the controls and the gain are measured in."""
    metrics: dict[str, Estimate]
    controls: dict[ControlName, Control]
    gain: Gain
    n_trials: int
    n_stimuli: int
    n_dropped: int
    """Test trials left out because no other trial could serve as their control."""
    distinct_outputs: int
    copied_from_training: float | None
    subjects: dict[str, Breakdown]
    by_seed: dict[int, Breakdown]
    seed_spread: float | None
    """The standard deviation of the gain over seeds."""
    confusion: dict[str, dict[str, int]] | None
    """Counts by true class, then by output."""
    cells: tuple[Cell, ...]
    pooled_folds: bool
    trials_sha256: str
    """Equal for two results exactly when they cover the same trials in the same cells."""
    signatures: dict[str, str]

    @property
    def score(self) -> Estimate:
        return self.metrics[self.primary]

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"
