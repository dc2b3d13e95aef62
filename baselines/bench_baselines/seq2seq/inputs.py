"""Turns the signals of some trials into scaled batches."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from bench import Signals
from bench_baselines.seq2seq.packed import Packed

STATISTICS_TRIALS = 1024
"""Means and deviations come from this many training trials, spread evenly over all of them."""
MAX_DEVIATIONS = 10.0
"""Artefacts, and voxels that were nearly constant in training, are clipped to this."""


class Scaler(nn.Module):
    """Z-scores each feature with training statistics. A constant feature becomes zero.

    With `zscore_steps`, a bands x channels step is z-scored by itself, as in the papers. No other
    step is: that would erase the level of a step that has only a few features.
    Volumes are first averaged over cubes of `downsample` voxels a side.
    """

    mean: Tensor
    inverse_deviation: Tensor

    def __init__(self, step_shape: tuple[int, ...], zscore_steps: bool, downsample: int = 1):
        super().__init__()
        self.raw_shape = step_shape
        self.zscore_steps = zscore_steps and len(step_shape) == 2
        self.downsample = downsample if len(step_shape) == 3 else 1
        self.step_shape = tuple(math.ceil(size / self.downsample) for size in step_shape)
        self.n_features = math.prod(self.step_shape)
        self.register_buffer("mean", torch.zeros(self.n_features))
        self.register_buffer("inverse_deviation", torch.ones(self.n_features))

    def fit(self, train: Signals) -> None:
        if self.zscore_steps:
            return
        # Sums are taken about one real step, so that a constant feature's are exactly zero.
        origin = self._downsampled(train[0])[0].double()
        total, squares, count = torch.zeros_like(origin), torch.zeros_like(origin), 0
        for at in spread(len(train), STATISTICS_TRIALS):
            centred = self._downsampled(train[at]) - origin
            total += centred.sum(0)
            squares += centred.square().sum(0)
            count += len(centred)
        self.mean.copy_(origin + total / count)
        self.inverse_deviation.copy_(_inverse_root(squares / count - (total / count).square()))

    def forward(self, trials: Iterable[np.ndarray]) -> Packed:
        """Takes each trial's steps x raw features, and holds one of them at a time."""
        batch = Packed.of([self._downsampled(trial) for trial in trials], self.mean.device)
        steps = batch.values
        if self.zscore_steps:
            variance, mean = torch.var_mean(steps.double(), dim=1, keepdim=True)
            steps = ((steps - mean) * _inverse_root(variance)).float()
        else:
            steps.sub_(self.mean).mul_(self.inverse_deviation)
            steps.nan_to_num_().clamp_(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return batch.holding(steps)

    def _downsampled(self, trial: np.ndarray) -> Tensor:
        steps = torch.tensor(trial, dtype=torch.float32)
        if self.downsample == 1:
            return steps
        volumes, (x, y, z) = steps.unflatten(1, self.raw_shape), self.step_shape
        return nn.functional.adaptive_avg_pool3d(volumes, (x, y, z)).flatten(1)


def spread(count: int, most: int) -> list[int]:
    """At most `most` of the numbers below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _inverse_root(variance: Tensor) -> Tensor:
    return torch.where(variance > 0, variance.rsqrt(), 0)
