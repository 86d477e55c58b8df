"""Contributions, important features and weighty patients."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FEATURES, as_new, ids, lifetimes, quick_study, written

import psn
from psn.cli import main

PLANTED = {"g0": 0.8, "g1": -0.6, "g2": 0.5}


def sums(reasons, task):
    return reasons[reasons["task"] == task].groupby("sample_id")["contribution"].sum()


@pytest.mark.parametrize("given", [["expression", "methylation", "mutations", "clinical"], ["mutations"]], ids=len)
def test_contributions_add_up_to_the_risk_and_the_score(fitted, given):
    study, config = fitted
    layers, clinical = as_new(config, study.predictions.index)
    arguments = {name: layers[name] for name in given[:3]}, clinical if "clinical" in given else None
    predictions, reasons = study.explain(*arguments)
    pd.testing.assert_frame_equal(predictions, study.predict(*arguments))
    assert set(reasons["input"]) == set(given)
    np.testing.assert_allclose(sums(reasons, "os"), predictions["os_risk"], atol=1e-9)
    np.testing.assert_allclose(sums(reasons, "subtype"), predictions["subtype_score"], atol=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {"preset": "grimes2018"},
        {"preset": "svr_nb", "voters": {"svr": False, "svr_vote": {"models": {"name": "svr_vote", "runs": 2}}}},
        {"vote": {"rule": "soft"}, "voters": {"trees": {"layers": "all", "covariates": True}}},
        {"prepare": {"reduction": "pca"}, "voters": {"graph_features": {"networks": "fused", "covariates": True}}},
    ],
    ids=["grimes2018", "svr_nb", "soft", "joined"],
)
def test_they_add_up_under_other_votes(changes):
    config = quick_study(90, tasks={"os": {"time": "days", "event": "died"}}, **changes)
    predictions, reasons = psn.run(config, progress=False).explain(
        *as_new(config, [f"SIM{3 * n:02d}" for n in range(1, 30)])
    )
    np.testing.assert_allclose(sums(reasons, "os"), predictions["os_risk"], atol=1e-9)
    assert predictions["os_risk"].std() > 0.1


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Five genes of which three matter, two proteins that do not, and age."""
    random, patients = np.random.default_rng(0), ids(300)
    table = pd.DataFrame(random.normal(size=(300, 8)), patients, [*(f"g{n}" for n in range(5)), "p0", "p1", "age"])
    risk = table[list(PLANTED)] @ pd.Series(PLANTED) + 0.5 * table["age"]
    y = lifetimes(risk.to_numpy(), censoring=0.4)
    clinical = table[["age"]].assign(time=y["time"], event=y["event"], sick=risk + random.logistic(size=300) / 2 > 0)
    config = {
        "clinical": {"path": clinical, "covariates": ["age"]},
        "layers": {"genes": table.filter(regex="^g"), "proteins": table.filter(like="p")},
        "tasks": {"os": {"time": "time", "event": "event"}, "sick": {"label": "sick"}},
        "evaluation": {"mode": "none"},
        "features": QUICK_FEATURES,
    }
    return psn.run(config, progress=False), table


@pytest.mark.parametrize("task", ["os", "sick"])
def test_contributions_agree_with_shap(planted, task):
    with warnings.catch_warnings(action="ignore"):  # shap's, about its plotting libraries
        shap = pytest.importorskip("shap")
    study, table = planted

    def arguments(rows):
        new = pd.DataFrame(rows, ids(len(rows), 1000), table.columns)
        return {"genes": new.filter(regex="^g"), "proteins": new.filter(like="p")}, new[["age"]]

    def towards_true(predictions):
        return np.where(predictions["sick_label"] == "True", 1, -1) if task == "sick" else np.ones(len(predictions))

    def predicted(rows):
        found = study.predict(*arguments(rows))
        return found["os_risk" if task == "os" else "sick_score"].to_numpy() * towards_true(found)

    rows = np.random.default_rng(1).normal(size=(8, 8))
    background = table[:15].to_numpy()
    background = np.r_[background, 2 * table.mean().to_numpy() - background]  # with the cohort's mean
    expected = shap.KernelExplainer(predicted, background).shap_values(rows, l1_reg=False, silent=True)
    predictions, reasons = study.explain(*arguments(rows))
    found = reasons[reasons["task"] == task].pivot_table("contribution", "sample_id", "feature")
    found = found.reindex(columns=table.columns, fill_value=0).to_numpy() * towards_true(predictions)[:, None]
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.97
    assert np.abs(found - expected).mean() < 0.2 * np.abs(expected).mean()


