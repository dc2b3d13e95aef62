"""A text decoder in twenty lines.

bench run --task zuco-eeg2text --model examples/nearest_word.py:NearestWord --demo
"""

import numpy as np

from bench import Examples, Form, Signals


class NearestWord:
    """Reads each step as the training text whose mean signal is most like it."""

    serves = (Form.WORDS,)

    def __init__(self, least_count: int = 3) -> None:
        self.least_count = least_count

    def fit(self, train: Examples, validation: Examples) -> None:
        steps = np.concatenate(list(train))
        texts = np.concatenate(train.step_texts)
        self.words = [
            word for word in np.unique(texts) if (texts == word).sum() >= self.least_count
        ]
        self.centre = steps.mean(axis=0)
        templates = (
            np.array([steps[texts == word].mean(axis=0) for word in self.words]) - self.centre
        )
        self.templates = templates / np.linalg.norm(templates, axis=1, keepdims=True)

    def predict(self, signals: Signals) -> list[str]:
        best = (((steps - self.centre) @ self.templates.T).argmax(axis=1) for steps in signals)
        return [" ".join(self.words[at] for at in trial) for trial in best]
