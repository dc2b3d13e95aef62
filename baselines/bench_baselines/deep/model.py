"""What the deep classifiers share: scaling, training, prediction and storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from bench import BenchError, Context, Examples, Form, Signals, atomic_path
from bench_baselines.classical.epochs import Epochs, Labels, Layout
from bench_baselines.precision import Precision, autocast, choose_dtype
from bench_baselines.ranges import Count, Positive, Weight
from bench_baselines.training import Objective, Phase, train_network

PAPER: dict[str, float] = {"epochs": 200, "learning_rate": 3e-4, "batch_size": 32}
SMALL: dict[str, float] = {"epochs": 10, "learning_rate": 3e-3, "batch_size": 16}

_FILE = "classifier.pt"
_FORMAT = 1


class Labelled(NamedTuple):
    inputs: Tensor
    labels: Tensor


@dataclass(kw_only=True, eq=False)
class DeepModel(ABC):
    """A network from standardised epochs to class logits, trained with cross-entropy."""

    serves: ClassVar = (Form.EPOCHS,)
    shortest: ClassVar[int] = 1
    """The fewest samples that the network's filters and pooling fit into."""

    epochs: Count = 50
    batch_size: Annotated[int, Field(ge=3)] = 32  # Less can leave one trial to normalise alone.
    learning_rate: Positive = 1e-3
    weight_decay: Weight = 0.01
    precision: Precision = "float32"
    context: Context | None = None

    def __post_init__(self) -> None:
        self._context = self.context or Context()

    @abstractmethod
    def build(self, layout: Layout) -> nn.Module:
        """A network that takes trials x channels x samples."""

    def fit(self, train: Examples, validation: Examples) -> None:
        layout = Layout.of(train)
        self._start(layout)
        epochs = layout.stack(train)
        self._mean, self._scale = _channel_statistics(epochs)
        self._train(
            Labelled(self._standardised(epochs), torch.from_numpy(layout.labels(train))),
            Labelled(
                self._standardised(layout.stack(validation)),
                torch.from_numpy(layout.labels(validation)),
            ),
        )

    def predict(self, signals: Signals) -> list[str]:
        return self._layout.names(self._classify(self._standardised(self._layout.stack(signals))))

    def save(self, folder: Path) -> None:
        with atomic_path(folder / _FILE) as scratch:
            torch.save(self._state(), scratch)

    def load(self, folder: Path) -> None:
        state = torch.load(folder / _FILE, map_location="cpu", weights_only=True)
        if state.get("format") != _FORMAT:
            raise BenchError(f"{folder / _FILE} is from another version. Delete it and fit again.")
        self._restore(state)

    def _start(self, layout: Layout) -> None:
        layout.require_samples(self.shortest, type(self).__name__)
        self._layout = layout
        self._dtype = choose_dtype(self.precision, self._context)
        torch.manual_seed(self._context.seed)
        self.network = self.build(layout).to(self._context.device).eval()

    def _train(self, train: Labelled, validation: Labelled) -> None:
        self._train_classifier(self.network, train, validation)

    def _classify(self, inputs: Tensor) -> Labels:
        return self._outputs(self.network, inputs).argmax(dim=1).numpy()

    def _state(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "layout": asdict(self._layout),
            "statistics": (self._mean, self._scale),
            "network": self.network.state_dict(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._start(Layout(**state["layout"]))
        self._mean, self._scale = state["statistics"]
        self.network.load_state_dict(state["network"])

    def _train_classifier(self, network: nn.Module, train: Labelled, validation: Labelled) -> None:
        def loss(inputs: Tensor, labels: Tensor) -> Tensor:
            return nn.functional.cross_entropy(network(inputs), labels)

        self._minimise("classifier", network, loss, train, validation)

    def _minimise(
        self,
        name: str,
        network: nn.Module,
        loss: Callable[[Tensor, Tensor], Tensor],
        train: Labelled,
        validation: Labelled,
    ) -> None:
        def objective(trials: Labelled) -> Objective:
            return Objective(
                [1] * len(trials.labels),
                lambda batch: loss(*(column[batch].to(self._context.device) for column in trials)),
            )

        optimizer = torch.optim.AdamW(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay
        )
        phase = Phase(name, optimizer, self.epochs, self.batch_size, self._dtype)
        train_network(network, phase, objective(train), objective(validation), self._context)

    @torch.no_grad()
    def _outputs(self, network: nn.Module, inputs: Tensor) -> Tensor:
        device = self._context.device
        with autocast(device, self._dtype):
            outputs = [network(batch.to(device)) for batch in inputs.split(self.batch_size)]
        return torch.cat(outputs).float().cpu()

    def _standardised(self, epochs: Epochs) -> Tensor:
        """In place. Volts are so small that batch normalisation's epsilon would swamp them."""
        return torch.from_numpy(epochs).sub_(self._mean).div_(self._scale)


def _channel_statistics(epochs: Epochs) -> tuple[Tensor, Tensor]:
    channels = epochs.swapaxes(0, 1)
    mean = np.array([[channel.mean(dtype=np.float64)] for channel in channels], np.float32)
    scale = np.array([[channel.std(dtype=np.float64) or 1] for channel in channels], np.float32)
    return torch.from_numpy(mean), torch.from_numpy(scale)
