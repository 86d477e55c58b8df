"""A model file: what it predicts, what it must not hold, and how it is read."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, ids, lifetimes, quick_study, written

import psn
from psn.cli import main
from psn.demo import simulate
from psn.sharing import factors, file
from psn.tasks.calibration import round_times

LIGHT = {"features": [], "voters": dict.fromkeys(["trees", "kernel", "graph_features"], False)}


@pytest.fixture(scope="module")
def exported(fitted, tmp_path_factory):
    study, config = fitted
    path = tmp_path_factory.mktemp("model") / "model.json"
    study.export(path, model=True)
    clinical = config["clinical"]["path"]
    return path, as_new(config, clinical.index[clinical["set"] == "test"])


def test_it_predicts_nearly_what_the_store_does(fitted, exported):
    path, new = exported
    whole, shared = fitted[0].predict(*new), psn.open(path).predict(*new)
    assert list(shared) == list(whole)
    assert shared["os_risk"].corr(whole["os_risk"]) > 0.9
    assert 0.7 < np.polyfit(shared["os_risk"], whole["os_risk"], 1)[0] < 1.4
    assert (shared["os_survival_730"] - whole["os_survival_730"]).abs().mean() < 0.06
    assert (shared["subtype_label"] == whole["subtype_label"]).mean() > 0.85
    assert (shared["subtype"] == whole["subtype"]).fillna(False).mean() > 0.85
    assert (shared["layers_used"] == whole["layers_used"]).all()


def test_the_file_alone_gives_the_risk_by_hand(exported):
    path, (layers, clinical) = exported
    model = json.loads(path.read_text())
    stand_in, patients = model["tasks"]["os"]["vote"], clinical.index
    for table in layers.values():
        patients = patients.intersection(table.dropna().index)
    risk = pd.Series(0.0, patients)
    for term, own in stand_in["inputs"].items():
        shared = model["tasks"]["os"]["covariates"] if term.startswith(":") else model["layers"][term]
        table = layers.get(term, pd.get_dummies(clinical, prefix_sep="=", dtype=float).rename(columns=str.lower))
        risk += own["offset"][0]
        for column, (weight,) in own["weights"].items():
            feature, _, bend = column.partition(" above z = ")
            mean, deviation = shared["features"][feature]
            score = (table.loc[patients, feature] - mean) / deviation
            score = score if feature in shared["calls"] else score.clip(-4, 4)
            risk += weight * (np.maximum(score - float(bend), 0) if bend else score)
    assert len(patients) > 10
    np.testing.assert_allclose(psn.open(path).predict(layers, clinical).loc[patients, "os_risk"], risk, atol=1e-9)


def test_the_card_gives_the_score_that_the_file_gets(fitted, exported):
    from sklearn.metrics import balanced_accuracy_score

    path, (layers, clinical) = exported
    held_out = json.loads(path.read_text())["tasks"]["subtype"]["held_out"]
    labels = psn.open(path).predict(layers, clinical)["subtype_label"]
    assert held_out["shared"] == pytest.approx(balanced_accuracy_score(clinical["subtype"], labels), abs=1e-4)
    vote = fitted[0].metrics.query("task == 'subtype' and model == 'vote' and measure == 'balanced_accuracy'")
    assert held_out["vote"] == pytest.approx(vote["value"].item(), abs=1e-4)
    assert f"{held_out['loss']:+.3f}" in psn.open(path).info()["tasks"]["subtype"]


def test_one_patient_gets_what_it_gets_in_a_batch_and_reasons_add_up(exported):
    path, (layers, clinical) = exported
    model, patient = psn.open(path), clinical.index[3]
    batch, reasons = model.explain(layers, clinical)
    alone = model.predict({name: own.filter([patient], axis=0) for name, own in layers.items()}, clinical[3:4])
    pd.testing.assert_frame_equal(alone, batch.loc[[patient]], check_dtype=False)
    sums = reasons.groupby(["task", "sample_id"])["contribution"].sum()
    np.testing.assert_allclose(sums["os"], batch["os_risk"], atol=1e-9)
    np.testing.assert_allclose(sums["subtype"], batch["subtype_score"], atol=1e-9)


def test_fewer_inputs_make_it_vaguer(exported):
    path, (layers, clinical) = exported
    whole, few = psn.open(path).predict(layers, clinical), psn.open(path).predict({}, clinical)
    assert few["os_risk"].std() < whole["os_risk"].std()
    assert (few["os_risk_sd_lacking"] > whole["os_risk_sd_lacking"]).all()


def test_inputs_on_another_scale_are_withheld_as_by_a_store(exported):
    path, (layers, clinical) = exported
    model, other = psn.open(path), layers | {"expression": 2 ** layers["expression"]}
    honest, shifted = model.predict(layers, clinical), model.predict(other, clinical)
    assert not honest["flags"].str.contains("scale|shift|range").any()
    assert shifted["flags"].str.contains("batch_shift:expression").all()
    assert shifted["os_survival_730"].isna().all()
    for found in (shifted, adapted := model.predict(other, clinical, adapt=True)):
        assert found["os_risk"].corr(honest["os_risk"]) > 0.95
    assert adapted["os_survival_730"].notna().all()
    one = model.predict({"expression": other["expression"][:1]}, clinical[:1].assign(age=60 * 365))
    assert one["layers_used"].item() == ""
    assert "other_scale:age" in one["flags"].item()


def test_it_holds_nothing_of_one_patient(tmp_path):
    random, n = np.random.default_rng(0), 90
    genes = pd.DataFrame(random.lognormal(3, 1, (n, 25)), ids(n), [f"gene{at}" for at in range(25)])
    calls = pd.DataFrame({"common": np.arange(n) % 3 == 0, "private": np.arange(n) == 7}, ids(n), dtype=float)
    y = lifetimes(np.log(genes["gene0"].to_numpy()) - 3 + calls["private"].to_numpy())
    site = np.where(np.arange(n) < 2, "faraway", np.where(np.arange(n) % 2, "north", "south"))
    clinical = pd.DataFrame({"time": y["time"] * 1000, "event": y["event"], "site": site}, ids(n))
    clinical["age"] = random.uniform(20, 99, n)
    config = LIGHT | {
        "clinical": {"path": clinical, "covariates": ["age", "site"]},
        "layers": {"genes": genes, "calls": calls},
        "tasks": {"os": {"time": "time", "event": "event"}},
        "evaluation": {"mode": "none"},
    }
    psn.run(written(config, tmp_path / "secret"), progress=False).export(tmp_path / "model.json", model=True)
    text = (tmp_path / "model.json").read_text()
    assert not re.search(r"P000|faraway|private|secret", text)
    assert "north" in text
    assert "common" in text
    model = json.loads(text)
    for name, (mean, deviation) in model["layers"]["genes"]["features"].items():
        assert mean == pytest.approx(np.log2(1 + genes[name]).mean(), abs=0.05 * deviation)
    times = np.array(model["tasks"]["os"]["vote"]["calibration"]["cumulative_hazard"])[:, 0]
    counts = np.histogram(clinical["time"][y["event"]], times)[0]
    assert ((counts >= 5) | (counts == 0)).all()
    numbers = np.array(re.findall(r"-?\d+\.\d+", re.sub(r'"checksum.*', "", text)), float)
    own = np.r_[clinical["time"], clinical["age"], genes.min(), genes.max()]
    assert not np.isclose(numbers[:, None], own, rtol=1e-5, atol=0).any()


@pytest.mark.parametrize("seed", range(20))
def test_no_two_round_times_enclose_a_few_events(seed):
    random = np.random.default_rng(seed)
    y = lifetimes(random.normal(size=random.integers(20, 300)), seed, censoring=random.choice([0.3, 3, 10]))
    times = round_times(y["time"], y["event"])
    counts = np.histogram(y["time"][y["event"]], times)[0]
    assert ((counts >= 5) | (counts == 0)).all() or len(times) == 2
    assert (y["time"] >= times[-1]).sum() >= 5


def test_counts_keep_their_depth_normalisation(tmp_path):
    random = np.random.default_rng(0)
    means = random.lognormal(4, 1, 40) * np.exp(np.outer(hidden := random.normal(size=80), random.normal(0, 0.3, 40)))
    counts = pd.DataFrame(random.poisson(means), ids(80), [f"gene{at}" for at in range(40)])
    clinical = pd.DataFrame({"group": np.where(hidden > 0, "high", "low")}, ids(80))
    config = {"clinical": {"path": clinical}, "layers": {"rna": counts}, "tasks": {"group": {"label": "group"}}}
    psn.run(config | LIGHT | {"evaluation": {"mode": "none"}}, progress=False).export(tmp_path / "m.json", model=True)
    model = psn.open(tmp_path / "m.json")
    shallow, deep = (model.predict({"rna": counts[:5] * factor})["group_prob_high"] for factor in (1, 4))
    np.testing.assert_allclose(deep, shallow)
    assert shallow.std() > 0.1
    with pytest.raises(psn.InputError, match="raw counts"):
        model.predict({"rna": counts[:5] / 7.3})


def test_a_paper_s_preset_is_shared_too(tmp_path):
    config = quick_study(preset="tranchevent2018", tasks={"subtype": {"label": "subtype"}})
    del config["features"], config["vote"]
    study = psn.run(config | {"layers": {"expression": config["layers"]["expression"]}}, progress=False)
    study.export(tmp_path / "model.json", model=True)
    assert study.result("shared_model")["shared"].item() > 0.5


def test_too_few_patients_are_not_shared(tmp_path):
    clinical, layers = simulate(18, 30)
    config = {"clinical": {"path": clinical}, "layers": layers, "tasks": {"os": {"time": "days", "event": "died"}}}
    study = psn.run(config | LIGHT | {"evaluation": {"mode": "none"}}, progress=False)
    with pytest.raises(psn.InputError, match="18 patients"):
        study.export(tmp_path / "model.json", model=True)


def rewritten(text, change):
    content = json.loads(text)
    del content["checksum"]
    change(content)
    return json.dumps(content | {"checksum": file._checksum(content)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "not JSON"),
        (lambda text: text.replace('"patients": ', '"patients": 1', 1), "checksum"),
        (lambda text: "[]", "no model file"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "Update psn"),
        (
            lambda text: rewritten(text, lambda own: own["tasks"]["os"]["vote"]["covariances"][0].pop()),
            "differ in size",
        ),
        (lambda text: rewritten(text, lambda own: own["tasks"]["os"].update(kind="os.system")), "knows no task"),
        (lambda text: rewritten(text, lambda own: own["tasks"]["os"]["vote"].update(calibration={})), "damaged at"),
    ],
)
def test_a_damaged_file_is_refused(exported, tmp_path, damage, message):
    (tmp_path / "model.json").write_text(damage(exported[0].read_text()))
    with pytest.raises(psn.InputError, match=message):
        psn.open(tmp_path / "model.json")


def test_a_file_that_was_saved_again_still_opens(exported, tmp_path):
    path, new = exported
    (tmp_path / "model.json").write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    pd.testing.assert_frame_equal(psn.open(tmp_path / "model.json").predict(*new), psn.open(path).predict(*new))


def test_the_commands_take_it_in_place_of_a_store(fitted, exported, tmp_path, capsys):
    layers, model = exported[1][0], str(tmp_path / "model.json")
    assert main(["export", str(fitted[0].path), "--model", "--output", model]) == 0
    assert "held-out patients its C-index was" in capsys.readouterr().out
    layers["expression"].to_csv(tmp_path / "new.csv")
    outputs = [
        text for name in ("output", "curves", "explain") for text in (f"--{name}", str(tmp_path / f"{name}.csv"))
    ]
    assert main(["predict", model, "--layer", f"expression={tmp_path / 'new.csv'}", *outputs]) == 0
    assert len(pd.read_csv(tmp_path / "output.csv")) == len(layers["expression"])
    assert main(["info", model]) == 0
    assert main(["export", model, "--network", "fused", "--output", str(tmp_path / "edges.csv")]) == 2
    assert "Give its store" in capsys.readouterr().err


def test_gaps_get_their_expectation_given_the_other_features():
    random = np.random.default_rng(0)
    loadings, scores = random.uniform(-0.5, 0.5, (12, 3)), random.normal(size=(4, 12))
    covariance, has = loadings @ loadings.T, np.arange(12) % 3 > 0
    np.fill_diagonal(covariance, 1)
    expected = scores[:, has] @ np.linalg.solve(covariance[np.ix_(has, has)], covariance[has])
    np.testing.assert_allclose(factors.filled(np.where(has, scores, np.nan), loadings), expected)
    weights = random.normal(size=(12, 2))
    np.testing.assert_allclose(scores[:, has] @ factors.passed_on(weights, loadings, has), expected @ weights)


def test_no_pattern_is_the_profile_of_a_few_patients():
    random = np.random.default_rng(0)
    scores = random.normal(size=(120, 3000))
    scores[:3] = 4 * scores[0]
    loadings = factors.loadings_of(scores - scores.mean(axis=0))
    assert np.abs(np.corrcoef(scores[0], loadings.T)[0, 1:]).max() < 0.3


def test_it_is_validated_as_a_store_is(fitted, exported, tmp_path):
    path, (layers, clinical) = exported
    found = psn.open(path).validate(layers, clinical.rename(columns={"days": "t"}), columns={"days": "t"})
    scores = found.metrics.query("task == 'os' and measure == 'c_index'").set_index("model")["value"]
    assert list(scores.index) == ["vote", "clinical"]
    assert scores["vote"] == pytest.approx(fitted[0].result("shared_model")["shared"][0])
    assert found.result("subtype_outcomes").set_index("task").loc["subtype", "p"] < 0.01
    found.write(tmp_path)
    assert "holds no patients" in (tmp_path / "report.html").read_text()
    fewer = {"expression": layers["expression"].iloc[:, :40]}
    inputs = psn.open(path).validate(fewer, clinical.drop(columns="sex")).result("inputs")
    assert inputs.query("status == 'missing'")["input"].value_counts().to_dict() == {"expression": 20, "clinical": 1}


def test_its_own_cohort_cannot_validate_it(fitted, exported):
    clinical = fitted[1]["clinical"]["path"]
    with pytest.raises(psn.InputError, match="seem to have trained it"):
        psn.open(exported[0]).validate(*as_new(fitted[1], clinical.index[clinical["set"] != "test"]))
