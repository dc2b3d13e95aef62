"""Attention in which each new node of a tree sees itself and its ancestors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from bench_baselines.language.slots import Rows

IMPLEMENTATION = "prefix_tree"
"""The `attn_implementation` of a model whose forward pass takes `tree_attention=`."""

TILE = 16
"""Neighbouring nodes share most ancestors, so this many attend to one gathered set of keys."""


class TreeAttention:
    """The plan of one forward pass, worked out on the host and reused by every layer."""

    def __init__(self, cache: Tensor, paths: Rows) -> None:
        """
        `cache` is layers x 2 (keys, values) x rows x heads x head size. `paths` is nodes x depth:
        each new node's own row and then its ancestors', where any may be repeated as padding.
        """
        n_rows = cache.shape[2]
        tiles = np.pad(paths, [(0, -len(paths) % TILE), (0, 0)], "edge")
        tiles = tiles.reshape(-1, TILE, paths.shape[1])
        tile_offsets = np.arange(len(tiles)) * n_rows
        needed, places = np.unique(tiles + tile_offsets[:, None, None], return_inverse=True)
        columns = places.reshape(tiles.shape) - np.searchsorted(needed, tile_offsets)[:, None, None]
        # Padding points at a written row: a mask does not hide a NaN in fresh memory.
        gathered = np.full((len(tiles), columns.max() + 1), paths[0, 0])
        mask = np.full((len(tiles), TILE, gathered.shape[1]), -np.inf, np.float32)
        gathered[np.arange(len(tiles))[:, None, None], columns] = tiles
        np.put_along_axis(mask, columns, 0, axis=2)

        self._cache = cache
        self._new = torch.as_tensor(paths[:, 0]).to(cache.device, non_blocking=True)
        self._gathered = torch.as_tensor(gathered).to(cache.device, non_blocking=True)
        self._mask = torch.as_tensor(mask[:, None]).to(cache.device, cache.dtype, non_blocking=True)

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        """Inputs and output are nodes x heads x head size."""
        keys, values = (
            stored.index_copy_(0, self._new, new)
            .index_select(0, self._gathered.flatten())
            .unflatten(0, self._gathered.shape)
            .transpose(1, 2)
            for stored, new in zip(self._cache[layer], (key, value), strict=True)
        )
        tiles = nn.functional.pad(query, (0, 0, 0, 0, 0, -len(query) % TILE))
        attended = nn.functional.scaled_dot_product_attention(
            tiles.unflatten(0, (-1, TILE)).transpose(1, 2),
            keys,
            values,
            self._mask,
            scale=scale,
            enable_gqa=key.shape[1] != query.shape[1],
        )
        return attended.transpose(1, 2).flatten(0, 1)[: len(query)]


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    tree_attention: TreeAttention,
    **unused: Any,
) -> tuple[Tensor, None]:
    """The nodes pass through the model as one sequence: 1 x heads x nodes x head size."""
    query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
    return tree_attention(module.layer_idx, query, key, value, scaling)[None], None


AttentionInterface.register(IMPLEMENTATION, _attend)
