"""A task together with its prepared trials."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.data.index import Index
from bench.data.source import Kind
from bench.data.store import Store
from bench.data.trials import Trials
from bench.data.windows import Windows, cut
from bench.errors import BenchError
from bench.files import frozen_splits
from bench.records import Record
from bench.tasks.task import Task


class DataSummary(Record):
    task: str
    kind: Kind
    fingerprint: str
    n_trials: int
    n_stimuli: int
    n_subjects: int
    n_steps: int
    dropped: dict[str, int]
    missing: tuple[str, ...]
    """The subject/group pairs of the full data set that are absent."""


@dataclass(frozen=True)
class TaskData:
    task: Task
    store: Store
    splits_folder: Path
    windows: Windows | None = None
    """Given only where they differ from the task's own."""

    @cached_property
    def trials(self) -> Trials:
        if self.task.form.is_continuous:
            return cut(self.store.trials, self.windows or Windows())
        return self.store.trials

    @cached_property
    def index(self) -> Index | None:
        """The published design, which simulated and own data do not have."""
        return Index.of(self.task.name) if self.splits_folder == frozen_splits() else None

    @property
    def missing(self) -> tuple[str, ...]:
        stretches = self.index.stretches if self.index else ()
        planned = {f"{subject}/{s.group}" for s in stretches for subject in s.subjects}
        stored = self.store.trials
        return tuple(sorted(planned - set(stored.subject + "/" + stored.group)))

    def with_settings(self, settings: Mapping[str, Any]) -> "TaskData":
        if not settings:
            return self
        if not self.task.form.is_continuous:
            raise BenchError(f"--task-set changes fMRI windows, and {self.task.name} has none.")
        windows = Windows.checked(settings, "--task-set")
        return replace(self, windows=None if windows == Windows() else windows)

    def summary(self) -> DataSummary:
        manifest = self.store.manifest
        return DataSummary(
            task=self.task.name,
            kind=manifest.kind,
            fingerprint=manifest.fingerprint,
            n_trials=len(self.trials),
            n_stimuli=len(self.trials.stimuli.names),
            n_subjects=len(self.trials.subjects.names),
            n_steps=int(self.trials.steps.sum()),
            dropped=manifest.dropped,
            missing=self.missing,
        )
