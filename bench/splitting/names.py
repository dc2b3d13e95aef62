"""The kinds of split, and which of them have a meaning for a task."""

from bench.errors import unknown
from bench.tasks.task import Task

SPLITS = {
    "by-stimuli": "unseen texts, in contiguous blocks of the session, or whole stories",
    "consecutive-time": "the end of each recording, or five blocks in turn",
    "by-subject-and-stimuli": "unseen people and unseen texts",
    "within-subject": "unseen texts or whole runs, with one model per person",
    "by-subject": "unseen people",
    "leave-one-out": "each person in turn",
    "random": "random trials",
    "random-time": "random sentences or window starts, the same for everyone",
}
"""What the test partition of each holds."""


def split_names(task: Task) -> list[str]:
    if not task.form.is_text:
        meaningless = {"by-stimuli", "by-subject-and-stimuli", "random-time"}
    elif not task.shared_order:
        meaningless = {"consecutive-time", "random-time"}
    elif task.default_split == "consecutive-time":  # A single story.
        meaningless = {"by-stimuli"}
    else:
        meaningless = set()
    return [name for name in SPLITS if name not in meaningless]


def check_split_name(task: Task, name: str) -> None:
    if name not in split_names(task):
        raise unknown(f"split of {task.name}", name, split_names(task))
