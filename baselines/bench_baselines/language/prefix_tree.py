"""Answers questions about token sequences, computing each distinct prefix once."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench import BenchError
from bench_baselines.language.model import LanguageModel, Tokens
from bench_baselines.language.slots import Rows, Slots
from bench_baselines.language.tree_attention import TreeAttention

CPU_CACHE_BYTES = 1 << 30


class PrefixTree:
    """A language model with a memory of the prefixes it has seen.

    A node is named by its tokens, and `()` is the start of a text. Ask about any sequences, from
    any number of trials, in one call: the nodes that are missing pass through the network together,
    unpadded, and attend to their ancestors in one shared cache. The nodes used longest ago make way
    when the cache is full and are recomputed on demand, so there is nothing to release.

        tree = PrefixTree(model, top_k=5)
        tokens, log_probs = tree.likeliest([()])
        states = tree.states([(token,) for token in tokens[0].tolist()])
    """

    def __init__(
        self,
        model: LanguageModel,
        top_k: int = 1,
        suppressed: Sequence[int] = (),
        cache_bytes: int | None = None,
    ) -> None:
        """`likeliest` gives `top_k` tokens, none of them `suppressed`.

        The cache defaults to 1 GiB, or to a third of a GPU's free memory.
        """
        config, device = model.config, model.device
        self.model = model
        self.top_k: int = min(top_k, config.vocab_size - len(suppressed))
        self._suppressed = torch.tensor(suppressed, dtype=torch.long, device=device)
        on_gpu = device.type == "cuda"
        # A CPU is fastest while a pass's activations, or its logits, stay in its own caches.
        self._nodes_per_pass, self._logit_rows = (4096, 2048) if on_gpu else (512, 128)

        layers, n_queries = config.num_hidden_layers, config.num_attention_heads
        n_heads = getattr(config, "num_key_value_heads", n_queries)
        head_size = getattr(config, "head_dim", None) or model.width // n_queries
        numbers = 2 * layers * n_heads * head_size + model.width
        node_bytes = numbers * model.dtype.itemsize + 8 * self.top_k + 512  # The last for its name.
        if cache_bytes is None:
            cache_bytes = torch.cuda.mem_get_info(device)[0] // 3 if on_gpu else CPU_CACHE_BYTES
        capacity = max(min(cache_bytes // node_bytes, 1 << 17), model.max_tokens + 1)

        self._slots: Slots[Tokens] = Slots(capacity)
        self._parents = np.zeros(capacity, np.int64)  # The root is its own parent.
        self._states = torch.empty(capacity, model.width, dtype=model.dtype, device=device)
        self._cache = self._states.new_empty(layers, 2, capacity, n_heads, head_size)
        self._is_ranked = np.zeros(capacity, bool)
        self._top_tokens = np.empty((capacity, self.top_k), np.int32)
        self._top_log_probs = np.empty((capacity, self.top_k), np.float32)

    @torch.no_grad()
    def states(self, sequences: Sequence[Tokens]) -> Tensor:
        """The last layer's state after each sequence: n x width, in the model's format.

        `model.log_probs` turns states into the whole distribution of the next token.
        """
        parts = [self._states[self._on_device(rows)] for rows in self._grow(sequences)]
        return torch.cat([self._states[:0], *parts])

    @torch.no_grad()
    def likeliest(
        self, sequences: Sequence[Tokens]
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The likeliest next tokens and their log-probabilities: n x top_k each, best first.

        As in `generate`, suppressing tokens does not raise the probability of the others.
        """
        tokens, log_probs = [self._top_tokens[:0]], [self._top_log_probs[:0]]
        for rows in self._grow(sequences):
            self._rank(np.unique(rows[~self._is_ranked[rows]]))
            tokens.append(self._top_tokens[rows])
            log_probs.append(self._top_log_probs[rows])
        return np.concatenate(tokens), np.concatenate(log_probs)

    @torch.no_grad()
    def last_log_probs(self, sequences: Sequence[Tokens]) -> Tensor:
        """The log-probability of each sequence's last token, given those before it: n, float32."""
        contexts: dict[Tokens, int] = {}
        owners = np.array([contexts.setdefault(s[:-1], len(contexts)) for s in sequences], np.int64)
        last = np.array([sequence[-1] for sequence in sequences], np.int64)
        states = self.states(list(contexts))
        result = states.new_empty(len(sequences), dtype=torch.float32)
        for first in range(0, len(states), self._logit_rows):
            asked = np.flatnonzero((first <= owners) & (owners < first + self._logit_rows))
            places, rows, tokens = self._on_device(np.stack([asked, owners[asked], last[asked]]))
            log_probs = self.model.log_probs(states[first : first + self._logit_rows])
            result[places] = log_probs[rows - first, tokens]
        return result

    def _grow(self, sequences: Sequence[Tokens]) -> Iterator[Rows]:
        """The sequences' rows, in parts that fit the cache. Read each part before the next."""
        depth = max(map(len, sequences), default=0)
        if depth > self.model.max_tokens:
            raise BenchError(
                f"A text of {depth:,} tokens is longer than the {self.model.max_tokens:,} that the "
                "language model can read. Cut the recordings into shorter trials."
            )
        size = self._slots.capacity // (depth + 1)
        for first in range(0, len(sequences), size):
            part = sequences[first : first + size]
            self._add_missing(part, depth)
            yield self._slots.find(part)

    def _add_missing(self, sequences: Sequence[Tokens], depth: int) -> None:
        known = self._slots.rows
        missing: set[Tokens] = set()
        needed: set[int] = set()
        for node in sequences:
            while node not in known and node not in missing:
                missing.add(node)
                node = node[:-1]
            if node in known:
                needed.add(known[node])
        # Touching whole paths means that no node outlives its ancestors.
        self._slots.touch(self._paths(np.fromiter(needed, np.int64), depth))
        if not missing:
            return
        nodes = sorted(missing)  # Parents come before children, and siblings side by side.
        rows = self._slots.claim(nodes)
        self._parents[rows] = self._slots.find([node[:-1] for node in nodes])
        self._is_ranked[rows] = False
        for part in np.array_split(np.arange(len(nodes)), -(-len(nodes) // self._nodes_per_pass)):
            self._forward(nodes[part[0] : part[-1] + 1], rows[part])

    def _forward(self, nodes: Sequence[Tokens], rows: Rows) -> None:
        depths = [len(node) for node in nodes]
        last = [node[-1] if node else self.model.start_token for node in nodes]
        tokens, positions, places = self._on_device(np.stack([last, depths, rows]))
        self._states[places] = self.model.body(
            input_ids=tokens[None],
            position_ids=positions[None],
            use_cache=False,
            tree_attention=TreeAttention(self._cache, self._paths(rows, max(depths))),
        ).last_hidden_state[0]

    def _rank(self, rows: Rows) -> None:
        if not len(rows):
            return
        best = [
            self.model.log_probs(states).index_fill_(1, self._suppressed, -np.inf).topk(self.top_k)
            for states in self._states[self._on_device(rows)].split(self._logit_rows)
        ]
        # The only wait for the device, however many sequences were asked about.
        self._top_tokens[rows] = torch.cat([part.indices for part in best]).cpu().numpy()
        self._top_log_probs[rows] = torch.cat([part.values for part in best]).cpu().numpy()
        self._is_ranked[rows] = True

    def _paths(self, rows: Rows, depth: int) -> Rows:
        """Each row, then its ancestors' rows, padded with the root's: n x (depth + 1)."""
        levels = [rows]
        for _ in range(depth):
            levels.append(self._parents[levels[-1]])
        return np.stack(levels, axis=1)

    def _on_device(self, values: Rows) -> Tensor:
        return torch.as_tensor(values).to(self.model.device, non_blocking=True)
