"""Decides which words to write, and how well each would sit in each place."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from bench_baselines.noisy_channel.arrays import Floats, Integers
from bench_baselines.noisy_channel.prior import EARLIER, LAST

_MOST_COPIES = 6
_SHORTLIST_PER_WORD = 3
_BALANCING_ROUNDS = 10


class Bag(NamedTuple):
    words: Integers
    """Sorted lexicon numbers, with a word as often as it is to be written."""
    fits: Floats
    """Places x words: the log-probability that the signal puts a word in a place."""


def choose(expected: Floats, blind: Floats, contrast: float) -> Integers:
    """As many words as the text is expected to have: those that add most to the overlap with it.

    Both arrays are steps x slots x lexicon. A word's k-th copy matches if the text has k or more,
    and is worth the probability of that, less `contrast` times the probability without the signal.
    """
    expected, blind = (table.reshape(-1, table.shape[-1]) for table in (expected, blind))
    sizes = expected.sum(axis=1, dtype=float)
    length = max(1, round(sizes.sum()))
    rise = (expected.sum(axis=0) - contrast * blind.sum(axis=0))[:-1]  # Never write `other`.
    shortlist = np.argsort(-rise, kind="stable")[: _SHORTLIST_PER_WORD * length]
    worth = at_least(expected[:, shortlist], sizes)
    worth -= contrast * at_least(blind[:, shortlist], blind.sum(axis=1))
    # A copy cannot be written without those before it.
    worth = np.minimum.accumulate(worth, axis=0)
    best = np.argsort(-worth, axis=None, kind="stable")[:length]
    return np.sort(shortlist[best % len(shortlist)])


def placed(words: Integers, expected: Floats, roles: Floats) -> Bag:
    """Deals a place per word to the steps, by how many words each is expected to hold."""
    ends = np.cumsum(expected.sum(axis=(1, 2), dtype=float))
    steps = np.searchsorted(ends, (np.arange(len(words)) + 0.5) * ends[-1] / len(words))
    role = np.where(np.diff(steps, append=len(ends)), LAST, EARLIER)
    fits = (expected[:, :, words].sum(axis=1)[steps] + 1e-12) * roles[np.ix_(role, words)]
    # Each word takes one place, so a likely word must not seem to fit everywhere (Sinkhorn).
    for _ in range(_BALANCING_ROUNDS):
        fits /= fits.sum(axis=0)
        fits /= fits.sum(axis=1, keepdims=True)
    return Bag(words, np.log(fits))


def at_least(expected: Floats, sizes: Floats) -> Floats:
    """Copies x words: the probability that a word occurs at least once, twice...

    `expected` is rows x words, and a row has `sizes` places. The sum over places is taken as
    binomial, with its true mean and variance.
    """
    mean = expected.sum(axis=0, dtype=float) + 1e-30
    chance = np.clip((1 / np.maximum(sizes, 1)) @ expected**2 / mean, 1e-9, 1)
    copies = np.arange(1, _MOST_COPIES + 1)[:, None]
    spare = np.maximum(mean / chance, 1) - copies + 1
    return np.where(spare > 1e-3, betainc(copies, np.maximum(spare, 1e-3), chance), 0)
