"""Turns a task's trials into the arrays that classifiers take."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench import BenchError, Examples, Signals

Epochs = NDArray[np.float32]
"""Trials x channels x samples, in volts."""
Labels = NDArray[np.int64]
"""Each trial's place in `Layout.classes`."""
Matrix = NDArray[np.float32]
"""Trials x features."""


@dataclass(frozen=True)
class Layout:
    """The size of an epoch and the class names, as the training trials have them."""

    n_chans: int
    n_times: int
    classes: tuple[str, ...]

    @classmethod
    def of(cls, train: Examples) -> Self:
        classes = tuple(sorted(set(train.targets)))
        if len(classes) < 2:
            raise BenchError(
                f"A classifier needs two classes or more, but the training trials have "
                f"{list(classes)}. Check the targets, or choose another split."
            )
        n_times, n_chans = train[0].shape
        return cls(n_chans, n_times, classes)

    def require_samples(self, shortest: int, by: str) -> None:
        if self.n_times < shortest:
            raise BenchError(
                f"Epochs of {self.n_times} samples are too short for {by}, which needs "
                f"{shortest}. Cut longer epochs, or choose something else."
            )

    def stack(self, signals: Signals) -> Epochs:
        epochs = np.empty((len(signals), self.n_chans, self.n_times), np.float32)
        for at, steps in enumerate(signals):
            if steps.shape != (self.n_times, self.n_chans):
                raise BenchError(
                    f"This model needs epochs of one size, but the first training trial has "
                    f"{self.n_times} samples x {self.n_chans} channels and a trial of subject "
                    f"{signals.subjects[at]} has {steps.shape[0]} x {steps.shape[1]}. Cut them "
                    f"to one length, for example with the table's start and stop columns."
                )
            epochs[at] = steps.T
        return epochs

    def labels(self, examples: Examples) -> Labels:
        if not len(examples):
            raise BenchError("This model needs validation trials. Choose a split that has some.")
        if missing := sorted(set(examples.targets) - set(self.classes)):
            raise BenchError(
                f"No training trial has the class {', '.join(missing)}. Choose a split that "
                f"trains on every class, or drop those trials."
            )
        return np.array([self.classes.index(name) for name in examples.targets], np.int64)

    def names(self, labels: Labels) -> list[str]:
        return [self.classes[label] for label in labels]
