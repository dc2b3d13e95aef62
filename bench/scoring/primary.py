"""The primary score of any output against any target: ROUGE-1 F for text, accuracy for classes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bench.data.trials import Integers, Mask, codes
from bench.scoring.intervals import Floats
from bench.scoring.ngrams import Tokens
from bench.scoring.panel import Panel
from bench.scoring.text_metrics import f_score
from bench.text import words

_PAIRS_AT_ONCE = 2_000_000


class PrimaryScorer:
    """Scores lists of outputs, one per trial of a panel. A class is a text of one token."""

    def __init__(self, panel: Panel, outputs: Iterable[Sequence[str]]) -> None:
        self._panel = panel
        texts = dict.fromkeys(text for column in (panel.trials.target, *outputs) for text in column)
        self._numbers = {text: number for number, text in enumerate(texts)}
        tokens = Tokens.of(words(text) if panel.form.is_text else [text] for text in texts)
        self._words, self._lengths = tokens.occurrences(), tokens.lengths.astype(float)
        self._targets = self._numbered(panel.trials.target.tolist())

    def own(self, outputs: Sequence[str]) -> Floats:
        """Each trial's target against its own output."""
        target, output = self._targets, self._numbered(outputs)
        shared = self._words[target].multiply(self._words[output]).sum(axis=1)
        return f_score(shared, self._lengths[target], self._lengths[output])

    def shuffled(self, outputs: Sequence[str]) -> Floats:
        """Each trial's target against the outputs of its donors, averaged."""
        numbers = self._numbered(outputs)
        trials = self._panel.trials
        # Repeats of a sentence that are equally long have the same donors, so one stands for all.
        kinds = codes(trials.stimulus, trials.steps, self._targets)
        scores = np.zeros(len(self._panel))
        for peers in self._panel.peers:
            _, first, inverse = np.unique(kinds[peers], return_index=True, return_inverse=True)
            for asking, offered in self._batches(peers[first], peers):
                target, output = self._targets[asking], numbers[offered]
                shared = (self._words[target] @ self._words[output].T).toarray()
                pairs = f_score(shared, self._lengths[target, None], self._lengths[output])
                donors = self._donors(asking, offered)
                scores[asking] = (pairs * donors).sum(axis=1) / donors.sum(axis=1)
            scores[peers] = scores[peers[first]][inverse]
        return scores

    def _numbered(self, texts: Sequence[str]) -> Integers:
        return np.array([self._numbers[text] for text in texts], np.int64)

    def _batches(self, asking: Integers, peers: Integers) -> Iterator[tuple[Integers, Integers]]:
        """Cuts a large job by length: donors are nearly always of a trial's own length."""
        if len(asking) * len(peers) <= _PAIRS_AT_ONCE:
            yield asking, peers
            return
        steps, stimuli = self._panel.trials.steps, self._panel.trials.stimuli.codes
        for length in np.unique(steps[asking]):
            equal = peers[steps[peers] == length]
            offered = equal if np.ptp(stimuli[equal]) else peers
            rows = asking[steps[asking] == length]
            size = max(1, _PAIRS_AT_ONCE // len(offered))
            yield from ((rows[at : at + size], offered) for at in range(0, len(rows), size))

    def _donors(self, asking: Integers, offered: Integers) -> Mask:
        trials, form = self._panel.trials, self._panel.form
        if form.is_continuous:
            apart = np.abs(trials.position[asking, None] - trials.position[offered])
            return apart >= trials.steps[asking, None]
        others = trials.stimuli.codes[asking, None] != trials.stimuli.codes[offered]
        steps = trials.steps
        distance = np.where(others, np.abs(steps[asking, None] - steps[offered]), np.inf)
        return distance == distance.min(axis=1, keepdims=True)
