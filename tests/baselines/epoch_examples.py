"""Simulated epochs for the tests of the class models."""

from functools import cache

import numpy as np

from bench import Examples, Form
from bench.data.simulator import CLASSES, Simulator
from bench.data.source import StepFormat


def examples(arrays, targets):
    """Of one subject and run, from trials x samples x channels."""
    n_trials, n_times, n_chans = arrays.shape
    return Examples(
        arrays=list(arrays.astype(np.float32)),
        lengths=[n_times] * n_trials,
        subjects=["one"] * n_trials,
        groups=["run"] * n_trials,
        form=Form.EPOCHS,
        step_shape=(n_chans,),
        targets=list(targets),
        step_texts=[()] * n_trials,
    )


def noise(n_trials, n_times, n_chans, seed=0):
    volts = np.random.default_rng(seed).normal(0, 1e-5, (n_trials, n_times, n_chans))
    return examples(volts, [CLASSES[at % 4] for at in range(n_trials)])


@cache
def demo_runs(*runs):
    """Runs of 20 trials, numbered 1 to 6, of the demo's first subject."""
    recording = next(Simulator(StepFormat((16,), 128), strength=1).recordings(Form.EPOCHS))
    trials = [t for t in recording.trials if t.group in [f"run-{run}" for run in runs]]
    arrays = np.stack([recording.steps[t.start : t.stop] for t in trials])
    return examples(arrays, [t.target for t in trials])


def accuracy(model, test):
    return np.mean([a == b for a, b in zip(model.predict(test), test.targets, strict=True)])
