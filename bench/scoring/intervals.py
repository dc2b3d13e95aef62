"""The one interval routine. It resamples cells, never rows."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from bench.scoring.scorecard import Estimate, Gain

Floats = NDArray[np.float64]

POOLED_FOLDS_FACTOR = 1.2
"""Folds share training data, so their errors are correlated."""
_UNKNOWN_HALF_WIDTH = 100.0  # A single cell says nothing about the spread.


def interval(value: float, influences: Floats, pooled: bool) -> Gain:
    """A 95% Student interval, and the one-sided p for "above 0", from each cell's influence."""
    cells = len(influences)
    if cells < 2:
        half, p = _UNKNOWN_HALF_WIDTH, 1.0
    else:
        error = math.sqrt(cells / (cells - 1) * float(influences @ influences))
        error *= POOLED_FOLDS_FACTOR if pooled else 1
        half = float(stdtrit(cells - 1, 0.975)) * error
        p = float(stdtr(cells - 1, -value / error)) if error else float(value <= 0)
    return Gain(value=value, low=value - half, high=value + half, p=p)


def mean_interval(sums: Floats, counts: Floats, pooled: bool) -> Gain:
    """For a mean over stimuli, from each cell's sum and number of stimuli."""
    mean = float(sums.sum() / counts.sum())
    return interval(mean, (sums - counts * mean) / counts.sum(), pooled)


def corpus_interval(score: Callable[[Floats], Floats], statistics: Floats, pooled: bool) -> Gain:
    """For a score of summed statistics (cells x statistics), by leaving out each cell in turn."""
    total = statistics.sum(axis=0, keepdims=True)
    without = score(total - statistics)
    influences = (1 - 1 / len(without)) * (without.mean() - without)
    return interval(float(score(total)[0]), influences, pooled)


def bounded(estimate: Estimate, most: float = 100.0) -> Estimate:
    """The interval of a score, cut to the values that it can take."""
    low, high = max(0.0, estimate.low), max(estimate.value, min(most, estimate.high))
    return Estimate(value=estimate.value, low=low, high=high)
