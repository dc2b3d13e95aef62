"""The classical models that Radwan et al. compare BruteExtraTree with."""

from dataclasses import dataclass
from typing import ClassVar

from bench_baselines.classical.classifiers import Classifier, Params
from bench_baselines.classical.model import ClassicalModel
from bench_baselines.ranges import Count


@dataclass(kw_only=True, eq=False)
class Sklearn(ClassicalModel):
    """Any scikit-learn classifier, on a chosen feature set.

    features: the feature set.
    estimator: a class name, such as SVC or LinearDiscriminantAnalysis.
    params: its parameters, such as {"C": 0.1}. The rest keep scikit-learn's defaults.
    """

    presets: ClassVar[dict[str, Params]] = {"paper": {}, "small": {}}

    estimator: str = "LogisticRegression"
    params: Params | None = None

    def classifier(self) -> Classifier:
        return Classifier(self.estimator, self.params, self._context.seed)


@dataclass(kw_only=True, eq=False)
class Boosting(ClassicalModel):
    library: ClassVar[str]
    presets: ClassVar = {"paper": {"rounds": 100}, "small": {"rounds": 10}}

    rounds: Count = 100
    params: Params | None = None

    def classifier(self) -> Classifier:
        params = {"n_estimators": self.rounds, **(self.params or {})}
        return Classifier(self.library, params, self._context.seed)


class LightGbm(Boosting):
    """LightGBM's gradient-boosted trees, on a chosen feature set.

    features: the feature set.
    rounds: boosting rounds, with no early stopping.
    params: further parameters of `LGBMClassifier`, such as {"num_leaves": 15}.
    """

    library = "lightgbm"


class XgBoost(Boosting):
    """XGBoost's gradient-boosted trees, on a chosen feature set.

    features: the feature set.
    rounds: boosting rounds, with no early stopping.
    params: further parameters of `XGBClassifier`, such as {"max_depth": 3}.
    """

    library = "xgboost"
