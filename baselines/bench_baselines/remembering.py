"""Caching for results that are cheapest to compute many at a time."""

from collections.abc import Callable, Iterable, MutableMapping
from typing import TypeVar

Key = TypeVar("Key", str, tuple[int, ...])
Value = TypeVar("Value")


def remembered(
    cache: MutableMapping[Key, Value],
    keys: Iterable[Key],
    compute: Callable[[list[Key]], Iterable[Value]],
) -> dict[Key, Value]:
    """Each key's value, even if the cache has no room for them all.

    `compute` gets the new keys, once and in order. It must give copies: a view would pin its batch.
    """
    wanted = sorted(set(keys))
    found = {key: cache[key] for key in wanted if key in cache}
    if new := [key for key in wanted if key not in found]:
        for key, value in zip(new, compute(new), strict=True):
            found[key] = cache[key] = value
    return found
