"""A cache for results that are cheapest to compute many at a time."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from cachetools import LRUCache
from torch import Tensor

from bench_baselines.language.model import Tokens

Key = TypeVar("Key", str, Tokens)

MAX_BYTES = 1 << 28


class Remembered(Generic[Key]):
    def __init__(self) -> None:
        self._kept: LRUCache[Key, Tensor] = LRUCache(MAX_BYTES, lambda tensor: tensor.nbytes)

    def get(
        self, keys: Iterable[Key], compute: Callable[[list[Key]], Iterable[Tensor]]
    ) -> dict[Key, Tensor]:
        """Each key's tensor. `compute` gets the new keys, once and in order."""
        wanted = sorted(set(keys))
        found = {key: self._kept[key] for key in wanted if key in self._kept}
        if new := [key for key in wanted if key not in found]:
            for key, tensor in zip(new, compute(new), strict=True):
                found[key] = self._kept[key] = tensor.clone()  # A view would pin the batch.
        return found
