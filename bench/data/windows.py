"""Cuts the passages of continuous recordings into overlapping windows."""

from collections.abc import Iterator
from functools import cache

from pydantic import Field

from bench.data.trials import Trial, Trials
from bench.records import Record


class Windows(Record):
    """All in volumes. `lag` is how long the signal trails the words."""

    window: int = Field(default=10, ge=1, le=100)
    stride: int = Field(default=1, ge=1)
    lag: int = Field(default=3, ge=0, le=20)


def cut(passages: Trials, shape: Windows) -> Trials:
    """A window's position is the volume of its first words. Silent windows are left out."""

    @cache  # Listeners of one story share its texts.
    def texts_of(story: tuple[str, ...]) -> list[tuple[int, str, tuple[str, ...]]]:
        offsets = range(0, len(story) - shape.window + 1, shape.stride)
        spans = ((offset, story[offset : offset + shape.window]) for offset in offsets)
        return [(at, " ".join(filter(None, texts)), texts) for at, texts in spans if any(texts)]

    def windows_of(passage: Trial) -> Iterator[Trial]:
        for offset, target, step_texts in texts_of(passage.step_texts):
            start = passage.start + offset + shape.lag
            if start + shape.window <= passage.stop:
                position = passage.position + offset
                yield passage._replace(
                    position=position,
                    start=start,
                    stop=start + shape.window,
                    target=target,
                    step_texts=step_texts,
                    stimulus=f"{passage.group}@{position}",
                )

    return Trials.of(window for passage in passages.rows() for window in windows_of(passage))
