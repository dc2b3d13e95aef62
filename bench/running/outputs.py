"""Refuses what a model returns unless it is what the contract asks for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.errors import BenchError, some
from bench.tabular import MAX_CELL
from bench.text import encodable


def checked_texts(returned: Any, count: int, caller: str) -> list[str]:
    texts = _checked_list(returned, count, caller)
    for text in texts:
        if not isinstance(text, str):
            raise BenchError(
                f"{caller} returned {type(text).__name__} ({text!r:.40}) as an output. "
                "It must return one str per trial: a sentence or a class name."
            )
        if len(text) > MAX_CELL:
            raise BenchError(f"{caller} returned an output of over {MAX_CELL:,} characters.")
    return list(map(encodable, texts))


def checked_scores(
    returned: Any, candidates: Sequence[Sequence[str]], caller: str
) -> list[list[float]]:
    rows = []
    for row, texts in zip(
        _checked_list(returned, len(candidates), caller), candidates, strict=True
    ):
        scores = _checked_list(row, len(texts), caller)
        if not all(isinstance(s, int | float | np.number) and not np.isnan(s) for s in scores):
            raise BenchError(f"{caller} must return one number per candidate, and no NaN.")
        rows.append([float(score) for score in scores])
    return rows


def check_classes(answers: Sequence[str], classes: set[str], source: object) -> None:
    """An empty answer abstains. Any other stranger, such as a class's number, is a mistake."""
    if strangers := sorted(set(answers) - classes - {""}):
        raise BenchError(
            f"{source} answered {some(map(repr, strangers), 3)}, but the classes are "
            f"{some(sorted(classes))}."
        )


def _checked_list(returned: Any, count: int, caller: str) -> list[Any]:
    if not isinstance(returned, list | tuple | np.ndarray):
        raise BenchError(f"{caller} returned {type(returned).__name__}. It must return a list.")
    if len(returned) != count:
        raise BenchError(f"{caller} returned {len(returned)} outputs where {count} were due.")
    return list(returned)
