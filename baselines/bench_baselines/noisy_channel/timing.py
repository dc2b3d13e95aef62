"""Filters in time, which undo the haemodynamic delay, drift and the noise of neighbouring steps."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bench import Form
from bench_baselines.noisy_channel.arrays import Floats, Integers

NARROW = 16
"""With no more features than this, every tap is kept as a feature of its own."""


def lags_of(form: Form) -> Integers:
    """How many steps after a word its trace is looked for."""
    if form is Form.SENTENCE:
        return np.arange(0)
    return np.arange(-2, 6) if form.is_continuous else np.arange(-1, 2)


def filtered(steps: Floats, lags: Integers, taps: Floats) -> Floats:
    """Steps x (filters x features). A filter has a tap per lag, then one for the trial's mean."""
    weights = np.tensordot(taps, _operators(len(steps), tuple(lags.tolist())), 1)
    return np.hstack(list(weights.astype(np.float32) @ steps))


def best_taps(trials: Sequence[Floats], predicted: Floats, lags: Integers) -> Floats:
    """The one filter that brings the trials' components nearest to their predicted values."""
    each = np.eye(len(lags) + 1)
    tapped = np.concatenate([filtered(steps, lags, each) for steps in trials])
    tapped = tapped.reshape(len(tapped), len(each), -1).swapaxes(1, 2).reshape(-1, len(each))
    taps = np.linalg.lstsq(tapped.astype(float), predicted.ravel(), rcond=1e-4)[0]
    return taps[None] / (np.linalg.norm(taps) or 1)


@lru_cache(maxsize=128)
def _operators(n_steps: int, lags: tuple[int, ...]) -> Floats:
    shifts = [np.eye(n_steps, k=lag, dtype=np.float32) for lag in lags]
    return np.array([*shifts, np.full((n_steps, n_steps), 1 / n_steps, np.float32)])
