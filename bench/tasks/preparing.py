"""Prepares a task's store from its source or from the simulator, and opens it."""

import pkgutil
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from bench.data.source import Part, Source, StepFormat
from bench.data.store import MANIFEST, Store
from bench.data.store_writer import write_store
from bench.errors import BenchError
from bench.files import PACKAGE, digest, file_digest, frozen_splits, home
from bench.forms import Form
from bench.tasks.builtin import builtin_task
from bench.tasks.data import TaskData
from bench.tasks.own import is_own_task, open_own_task
from bench.tasks.task import Task

# Fewer samples and channels than the real epochs, so that every model takes seconds.
_DEMO_EPOCHS = StepFormat((16,), sampling_rate=128.0)
_SIMULATOR_FILES = ("simulator.py", "demo_sentences.py", "segments.py")


class NotPreparedError(BenchError):
    def __init__(self, task: str) -> None:
        super().__init__(
            f"{task} has no prepared data. Either download it, or add --from PATH for files you "
            f"have:\n  bench prepare --task {task}\nor try simulated data:\n"
            f"  bench run --task {task} --model MODEL --demo"
        )


def prepare_task(name: str, source_path: Path | None = None, text_only: bool = False) -> TaskData:
    """Read a task's files into its store, downloading them unless a path is given."""
    if is_own_task(name):
        if source_path or text_only:
            raise BenchError("A task.toml names its own files: leave out --from and --text-only.")
        return open_own_task(Path(name), rebuild=True)
    task = builtin_task(name)
    source: Source = pkgutil.resolve_name(task.source)
    if source_path is None:
        # Tasks that are read by one package share its downloads.
        source_path = home() / "downloads" / task.source.split(":")[0].split(".")[-1]
        source_path.mkdir(parents=True, exist_ok=True)
        source.download(source_path, text_only)
    elif not source_path.exists():
        raise BenchError(f"--from: there is no file or folder {source_path}.")
    parts = source.parts(source_path, text_only)
    folder = _store_folder(name, text_only)
    store = write_store(folder, task.form, source.steps, parts, source.in_parallel)
    return TaskData(task, store, frozen_splits())


def open_task(name: str, demo_signal: float | None = None) -> TaskData:
    """A task's prepared data or, given a signal strength, simulated data of its form."""
    if is_own_task(name):
        if demo_signal is not None:
            raise BenchError("--demo simulates built-in tasks only. Leave it out for a task.toml.")
        return open_own_task(Path(name))
    task = builtin_task(name)
    if demo_signal is not None:
        return _simulate(task, demo_signal)
    if not (_store_folder(name) / MANIFEST).exists():
        raise NotPreparedError(name)
    return TaskData(task, Store.open(_store_folder(name)), frozen_splits())


def open_references(name: str) -> TaskData:
    """A built-in task's targets, from the text-only store or else the full one."""
    task = builtin_task(name)
    for folder in (_store_folder(name, text_only=True), _store_folder(name)):
        if (folder / MANIFEST).exists():
            return TaskData(task, Store.open(folder), frozen_splits())
    raise BenchError(f"{name} has no references here. Run: bench prepare --task {name} --text-only")


def _store_folder(name: str, text_only: bool = False) -> Path:
    return home() / "stores" / (f"{name}.text" if text_only else name)


def _simulate(task: Task, strength: float) -> TaskData:
    from bench.data.simulator import Simulator

    steps = _DEMO_EPOCHS if task.form is Form.EPOCHS else pkgutil.resolve_name(task.source).steps
    code = [file_digest(PACKAGE / "data" / name) for name in _SIMULATOR_FILES]
    folder = _store_folder(f"demo-{digest([task.form, asdict(steps), strength, code])[:12]}")
    if not (folder / MANIFEST).exists():
        simulate = partial(Simulator(steps, strength).recordings, task.form)
        write_store(folder, task.form, steps, [Part("the simulation", (), simulate)])
    # One fold keeps a demo short, and its readers all meet the sentences in one order.
    demo_task = replace(task, folds=1, shared_order=task.form.is_text)
    if task.form is Form.VOLUMES:  # The end of a short story must still hold several windows.
        demo_task = replace(demo_task, test_share=0.25)
    return TaskData(demo_task, Store.open(folder), folder / "splits")
