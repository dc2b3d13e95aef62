"""Fits the channel: filters in time and space, the response to each word, and the noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bench import Form
from bench_baselines.noisy_channel.arrays import Floats, Integers
from bench_baselines.noisy_channel.channel import Channel, Pooling, count_features, place_features
from bench_baselines.noisy_channel.features import Block, Described
from bench_baselines.noisy_channel.regression import Regression, Regularisation, Spectrum
from bench_baselines.noisy_channel.sample import Sample
from bench_baselines.noisy_channel.subjects import adapt
from bench_baselines.noisy_channel.timing import NARROW, best_taps, filtered, lags_of

_LEAST_Z = 2.0
"""A component is kept if held-out texts bear it out by this many standard errors."""
_SLOPE_PRECISION = 50.0
"""Of the cross-validated slope, as a prior for the slope on the validation trials."""
_LEAST_SLOPE = 0.05
_WORD_VARIANCES = np.append(0, 10.0 ** np.arange(-3.5, 1.6, 0.5))


def fit_channel(
    sample: Sample,
    described: Described,
    blocks: Integers,
    n_words: int,
    rank: int,
    log: Callable[..., None],
) -> Channel:
    fit = _Fit(sample, described, blocks, rank)
    fit.tune()
    if len(fit.taps) == 1 and len(fit.lags):
        for _ in range(2 if sample.form.is_continuous else 1):
            fit.choose_taps()
    fit.choose_pooling()
    fit.tune()
    return fit.channel(n_words, log)


@dataclass
class _Fit:
    """Improves one part of the model at a time, holding the others."""

    sample: Sample
    described: Described
    blocks: Integers
    rank: int

    def __post_init__(self) -> None:
        form = self.sample.form
        self.lags = lags_of(form)
        self.regularisation = Regularisation()
        self.pooling = Pooling(0.5, 0.5 if form is Form.WORDS else 1.0)
        if self.sample.trials[0].steps.shape[1] <= NARROW or not len(self.lags):
            self._set_taps(np.eye(len(self.lags) + 1))
        else:
            self._set_taps(np.append(self.lags == self._delay(), 0)[None].astype(float))

    def tune(self) -> None:
        self.regularisation = self.regression.tuned(self.regularisation, self.rank)

    def choose_taps(self) -> None:
        weights, filters, slopes = self._components()
        trials = [trial.steps @ filters.astype(np.float32) for trial in self.sample.trials]
        predicted = self._centred(self._design(self.pooling)) @ (weights * slopes)
        self._set_taps(best_taps(trials, predicted, self.lags))

    def choose_pooling(self) -> None:
        if self.sample.counts.max() < 2:
            return
        tried = {self.pooling: self.regression}
        merits = {self.pooling: self.regression.held_out(self.regularisation, self.rank).merit}
        for field in ("earlier", "power") if self.sample.form is Form.WORDS else ("power",):
            for pooling in (self.pooling._replace(**{field: value}) for value in (0.0, 1.0)):
                tried[pooling] = self._regression(pooling)
                merits[pooling] = tried[pooling].held_out(self.regularisation, self.rank).merit
            self.pooling = max(merits, key=merits.__getitem__)
        self.regression = tried[self.pooling]

    def channel(self, n_words: int, log: Callable[..., None]) -> Channel:
        sample, training = self.sample, self.sample.training
        weights, filters, slopes = self._components()
        design = self._design(self.pooling)
        centred = self._centred(design)
        whitener = self.spectrum.axes * self.spectrum.gains(self.regularisation.shrinkage)
        adapted, shares = adapt(sample, self.signal, centred @ weights, whitener, filters)
        observed = np.concatenate(
            [
                filtered(trial.steps, self.lags, self.taps)
                @ adapted[sample.scaling.row(trial.subject)]
                for trial in sample.trials
            ]
        )
        target = self._centred(observed)
        weights = self.regression.ridge(self.regularisation, centred[training].T @ target[training])
        weights *= self._slopes(target, centred @ weights, slopes)

        identities = self._weighted(self.pooling, self.described.numbers, n_words)
        own, doubts = _own_responses(sample, identities, target - centred @ weights)
        residuals = observed - design @ weights - identities @ own
        place_weights = self._place_weights(residuals)
        residuals -= self._places @ place_weights
        held = sample.validating if sample.validating.sum() >= 30 else training
        total = np.mean(residuals[held] ** 2, axis=0) + 1e-12
        noise = np.maximum(total - np.mean(identities[held] ** 2 @ doubts, axis=0), total / 4)

        unit = noise**-0.5
        count_weights, feature_weights = np.split(weights * unit, [self._counts.shape[1]])
        log(
            components=len(unit),
            shrinkage=self.regularisation.shrinkage,
            subject_pattern_share=shares[0],
            subject_covariance_share=shares[1],
            pooling_power=self.pooling.power,
            earlier_word_weight=self.pooling.earlier,
            **{f"{b.name.lower()}_penalty": self.regularisation.penalties[b] for b in Block},
        )
        return Channel(
            self.lags,
            self.taps,
            (adapted * unit).astype(np.float32),
            place_weights * unit,
            count_weights,
            feature_weights,
            own * unit,
            doubts / noise,
            *self.pooling,
        )

    def _delay(self) -> int:
        """The lag at which the signal follows the word rate most closely."""
        if not self.sample.form.is_continuous:
            return 0
        rate = self._centred(np.sqrt(self.sample.counts)[:, None])[:, 0] * self.sample.training
        each = np.eye(len(self.lags), len(self.lags) + 1)
        rates = np.split(rate, np.cumsum(self.sample.lengths)[:-1])
        cross = sum(
            rate @ filtered(trial.steps, self.lags, each)
            for rate, trial in zip(rates, self.sample.trials, strict=True)
        )
        return int(self.lags[np.linalg.norm(np.reshape(cross, (len(each), -1)), axis=1).argmax()])

    def _set_taps(self, taps: Floats) -> None:
        self.taps = taps
        self.signal = self._centred(
            np.concatenate([filtered(trial.steps, self.lags, taps) for trial in self.sample.trials])
        )
        self.spectrum = Spectrum.of(self.signal[self.sample.training])
        self.regression = self._regression(self.pooling)

    def _regression(self, pooling: Pooling) -> Regression:
        blocks = np.concatenate([[Block.BASIC] * self._counts.shape[1], self.blocks])
        design = self._centred(self._design(pooling))
        return Regression(design, self.signal, self.sample.folds, self.spectrum, blocks)

    def _components(self) -> tuple[Floats, Floats, Floats]:
        """The weights, filters and held-out slopes of those that generalise; at least one."""
        slopes, z_scores = self.regression.held_out(self.regularisation, self.rank)
        kept = z_scores >= min(_LEAST_Z, z_scores.max())
        weights, filters = self.regression.solve(self.regularisation, self.rank)
        return weights[:, kept], filters[:, kept], np.maximum(slopes[kept], _LEAST_SLOPE)

    def _slopes(self, observed: Floats, predicted: Floats, prior: Floats) -> Floats:
        """Calibration: how much of each predicted response appears in the validation trials."""
        noise = observed[self.sample.training].var(axis=0) + 1e-12
        observed, predicted = observed[self.sample.validating], predicted[self.sample.validating]
        agreement = np.sum(observed * predicted, axis=0) / noise + _SLOPE_PRECISION * prior
        precision = np.sum(predicted**2, axis=0) / noise + _SLOPE_PRECISION
        return np.maximum(agreement / precision, _LEAST_SLOPE)

    def _design(self, pooling: Pooling) -> Floats:
        n_rows = len(self.described.numbers)
        words = self._weighted(pooling, np.arange(n_rows), n_rows) @ self.described.features
        return np.hstack([self._counts, words], dtype=np.float32)

    def _weighted(self, pooling: Pooling, columns: Integers, width: int) -> sparse.csr_array:
        """Steps x `width`: each word's weight in its step, in the column given for that word."""
        counts, spans = self.sample.counts, self.described.spans
        rows = np.concatenate([columns[spans[trial.text]] for trial in self.sample.trials])
        earlier, last = pooling.weights(counts)
        weights = np.repeat(earlier, counts).astype(np.float32)
        weights[np.cumsum(counts)[counts > 0] - 1] = last[counts > 0]
        steps = np.repeat(np.arange(len(counts)), counts)
        return sparse.csr_array((weights, (steps, rows)), (len(counts), width))

    def _centred(self, values: Floats) -> Floats:
        """Less the effect of a step's place, and zero where nothing was recorded."""
        centred = self._places @ self._place_weights(values).astype(np.float32)
        np.subtract(values, centred, out=centred, casting="same_kind")
        centred[~self.sample.recorded] = 0
        return centred

    def _place_weights(self, values: Floats) -> Floats:
        return self._place_solver @ values

    @cached_property
    def _place_solver(self) -> Floats:
        seen = self._places.astype(float) * self.sample.training[:, None]
        return np.linalg.pinv(seen, rcond=1e-6).astype(np.float32)

    @cached_property
    def _places(self) -> Floats:
        return np.concatenate([place_features(n) for n in self.sample.lengths], dtype=np.float32)

    @cached_property
    def _counts(self) -> Floats:
        return count_features(self.sample.counts)


