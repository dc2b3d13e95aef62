import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def bench_home(tmp_path, monkeypatch):
    """Every test has an empty BENCH_HOME, and no tracking server."""
    home = tmp_path / "bench-home"
    monkeypatch.setenv("BENCH_HOME", str(home))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return home


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("BENCH_TEST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set BENCH_TEST_DATA to their folder")
    return Path(folder).resolve()
