"""Progress bars on standard error, and plain text on standard output."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.progress import Advance, displayed_by

_SECONDS_BETWEEN_LINES = 30


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(plain(text, style))


def plain(text: str, style: str = "") -> Text:
    """Users' text is neither markup nor a command to the terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text), style)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and send whatever models and libraries print to standard error."""
    for name in "HF_HUB_DISABLE_PROGRESS_BARS", "HF_HUB_DISABLE_TELEMETRY":
        os.environ.setdefault(name, "1")
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)  # Compiled libraries, such as LightGBM, write past sys.stdout.
    try:
        with redirect_stdout(sys.stderr), _bars() if sys.stderr.isatty() else displayed_by(_lines):
            yield
    except KeyboardInterrupt:
        sys.stderr.write("Stopped. The same command goes on from the work that is finished.\n")
        raise
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


@contextmanager
def _bars() -> Iterator[None]:
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        speed_estimate_period=24 * 3600,  # One chunk can take many minutes.
    )

    @contextmanager
    def bar(description: str, total: int | None) -> Iterator[Advance]:
        task = display.add_task(description, total=total)
        try:
            yield lambda done: display.advance(task, done)
        finally:
            display.remove_task(task)

    with display, displayed_by(bar):
        yield


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[Advance]:
    """For log files: a line when a stage starts, and then now and again."""
    sys.stderr.write(f"{description}\n")
    started = reported = time.monotonic()
    finished = 0

    def advance(done: int) -> None:
        nonlocal finished, reported
        finished += done
        now = time.monotonic()
        if total and finished and now - reported > _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) * max(0, total - finished) / finished))
            sys.stderr.write(f"{description}: {finished / total:.0%}, {left} left\n")
            reported = now

    yield advance
