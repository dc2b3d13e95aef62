"""From the sums of each cell to the controls, the gain and the verdict."""

from collections.abc import Collection, Sequence

import numpy as np

from bench.errors import BenchError
from bench.records import Record
from bench.scoring.intervals import Floats, mean_interval
from bench.scoring.scorecard import Cell, Control, ControlName, Gain, Scorecard, Verdict

MIN_CELLS = 5
_DIGITS = 9  # Rounding error, such as that of a mean of equal scores, is not a difference.


class Comparison(Record):
    """The first result minus the second, paired over cells."""

    score: Gain
    gain: Gain
    n_cells: int

    @property
    def is_tie(self) -> bool:
        return self.n_cells < MIN_CELLS or self.gain.low <= 0 <= self.gain.high


def deciding(controls: Collection[ControlName]) -> list[ControlName]:
    """Noise counts only without swap: beside it, generic answers to noise veto real signal."""
    return [name for name in controls if name != "noise" or "swap" not in controls]


def measure_controls(cells: Sequence[Cell], pooled: bool) -> dict[ControlName, Control]:
    counts = _counts(cells)
    controls = {}
    for name in cells[0].controls:
        gain = mean_interval(_advantages(cells, name), counts, pooled)
        value = sum(cell.controls[name] for cell in cells) / counts.sum()
        controls[name] = Control(
            value=value, gain=gain.value, low=gain.low, high=gain.high, p=gain.p
        )
    return controls


def weakest_gain(controls: dict[ControlName, Control]) -> Gain:
    counted = [controls[name] for name in deciding(controls)]
    return Gain(
        value=min(control.gain for control in counted),
        low=min(control.low for control in counted),
        high=min(control.high for control in counted),
        p=max(control.p for control in counted),
    )


def decide(gain: Gain, n_cells: int, has_swap: bool, leaky: bool) -> Verdict:
    if leaky:
        return "leaky"
    if n_cells < MIN_CELLS:
        return "incomplete"
    if gain.low <= 0:
        return "no-signal"
    return "signal" if has_swap else "incomplete"


def compare(first: Scorecard, second: Scorecard) -> Comparison:
    if first.trials_sha256 != second.trials_sha256:
        raise BenchError(
            f"The runs cover different trials ({first.n_trials:,} and {second.n_trials:,}), so "
            "they cannot be paired. Use the same data, --split, --fold, --on and --limit."
        )
    counts, pooled = _counts(first.cells), first.pooled_folds
    scores = np.array([a.real - b.real for a, b in zip(first.cells, second.cells, strict=True)])
    gains = _weakest_advantages(first) - _weakest_advantages(second)
    return Comparison(
        score=mean_interval(scores.round(_DIGITS), counts, pooled),
        gain=mean_interval(gains.round(_DIGITS), counts, pooled),
        n_cells=len(counts),
    )


def _counts(cells: Sequence[Cell]) -> Floats:
    return np.array([cell.n_stimuli for cell in cells], float)


def _advantages(cells: Sequence[Cell], control: ControlName) -> Floats:
    return np.round([cell.real - cell.controls[control] for cell in cells], _DIGITS) + 0.0


def _weakest_advantages(card: Scorecard) -> Floats:
    weakest = min(deciding(card.controls), key=lambda name: card.controls[name].gain)
    return _advantages(card.cells, weakest)
