"""Tiny trials in which each step carries the code of its word."""

import math

import numpy as np

from bench import Examples, Form
from tests.baselines.tiny_bart import WORDS

SHAPES = {
    Form.WORDS: (4, 6),
    Form.SENTENCE: (3,),
    Form.REGIONS: (12,),
    Form.VOLUMES: (9, 8, 5),
}


def coded_examples(count, seed, form=Form.WORDS, step_shape=None):
    step_shape = step_shape or SHAPES[form]
    words = WORDS.split()[:8]
    codes = np.random.default_rng(0).standard_normal((len(words), math.prod(step_shape)))
    codes[:, -1] = 7  # A constant feature.
    rng = np.random.default_rng(seed)
    chosen = [rng.choice(len(words), rng.integers(2, 5), replace=False) for _ in range(count)]
    arrays = [codes[each].astype(np.float32) for each in chosen]
    if form is Form.SENTENCE:
        arrays = [array.mean(axis=0, keepdims=True) for array in arrays]
    step_texts = [[words[at] for at in each] for each in chosen]
    return Examples(
        arrays=arrays,
        lengths=[len(array) for array in arrays],
        subjects=["one"] * count,
        groups=["tiny"] * count,
        form=form,
        step_shape=step_shape,
        targets=[" ".join(texts) for texts in step_texts],
        step_texts=step_texts,
    )
