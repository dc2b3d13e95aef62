"""Brings every subject's signal to one scale and a bounded width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool1d, adaptive_avg_pool3d

from bench import BenchError, Form, Signals
from bench_baselines.noisy_channel.arrays import Floats, Mask, Strings

VOXEL_GRID = (16, 16, 8)
MOST_FEATURES = math.prod(VOXEL_GRID)
_LIMIT = 5.0
"""In standard deviations. Artefacts beyond it would outweigh every other step."""
_POOLED_STEPS = 20
"""A subject's variances are drawn towards the population's as if by this many steps."""


def narrowed(signals: Signals, trial: int) -> Floats:
    """A trial's steps with at most `MOST_FEATURES`. A sentence becomes one step."""
    steps = signals[trial]
    if signals.form is Form.SENTENCE:
        steps = steps.mean(axis=0, keepdims=True)
    if signals.form is Form.VOLUMES:
        x, y, z = map(min, signals.step_shape, VOXEL_GRID)
        volumes = torch.tensor(steps).view(-1, *signals.step_shape)
        steps = adaptive_avg_pool3d(volumes, (x, y, z)).flatten(1).numpy()
        # Anatomy dwarfs the response, and lies elsewhere in each scan.
        return steps - steps.mean(axis=0) if len(steps) > 1 else steps
    if steps.shape[1] > MOST_FEATURES:
        return adaptive_avg_pool1d(torch.tensor(steps), MOST_FEATURES).numpy()
    return steps


def is_recorded(steps: Floats) -> Mask:
    """A step of zeros alone is one that the source rejected."""
    return np.asarray(steps.any(axis=1))


@dataclass(frozen=True)
class Scaling:
    subjects: Strings
    floor: Floats
    """Each feature's least value if logarithms are taken, and otherwise empty."""
    centres: Floats
    """(Subjects + 1) x features. The last row, the population's, serves a new person."""
    gains: Floats

    @classmethod
    def fit(cls, trials: Sequence[Floats], subjects: Sequence[str]) -> "Scaling":
        recorded: dict[str, list[Floats]] = {}
        for steps, subject in zip(trials, subjects, strict=True):
            if is_recorded(steps).any():
                recorded.setdefault(subject, []).append(steps[is_recorded(steps)])
        if not recorded:
            raise BenchError("Every training signal is zero. Check the task's signal files.")
        by_subject = [np.concatenate(recorded.pop(name)) for name in sorted(recorded)]
        names = sorted({s for s, steps in zip(subjects, trials, strict=True) if steps.any()})
        centres, variances = _moments(by_subject)
        floor = np.min([steps.min(axis=0) for steps in by_subject], axis=0)
        takes_logs = False
        if floor.min() > 0:
            # Band powers are nearer log-normal. Compare the likelihoods, Jacobian included.
            log_centres, log_variances = _moments([np.log(s, out=s) for s in by_subject])
            varies = variances[-1] > 0
            ratio = log_variances[:, varies] / variances[:, varies]
            takes_logs = bool(np.sum(np.log(ratio) / 2 + log_centres[:, varies]) < 0)
            if takes_logs:
                centres, variances = log_centres, log_variances
        gains = np.divide(1, np.sqrt(variances), np.zeros_like(variances), where=variances > 0)
        return cls(
            np.array(names),
            floor if takes_logs else floor[:0],
            centres.astype(np.float32),
            gains.astype(np.float32),
        )

    def row(self, subject: str) -> int:
        """The subject's row in every table of subjects, or the population's."""
        return int(np.append(self.subjects == subject, True).argmax())

    def __call__(self, steps: Floats, subject: str) -> Floats:
        row, recorded = self.row(subject), is_recorded(steps)
        if len(self.floor):
            steps = np.log(np.maximum(steps, self.floor))
        steps = (steps - self.centres[row]) * self.gains[row]
        if row == len(self.subjects) and recorded.sum() > 1:
            steps -= steps[recorded].mean(axis=0)  # All that is known of a new person's baseline.
        return np.clip(steps, -_LIMIT, _LIMIT) * recorded[:, None]


def _moments(by_subject: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Means and variances: (subjects + 1) x features."""
    sizes = np.array([len(steps) for steps in by_subject])[:, None]
    means = np.array([steps.mean(axis=0, dtype=float) for steps in by_subject])
    # Measured from one step, so that a constant feature has a variance of exactly 0.
    variances = np.array([(steps - steps[0]).var(axis=0) for steps in by_subject], float)
    pooled = (sizes * variances).sum(axis=0) / sizes.sum()
    variances = (sizes * variances + _POOLED_STEPS * pooled) / (sizes + _POOLED_STEPS)
    return np.vstack([means, means.mean(axis=0)]), np.vstack([variances, pooled])
