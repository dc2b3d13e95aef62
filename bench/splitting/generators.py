"""Makes every kind of split from a design."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from bench.data.trials import Trials
from bench.errors import BenchError
from bench.splitting.design import Design, design_digest
from bench.splitting.names import check_split_name
from bench.splitting.shares import (
    MIN_SENTENCE_BLOCK,
    Span,
    Units,
    divide_time,
    divide_units,
    shuffled,
)
from bench.splitting.split import TICKETS, Fold, Lottery, Selector, Split

_EVERYTHING = Fold(train=(Selector(),), validation=(Selector(),), test=(Selector(),))


class UnsplittableError(BenchError):
    """The data is too small for a kind of split."""


def generate(design: Design, name: str) -> Split:
    check_split_name(design.task, name)
    try:
        folds = _GENERATORS[name](design)
        for partition, selectors in folds[0]:
            if not len(design.picker.rows(selectors)):
                raise BenchError(f"there are too few trials to leave any for {partition}")
    except BenchError as error:
        raise UnsplittableError(
            f"The split {name} cannot be made for {design.task.name}: {error}. "
            "`bench splits audit --task` with this task shows those that can."
        ) from None
    made_from = design_digest(design.trials)
    return Split(task=design.task.name, name=name, made_from=made_from, folds=tuple(folds))


def _fold(partitions: Iterable[Iterable[Selector]]) -> Fold:
    train, validation, test = map(tuple, partitions)
    return Fold(train=train, validation=validation, test=test)


def _merged(folds: Iterable[Fold]) -> Fold:
    by_partition = zip(*((fold.train, fold.validation, fold.test) for fold in folds), strict=True)
    return _fold(sum(selectors, ()) for selectors in by_partition)


def _at_random(design: Design, unit: Literal["trial", "time"]) -> list[Fold]:
    task = design.task
    n_test = TICKETS // task.folds if task.folds > 1 else round(task.test_share * TICKETS)
    n_held = n_test + round(task.validation_share * TICKETS)
    turns = (np.roll(np.arange(TICKETS), -fold * n_test).tolist() for fold in range(task.folds))
    return [
        _fold(
            [Selector(lottery=Lottery(unit=unit, tickets=tuple(sorted(tickets))))]
            for tickets in (turn[n_held:], turn[n_test:n_held], turn[:n_test])
        )
        for turn in turns
    ]


def _subjects(design: Design) -> Units:
    sizes = shuffled(dict.fromkeys(design.trials.subjects.names, 1))
    return Units(*map(sorted, divide_units(sizes, design.task, "subjects")))


def _leave_one_out(design: Design) -> list[Fold]:
    subjects = design.trials.subjects.names
    if len(subjects) < 3:
        raise BenchError(f"it needs 3 or more subjects, and the data has {len(subjects)}")
    return [
        _EVERYTHING.only(sorted(set(subjects) - {test, validation}), [validation], [test])
        for test, validation in zip(subjects, [*subjects[1:], subjects[0]], strict=True)
    ]


def _by_stimuli(design: Design) -> list[Fold]:
    task, trials = design.task, design.trials
    if not task.shared_order:
        units = divide_units(dict.fromkeys(trials.stimulus, 1), task, "distinct texts")
        return [_purged(design, _fold([Selector(stimuli=tuple(part))] for part in units))]
    spans = _group_spans(design, trials).values()
    has_short_runs = min(stop - start for start, stop in spans) < 2 * MIN_SENTENCE_BLOCK
    if task.form.is_continuous or (has_short_runs and len(spans) >= 3):
        return [_purged(design, _whole_groups(design))]
    return _blocks(design, trials, at_end=False)


def _whole_groups(design: Design) -> Fold:
    groups = design.trials.groups.names
    story = {group: design.story_of(group) for group in groups}
    sizes = shuffled(Counter(story[group] for group in design.trials.group))
    return _fold(
        [Selector(groups=(group,)) for group in groups if story[group] in stories]
        for stories in divide_units(sizes, design.task, "stories")
    )


def _group_spans(design: Design, trials: Trials) -> dict[str, Span]:
    ends = trials.position + (trials.steps if design.task.form.is_continuous else 1)
    masks = {group: trials.groups.among([group]) for group in trials.groups.names}
    return {
        group: (int(trials.position[mask].min()), int(ends[mask].max()))
        for group, mask in masks.items()
    }


def _blocks(design: Design, trials: Trials, at_end: bool) -> list[Fold]:
    """Each group is cut in time at the same places for everyone."""
    by_group = [
        [
            _fold([Selector(groups=(group,), span=s) for s in part] for part in spans)
            for spans in divide_time(span, design.task, at_end)
        ]
        for group, span in _group_spans(design, trials).items()
    ]
    return [_purged(design, _merged(folds)) for folds in zip(*by_group, strict=True)]


def _purged(design: Design, fold: Fold) -> Fold:
    """List each selector's sentences, less those that a later partition has or nearly has."""
    if design.task.form.is_continuous or not design.task.form.is_text:
        return fold
    trials = design.trials
    taken: set[str] = set()
    partitions = []
    for selectors in (fold.test, fold.validation, fold.train):
        listed = []
        for selector in selectors:
            rows = design.picker.rows((selector,))
            in_time = trials.stimulus[rows[np.argsort(trials.position[rows], kind="stable")]]
            kept = tuple(s for s in dict.fromkeys(selector.stimuli or in_time) if s not in taken)
            listed.append(selector.model_copy(update={"stimuli": kept}))
        held = {stimulus for selector in listed for stimulus in selector.stimuli or ()}
        if not held:
            raise BenchError("every text outside the test block repeats or resembles one in it")
        taken |= held | design.lookalikes(held)
        partitions.append(listed)
    return _fold(reversed(partitions))


