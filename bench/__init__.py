"""Measure how much of a brain-to-text decoder's score comes from the brain signal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.contract import Context as Context
    from bench.contract import Examples as Examples
    from bench.contract import Signals as Signals
    from bench.errors import BenchError as BenchError
    from bench.files import atomic_path as atomic_path
    from bench.forms import Form as Form
    from bench.progress import track as track
    from bench.text import words as words

__version__ = "0.1.0"

# Loaded on first use, so that `bench --help` pays for none of them.
_MODULES = {
    "BenchError": "bench.errors",
    "Context": "bench.contract",
    "Examples": "bench.contract",
    "Form": "bench.forms",
    "Signals": "bench.contract",
    "atomic_path": "bench.files",
    "track": "bench.progress",
    "words": "bench.text",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
