"""Assigns the rows of a fixed-size cache to keys."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)
Rows = NDArray[np.int64]


class Slots(Generic[Key]):
    """Row numbers for keys, taken from the keys used longest ago when none is free.

    The values live in the caller's arrays, so a batch of them is read with one indexing.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.rows: dict[Key, int] = {}
        self._last_used = np.zeros(capacity, np.int64)  # 0 marks a free row.
        self._now = 0

    def touch(self, rows: Rows) -> None:
        """Mark rows as used together, just now. They will also be evicted together."""
        self._now += 1
        self._last_used[rows] = self._now

    def claim(self, keys: Sequence[Key]) -> Rows:
        """Rows for new keys. They must fit beside the rows of the latest `touch`, which stay."""
        if len(self.rows) + len(keys) > self.capacity:
            # A quarter at a time, because each eviction passes over every key.
            wanted = max(len(keys), self.capacity // 4)
            cutoff = min(np.partition(self._last_used, wanted - 1)[wanted - 1], self._now - 1)
            self._last_used[self._last_used <= cutoff] = 0
            kept = self._last_used.astype(bool).tolist()
            self.rows = {key: row for key, row in self.rows.items() if kept[row]}
        rows = np.flatnonzero(self._last_used == 0)[: len(keys)]
        self._last_used[rows] = self._now
        self.rows.update(zip(keys, rows.tolist(), strict=True))
        return rows

    def find(self, keys: Sequence[Key]) -> Rows:
        return np.fromiter(map(self.rows.__getitem__, keys), np.int64, len(keys))