def _own_responses(
    sample: Sample, identities: sparse.csr_array, residuals: Floats
) -> tuple[Floats, Floats]:
    """Each word's random effect: its posterior mean and variance, lexicon x components.

    The effects' variance is chosen for each component on the validation trials.
    """
    known = identities[:, :-1].astype(float)  # `other` is a different word each time.
    seen, held = known[sample.training], known[sample.validating]
    gram, sums = seen.T @ seen, seen.T @ residuals[sample.training]
    options = [np.zeros_like(sums)]
    for variance in _WORD_VARIANCES[1:]:
        precision = (gram + sparse.eye_array(len(sums)) / variance).tocsc()
        options.append(splu(precision, "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(sums))
    errors = [np.sum((residuals[sample.validating] - held @ one) ** 2, axis=0) for one in options]
    best = np.argmin(errors, axis=0)
    effects = np.column_stack([options[option][:, at] for at, option in enumerate(best)])
    # The penalised sum of squares is the maximum-likelihood estimate of the noise.
    noise = np.sum(residuals[sample.training] ** 2, axis=0) - np.sum(effects * sums, axis=0)
    variances, exposure = _WORD_VARIANCES[best], np.append(gram.diagonal(), 0)[:, None]
    doubts = variances / (1 + exposure * variances) * noise / seen.shape[0]
    return np.pad(effects, [(0, 1), (0, 0)]), doubts