@pytest.mark.parametrize("split", [None, {"column": "test", "test": 1}], ids=["outer folds", "inner folds"])
def test_planted_features_lead_steadily_and_their_gene_set_is_found(tmp_path, split):
    random = np.random.default_rng(0)
    genes = pd.DataFrame(random.normal(size=(300, 200)), ids(300)).add_prefix("g")
    y = lifetimes((genes[list(PLANTED)] @ pd.Series(PLANTED)).to_numpy() * 1.5, censoring=0.3)
    sets = {f"set{at}": genes.columns[5 * at : 5 * at + 5] for at in range(40)}
    (tmp_path / "sets.gmt").write_text(
        "".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items())
    )
    config = {
        "clinical": pd.DataFrame({"time": y["time"], "event": y["event"], "test": np.arange(300) // 270}, ids(300)),
        "layers": {"genes": genes, "noise": pd.DataFrame(random.normal(size=(300, 100)), ids(300))},
        "tasks": {"os": {"time": "time", "event": "event"}},
        "split": split,
        "evaluation": {"bootstrap": 20},
        "features": QUICK_FEATURES,
        "enrichment": {"gene_sets": tmp_path / "sets.gmt"},
    }
    study = psn.run(config, progress=False)
    table = study.result("importance")
    assert list(table) == ["task", "input", "feature", "importance", "share_of_folds"]
    assert table["importance"].is_monotonic_decreasing
    assert (set(table["feature"][:3]), set(table["share_of_folds"][:3])) == (set(PLANTED), {1})
    assert table["share_of_folds"][30:].mean() < 0.1
    assert study.result("enrichment").query("list == 'important'")["gene_set"].iloc[0] == "set0"


def test_the_page_has_the_reasons_of_the_prediction_that_it_shows(fitted):
    study, config = fitted
    layers, clinical = as_new(config, ["SIM003"])
    page, new = study.neighbors("SIM003").data, study.neighbors("new-SIM003", layers=layers, clinical=clinical).data
    listed = study.explain(layers, clinical)[1].query("task == 'os' and feature != '(other)'")
    for reasons in (page["reasons"]["os"], new["reasons"]["os"]):
        assert sum(reasons["inputs"].values()) == pytest.approx(page["predictions"]["os"]["risk"])
        assert reasons["features"][0]["feature"] == listed["feature"][listed["contribution"].abs().idxmax()]
        assert len(reasons["patients"]) == 5
    label = page["predictions"]["subtype"]["label"]
    for similar in page["reasons"]["subtype"]["patients"]:
        assert (similar["facts"]["subtype"] == label) == (similar["contribution"] > 0)
    assert "SIM001" not in [own["sample_id"] for own in study.neighbors("SIM001").data["reasons"]["os"]["patients"]]


def test_the_command_writes_them(fitted, tmp_path):
    folder = written(fitted[1], tmp_path).parent
    command = ["predict", str(fitted[0].path), "--layer", f"expression={folder}/expression.csv", "--output"]
    assert main([*command, f"{folder}/out.csv", "--explain", f"{folder}/why.csv"]) == 0
    reasons = pd.read_csv(folder / "why.csv")
    assert list(reasons) == ["sample_id", "task", "input", "feature", "contribution"]
    np.testing.assert_allclose(sums(reasons, "os"), pd.read_csv(folder / "out.csv")["os_risk"], atol=1e-8)
    assert main([*command, f"{folder}/out.csv", "--explain", f"{folder}/out.csv"]) == 2
