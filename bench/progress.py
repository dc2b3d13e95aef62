"""Progress reports. They are silent unless the command line has installed a display."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def progress(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Open a bar, and give the function that advances it."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda done: None)


def track(items: Collection[Item], description: str) -> Iterator[Item]:
    """Iterate with a bar that estimates the time left."""
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
