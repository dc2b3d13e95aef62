"""Grows the trees of `ExtraTreeClassifier` with the compiled builder behind it.

The estimator's `fit` and `predict` spend 0.4 ms a tree in Python, for which threads must queue.
The builder is private to scikit-learn, so pyproject.toml allows only the versions that were tested.
"""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree._criterion import Gini
from sklearn.tree._splitter import RandomSplitter
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree
from sklearn.utils import assert_all_finite

_COLUMNS_AT_ONCE = 1024
"""On large input, copying by blocks is several times faster than `asfortranarray`."""


def column_major(
    matrix: NDArray[Any], rows: NDArray[np.intp], threads: Executor
) -> NDArray[np.float32]:
    """`matrix[rows]`, laid out for a tree, which reads one float32 column at a time."""
    result = np.empty((len(rows), matrix.shape[1]), np.float32, order="F")

    def fill(first: int) -> None:
        block = slice(first, first + _COLUMNS_AT_ONCE)
        result[:, block] = matrix[rows, block]

    list(threads.map(fill, range(0, matrix.shape[1], _COLUMNS_AT_ONCE)))
    assert_all_finite(result, input_name="X")  # A finite float64 may overflow.
    return result


def grow_trees(
    train: NDArray[np.float32], labels: NDArray[np.intp], seeds: Iterable[int]
) -> Iterator[Tree]:
    """For each seed, the `tree_` of `ExtraTreeClassifier(random_state=seed).fit(train, labels)`.

    `train` is finite, and `labels` holds every number from 0 to its largest.
    """
    n_features, n_classes = train.shape[1], np.array([labels.max() + 1], np.intp)
    targets = labels[:, None].astype(np.float64)
    random_state = np.random.RandomState(0)
    limits = {"min_samples_leaf": 1, "min_weight_leaf": 0.0}
    splitter = RandomSplitter(
        Gini(n_outputs=1, n_classes=n_classes),
        max_features=math.isqrt(n_features),
        random_state=random_state,
        monotonic_cst=None,
        **limits,
    )
    builder = DepthFirstTreeBuilder(
        splitter, min_samples_split=2, max_depth=len(train), min_impurity_decrease=0.0, **limits
    )
    for seed in seeds:
        random_state.seed(seed)
        tree = Tree(n_features, n_classes, n_outputs=1)
        builder.build(tree, train, targets)
        yield tree
