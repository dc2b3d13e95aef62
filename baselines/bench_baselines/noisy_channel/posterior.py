"""Which words a signal holds: the posterior, summed over every text and every alignment."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bench_baselines.noisy_channel.arrays import Floats, Mask
from bench_baselines.noisy_channel.channel import Channel
from bench_baselines.noisy_channel.prior import Prior

EARLIER, LAST = 0, 1
_LEAST_LOG = -30.0
"""No word is ruled out further than this, which keeps float32 from underflowing."""


class Evidence(NamedTuple):
    """What each step says by itself."""

    counts: Floats
    """Steps x counts: the probability of holding 0, 1, 2... words."""
    words: Floats
    """Steps x counts from 1 x roles x lexicon: likelihood ratios, with a prior mean of 1."""


class Inference:
    """A word is weighed with the others of its step taken as Gaussian noise."""

    def __init__(self, channel: Channel, prior: Prior, features: Floats, usual: Floats) -> None:
        """`features` and `usual` are the lexicon's features and probabilities."""
        self._prior = prior
        roles = [EARLIER, LAST] if prior.is_chained else [LAST]
        usual_in_role = usual * prior.roles[roles]
        usual_in_role /= usual_in_role.sum(axis=1, keepdims=True)
        self._usual_in_role = usual_in_role.astype(np.float32)

        responses = channel.responses(features, np.arange(len(usual)))
        centres = usual_in_role @ responses
        spreads = usual_in_role @ (responses**2 + channel.doubts) - centres**2
        counts = np.arange(len(prior.counts))
        weights = np.stack(channel.pooling.weights(counts), axis=1)[:, roles]
        self._slots = counts[:, None]
        if prior.is_chained:
            self._slots = np.stack([np.maximum(counts - 1, 0), counts > 0], axis=1)
        means = channel.rate_responses(counts) + (self._slots * weights) @ centres
        variances = 1 + (self._slots * weights**2) @ spreads
        self._by_count = _gaussians(means, variances)

        # Counts from 1 x roles x lexicon x components, each as the step would be with that word.
        weight = weights[1:, :, None, None]
        with_word = _gaussians(
            means[1:, None, None] + weight * (responses - centres[:, None]),
            np.maximum(
                variances[1:, None, None] + weight**2 * (channel.doubts - spreads[:, None]), 1
            ),
        )
        ratios = with_word - self._by_count[1:, None, None]
        self._by_word = np.ascontiguousarray(np.moveaxis(ratios, -1, 0), np.float32)

    def expected(self, observed: Floats, recorded: Mask) -> Floats:
        """Steps x roles x lexicon: how often each word is expected there.

        The roles are `EARLIER` and `LAST` in a chain; otherwise there is only one.
        """
        evidence = self._evidence(observed, recorded)
        if self._prior.is_chained:
            return forward_backward(evidence, self._prior)
        slots = (evidence.counts[:, 1:] * self._slots[1:, 0]).astype(np.float32)
        return slots[:, None] @ evidence.words[:, :, 0] * self._usual_in_role

    def expected_blind(self, n_steps: int) -> Floats:
        """The same from the number of steps alone."""
        observed = np.zeros((n_steps, self._by_count.shape[1] // 2))
        return self.expected(observed, np.zeros(n_steps, bool))

    def _evidence(self, observed: Floats, recorded: Mask) -> Evidence:
        powers = np.column_stack([observed**2, observed, np.ones(len(observed))])
        powers *= recorded[:, None]
        ratios = np.tensordot(powers.astype(np.float32), self._by_word, 1)
        peaks = ratios.max(axis=-1, keepdims=True)
        ratios -= peaks
        np.exp(np.maximum(ratios, _LEAST_LOG, out=ratios), out=ratios)
        means = np.einsum("scrw,rw->scr", ratios, self._usual_in_role)[..., None]
        ratios /= means
        with np.errstate(divide="ignore"):
            log_counts = np.log(self._prior.counts) + powers @ self._by_count.T
        log_counts[:, 1:] += np.sum((peaks + np.log(means))[..., 0] * self._slots[1:], axis=-1)
        return Evidence(softmax(log_counts, axis=1), ratios)


def forward_backward(evidence: Evidence, prior: Prior) -> Floats:
    """Steps x roles x lexicon, for words that follow one another as a Markov chain."""
    successors, n_own = prior.successors, len(prior.successors) - 2
    weights = evidence.words * prior.roles.astype(np.float32)
    n_steps, most, _, n_words = weights.shape
    contexts = prior.contexts(np.arange(n_words))
    roles = [[EARLIER] * count + [LAST] for count in range(most)]

    context = np.eye(len(successors), dtype=np.float32)[-1]
    arrivals: list[list[list[Floats]]] = []
    totals = []
    for step, chances in enumerate(evidence.counts.astype(np.float32)):
        opening, after = context @ successors, chances[0] * context
        arrivals.append([[opening] for _ in roles])
        for count, path in enumerate(roles):
            for place, role in enumerate(path):
                joint = arrivals[step][count][place] * weights[step, count, role]
                context = np.zeros_like(context)
                context[:n_own], context[n_own] = joint[:n_own], joint[n_own:].sum()
                if role == EARLIER:
                    arrivals[step][count].append(context @ successors)
            after += chances[count + 1] * context
        totals.append(after.sum())
        context = after / totals[-1]

    expected = np.zeros((n_steps, 2, n_words), np.float32)
    future = np.ones(len(successors), np.float32)
    for step in reversed(range(n_steps)):
        chances = evidence.counts[step].astype(np.float32) / totals[step]
        openings = np.zeros(n_words, np.float32)
        for count, path in enumerate(roles):
            rest = chances[count + 1] * future
            for place, role in reversed(list(enumerate(path))):
                onward = weights[step, count, role] * rest[contexts]
                expected[step, role] += arrivals[step][count][place] * onward
                if place:
                    rest = successors @ onward
            openings += onward
        future = chances[0] * future + successors @ openings
    return expected


def _gaussians(means: Floats, variances: Floats) -> Floats:
    """The coefficients of x², x and 1 in log-densities, along the last axis."""
    constant = -0.5 * np.sum(means**2 / variances + np.log(variances), axis=-1, keepdims=True)
    return np.concatenate([-0.5 / variances, means / variances, constant], axis=-1)
