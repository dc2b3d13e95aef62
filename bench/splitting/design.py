"""What splits are generated from and audited against."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bench.data.index import Index
from bench.data.trials import Trials
from bench.files import digest
from bench.splitting.near_duplicates import near_duplicates
from bench.splitting.split import Picker
from bench.tasks.data import TaskData
from bench.tasks.task import Task


@dataclass(frozen=True)
class Design:
    """A task's trials, whose signals play no part."""

    task: Task
    trials: Trials
    alike: tuple[tuple[str, str], ...] = ()
    """Pairs of nearly equal sentences, or of groups that are variants of one story."""
    is_users_own: bool = False
    """Only a user's table can point two trials at the same steps, or hold classes in blocks."""

    @classmethod
    def published(cls, task: Task) -> "Design":
        index = Index.of(task.name)
        return cls(task, index.trials(task.form), index.alike)

    @classmethod
    def of(cls, data: TaskData) -> "Design":
        task = data.task
        if data.index:
            return cls(task, data.trials, data.index.alike)
        has_sentences = task.form.is_text and not task.form.is_continuous
        alike = near_duplicates(data.trials.target) if has_sentences else ()
        return cls(task, data.trials, alike, is_users_own=not task.source)

    @cached_property
    def picker(self) -> Picker:
        return Picker(self.trials, self.task.form)

    def lookalikes(self, names: Iterable[str]) -> set[str]:
        """The sentences, or stories, that resemble any of these."""
        given = set(names)
        return {b for pair in self.alike for a, b in (pair, pair[::-1]) if a in given}

    def story_of(self, group: str) -> str:
        """One name for all the variants of a story."""
        return min({group} | self.lookalikes([group]))


def design_digest(trials: Trials) -> str:
    return digest(sorted(zip(trials.ids, trials.stimulus, strict=True)))[:16]
