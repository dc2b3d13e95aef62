"""The text vectors that training pulls each step towards, and pushes it from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench import BenchError, Examples
from bench_baselines.rerank.decoder import Decoder

SILENT = -1
"""The row of a step that holds no word."""


class Step(NamedTuple):
    context: str
    segment: str


def spoken_steps(step_texts: Sequence[str]) -> Iterator[tuple[int, Step]]:
    """Each step that holds words, with its number and all the words before it."""
    context = ""
    for at, segment in enumerate(step_texts):
        if segment.strip():
            yield at, Step(context, segment)
            context = f"{context} {segment}".strip()


class Targets:
    """One row for each distinct step of the training and validation texts. Training's come first.

    A row's negative keeps its context and has another training segment. A negative whose context
    is replaced too is therefore just the negative of another training row.
    """

    def __init__(
        self, train: Examples, validation: Examples, decoder: Decoder, *, negatives: bool
    ) -> None:
        self._rows: dict[Step, int] = {}
        self._trials: dict[tuple[str, ...], list[int]] = {}
        self._add(train)
        self.n_training = len(self._rows)
        if not self.n_training:
            raise BenchError("No training step holds a word. Give the trials their step_texts.")
        self._add(validation)

        steps = list(self._rows)
        if negatives:
            rng = np.random.default_rng(decoder.context.seed)
            drawn = rng.integers(self.n_training, size=len(steps))
            steps += [
                Step(s.context, steps[at].segment) for s, at in zip(steps, drawn, strict=True)
            ]
        vectors = decoder.vectors([decoder.text(*step) for step in steps], progress=True)
        self.positives, self._negatives = vectors[: len(self._rows)], vectors[len(self._rows) :]

    def rows(self, step_texts: Sequence[str]) -> list[int]:
        return self._trials[tuple(step_texts)]

    def draw_negatives(self, rows: Tensor) -> Tensor:
        others = torch.randint_like(rows, self.n_training)
        keeps_context = torch.rand(len(rows), device=rows.device) < 0.5
        return self._negatives[torch.where(keeps_context, rows, others)]

    def _add(self, examples: Examples) -> None:
        for step_texts in map(tuple, examples.step_texts):
            if step_texts not in self._trials:
                rows = self._trials[step_texts] = [SILENT] * len(step_texts)
                for at, step in spoken_steps(step_texts):
                    rows[at] = self._rows.setdefault(step, len(self._rows))
