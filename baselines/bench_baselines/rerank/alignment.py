"""Fits a text's words to a trial's steps, where it is not known which step holds which."""

import numpy as np
from numpy.typing import NDArray


def best_alignment(cosines: NDArray[np.float32], *, may_pause: bool) -> float:
    """The highest mean cosine when each step ends on a word, in order, and the last on the last.

    `cosines` is steps x words. Steps may end on the same word if `may_pause`, or if they must.
    """
    n_steps, n_words = cosines.shape
    advance = 0 if may_pause or n_words < n_steps else 1
    totals = cosines[0].astype(np.float64)
    for step in cosines[1:]:
        before = np.maximum.accumulate(totals)[: n_words - advance]
        totals = step + np.concatenate([np.full(advance, -np.inf), before])
    return float(totals[-1] / n_steps)
