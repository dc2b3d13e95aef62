"""Finds a model by name, by `file.py:Class` or as a class, importing it only when asked."""

import ast
import importlib.util
import pkgutil
import sys
import types
import uuid
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path

from bench.errors import BenchError, unknown
from bench.files import digest, file_digest

ENTRY_POINTS = "bench.models"


@dataclass(frozen=True)
class ModelSource:
    name: str
    class_name: str
    file: Path | None = None
    module: str | None = None
    """Set for an installed model."""
    given_class: type | None = None

    @cached_property
    def files(self) -> list[Path]:
        """The model's file, and those of its own package or folder that it imports."""
        return sorted(_imported_files(self.file, self._root)) if self.file else []

    @cached_property
    def digest(self) -> str:
        if not self.files:  # A live class can change unseen, so its results are never reused.
            return uuid.uuid4().hex
        return digest([self.class_name, *map(file_digest, self.files)])

    @property
    def summary(self) -> str:
        """The first line of the class's docstring."""
        for node in _parsed(self.file).body if self.file else ():
            if isinstance(node, ast.ClassDef) and node.name == self.class_name:
                return (ast.get_docstring(node) or "").partition("\n")[0]
        return ""

    def load(self) -> type:
        if self.module:
            found = pkgutil.resolve_name(f"{self.module}:{self.class_name}")
        else:
            found = self.given_class or self._load_file()
        for method in "fit", "predict":
            if not callable(getattr(found, method, None)):
                raise BenchError(f"{self.name} has no {method} method. See docs/own-model.md.")
        return found

    @property
    def _root(self) -> Path:
        """The folder against which the model's imports are resolved."""
        assert self.file
        depth = self.module.count(".") + (self.file.stem == "__init__") if self.module else 0
        return self.file.parents[depth]

    def _load_file(self) -> type:
        assert self.file
        name = f"bench_model_{self.digest[:12]}"
        if name not in sys.modules:
            # As when the file is run as a script, its neighbours can be imported.
            sys.path.insert(0, str(self.file.parent))
            self._forget_neighbours()
            module = sys.modules[name] = types.ModuleType(name)
            module.__file__ = str(self.file)
            try:
                exec(compile(self.file.read_bytes(), self.file, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        classes = {key: v for key, v in vars(sys.modules[name]).items() if isinstance(v, type)}
        if self.class_name not in classes:
            models = [key for key, value in classes.items() if hasattr(value, "predict")]
            raise unknown(f"class in {self.file}", self.class_name, models)
        return classes[self.class_name]

    def _forget_neighbours(self) -> None:
        """Drop imported and compiled copies, which may predate an edit."""
        paths = set(map(str, self.files))
        for name, module in list(sys.modules.items()):
            if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in paths:
                del sys.modules[name]
        for path in paths:
            Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)


def installed_models() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def find_model(model: str | type) -> ModelSource:
    if isinstance(model, type):
        return ModelSource(model.__name__, model.__name__, given_class=model)
    path, _, class_name = model.rpartition(":")
    if path.endswith(".py") or model.endswith(".py"):
        if not path.endswith(".py"):
            raise BenchError(f"Name the class too: --model {model}:MyDecoder")
        if not Path(path).is_file():
            raise BenchError(f"There is no model file {path}.")
        return ModelSource(class_name, class_name, Path(path).resolve())
    for point in entry_points(group=ENTRY_POINTS, name=model):
        spec = importlib.util.find_spec(point.module)
        if not spec or not spec.origin:
            raise BenchError(f"The model {model} is in {point.module}, which is not installed.")
        return ModelSource(model, point.attr, Path(spec.origin), point.module)
    raise unknown("model", model, [*installed_models(), "FILE.py:CLASS"])


def _parsed(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes(), file)


def _imported_files(first: Path, root: Path) -> set[Path]:
    found, waiting = {first}, [first]
    # In site-packages, the model's neighbours are other libraries.
    own = first.relative_to(root).parts[0] if root.name.endswith("-packages") else ""
    while waiting:
        file = waiting.pop()
        for base, dotted in _imports(file, root):
            parts = dotted.split(".")
            for path in (base.joinpath(*parts[: n + 1]) for n in range(len(parts))):
                for module in {path.with_suffix(".py"), path / "__init__.py"} - found:
                    if module.is_relative_to(root / own) and module.is_file():
                        found.add(module)
                        waiting.append(module)
    return found


def _imports(file: Path, root: Path) -> list[tuple[Path, str]]:
    """Each name that may be a module, with the folder that it is relative to."""
    names = []
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.Import):
            names += [(root, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else root
            names += [(base, f"{node.module or ''}.{a.name}".lstrip(".")) for a in node.names]
    # The harness is not part of a model, even where a checkout puts it beside one.
    return [(base, name) for base, name in names if name.split(".")[0] != "bench"]
