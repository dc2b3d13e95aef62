"""Scores the outputs for a panel of trials against their targets and controls."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import NamedTuple

import numpy as np

from bench.data.trials import Integers, Mask, codes
from bench.files import digest
from bench.scoring.intervals import Floats, bounded, corpus_interval, mean_interval
from bench.scoring.panel import Panel
from bench.scoring.primary import PrimaryScorer
from bench.scoring.scorecard import (
    Breakdown,
    Cell,
    Control,
    ControlName,
    Estimate,
    Gain,
    Scorecard,
    Verdict,
)
from bench.scoring.text_metrics import CORPUS_METRICS, SIGNATURES, pair_statistics
from bench.scoring.verdict import decide, deciding, measure_controls, weakest_gain
from bench.text import stimulus_digest


@dataclass(frozen=True)
class Outputs:
    """What the models of one seed answered, with one entry per trial of the panel."""

    real: Sequence[str]
    swap: Sequence[str] | None = None
    noise: Sequence[str] | None = None
    identification: Sequence[float | None] | None = None
    subwords: Floats | None = None


@dataclass(frozen=True)
class _Scores:
    """The primary score of each seed and trial."""

    real: Floats
    controls: dict[ControlName, Floats]


class Judgement(NamedTuple):
    verdict: Verdict
    gain: Gain
    controls: dict[ControlName, Control]
    cells: tuple[Cell, ...]


def judge(panel: Panel, outputs: Outputs, leaky: bool) -> Judgement:
    """The verdict of `evaluate` without its other metrics."""
    return _judge(_Units(panel), _primary_scores(panel, [outputs]), leaky)


def evaluate(
    panel: Panel,
    by_seed: Mapping[int, Outputs],
    leaky: bool = False,
    trained_on: Mapping[int, Collection[str]] | None = None,
) -> Scorecard:
    """`trained_on` holds each fold's training texts, as stimulus digests."""
    outputs = list(by_seed.values())
    scores, units = _primary_scores(panel, outputs), _Units(panel)
    judged = _judge(units, scores, leaky)
    is_text, trials = panel.form.is_text, panel.trials
    metrics = _text_metrics(units, outputs) if is_text else _class_metrics(units, scores)
    seeds = {seed: _breakdown(units, scores, [at]) for at, seed in enumerate(by_seed)}
    return Scorecard(
        **judged._asdict(),
        primary="rouge1_f" if is_text else "accuracy",
        metrics=metrics | _identification(panel, outputs),
        n_trials=len(panel),
        n_stimuli=int(units.counts.sum()),
        n_dropped=panel.n_dropped,
        distinct_outputs=round(np.mean([len(set(seed.real)) for seed in outputs])),
        copied_from_training=_copied(panel, outputs, trained_on)
        if is_text and trained_on
        else None,
        subjects={
            name: _breakdown(units, scores, range(len(outputs)), trials.subjects.among([name]))
            for name in trials.subjects.names
        },
        by_seed=seeds,
        seed_spread=stdev(seed.gain for seed in seeds.values()) if len(seeds) > 1 else None,
        confusion=None if is_text else _confusion(panel, outputs),
        pooled_folds=panel.pools_folds,
        trials_sha256=digest(
            sorted(zip(trials.ids, trials.target, codes(panel.cell).tolist(), strict=True))
        ),
        signatures=SIGNATURES if is_text else {"accuracy": "exact|mean-over-trials"},
    )


