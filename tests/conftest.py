import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests run in several processes, whose thread pools would fight over the cores.
for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def bench_home(request, tmp_path, monkeypatch):
    """An empty BENCH_HOME. MLflow takes seconds to start, so only `tracked` tests get it."""
    home = tmp_path / "bench-home"
    monkeypatch.setenv("BENCH_HOME", str(home))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    if request.node.get_closest_marker("tracked"):
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
    return home


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("BENCH_TEST_DATA")
    if not folder:
        pytest.skip("needs real recordings: set BENCH_TEST_DATA to their folder")
    return Path(folder).resolve()
