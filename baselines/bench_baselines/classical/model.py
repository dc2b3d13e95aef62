"""What the classical models share: features, standard scaling, then a classifier."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from bench import Context, Examples, Form, Signals
from bench_baselines.classical.classifiers import Classifier
from bench_baselines.classical.epochs import Layout
from bench_baselines.classical.features import FeatureName, Features


@dataclass(kw_only=True, eq=False)
class ClassicalModel(ABC):
    serves: ClassVar = (Form.EPOCHS,)

    features: FeatureName = "raw"
    context: Context | None = None

    def __post_init__(self) -> None:
        self._context = self.context or Context()
        self.classifier()  # Refuses unknown names before any data is read.

    @abstractmethod
    def classifier(self) -> Classifier: ...

    def fit(self, train: Examples, validation: Examples) -> None:
        layout = self._layout = Layout.of(train)
        epochs, labels, answers = (
            layout.stack(train),
            layout.labels(train),
            layout.labels(validation),
        )
        self._features = Features.fit(self.features, layout, epochs, labels, self._context)
        matrix = self._features.transform(epochs)
        del epochs
        self._classifier = self.classifier()
        self._classifier.fit(
            matrix, labels, self._features.transform(layout.stack(validation)), answers
        )

    def predict(self, signals: Signals) -> list[str]:
        matrix = self._features.transform(self._layout.stack(signals))
        return self._layout.names(self._classifier.predict(matrix))
