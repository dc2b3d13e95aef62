"""Decoders that ignore the signal's values: what a score is worth without them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bench import Examples, Signals, words

_LEAST_NEIGHBOURS = 50


class Constant:
    """One answer for every trial: the commonest class, or the words that score best in training.

    The words are no sentence, and none from the corpus. Its gain is exactly 0.
    """

    def fit(self, train: Examples, validation: Examples) -> None:
        self._answer = best_constant(train.targets, train.form.is_text)

    def predict(self, signals: Signals) -> list[str]:
        return [self._answer] * len(signals)


class LengthOnly:
    """The best constant among the training trials that have about as many steps."""

    def fit(self, train: Examples, validation: Examples) -> None:
        self._lengths = np.array(train.lengths)
        self._targets = np.array(train.targets, object)
        self._answers: dict[int, str] = {}

    def predict(self, signals: Signals) -> list[str]:
        for length in set(signals.lengths) - self._answers.keys():
            distance = np.abs(self._lengths - length)
            reach = np.sort(distance)[:_LEAST_NEIGHBOURS][-1]
            neighbours = self._targets[distance <= reach].tolist()
            self._answers[length] = best_constant(neighbours, signals.form.is_text)
        return [self._answers[length] for length in signals.lengths]


def best_constant(targets: Sequence[str], is_text: bool) -> str:
    """For text, add the most widespread words for as long as the mean ROUGE-1 F rises."""
    if not is_text:
        return max(sorted(set(targets)), key=Counter(targets).__getitem__)
    texts = [Counter(words(text)) for text in sorted(set(targets))]
    lengths = np.array([text.total() for text in texts])
    # A second "the" is a candidate of its own, matched only by texts that hold two.
    spread = Counter((word, k) for text in texts for word in text for k in range(text[word]))
    chosen: list[str] = []
    shared, best = np.zeros(len(texts)), 0.0
    for (word, k), _ in spread.most_common():
        shared += [text[word] > k for text in texts]
        score = float(np.mean(2 * shared / (lengths + len(chosen) + 1)))
        if score <= best:
            break
        chosen.append(word)
        best = score
    return " ".join(chosen)
