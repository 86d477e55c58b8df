"""Borrowing another cohort's model, on simulated cohorts of one disease."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ids, lifetimes

import psn
from psn.report.summary import verdict
from psn.sharing.file import read_model
from psn.sharing.overlap import means_are_too_close

GENES = [f"gene{at}" for at in range(80)]
LIGHT = {"features": [], "voters": dict.fromkeys(["trees", "kernel", "graph_features", "linear"], False)}


def cohort(n, start, *, omics=1.0, training=None, **changes):
    random = np.random.default_rng(start)
    scores, age = random.normal(size=(n, len(GENES))), random.normal(size=n)
    y = lifetimes(omics * scores[:, :30].sum(axis=1) / 5 + 0.6 * np.abs(age) + 0.3 * age, start, censoring=0.5)
    clinical = pd.DataFrame({"time": y["time"], "event": y["event"], "age": 60 + 10 * age}, ids(n, start))
    clinical["side"] = np.where(np.arange(n) < (training or n), "train", "test")
    config = LIGHT | {
        "clinical": {"path": clinical, "covariates": ["age"]},
        "layers": {"rna": pd.DataFrame(scores + np.linspace(4, 12, len(GENES)), ids(n, start), GENES)},
        "tasks": {"os": {"time": "time", "event": "event"}},
        "evaluation": {"bootstrap": 200} if training else {"mode": "none"},
        "split": {"column": "side", "test": "test"} if training else None,
    }
    return config | changes


def local(reference, **changes):
    """On another platform, with its genes in another order and ten fewer."""
    config = cohort(400, 5000, training=50, references={"big": reference}, **changes)
    config["layers"]["rna"] = 3 * config["layers"]["rna"].iloc[:, :9:-1] - 20
    return config


def run(config, store=None):
    return psn.run(config, store, progress=False)


def c_index(study):
    return study.metrics.query("measure == 'c_index'").set_index("model")["value"]


def verdict_of(study):
    return verdict(study.result("comparisons"), "os", ["age"])


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("big"), cohort(500, 0)
    run(config, folder / "store").export(folder / "model.json", model=True)
    return folder, config


@pytest.fixture(scope="module")
def borrowing(big, tmp_path_factory):
    folder = tmp_path_factory.mktemp("borrowing")
    config = local(shutil.copytree(big[0] / "store", folder / "gone"))
    study = run(config, folder / "store")
    shutil.rmtree(folder / "gone")
    return study, config


def test_a_small_cohort_gains_and_says_so(borrowing):
    study, config = borrowing
    scores = c_index(study)
    assert scores["vote"] > scores["no_reference"] + 0.04
    assert scores["no_reference"] == c_index(run(config | {"references": {}}))["vote"]
    assert "borrowing from other cohorts improved on training on this cohort alone" in verdict_of(study)
    assert any("rna has 70 of its 80 features" in note.text for _, note in study.manifest.notes())


def test_a_model_file_gives_what_its_store_does(big, borrowing):
    pd.testing.assert_frame_equal(run(local(big[0] / "model.json")).predictions, borrowing[0].predictions)


def test_one_new_patient_needs_no_batch_and_no_reference(borrowing):
    study, config = borrowing
    patient = study.predictions.index[:1]
    alone, reasons = study.explain(
        {"rna": config["layers"]["rna"].loc[patient]}, config["clinical"]["path"].loc[patient]
    )
    assert alone["os_risk"].item() == pytest.approx(study.predictions["os_risk"].iloc[0])
    assert reasons["contribution"].sum() == pytest.approx(alone["os_risk"].item())
    assert (study.result("importance").query("input == 'rna'")["feature"][:10].isin(GENES[:30])).mean() >= 0.8


def test_the_store_copies_nothing_of_the_reference_s_patients(big, borrowing):
    held = b"".join(file.read_bytes() for file in borrowing[0].path.rglob("*") if file.is_file())
    value = big[1]["layers"]["rna"].iloc[3, 40]
    assert b"P00003" not in held
    assert "P00003".encode("utf-32-le") not in held
    assert np.float64(value).tobytes() not in held


def test_a_reference_with_shuffled_outcomes_costs_nothing(tmp_path):
    config = cohort(500, 0)
    table = config["clinical"]["path"]
    table[["time", "event"]] = table[["time", "event"]].sample(frac=1, random_state=0).set_axis(table.index)
    run(config).export(tmp_path / "model.json", model=True)
    study = run(local(tmp_path / "model.json"))
    assert c_index(study)["vote"] > c_index(study)["no_reference"] - 0.01
    assert "cohorts improved" not in verdict_of(study)


def test_what_a_reference_knows_of_covariates_is_not_credited_to_omics(tmp_path):
    run(cohort(800, 0, omics=0)).export(tmp_path / "model.json", model=True)
    study = run(local(tmp_path / "model.json", omics=0))
    assert c_index(study)["clinical"] > c_index(study)["no_reference"]
    assert "Omics data improved" not in verdict_of(study)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_patient_of_both_cohorts_is_not_scored_by_the_reference(big, renamed):
    config, theirs = cohort(100, 5000, training=60, references={"big": big[0] / "store"}), big[1]
    rename = (lambda table: table[:30].add_prefix("again ", axis=0)) if renamed else (lambda table: table[:30])
    again = rename(theirs["clinical"]["path"]).assign(side="test")
    config["clinical"]["path"] = pd.concat([config["clinical"]["path"], again])
    config["layers"]["rna"] = pd.concat([config["layers"]["rna"], rename(theirs["layers"]["rna"])])
    study, alone = run(config), run(config | {"references": {}}).predictions["os_risk"]
    risk = study.predictions["os_risk"]
    assert risk[again.index].corr(alone[again.index]) > 0.9999
    assert risk.drop(again.index).corr(alone.drop(again.index)) < 0.95
    assert any("30 patients are in its cohort too" in note.text for _, note in study.manifest.notes())


def test_nor_by_a_reference_that_has_borrowed_from_its_cohort(big, borrowing):
    study = run(big[1] | {"references": {"small": borrowing[0].path}})
    assert any("500 patients are in its cohort too" in note.text for _, note in study.manifest.notes())


def test_a_model_file_of_the_same_patients_is_refused_unless_they_are_listed(big):
    config = big[1] | {"references": {"big": big[0] / "model.json"}}
    with pytest.raises(psn.InputError, match="seem to be in its cohort"):
        run(config)
    listed = {"path": big[0] / "model.json", "shared_patients": list(ids(500))}
    weights = run(config | {"references": {"big": listed}}).result("weights").set_index("voter")["weight"]
    assert weights["reference.big"] == 0


def test_separate_samples_of_one_population_pass_that_check(big):
    shared = read_model(big[0] / "model.json").layers["rna"]
    samples = (cohort(size, 1000 + size)["layers"]["rna"] for size in range(20, 620, 10))
    assert not any(means_are_too_close(table, shared) for table in samples)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": {"efs": {"time": "time", "event": "event"}}}, "none of that name"),
        ({"tasks": {"os": {"label": "event"}}}, "of the kind survival"),
        ({"references": {"big": "nowhere.json"}}, "cannot be read"),
    ],
)
def test_a_reference_that_does_not_fit_is_refused(big, change, message):
    with pytest.raises(psn.InputError, match=message):
        run(local(big[0] / "model.json") | change)


def test_a_layer_of_another_name_is_matched_only_on_request(big):
    config = local(big[0] / "model.json")
    config |= {"layers": {"array": config["layers"]["rna"]}, "clinical": {"path": config["clinical"]["path"]}}
    with pytest.raises(psn.InputError, match="THEIRS: OURS"):
        run(config)
    scores = c_index(run(config | {"references": {"big": {"path": big[0] / "model.json", "layers": {"rna": "array"}}}}))
    assert scores["vote"] > scores["no_reference"]


@pytest.mark.parametrize("kind", ["value", "competing", "label"])
def test_every_kind_is_shared_validated_and_borrowed(kind, tmp_path):
    def of_kind(config):
        table, genes = config["clinical"]["path"], config["layers"]["rna"]
        signal = genes[GENES[10:30]].sum(axis=1) / genes[GENES[10:30]].sum(axis=1).std()
        table["amount"] = 5 * (signal - signal.mean()) + np.random.default_rng(0).normal(100, 3, len(table))
        table["class"] = np.where(table["amount"] > 100, "high", "low")
        table["cause"] = np.where(table["event"], 1, np.arange(len(table)) % 2 * 2)
        timed = {"time": "time", "event": "cause", "event_value": 1, "competing": [2], "horizons": [0.5]}
        tasks = {"value": {"value": "amount"}, "competing": timed, "label": {"label": "class"}}
        return config | {"tasks": {"task": tasks[kind]}}

    study, new = run(of_kind(cohort(400, 0))), of_kind(cohort(300, 9000))
    study.export(tmp_path / "model.json", model=True)
    model, tables = psn.open(tmp_path / "model.json"), (new["layers"], new["clinical"]["path"])
    whole, (shared, reasons) = study.predict(*tables), model.explain(*tables)
    column = {"value": "task_upper", "competing": "task_incidence_0.5", "label": "task_prob_high"}[kind]
    assert (shared[column] - whole[column]).abs().mean() < 0.25 * whole[column].std()
    explained = shared["task_risk" if kind == "competing" else "task_score"]
    np.testing.assert_allclose(reasons.groupby("sample_id")["contribution"].sum(), explained, atol=1e-8)
    for locked in (study, model):
        found = locked.validate(*tables, compare_with=["age"], by=["age"])
        assert (found.result("comparisons").set_index("baseline").loc[["clinical", "age"], "lower"] > 0).all()
    found.write(tmp_path / "validation")
    gains = run(of_kind(local(tmp_path / "model.json"))).result("comparisons").set_index("baseline")
    assert gains.loc["no_reference", "difference"] > 0.02