def _last_runs(design: Design, subject: str) -> Fold:
    """One person's class trials: whole runs where there are enough, else the end of one."""
    trials = design.trials[design.trials.subjects.among([subject])]
    counts = Counter(trials.group)
    runs = {run: counts[run] for run in sorted(counts, key=_natural)}
    if len(runs) >= 3:
        fold = _fold([Selector(groups=tuple(p))] for p in divide_units(runs, design.task, "runs"))
    elif len(runs) == 2:
        first, last = runs
        start, stop = _group_spans(design, trials)[first]
        cut = stop - max(1, round(design.task.validation_share * (stop - start)))
        halves = [[Selector(groups=(first,), span=span)] for span in ((start, cut), (cut, stop))]
        fold = _fold([*halves, [Selector(groups=(last,))]])
    else:
        (fold,) = _blocks(design, trials, at_end=True)
    return fold.only([subject], [subject], [subject])


def _natural(name: str) -> list[str]:
    """Sorts run-2 before run-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _consecutive_time(design: Design) -> list[Fold]:
    if design.task.form.is_text:
        return _blocks(design, design.trials, at_end=True)
    return [_merged(_within_subject(design))]


def _within_subject(design: Design) -> list[Fold]:
    subjects = design.trials.subjects.names
    if not design.task.form.is_text:
        return [_last_runs(design, subject) for subject in subjects]
    if design.task.form.is_continuous:  # Most people heard a single story.
        own = {s: design.trials[design.trials.subjects.among([s])] for s in subjects}
        return [f.only([s], [s], [s]) for s in subjects for f in _blocks(design, own[s], True)]
    folds = _by_stimuli(design)
    return [fold.only([s], [s], [s]) for s in subjects for fold in folds]


def _by_subject_and_stimuli(design: Design) -> list[Fold]:
    has_one_story = design.task.default_split == "consecutive-time"
    folds = _consecutive_time(design) if has_one_story else _by_stimuli(design)
    return [fold.only(*_subjects(design)) for fold in folds]


_GENERATORS: dict[str, Callable[[Design], list[Fold]]] = {
    "by-stimuli": _by_stimuli,
    "consecutive-time": _consecutive_time,
    "by-subject-and-stimuli": _by_subject_and_stimuli,
    "within-subject": _within_subject,
    "by-subject": lambda design: [_EVERYTHING.only(*_subjects(design))],
    "leave-one-out": _leave_one_out,
    "random": lambda design: _at_random(design, "trial"),
    "random-time": lambda design: _at_random(design, "time"),
}
