"""`predictions.json.gz`: each distinct output once, and columns of numbers that point to them."""

import gzip
import io
import zlib
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from bench.data.trials import trial_id
from bench.errors import BenchError
from bench.records import Record
from bench.results.predictions import Prediction
from bench.results.submissions.quotes import Corpus, Quote
from bench.tabular import MAX_CELL, MAX_ROWS

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_CHARACTERS = 256 * 2**20
"""Of all the rows' outputs together. A few bytes of pointers can stand for far more."""
N_SAMPLES = 6

_Column = list[Annotated[NonNegativeInt, Field(lt=2**31)]]


class Text(Record):
    parts: tuple[str | Quote, ...]


class Sample(Record):
    """One trial's outputs for the site, which then needs neither references nor predictions."""

    trial: str
    output: Text
    swap: Text
    noise: Text


class Series(Record):
    """Consecutive rows of one seed, subject and group."""

    seed: int
    subject: str
    group: str
    position: _Column
    steps: _Column
    output: _Column
    swap: _Column
    noise: _Column
    identification: list[Annotated[float, Field(ge=0, le=1)] | None]


class Packed(Record):
    format: Literal[1] = 1
    texts: list[Text]
    series: list[Series] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for series in self.series:
            if len({len(column) for _, column in series if isinstance(column, list)}) > 1:
                raise ValueError(f"the columns of {series.subject} differ in length")
            if max([*series.output, *series.swap, *series.noise], default=0) >= len(self.texts):
                raise ValueError(f"a row of {series.subject} points to no text")
        if not 0 < sum(len(series.position) for series in self.series) <= MAX_ROWS:
            raise ValueError(f"it must hold 1 to {MAX_ROWS:,} rows")
        return self

    @classmethod
    def of(cls, predictions: Sequence[Prediction], corpus: Corpus) -> Self:
        numbers: dict[str, int] = {}

        def numbered(texts: Sequence[str]) -> list[int]:
            return [numbers.setdefault(text, len(numbers)) for text in texts]

        series = []
        for (seed, subject, group), run in groupby(
            predictions, lambda r: (r.seed, r.subject, r.group)
        ):
            rows = list(run)
            series.append(
                Series(
                    seed=seed,
                    subject=subject,
                    group=group,
                    position=[row.position for row in rows],
                    steps=[row.steps for row in rows],
                    output=numbered([row.output for row in rows]),
                    swap=numbered([row.swap for row in rows]),
                    noise=numbered([row.noise for row in rows]),
                    identification=[row.identification for row in rows],
                )
            )
        texts = [Text(parts=tuple(corpus.conceal(text))) for text in numbers]
        return cls(texts=texts, series=series)

    @classmethod
    def decompress(cls, content: bytes, source: str) -> Self:
        try:
            with gzip.open(io.BytesIO(content)) as file:
                unpacked = file.read(MAX_UNPACKED_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BenchError(f"{source} is not a whole gzip file: {error}.") from None
        if len(unpacked) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 2**20
            raise BenchError(f"{source} is over the limit of {limit} MiB once decompressed.")
        return cls.checked(unpacked, source)

    def compress(self) -> bytes:
        return gzip.compress(self.model_dump_json(exclude_none=True).encode(), mtime=0)

    def predictions(self, corpus: Corpus) -> list[Prediction]:
        """The rows exactly as the run wrote them."""
        texts = self._restored_texts(corpus)
        pointers = (n for s in self.series for n in (*s.output, *s.swap, *s.noise))
        _check_total(sum(len(texts[number]) for number in pointers))
        return [
            Prediction(
                subject=series.subject,
                group=series.group,
                position=series.position[at],
                steps=series.steps[at],
                seed=series.seed,
                output=texts[series.output[at]],
                swap=texts[series.swap[at]],
                noise=texts[series.noise[at]],
                identification=series.identification[at],
            )
            for series in self.series
            for at in range(len(series.position))
        ]

    def samples(self) -> tuple[Sample, ...]:
        """Spread evenly over the first seed's rows, so that nobody picks them."""
        first = [series for series in self.series if series.seed == self.series[0].seed]
        rows = [(series, at) for series in first for at in range(len(series.position))]
        return tuple(
            Sample(
                trial=trial_id(series.subject, series.group, series.position[at]),
                output=self.texts[series.output[at]],
                swap=self.texts[series.swap[at]],
                noise=self.texts[series.noise[at]],
            )
            for series, at in rows[:: len(rows) // N_SAMPLES + 1]
        )

    def _restored_texts(self, corpus: Corpus) -> list[str]:
        texts, total = [], 0
        for stored in self.texts:
            text = ""
            for part in stored.parts:
                text += corpus.restore(part)
                if len(text) > MAX_CELL:
                    raise BenchError(f"An output is over the limit of {MAX_CELL:,} characters.")
            texts.append(text)
            _check_total(total := total + len(text))
        return texts


def _check_total(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise BenchError(f"The outputs are over the limit of {MAX_CHARACTERS:,} characters in all.")
