"""Runs BART's decoder a token at a time, for all the beams of many trials."""

import torch
from torch import Tensor, nn

from bench_baselines.seq2seq.bart import Bart, Memory


class CachedDecoder:
    """A trial's beams share one cache, in which a mask picks out each beam's ancestors.

    So the cache is never reordered, and the signal's keys are computed once a trial, not once a
    beam. The `generate` of transformers does both, and keeps computing finished trials.
    """

    def __init__(self, bart: Bart, memory: Memory, capacity: int) -> None:
        """`capacity` is the most tokens that one trial will be given, over all its beams."""
        self._decoder = bart.model.decoder
        self._n_heads = bart.model.config.decoder_attention_heads
        attentions = [layer.encoder_attn for layer in self._decoder.layers]
        # Each is 2 (keys, values) x trials x slots x width.
        self._signal = [
            torch.stack([each.k_proj(memory.states), each.v_proj(memory.states)])
            for each in attentions
        ]
        n_trials = len(memory.mask)
        self._past = [each.new_empty(2, n_trials, capacity, bart.width) for each in self._signal]
        self._signal_mask = memory.mask[:, None]
        self._ancestors = memory.mask.new_zeros(n_trials, 1, 0)
        self._position = 0

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        """Append `tokens` to the beams `parents`, both trials x beams; give the new states."""
        n_trials, n_beams = tokens.shape
        itself = torch.eye(n_beams, dtype=torch.bool, device=tokens.device).expand(n_trials, -1, -1)
        inherited = self._ancestors.take_along_dim(parents[..., None], dim=1)
        self._ancestors = torch.cat([inherited, itself], dim=2)
        filled = self._ancestors.shape[2]

        positions = self._decoder.embed_positions
        states = self._decoder.embed_tokens(tokens)
        states = states + positions.weight[positions.offset + self._position]
        states = self._decoder.layernorm_embedding(states)
        self._position += 1
        for layer, past, signal in zip(self._decoder.layers, self._past, self._signal, strict=True):
            past[0, :, filled - n_beams : filled] = layer.self_attn.k_proj(states)
            past[1, :, filled - n_beams : filled] = layer.self_attn.v_proj(states)
            update = self._attend(layer.self_attn, states, past[:, :, :filled], self._ancestors)
            states = layer.self_attn_layer_norm(states + update)
            update = self._attend(layer.encoder_attn, states, signal, self._signal_mask)
            states = layer.encoder_attn_layer_norm(states + update)
            update = layer.fc2(layer.activation_fn(layer.fc1(states)))
            states = layer.final_layer_norm(states + update)
        return states

    def drop(self, finished: Tensor) -> Tensor:
        """Forget some trials; give the former row of each that remains.

        The last trials move into the gaps, so that most of the cache stays where it is.
        """
        rows = torch.arange(int((~finished).sum()), device=finished.device)
        gaps = finished[: len(rows)].nonzero()[:, 0]
        movers = len(rows) + (~finished[len(rows) :]).nonzero()[:, 0]
        rows[gaps] = movers
        filled = self._ancestors.shape[2]
        for cache in (*self._signal, *(past[:, :, :filled] for past in self._past)):
            cache[:, gaps] = cache[:, movers]
        self._signal = [cache[:, : len(rows)] for cache in self._signal]
        self._past = [cache[:, : len(rows)] for cache in self._past]
        self._signal_mask, self._ancestors = self._signal_mask[rows], self._ancestors[rows]
        return rows

    def _attend(self, attention: nn.Module, states: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        query, keys, values = (
            vectors.unflatten(-1, (self._n_heads, -1)).transpose(1, 2)
            for vectors in (attention.get_submodule("q_proj")(states), *cache)
        )
        mixed = nn.functional.scaled_dot_product_attention(query, keys, values, mask[:, None])
        return attention.get_submodule("out_proj")(mixed.transpose(1, 2).flatten(2))
