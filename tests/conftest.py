import importlib.util
import os

import pytest
from helpers import SHARED, quick_study

import psn


def pytest_runtest_setup(item):
    if item.get_closest_marker("graph_tool") and not importlib.util.find_spec("graph_tool"):
        (pytest.fail if os.environ.get("PSN_REQUIRE_GRAPH_TOOL") else pytest.skip)("graph-tool is not installed")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        give_up = pytest.fail if os.environ.get("PSN_REQUIRE_SHARED") else pytest.skip
        give_up("needs the reference values and cohorts in ../shared (or $PSN_SHARED)")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    import pandas as pd

    def read(name, square=False, **options):
        path = shared / "reference" / f"{name}.csv"
        if square:
            return pd.read_csv(path, header=None).to_numpy(copy=True)
        return pd.read_csv(path, index_col=0 if name.startswith("input") else None, **options)

    return read


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A simulated study, and its config. Tests must change neither."""
    config = quick_study()
    return psn.run(config, tmp_path_factory.mktemp("fitted"), progress=False), config
