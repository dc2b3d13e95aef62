"""Run `bench check-model` on each model that pyproject.toml has gained since a commit."""

import subprocess
import sys
import tomllib
from pathlib import Path


def models(pyproject: str) -> set[tuple[str, str]]:
    return set(tomllib.loads(pyproject)["project"]["entry-points"]["bench.models"].items())


def main(base: str) -> int:
    before = subprocess.check_output(["git", "show", f"{base}:pyproject.toml"], text=True)
    added = sorted(models(Path("pyproject.toml").read_text()) - models(before))
    codes = [subprocess.call(["bench", "check-model", "--", name]) for name, _ in added]
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
