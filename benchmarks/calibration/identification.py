"""Identification by a scorer that sees nothing of a signal but its subject and its length."""

import numpy as np

from bench.running.identification import candidate_texts, share_won
from bench.scoring.evaluation import Outputs, evaluate
from bench.scoring.panel import Panel
from bench.splitting.generators import generate
from benchmarks.calibration import worlds

LONGEST_WORD = 10


def identified_by_length(rng):
    """The scorer learns how often each reader fixates words of each length."""
    world = worlds.sentences(rng)
    design = world.design
    split = generate(design, world.split)
    train = design.trials[design.picker.rows(split.folds[0].train)]
    rates = {}
    for subject in train.subjects.names:
        own = train[train.subject == subject]
        rates[subject] = np.linalg.lstsq(_word_lengths(own.target), own.steps)[0]
    panel = Panel.of(design.picker, split, design.task.form)
    shares = [
        share_won(
            -np.abs(_word_lengths(texts) @ rates[trial.subject] - (trial.stop - trial.start)),
            texts.index(trial.target),
        )
        if texts
        else None
        for trial, texts in zip(panel.trials.rows(), candidate_texts(panel), strict=True)
    ]
    outputs = Outputs([""] * len(panel), identification=shares)
    return evaluate(panel, {0: outputs}).metrics["identification"]


def _word_lengths(texts):
    """Texts x the number of words of each length."""
    lengths = ([min(len(word), LONGEST_WORD) for word in text.split()] for text in texts)
    return np.array([np.bincount(each, minlength=LONGEST_WORD + 1) for each in lengths])
