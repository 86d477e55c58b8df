"""Stores that earlier versions wrote open whole, and give what they gave."""

import importlib
import json
import pkgutil
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import quick_study
from stores import plugins  # noqa: F401
from stores.observe import observe

import psn
from psn.scaling import Scaler
from psn.store.encoding import encode
from psn.store.manifest import FORMAT
from psn.store.types import BY_TAG, TYPES, declaration, revive
from psn.stored import Stored, is_ours

NAMES = ["default", "tranchevent2018", "grimes2018", "svr_nb", "plugins", "comparison", "networks"]
SINCE_FORMAT_2 = ["outcomes", "outcomes_soft", "borrowing"]
# It was printed where nothing could have been found.
WITHDRAWN = ["None was found. A swap shows only where two layers otherwise agree, and between patients who differ."]
METHODS = re.compile("We analysed ")  # one paragraph then, which told of steps that had not run
GRID_P = re.compile(r"^(\w+ (?:t|anova|tukey) .*) \S+$")  # the last column, which is in grid_tests.csv only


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
        # The wording may change and gain numbers, but each line's numbers stay, in one line and in their order.
        numbers = list(map(numbers_in, found))
        lost = [line for line in expected if line not in found and line not in WITHDRAWN and not METHODS.match(line)]
        if place[-1] == "text":
            kept = {line: numbers_in(GRID_P.sub(r"\1", line)) for line in lost}
            lost = [line for line in lost if not any(is_within(kept[line], others) for others in numbers)]
            if any("-fold cross-validation, with" in line for line in found):
                lost = [line for line in lost if not any(lacks_columns(shorter, line) for shorter in found)]
        assert lost == []
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, (*place, position))
    elif isinstance(expected, float):
        tolerance = 2e-3 if place[0] == "report" else 1e-5  # the report rounds, and a patient's page is in float32
        assert found == pytest.approx(expected, rel=tolerance, abs=1e-6), place
    else:
        assert found == expected, place


def lacks_columns(shorter, line):
    """Log-rank tests of cross-validated groups are not valid, and have left the report's tables."""
    ours, theirs = numbers_in(shorter), numbers_in(line)
    return shorter.split()[:1] == line.split()[:1] and ours and ours[0] == theirs[0] and is_within(ours, theirs)


def is_within(numbers, others):
    rest = iter(others)
    return all(number in rest for number in numbers)


def numbers_in(sentence):
    """But for the score that a baseline without covariates was said to reach."""
    return re.findall(r"[+-]?\d[\d.]*\d", re.sub(r"The clinical variables alone reached 0.(50|33)", "", sentence))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("frozen", "name"),
    [(number, name) for number in range(1, FORMAT + 1) for name in NAMES + (SINCE_FORMAT_2 if number > 1 else [])],
    indirect=["frozen"],
)
def test_a_frozen_store_gives_what_it_gave_and_is_not_rewritten(frozen, name, tmp_path):
    before = contents(frozen / name)
    study = psn.open(frozen / name / "store")
    for step in study.path.glob("steps/*/"):
        study.store.load(step.name)
    assert_holds(observe(frozen / name, tmp_path), json.loads((frozen / name / "expected.json").read_bytes()))
    assert contents(frozen / name) == before


def test_the_newest_frozen_stores_hold_every_declared_type():
    """Loading checks the fields. So no type's fields can change without a migration, or the test above fails."""
    with tarfile.open(Path(__file__).parent / f"stores/format{FORMAT}.tar.xz") as archive:
        states = b"".join(archive.extractfile(file).read() for file in archive if file.name.endswith("state.json"))
    assert {tag.decode() for tag in re.findall(rb'"stored": \["(\w+)"', states)} == set(BY_TAG)


def test_every_class_that_is_marked_as_stored_is_declared():
    for module in pkgutil.walk_packages(psn.__path__, "psn."):
        if module.name != "psn.__main__":
            importlib.import_module(module.name)

    def leaves(cls):
        ours = [sub for sub in cls.__subclasses__() if is_ours(sub)]
        return {leaf for sub in ours for leaf in leaves(sub)} if ours else {cls}

    assert {declaration(cls).tag for cls in leaves(Stored)} <= set(BY_TAG)
    assert len(BY_TAG) == len(TYPES)


def test_a_field_that_is_not_declared_is_neither_written_nor_read():
    scaler = Scaler().fit(np.eye(2))
    state = declaration(Scaler).state_of(scaler)
    scaler.centre_ = state["centre_"] = state.pop("mean_")
    with pytest.raises(TypeError, match="undeclared fields"):
        encode(scaler, [])
    with pytest.raises(TypeError, match="differ from the declared"):
        revive("scaler", 1, state)


def test_a_run_into_an_old_store_leaves_nothing_of_it(frozen, tmp_path):
    store = shutil.copytree(frozen / "grimes2018/store", tmp_path / "store")
    before = set(store.glob("steps/*/"))
    config = quick_study(40, seed=1, preset="none", features={}, voters={"cox": {"models": "cox", "layers": "all"}})
    assert psn.run(config, store, progress=False).info()["format"] == FORMAT
    assert not before & set(store.glob("steps/*/"))
