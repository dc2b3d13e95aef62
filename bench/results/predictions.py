"""The predictions file: all that joins the predict stage to the score stage."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from bench.data.trials import trial_id
from bench.errors import BenchError, some
from bench.records import Record
from bench.scoring.evaluation import Outputs, evaluate
from bench.scoring.panel import Panel
from bench.scoring.scorecard import Scorecard
from bench.splitting.split import Picker, Split
from bench.tabular import MAX_CELL
from bench.text import stimulus_digest

Output = Annotated[str, Field(max_length=MAX_CELL)]


class Prediction(Record):
    """One line: what one seed's model answered for one trial and for its controls."""

    subject: str
    group: str
    position: int
    steps: int
    seed: int
    output: Output
    swap: Output
    noise: Output
    identification: float | None = Field(default=None, ge=0, le=1)
    """The share of rival texts to which the model's `score` preferred the true one."""
    subwords: list[list[int]] | None = None
    """Under teacher forcing, BLEU's counts on the model's own tokens."""

    @property
    def trial(self) -> str:
        return trial_id(self.subject, self.group, self.position)


def to_jsonl(predictions: Iterable[Prediction]) -> bytes:
    return "".join(row.model_dump_json(exclude_none=True) + "\n" for row in predictions).encode()


def from_jsonl(content: bytes, source: object) -> list[Prediction]:
    lines = enumerate(content.splitlines(), 1)
    return [Prediction.checked(line, f"{source}, line {number}") for number, line in lines]


def score_predictions(
    predictions: Sequence[Prediction], panel: Panel, picker: Picker, split: Split, leaky: bool
) -> Scorecard:
    """Every seed must answer each of the panel's trials exactly once."""
    by_seed = {}
    for seed in dict.fromkeys(row.seed for row in predictions):
        given = [row for row in predictions if row.seed == seed]
        order = match_ids([row.trial for row in given], panel.trials.ids, f"Seed {seed}")
        rows = [given[at] for at in order]
        subwords = [row.subwords for row in rows if row.subwords]
        by_seed[seed] = Outputs(
            real=[row.output for row in rows],
            swap=[row.swap for row in rows],
            noise=[row.noise for row in rows],
            identification=[row.identification for row in rows],
            subwords=np.array(subwords, float) if subwords else None,
        )
    digests = {text: stimulus_digest(text) for text in set(picker.trials.target)}
    trained_on = {
        fold: {digests[text] for text in picker.trials.target[picker.rows(split.folds[fold].train)]}
        for fold in np.unique(panel.fold).tolist()
    }
    return evaluate(panel, by_seed, leaky, trained_on)


def match_ids(given: Sequence[str], expected: Sequence[str], source: object) -> list[int]:
    """The row that holds each expected id. Missing, repeated and unknown ids are refused."""
    rows: dict[str, int] = {}
    repeated = [name for row, name in enumerate(given) if rows.setdefault(name, row) != row]
    faults = {
        "missing": [name for name in expected if name not in rows],
        "repeated": list(dict.fromkeys(repeated)),
        "unknown": sorted(rows.keys() - set(expected)),
    }
    if listed := [f"{len(ids):,} {fault} ({some(ids)})" for fault, ids in faults.items() if ids]:
        raise BenchError(f"{source}: each id is needed once, but there are {'; '.join(listed)}.")
    return [rows[name] for name in expected]
