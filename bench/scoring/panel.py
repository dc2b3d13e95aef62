"""The trials under test, arranged into blocks, stimuli and cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.data.trials import Integers, Mask, Trials, codes, grouped
from bench.errors import BenchError
from bench.forms import Form
from bench.splitting.class_order import has_shared_order
from bench.splitting.split import Picker, Selector, Split

SENTENCES_PER_CELL = 5
WINDOWS_PER_CELL = 20


@dataclass(frozen=True, eq=False)
class Panel:
    """Each array has one entry per trial."""

    trials: Trials
    form: Form
    fold: Integers
    block: Integers
    """A contiguous stretch of one group, or for classes one subject's run."""
    cell: Integers
    """The unit of resampling: a few neighbouring stimuli of a block."""
    dropped_folds: tuple[int, ...] = ()
    """The fold of each trial that was left out for want of a donor."""
    shares_class_order: bool = False
    """Whether the training runs have much the same order of classes, which drift could follow."""

    @classmethod
    def of(
        cls, picker: Picker, split: Split, form: Form, on: Literal["test", "validation"] = "test"
    ) -> "Panel":
        everything = picker.trials
        picks = [
            (number, selector, picker.rows((selector,)))
            for number, fold in enumerate(split.folds)
            for selector in getattr(fold, on)
        ]
        trials = everything[np.concatenate([rows for *_, rows in picks])]
        if not len(trials):
            raise BenchError(f"The prepared data has no {on} trial of the split {split.name}.")
        sizes = [len(rows) for *_, rows in picks]
        # A stretch is one block however many per-subject folds test on it.
        stretches = codes([s.model_copy(update={"subjects": None}) for _, s, _ in picks])
        order = np.concatenate([_order(s, everything[rows]) for _, s, rows in picks])
        fold = np.repeat([number for number, *_ in picks], sizes)
        panel = cls.arranged(trials, form, fold, np.repeat(stretches, sizes), order)
        if form.is_text:
            return panel
        folds = ((picker.rows(f.train), picker.rows(getattr(f, on))) for f in split.folds)
        return replace(panel, shares_class_order=has_shared_order(everything, folds))

    @classmethod
    def arranged(
        cls, trials: Trials, form: Form, fold: Integers, stretch: Integers, order: Integers
    ) -> "Panel":
        """Cut each block into cells along `order`, once trials with no donor are dropped."""
        block = (
            codes(stretch, trials.group) if form.is_text else codes(trials.subject, trials.group)
        )
        kept = cls(trials, form, fold, block, cell=order).with_donors()
        return replace(kept, cell=_cells(kept, order=kept.cell))

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, rows: Mask) -> "Panel":
        return replace(
            self,
            trials=self.trials[rows],
            fold=self.fold[rows],
            block=self.block[rows],
            cell=self.cell[rows],
        )

    @cached_property
    def peers(self) -> list[Integers]:
        """The sets of trials that give each other controls, each in order of time."""
        sets = grouped(self.fold, self.block, self.trials.subject)
        return [rows[np.argsort(self.trials.position[rows], kind="stable")] for rows in sets]

    @property
    def pools_folds(self) -> bool:
        return len(np.unique(self.fold)) > 1

    @property
    def n_dropped(self) -> int:
        return int(np.isin(self.dropped_folds, self.fold).sum())

    def with_donors(self) -> "Panel":
        usable = np.ones(len(self), bool)
        for rows in self.peers:
            usable[rows] = self._have_donors(rows)
        if not usable.any():
            raise BenchError(
                "No trial has a control: within a test block or run, a subject needs two "
                "different texts or classes (in fMRI, windows that do not overlap)."
            )
        return replace(
            self[usable], dropped_folds=(*self.dropped_folds, *self.fold[~usable].tolist())
        )

    def limited(self, n_trials: int) -> "Panel":
        """Whole cells, from the first, until they hold this many trials."""
        last = int(np.searchsorted(np.cumsum(np.bincount(self.cell)), n_trials))
        # One cell of windows may be too short to hold two that do not overlap.
        return self[self.cell <= max(last, self.form.is_continuous)].with_donors()

    def _have_donors(self, rows: Integers) -> bool:
        if not self.form.is_continuous:  # In a run of one class, every control would be right too.
            answers = self.trials.stimulus if self.form.is_text else self.trials.target
            return len(set(answers[rows])) > 1
        starts, window = self.trials.position[rows], self.trials.steps[rows[0]]
        return bool((np.abs(starts - np.roll(starts, len(rows) // 2)) >= window).all())


def _order(selector: Selector, trials: Trials) -> Integers:
    if selector.stimuli is None:
        return trials.position
    places = {stimulus: place for place, stimulus in enumerate(selector.stimuli)}
    return np.array([places[stimulus] for stimulus in trials.stimulus], np.int64)


def _cells(panel: Panel, order: NDArray[np.int64]) -> Integers:
    if not panel.form.is_text:
        return codes(panel.block)
    cell = np.zeros(len(panel), np.int64)
    first = 0
    for rows in grouped(panel.block):
        rows = rows[np.argsort(order[rows], kind="stable")]
        place = codes(panel.trials.stimulus[rows])
        n = int(place.max()) + 1
        count = round(n / WINDOWS_PER_CELL) if panel.form.is_continuous else n // SENTENCES_PER_CELL
        sizes = [len(part) for part in np.array_split(range(n), max(1, count))]
        cell[rows] = first + np.repeat(range(len(sizes)), sizes)[place]
        first += len(sizes)
    return cell
