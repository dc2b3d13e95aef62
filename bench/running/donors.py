"""Chooses whose signal stands in for each trial's own in the swap control."""

from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np

from bench.data.trials import Integers, grouped
from bench.scoring.panel import Panel


class Slice(NamedTuple):
    recording: str
    start: int
    stop: int


def swap_slices(panel: Panel, subject_numbers: Mapping[str, int]) -> list[tuple[Slice, ...]]:
    """For each trial, pieces of other trials that add up to its number of steps.

    The shift depends on the subject, so that a stimulus meets different donors.
    """
    slices: list[tuple[Slice, ...]] = [()] * len(panel)
    for peers in panel.peers:
        turn = subject_numbers[panel.trials.subject[peers[0]]]
        if panel.form.is_continuous:
            for row, donor in zip(peers, _shifted(panel, peers, turn), strict=True):
                slices[row] = _pieces(panel, row, np.array([donor]))
            continue
        if panel.shares_class_order:  # Only a neighbour has all of a trial's drift.
            for row in peers:
                slices[row] = _pieces(panel, row, _nearest(panel, peers, row))
            continue
        for members in grouped(panel.cell[peers]):
            cell = peers[members]
            for place, row in enumerate(cell):
                slices[row] = _pieces(panel, row, _donors(panel, peers, cell, place, turn))
    return slices


def _shifted(panel: Panel, peers: Integers, turn: int) -> Integers:
    window = int(panel.trials.steps[peers[0]])
    choices = len(peers) - 2 * window + 1
    return np.roll(peers, -(window + turn % choices) if choices > 0 else len(peers) // 2)


def _donors(panel: Panel, peers: Integers, cell: Integers, place: int, turn: int) -> Integers:
    stimulus, row = panel.trials.stimuli.codes, cell[place]
    following = np.roll(cell, -place)
    following = following[stimulus[following] != stimulus[row]]
    if len(following):
        return np.roll(following, -(turn % len(following)))
    return _nearest(panel, peers, row)


def _nearest(panel: Panel, peers: Integers, row: int) -> Integers:
    trials, stimulus = panel.trials, panel.trials.stimuli.codes
    others = peers[stimulus[peers] != stimulus[row]]
    return others[np.argsort(np.abs(trials.position[others] - trials.position[row]), kind="stable")]


def _pieces(panel: Panel, row: int, donors: Integers) -> tuple[Slice, ...]:
    trials = panel.trials
    pieces, lacking = [], int(trials.stop[row] - trials.start[row])
    for donor in cycle(donors):
        start = int(trials.start[donor])
        stop = min(int(trials.stop[donor]), start + lacking)
        pieces.append(Slice(trials.recording[donor], start, stop))
        lacking -= stop - start
        if not lacking:
            break
    return tuple(pieces)
