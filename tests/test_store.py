import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, ids, quick_study, written

import psn
from psn.cli import main
from psn.files import write_table
from psn.pipeline import fitting
from psn.report.page import is_current
from psn.store.decoding import decode
from psn.store.folder import Store

EMPTY = {"dict": [[], []]}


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


@pytest.mark.parametrize(
    "form", [{"object": ["subprocess", "Popen", EMPTY]}, {"stored": ["store.folder:Store", 1, EMPTY]}]
)
def test_a_store_cannot_name_arbitrary_classes(form):
    with pytest.raises(ValueError, match="this psn knows no"):
        decode(form, None)


def test_a_withdrawn_patient_is_gone_after_a_rerun(tmp_path):
    config = quick_study(60, compare={"sources": "expression", "features": "classical"})

    def is_anywhere(patient):
        return any(patient in file.read_bytes().replace(b"\0", b"") for file in tmp_path.rglob("*") if file.is_file())

    psn.compare(config, tmp_path, progress=False)
    both = psn.run(config, tmp_path, progress=False)
    assert {"grid", "metrics"} <= set(psn.open(tmp_path).results)
    assert is_anywhere(b"SIM17")
    layers = {name: table.drop("SIM17", errors="ignore") for name, table in config["layers"].items()}
    clinical = config["clinical"] | {"path": config["clinical"]["path"].drop("SIM17")}
    psn.run(config | {"layers": layers, "clinical": clinical}, tmp_path, progress=False)
    assert not is_anywhere(b"SIM17")
    with pytest.raises(psn.InputError, match="open the store anew"):
        both.layer("expression")


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A store whose rows of the layer take several megabytes, and the file that holds them."""
    layer = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3000)), ids(400))
    config = {"layers": {"genes": layer}, "preset": "none"}
    study = psn.build(config, tmp_path_factory.mktemp("wide"), progress=False)
    files = (study.path / "steps" / study.manifest.networks["genes"].layer_sheet).glob("*.npy")
    return study, max(files, key=lambda file: file.stat().st_size).relative_to(study.path)


@pytest.mark.parametrize("damaged", ["the patient's row", "a neighbour's row", "the header", "another row"])
def test_a_look_up_verifies_what_it_reads_and_no_more(wide, tmp_path, capsys, damaged):
    study, name = wide
    page, file = study.neighbors("P00200", 1), shutil.copytree(study.path, tmp_path / "store") / name
    neighbour = int(page.table["sample_id"].item()[1:])
    row = {"the patient's row": 200, "a neighbour's row": neighbour}.get(damaged, 100 if neighbour > 200 else 300)
    if damaged == "the header":
        file.write_bytes(file.read_bytes().replace(b"<f4", b">f4", 1))
    else:
        np.load(file, "r+")[row, -1] += 1
    code = main(["neighbors", str(tmp_path / "store"), "P00200", "-k", "1", "--json"])
    printed = capsys.readouterr()
    if damaged == "another row":
        assert (code, json.loads(printed.out)) == (0, page.data)
    else:
        assert (code, printed.out, "is damaged" in printed.err) == (2, "", True)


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
    assert changed.manifest.networks == study.manifest.networks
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


@pytest.mark.parametrize("victim", ["manifest.json", "state.json", "0.npy"])
@pytest.mark.parametrize("harm", ["cut", "altered", "deleted"])
def test_a_damaged_store_gives_a_clear_error(fitted, copy, victim, harm):
    file = copy / victim if victim == "manifest.json" else copy / "steps" / fitted[0].manifest.fit.results / victim
    content = file.read_bytes()
    altered = content[:-1] + b"\x01" if victim == "0.npy" else content.replace(b'"vote"', b'"veto"')
    file.unlink() if harm == "deleted" else file.write_bytes(content[:-9] if harm == "cut" else altered)
    with pytest.raises(psn.InputError, match=r"is damaged|holds no finished study"):
        psn.open(copy).metrics  # noqa: B018


KILLED_AT_A_RENAME = """
import os, sys
from psn.cli import main

renames = int(sys.argv[1])
def die(event, arguments):
    global renames
    if event == "os.rename" and sys.argv[-1] in str(arguments[1]):
        renames -= 1
        if renames == 0 or sys.argv[2] in str(arguments[1]):
            os.kill(os.getpid(), 9)
sys.addaudithook(die)
sys.exit(main(sys.argv[3:]))
"""


def test_a_killed_run_leaves_the_last_result_and_resumes(fitted, copy, tmp_path):
    study, config = fitted
    changed = written(config | {"seed": 1}, tmp_path / "in")
    counts = [len(steps(copy))]
    published = str(copy / "results/metrics.csv")
    for renames, target in [(3, "?"), (40, "?"), (-1, "old3"), (-1, "manifest.json"), (-1, published)]:
        command = [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), target, "run", changed, "--store", copy]
        assert subprocess.run(command, capture_output=True).returncode == -9
        reopened = psn.open(copy)
        assert reopened.predictions.equals(study.predictions) == (target != published)
        assert len(reopened.predict(*as_new(config, ["SIM003"]))) == 1
        assert is_current(reopened) or not (copy / "report.html").exists()
        for file in copy.glob("results/*.csv"):
            table = reopened.result(file.stem)
            write_table(table.reset_index() if table.index.name else table, tmp_path / "expected.csv")
            assert file.read_bytes() == (tmp_path / "expected.csv").read_bytes()
        counts.append(len(steps(copy)))
    assert counts[0] < counts[1] < counts[2] < counts[3] == counts[4] == counts[5]
    pd.testing.assert_frame_equal(
        psn.run(changed, copy, progress=False).metrics, psn.run(changed, progress=False).metrics
    )
    assert len(steps(copy)) == counts[0]
    assert {file.stem for file in copy.glob("results/*")} == set(psn.open(copy).results)


def test_a_file_that_cannot_be_replaced_leaves_all_the_others(fitted, copy, monkeypatch):
    """As on Windows, while a table is open in a spreadsheet."""
    files, replace, moved = [copy / "manifest.json", copy / "report.html", *copy.glob("results/*")], Path.replace, []
    before = [file.read_bytes() for file in files]

    def refusing(source, target):
        moved.extend({source} & {*files})
        if len(moved) == 3 and source in files:
            raise PermissionError("it is open in another program")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(psn.InputError, match="open in another program"):
        psn.run(fitted[1] | {"seed": 1}, copy, progress=False)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("largest_file", [2_000, 400_000], ids=["in-a-step", "in-the-report"])
def test_a_disk_that_takes_no_more_leaves_the_last_result(fitted, copy, tmp_path, largest_file):
    resource = pytest.importorskip("resource")
    before = {
        file: file.read_bytes() for file in [copy / "manifest.json", copy / "report.html", *copy.glob("results/*")]
    }
    done = subprocess.run(
        [sys.executable, "-m", "psn", "run", written(fitted[1] | {"seed": 1}, tmp_path / "in"), "--store", copy],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, "cannot be written" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert before == {file: file.read_bytes() for file in before}
