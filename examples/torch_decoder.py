"""A torch decoder that uses its context, picks its epoch on validation, and can be saved.

bench run --task zuco-eeg2text --model examples/torch_decoder.py:WordClassifier --demo
"""

import copy
import math
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bench import Context, Examples, Form, Signals


class WordClassifier:
    """A small network that names the last word of each step."""

    serves = (Form.WORDS,)

    def __init__(self, width: int = 64, epochs: int = 40, context: Context | None = None) -> None:
        self.width, self.epochs, self.context = width, epochs, context or Context()

    def fit(self, train: Examples, validation: Examples) -> None:
        self.words = sorted({text.split()[-1] for trial in train.step_texts for text in trial})
        torch.manual_seed(self.context.seed)
        self._build(train[0].shape[1])
        optimizer = torch.optim.AdamW(self.network.parameters(), lr=0.01)
        seen, held_out = self._tensors(train), self._tensors(validation)
        lowest = math.inf
        for epoch in range(self.epochs):
            optimizer.zero_grad()
            self.network.train()
            self._loss(*seen).backward()
            optimizer.step()
            self.network.eval()
            loss = self._loss(*held_out).item()
            self.context.log(step=epoch, validation_loss=loss)  # A curve in MLflow.
            if loss < lowest:
                lowest, best = loss, copy.deepcopy(self.network.state_dict())
        self.network.load_state_dict(best)

    @torch.no_grad()
    def predict(self, signals: Signals) -> list[str]:
        scores = (self.network(torch.from_numpy(s).to(self.context.device)) for s in signals)
        return [" ".join(self.words[at] for at in trial.argmax(dim=1)) for trial in scores]

    def save(self, folder: Path) -> None:
        torch.save({"words": self.words, "state": self.network.state_dict()}, folder / "model.pt")

    def load(self, folder: Path) -> None:
        saved = torch.load(folder / "model.pt", map_location="cpu", weights_only=True)
        self.words = saved["words"]
        self._build(len(saved["state"]["0.weight"]))
        self.network.load_state_dict(saved["state"])

    def _build(self, n_features: int) -> None:
        self.network = nn.Sequential(
            nn.BatchNorm1d(n_features),
            nn.Linear(n_features, self.width),
            nn.GELU(),
            nn.Linear(self.width, len(self.words)),
        )
        self.network.to(self.context.device).eval()

    def _tensors(self, examples: Examples) -> tuple[torch.Tensor, torch.Tensor]:
        numbers = {word: number for number, word in enumerate(self.words)}
        labels = [numbers.get(text.split()[-1], -1) for t in examples.step_texts for text in t]
        steps = torch.from_numpy(np.concatenate(list(examples)))
        return steps.to(self.context.device), torch.tensor(labels, device=self.context.device)

    def _loss(self, steps: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.network(steps), labels, ignore_index=-1)
