"""A pretrained BART that reads vectors in place of tokens."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import AutoConfig, BartModel

from bench import BenchError


@dataclass(frozen=True)
class Memory:
    """What BART's decoder attends to."""

    states: Tensor
    """Trials x steps x width."""
    mask: Tensor
    """Trials x steps, true where a trial has a step."""

    def __getitem__(self, trials: Tensor | list[int]) -> "Memory":
        return Memory(self.states[trials], self.mask[trials])


@dataclass(frozen=True)
class Forced:
    """The decoder's answers given the true tokens before each, text after text, unpadded."""

    logits: Tensor
    """Tokens x outputs."""
    labels: Tensor
    counts: list[int]
    """Each text's number of tokens, with the one that ends it."""


def load_bart(name: str, layers: tuple[int | None, int | None], dropout: float) -> BartModel:
    """Keeps only so many of the first encoder and decoder layers; None keeps all."""
    config = AutoConfig.from_pretrained(name)
    if config.model_type != "bart":
        raise BenchError(f"{name} is a {config.model_type} model. Set bart to a BART checkpoint.")
    config.dropout = config.attention_dropout = config.activation_dropout = dropout
    model = BartModel.from_pretrained(name, config=config, dtype=torch.float32)
    for side, count in zip(("encoder", "decoder"), layers, strict=True):
        stack = getattr(model, side)
        if count is not None and count > len(stack.layers):
            raise BenchError(
                f"{name} has {len(stack.layers)} {side} layers, but bart_{side}_layers is "
                f"{count}. Lower it."
            )
        stack.layers = stack.layers[:count]
        setattr(model.config, f"{side}_layers", len(stack.layers))
    return model


class Bart(nn.Module):
    """Given a `vocabulary`, it writes only those tokens, through an output layer of its own.

    It still reads any token. The outputs are numbered apart from the tokens: `output_tokens` and
    `token_outputs` convert, and a token that cannot be written counts as padding.
    """

    output_tokens: Tensor
    token_outputs: Tensor

    def __init__(self, model: BartModel, vocabulary: Collection[int] | None) -> None:
        super().__init__()
        config = model.config
        self.model = model
        self.width: int = config.d_model
        self.max_positions: int = config.max_position_embeddings
        self.start: list[int] = [config.decoder_start_token_id, config.bos_token_id]
        self.end: int = config.eos_token_id
        self.pad: int = config.pad_token_id

        written = range(config.vocab_size) if vocabulary is None else vocabulary
        tokens = sorted({*written, self.end, self.pad})
        self.pad_output = tokens.index(self.pad)
        outputs = torch.full((config.vocab_size,), self.pad_output)
        outputs[tokens] = torch.arange(len(tokens))
        self.register_buffer("output_tokens", torch.tensor(tokens))
        self.register_buffer("token_outputs", outputs)
        self.output_weight: nn.Parameter = model.shared.weight
        if vocabulary is not None:
            self.output_weight = nn.Parameter(model.shared.weight.detach()[tokens])
        self.unfreeze()

    def unfreeze(self, input_layers_only: bool = False) -> None:
        """Choose what trains: all, or only the embeddings and the first encoder layer."""
        self.requires_grad_(not input_layers_only)
        encoder, decoder = self.model.encoder, self.model.decoder
        for part in (encoder.layers[:1], encoder.embed_positions, decoder.embed_positions):
            part.requires_grad_(True)
        # Beside an output layer of its own, the large token table is not worth its updates.
        self.model.shared.requires_grad_(False)
        self.output_weight.requires_grad_(True)

    def encode(self, vectors: Tensor, mask: Tensor) -> Memory:
        encoded = self.model.encoder(inputs_embeds=vectors, attention_mask=mask)
        return Memory(encoded.last_hidden_state, mask)

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.output_weight)

    def forced(self, memory: Memory, texts: Sequence[list[int]]) -> Forced:
        """Teacher forcing, on one text per trial."""
        rows = [torch.tensor([*self.start, *text, self.end]) for text in texts]
        tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=self.pad)
        tokens = tokens.to(memory.mask.device)
        # Padding follows the text, where the causal mask already hides it.
        states = self.model.decoder(
            input_ids=tokens[:, :-1],
            encoder_hidden_states=memory.states,
            encoder_attention_mask=memory.mask,
            use_cache=False,
        ).last_hidden_state
        answers = tokens[:, len(self.start) :]
        real = answers != self.pad
        logits = self.logits(states[:, len(self.start) - 1 :][real])
        return Forced(logits, self.token_outputs[answers[real]], [len(text) + 1 for text in texts])

    def loss(self, memory: Memory, texts: Sequence[list[int]]) -> Tensor:
        """Mean cross-entropy per token."""
        return self._cross_entropy(self.forced(memory, texts), "mean")

    def log_likelihoods(self, memory: Memory, texts: Sequence[list[int]]) -> list[float]:
        forced = self.forced(memory, texts)
        losses = self._cross_entropy(forced, "none").cpu().split(forced.counts)
        return [-float(loss.sum()) for loss in losses]

    def likeliest_tokens(self, memory: Memory, texts: Sequence[list[int]]) -> list[list[int]]:
        forced = self.forced(memory, texts)
        tokens = self.output_tokens[forced.logits.argmax(-1)]
        return [row.tolist() for row in tokens.cpu().split(forced.counts)]

    def _cross_entropy(self, forced: Forced, reduction: str) -> Tensor:
        return nn.functional.cross_entropy(
            forced.logits, forced.labels, ignore_index=self.pad_output, reduction=reduction
        )
