"""Stores that earlier versions wrote open whole, and give what they gave."""

import json
import shutil
from pathlib import Path

import pytest
from stores import plugins  # noqa: F401
from stores.observe import observe

import psn
from psn.store.folder import FORMAT

NAMES = ["default", "tranchevent2018", "grimes2018", "svr_nb", "plugins", "comparison", "networks"]


@pytest.fixture(scope="module", params=range(1, FORMAT + 1), ids="format{}".format)
def frozen(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    shutil.unpack_archive(Path(__file__).parent / f"stores/format{request.param}.tar.xz", folder, filter="data")
    return folder


def assert_holds(found, expected, place=()):
    """A later version may give more than the frozen one did, but nothing else and nothing less."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, (*place, key)
            assert_holds(found[key], value, (*place, key))
    elif place[-1] in ("text", "figures"):
        assert [line for line in expected if line not in found] == []
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, (*place, position))
    elif isinstance(expected, float):
        tolerance = 2e-3 if place[0] == "report" else 1e-5  # the report rounds, and a patient's page is in float32
        assert found == pytest.approx(expected, rel=tolerance, abs=1e-6), place
    else:
        assert found == expected, place


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", NAMES)
def test_a_frozen_store_gives_what_it_gave_and_is_not_rewritten(frozen, name, tmp_path):
    before = contents(frozen / name)
    study = psn.open(frozen / name / "store")
    for step in study.path.glob("steps/*/"):
        study.store.load(step.name)
    assert_holds(observe(frozen / name, tmp_path), json.loads((frozen / name / "expected.json").read_bytes()))
    assert contents(frozen / name) == before
