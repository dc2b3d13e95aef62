"""The parts of a signal-to-text network."""

from torch import nn

from bench_baselines.seq2seq.bart import Bart
from bench_baselines.seq2seq.inputs import Scaler


class Network(nn.Module):
    def __init__(self, scaler: Scaler, encoder: nn.Module, bart: Bart) -> None:
        """The encoder maps `Packed` steps to a vector of BART's width for each."""
        super().__init__()
        self.scaler, self.encoder, self.bart = scaler, encoder, bart