class _Units:
    """Averages trials within their stimulus, and sums stimuli within their cell."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.stimulus = panel.trials.stimuli.codes
        # A sentence that occurs in two blocks counts once, in the cell where it first occurs.
        first = np.unique(self.stimulus, return_index=True)[1]
        self.cell: Integers = np.unique(panel.cell[first], return_inverse=True)[1]
        self.counts = np.bincount(self.cell).astype(float)

    def cell_sums(self, values: Floats) -> Floats:
        means = np.bincount(self.stimulus, values) / np.bincount(self.stimulus)
        return np.bincount(self.cell, means).astype(float)

    def mean(self, values: Floats) -> Estimate:
        return bounded(mean_interval(self.cell_sums(values), self.counts, self.panel.pools_folds))

    def row_sums(self, statistics: Floats) -> Floats:
        """Corpus metrics count every trial, as their libraries do."""
        sums = np.zeros((len(self.counts), *statistics.shape[1:]))
        np.add.at(sums, self.cell[self.stimulus], statistics)
        return sums


def _primary_scores(panel: Panel, outputs: list[Outputs]) -> _Scores:
    given: dict[ControlName, list[Sequence[str]]] = {
        "swap": [seed.swap for seed in outputs if seed.swap is not None],
        "noise": [seed.noise for seed in outputs if seed.noise is not None],
    }
    real = [seed.real for seed in outputs]
    scorer = PrimaryScorer(panel, [*real, *given["swap"], *given["noise"]])
    controls: dict[ControlName, Floats] = {"shuffle": np.array(list(map(scorer.shuffled, real)))}
    controls |= {
        name: np.array(list(map(scorer.own, each))) for name, each in given.items() if each
    }
    return _Scores(np.array(list(map(scorer.own, real))), controls)


def _judge(units: _Units, scores: _Scores, leaky: bool) -> Judgement:
    sums = {name: units.cell_sums(values.mean(axis=0)) for name, values in scores.controls.items()}
    real = units.cell_sums(scores.real.mean(axis=0))
    cells = tuple(
        Cell(n_stimuli=count, real=real[at], controls={name: sums[name][at] for name in sums})
        for at, count in enumerate(units.counts.astype(int).tolist())
    )
    controls = measure_controls(cells, units.panel.pools_folds)
    gain = weakest_gain(controls)
    return Judgement(decide(gain, len(cells), "swap" in controls, leaky), gain, controls, cells)


def _breakdown(
    units: _Units, scores: _Scores, seeds: Sequence[int], trials: Mask | None = None
) -> Breakdown:
    rows = np.arange(len(units.panel)) if trials is None else np.flatnonzero(trials)
    weights = 1 / np.bincount(units.stimulus[rows])[units.stimulus[rows]]

    def mean(values: Floats) -> float:
        return float(np.average(values[:, rows][list(seeds)].mean(axis=0), weights=weights))

    score = mean(scores.real)
    strongest = max(mean(scores.controls[name]) for name in deciding(scores.controls))
    return Breakdown(n_trials=len(rows), score=score, gain=round(score - strongest, 9) + 0.0)


def _text_metrics(units: _Units, outputs: list[Outputs]) -> dict[str, Estimate]:
    targets = units.panel.trials.target.tolist()
    totals: dict[str, Floats] = {}
    for seed in outputs:
        statistics = pair_statistics(targets, seed.real)
        if seed.subwords is not None:
            statistics["subwords"] = seed.subwords
        for name, values in statistics.items():
            totals[name] = totals.get(name, 0) + values / len(outputs)
    metrics = {name: units.mean(values) for name, values in totals.items() if values.ndim == 1}
    sums = {name: units.row_sums(values) for name, values in totals.items() if values.ndim > 1}
    for name, (counted, score) in CORPUS_METRICS.items():
        if counted in sums:
            estimate = corpus_interval(score, sums[counted], units.panel.pools_folds)
            metrics[name] = bounded(estimate, math.inf if name == "wer" else 100)
    return metrics


def _class_metrics(units: _Units, scores: _Scores) -> dict[str, Estimate]:
    correct = scores.real.mean(axis=0)
    classes = codes(units.panel.trials.target)
    membership = np.eye(classes.max() + 1)[classes]
    counts = units.row_sums(np.stack([membership * correct[:, None], membership], 1))

    def mean_recall(sums: Floats) -> Floats:
        present = sums[:, 1] > 0
        recalls = sums[:, 0] / np.maximum(sums[:, 1], 1)
        return recalls.sum(axis=1) / np.maximum(present.sum(axis=1), 1)

    balanced = corpus_interval(mean_recall, counts, units.panel.pools_folds)
    return {"accuracy": units.mean(correct), "balanced_accuracy": bounded(balanced)}


def _identification(panel: Panel, outputs: list[Outputs]) -> dict[str, Estimate]:
    shares = [seed.identification for seed in outputs if seed.identification is not None]
    wins = np.array(shares, float).mean(axis=0) if shares else np.full(len(panel), np.nan)
    has_rivals = ~np.isnan(wins)
    if not has_rivals.any():
        return {}
    return {"identification": _Units(panel[has_rivals]).mean(100 * wins[has_rivals])}


def _copied(
    panel: Panel, outputs: list[Outputs], trained_on: Mapping[int, Collection[str]]
) -> float:
    digests = {text: stimulus_digest(text) for seed in outputs for text in set(seed.real)}
    pairs = (pair for seed in outputs for pair in zip(panel.fold.tolist(), seed.real, strict=True))
    return 100 * float(np.mean([digests[text] in trained_on[fold] for fold, text in pairs]))


def _confusion(panel: Panel, outputs: list[Outputs]) -> dict[str, dict[str, int]]:
    targets = panel.trials.target
    counts = Counter(pair for seed in outputs for pair in zip(targets, seed.real, strict=True))
    answers = sorted({name for pair in counts for name in pair})
    return {true: {said: counts[true, said] for said in answers} for true in sorted(set(targets))}
