"""Mixes a fold's test signals with their controls, under names that tell nothing."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.data.trials import Trial
from bench.results.predictions import Prediction
from bench.running.donors import Slice, swap_slices
from bench.running.feed import Probe
from bench.scoring.panel import Panel

_FIRST_CHUNK, _LARGEST_CHUNK = 8, 256
_VALUES_PER_CHUNK = 2**26


@dataclass(frozen=True)
class Blinded:
    probes: dict[str, Probe]
    """By id, in the order of the ids, which shuffles them.

    A swap that is simply another trial's signal has that trial's id. So it is decoded once,
    and no signal stands out by coming twice.
    """
    ids: list[tuple[str, str, str]]
    """For each trial, the ids of its own signal, its swap and its noise."""
    trials: list[Trial]

    @classmethod
    def of(
        cls,
        panel: Panel,
        subject_numbers: Mapping[str, int],
        hints: Sequence[str | tuple[str, ...]] | None = None,
    ) -> "Blinded":
        """For the panel of one fold. A control keeps its trial's hint, as it keeps its target."""
        probes: dict[str, Probe] = {}
        ids = []
        trials = panel.trials.rows()
        swaps = swap_slices(panel, subject_numbers)
        for at, (trial, name, swap) in enumerate(zip(trials, panel.trials.ids, swaps, strict=True)):
            who = (trial.subject, trial.group, trial.stop - trial.start)
            hint = hints[at] if hints else ""
            own = (Slice(trial.recording, trial.start, trial.stop),)
            three = (
                Probe(*who, own, "", hint),
                Probe(*who, swap, "", hint),
                Probe(*who, (), name, hint),
            )
            real, swapped, noise = (_name(probe, int(panel.fold[at])) for probe in three)
            probes.update(zip((real, swapped, noise), three, strict=True))
            ids.append((real, swapped, noise))
        return cls(dict(sorted(probes.items())), ids, trials)

    @property
    def n_steps(self) -> int:
        return sum(probe.steps for probe in self.probes.values())

    def predictions(self, answers: Mapping[str, str], seed: int) -> list[Prediction]:
        return [
            Prediction(
                subject=trial.subject,
                group=trial.group,
                position=trial.position,
                steps=trial.stop - trial.start,
                seed=seed,
                output=answers[real],
                swap=answers[swap],
                noise=answers[noise],
            )
            for trial, (real, swap, noise) in zip(self.trials, self.ids, strict=True)
        ]


def chunks(probes: Sequence[Probe], n_features: int) -> Iterator[slice]:
    """Bounded in memory, and small at first so that the time left is known early."""
    start, size = 0, _FIRST_CHUNK
    largest = _VALUES_PER_CHUNK // (n_features * max((p.steps for p in probes), default=1))
    while start < len(probes):
        stop = start + max(1, min(size, largest))
        yield slice(start, stop)
        start, size = stop, min(2 * size, _LARGEST_CHUNK)


def _name(probe: Probe, fold: int) -> str:
    # The letter keeps a spreadsheet from reading an id such as 12e45 as a number.
    return "t" + hashlib.sha256(repr((fold, *vars(probe).values())).encode()).hexdigest()[:19]
