"""Turns a trial's signal into the encoder's input."""

import math
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from bench import BenchError, Form, Signals

Scaling = Literal["feature", "vector"]

VOXEL_GRID = (16, 16, 9)
"""Volumes are averaged down to this. A dense layer on 110,592 voxels would have 170M weights."""

LIMIT = 8.0
"""In standard deviations. Band powers have artefacts far beyond it."""

SAMPLED_TRIALS = 2000
SMALLEST_VECTOR = 16


class Scaler(nn.Module):
    mean: Tensor
    gain: Tensor

    def __init__(self, scaling: Scaling, form: Form, step_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.scaling = scaling
        self.step_shape = step_shape
        self.grid: tuple[int, int, int] | None = None
        if form is Form.VOLUMES:
            x, y, z = map(min, step_shape, VOXEL_GRID)
            self.grid = (x, y, z)
        self.n_features = math.prod(self.grid or step_shape)
        if scaling == "vector" and self.n_features < SMALLEST_VECTOR:
            raise BenchError(
                f"scaling=vector z-scores each step by itself, which leaves little of its "
                f"{self.n_features} features. Use --set scaling=feature."
            )
        self.register_buffer("mean", torch.zeros(self.n_features))
        self.register_buffer("gain", torch.ones(self.n_features))

    def fit(self, train: Signals) -> None:
        """Take each feature's mean and spread from evenly spaced trials, read one at a time."""
        if self.scaling == "vector":
            return
        sampled = range(0, len(train), math.ceil(len(train) / SAMPLED_TRIALS))
        # Measured from one step, so that a constant feature has a variance of exactly 0.
        origin = self._features(train[0])[0].double()
        sums, count = origin.new_zeros(2, self.n_features), 0
        for trial in sampled:
            steps = self._features(train[trial]) - origin
            sums += torch.stack([steps.sum(0), steps.square().sum(0)])
            count += len(steps)
        offset, square = sums / count
        variance = square - offset.square()
        self.mean.copy_(origin + offset)
        self.gain.copy_(torch.where(variance > 0, variance.rsqrt(), 0))

    def forward(self, signal: np.ndarray) -> Tensor:
        """Steps x features, on this module's device."""
        steps = self._features(signal)
        if self.scaling == "vector":
            spread, mean = torch.std_mean(steps, 1, correction=0, keepdim=True)
            return torch.where(spread > 0, (steps - mean) / spread, 0)
        return ((steps - self.mean) * self.gain).clamp_(-LIMIT, LIMIT)

    def _features(self, signal: np.ndarray) -> Tensor:
        steps = torch.tensor(signal).to(self.mean.device, non_blocking=True)
        if self.grid:
            volumes = steps.view(-1, *self.step_shape)
            steps = nn.functional.adaptive_avg_pool3d(volumes, self.grid).flatten(1)
            if len(steps) > 1:  # Anatomy dwarfs the response, and differs from scan to scan.
                steps = steps - steps.mean(0)
        return steps
