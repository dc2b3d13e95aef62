"""Identification: does a model's `score` prefer a trial's true text to a rival?"""

from collections.abc import Sequence

import numpy as np

from bench.data.trials import codes, grouped
from bench.scoring.panel import Panel

_RIVALS_EACH_WAY = 4


def candidate_texts(panel: Panel) -> list[list[str]]:
    """For each trial, its true text and its rivals, sorted so that the order tells nothing.

    Rivals are other texts of the block, of the nearest word count. Where trials differ in their
    number of steps, that number hints at the text, so a rival must instead have taken as many.
    """
    trials = panel.trials
    candidates: list[list[str]] = [[] for _ in range(len(panel))]
    by_words = np.ptp(trials.steps) == 0
    alike = [panel.fold, panel.block, trials.steps]
    if codes(trials.stimulus, trials.steps).max() > codes(trials.stimulus).max():
        alike.append(trials.subjects.codes)  # Readers skip words at rates of their own.
    for rows in grouped(*alike):
        stimuli = [rows[members] for members in grouped(trials.stimulus[rows])]
        stimuli.sort(key=lambda members: trials.stimulus[members[0]])
        first = np.array([members[0] for members in stimuli])
        counts = np.array([len(text.split()) for text in trials.target[first]])
        for at, members in enumerate(stimuli):
            usable = trials.target[first] != trials.target[first[at]]
            if panel.form.is_continuous:
                starts = trials.position[first]
                usable &= np.abs(starts - starts[at]) >= trials.steps[first[at]]
            distance = np.where(usable, np.abs(counts - counts[at]) * by_words, np.inf)
            nearest = usable & (distance == distance.min())
            rivals = _neighbours(np.flatnonzero(np.roll(nearest, -at)) + at) % len(first)
            for row in members if len(rivals) else ():
                candidates[row] = sorted({trials.target[row], *trials.target[first[rivals]]})
    return candidates


def share_won(scores: Sequence[float], true: int) -> float:
    """A tie counts half."""
    rivals = np.delete(scores, true)
    return float(np.mean((scores[true] > rivals) + 0.5 * (scores[true] == rivals)))


def _neighbours(ring: np.ndarray) -> np.ndarray:
    """Both ways round, so that texts are each other's rivals and a liking for one cancels out."""
    return np.unique([*ring[:_RIVALS_EACH_WAY], *ring[-_RIVALS_EACH_WAY:]]).astype(np.int64)
