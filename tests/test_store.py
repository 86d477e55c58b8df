import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study

import psn
from psn.files import write_table
from psn.store.decoding import decode
from psn.store.folder import Store
from psn.study import fitting


@pytest.fixture
def copy(fitted, tmp_path):
    return shutil.copytree(fitted[0].path, tmp_path / "store")


def steps(folder):
    return {path.name for path in (folder / "steps").iterdir()}


def test_a_store_holds_only_json_and_plain_arrays(fitted):
    for file in fitted[0].path.glob("steps/*/*"):
        assert (
            isinstance(json.loads(file.read_bytes()), dict | list)
            if file.suffix == ".json"
            else np.load(file, allow_pickle=False).dtype != object
        )


@pytest.mark.parametrize("name", [("subprocess", "Popen"), ("psn.store.folder", "Store"), ("psn.api", "Path")])
def test_a_store_cannot_name_arbitrary_classes(name):
    with pytest.raises(psn.InputError, match="no fitted step"):
        decode({"object": [*name, {"dict": [[], []]}]}, None)


def test_columns_that_the_config_does_not_name_are_not_stored(tmp_path):
    config = quick_study(60, tasks={"os": {"time": "days", "event": "died"}})
    config["clinical"]["path"]["surname"] = "Confidential"
    psn.run(config, tmp_path, progress=False)
    everything = b"".join(file.read_bytes().replace(b"\0", b"") for file in tmp_path.rglob("*.*") if file.is_file())
    assert b"female" in everything
    assert b"Confidential" not in everything


def test_a_second_run_repeats_only_what_changed(fitted, copy, monkeypatch):
    study, config = fitted
    monkeypatch.setattr(fitting.LayerNetwork, "fit", None)
    assert psn.run(config, copy, progress=False).manifest == study.manifest
    assert steps(copy) == steps(study.path)
    changed = psn.run(config | {"vote": {"repeats": 1, "shrinkage": 1}}, copy, progress=False)
    assert changed.manifest["networks"] == study.manifest["networks"]
    assert not changed.predictions.equals(study.predictions)


def test_a_failed_run_leaves_the_last_result(fitted, copy):
    study, config = fitted
    with pytest.raises(psn.InputError, match="the wilcoxon reduction keeps none"):
        psn.run(
            config | {"prepare": {"reduction": {"name": "wilcoxon", "p": 1e-99}}},
            copy,
            tasks=["subtype"],
            progress=False,
        )
    pd.testing.assert_frame_equal(psn.open(copy).predictions, study.predictions)


def test_building_never_drops_results(fitted, copy):
    study, config = fitted
    assert psn.build(config, copy, progress=False).manifest == study.manifest
    with pytest.raises(psn.InputError, match="holds the results of another config"):
        psn.build(config | {"network": {"neighbors": 5}}, copy, progress=False)


def test_other_folders_second_writers_and_newer_formats_are_refused(fitted, copy, tmp_path):
    config = fitted[1]
    with pytest.raises(psn.InputError, match="is not a psn store"):
        psn.build(config, tmp_path)
    with Store(copy).writing(), pytest.raises(psn.InputError, match="Another psn is writing"):
        psn.build(config, copy)
    (copy / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(psn.InputError, match="needs a newer psn"):
        psn.open(copy)


def test_text_stays_text_in_spreadsheets(tmp_path):
    write_table(pd.DataFrame({"=a": ["=1+1", "-1", "-", "@x", "+A1", "007"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=a", "'=1+1", "-1", "-", "'@x", "'+A1", "007"]
