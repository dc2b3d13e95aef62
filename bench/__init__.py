"""Measure how much of a brain-to-text decoder's score comes from the brain signal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.api import check_model as check_model
    from bench.api import compare as compare
    from bench.api import export as export
    from bench.api import load as load
    from bench.api import prepare as prepare
    from bench.api import prepare_model as prepare_model
    from bench.api import run as run
    from bench.api import score as score
    from bench.api import score_export as score_export
    from bench.api import table as table
    from bench.api import tsne as tsne
    from bench.contract import Context as Context
    from bench.contract import Examples as Examples
    from bench.contract import Signals as Signals
    from bench.errors import BenchError as BenchError
    from bench.errors import unknown as unknown
    from bench.files import atomic_path as atomic_path
    from bench.forms import Form as Form
    from bench.progress import track as track
    from bench.results.result import Result as Result
    from bench.results.run_folder import Run as Run
    from bench.running.sweeps.sweep import Sweep as Sweep
    from bench.scoring.bare import score_texts as score_texts
    from bench.tasks.from_python import task_from_arrays as task_from_arrays
    from bench.tasks.from_python import task_from_epochs as task_from_epochs
    from bench.tasks.from_python import task_from_rows as task_from_rows
    from bench.text import words as words

__version__ = "0.1.0"

# Loaded on first use, so that `bench --help` pays for none of them.
_NAMES = {
    "bench.api": (
        "check_model compare export load prepare prepare_model run score score_export table tsne"
    ),
    "bench.contract": "Context Examples Signals",
    "bench.errors": "BenchError unknown",
    "bench.files": "atomic_path",
    "bench.forms": "Form",
    "bench.progress": "track",
    "bench.results.result": "Result",
    "bench.results.run_folder": "Run",
    "bench.running.sweeps.sweep": "Sweep",
    "bench.scoring.bare": "score_texts",
    "bench.tasks.from_python": "task_from_arrays task_from_epochs task_from_rows",
    "bench.text": "words",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
