"""The parts of a signal-to-text network."""

from torch import Tensor, nn

from bench_baselines.seq2seq.bart import Bart
from bench_baselines.seq2seq.inputs import Scaler

SignalEncoder = nn.Module
"""Maps a `StepBatch` to trials x steps x BART's width."""


class Network(nn.Module):
    def __init__(self, scaler: Scaler, encoder: SignalEncoder, bart: Bart) -> None:
        super().__init__()
        self.scaler, self.encoder, self.bart = scaler, encoder, bart


class Transformer(nn.Module):
    """Post-norm encoder layers, without positions."""

    def __init__(self, width: int, layers: int, heads: int, feedforward: int, dropout: float):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, heads, feedforward, dropout, batch_first=True)
            for _ in range(layers)
        )

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        """Batch x length x width. The mask is true at the real positions."""
        for layer in self.layers:
            vectors = layer(vectors, src_key_padding_mask=None if mask is None else ~mask)
        return vectors
