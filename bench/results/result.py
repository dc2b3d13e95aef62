"""The schema of `result.json`. It holds no corpus text."""

from pydantic import Field, JsonValue

from bench.data.source import Kind
from bench.records import Record
from bench.results.request import Request
from bench.scoring.scorecard import Estimate, Gain, Scorecard, Verdict
from bench.splitting.audit import Audit


class DataInfo(Record):
    kind: Kind
    fingerprint: str
    missing: tuple[str, ...]
    """The subject/group pairs of the full data set that the run went without."""


class SplitInfo(Record):
    name: str
    sha256: str
    ranked: bool
    """The audit is clean, and the task's windows are its own."""
    audit: Audit


class Timing(Record):
    """Seconds, summed over folds and seeds. Reused work counts what it took when it was done."""

    fit_s: float
    predict_s: float
    score_s: float


class Provenance(Record):
    bench_version: str
    model_source: str | None = None
    """A digest of the model's source files. None for outputs made outside the harness."""
    code_commit: str | None = None
    """Of the Git checkout that holds the model's source, if that source is unchanged."""
    weights: dict[str, str] = Field(default_factory=dict)
    """The revision of each pretrained model."""
    libraries: dict[str, str] = Field(default_factory=dict)
    facts: dict[str, str] = Field(default_factory=dict)
    """The device, and what the model logged in words, such as its precision."""


class StrictTwin(Record):
    """The run without its `--leak`."""

    verdict: Verdict
    metrics: dict[str, Estimate]
    gain: Gain


class Result(Scorecard):
    task: str
    model: str
    seeds: tuple[int, ...]
    diagnostic: bool
    """The model was shown something of the answers, so the run is never ranked."""
    n_steps: int
    """Steps decoded, controls included. Equal signals are decoded once."""
    data: DataInfo
    split: SplitInfo
    timing: Timing
    request: Request
    settings: dict[str, JsonValue]
    """Every setting of the model, after its preset and `--set`."""
    provenance: Provenance
    strict: StrictTwin | None = None
