"""The grimes2018 preset as a whole, and the measures on the authors' own predictions."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, quick_study

import psn
from psn.tasks.base import HeldOut
from psn.tasks.survival.outcome import Survival
from psn.tasks.survival.scoring import SurvivalScorer


def test_the_authors_predictions_give_the_recomputed_measures(reference):
    vote = SimpleNamespace(own_time=True, survival=lambda risk, times: np.zeros((len(risk), len(times))))
    for row in reference("grimes_recomputed").itertuples():
        table = reference(f"grimes_predicted_days_{row.endpoint.lower()}", dtype={"event": bool}).set_index("sample_id")
        outcome = Survival(
            table.index, table.index.to_numpy(str), *(table[name].to_numpy() for name in ("days", "event", "high_risk"))
        )
        folds = (HeldOut(pd.DataFrame({"risk": -table[row.model], "time": table[row.model]}), vote),)
        judge, published = (SurvivalScorer(outcome, 0, 0, [730, 1825], 365, rmse) for rmse in ("ipcw", "published"))
        scores, groups = judge.score(folds) | published.score(folds), judge.tables(folds, is_vote=False)["low_survival"]
        names = [
            "c_index",
            "low_survival_log10_p_730",
            "low_survival_log10_p_1825",
            "rmse_published",
            "rmse",
            "rmse_mean_weight",
        ]
        expected = [
            row.c_index,
            row.lps2_log10p,
            row.lps5_log10p,
            row.rmse_residual_km,
            row.rmse_ipcw,
            row.ipcw_weight_mean,
        ]
        # The reference has p = 1 where a group is empty, and psn has no p.
        is_empty = (groups[["patients_low", "patients_other"]] == 0).any(axis=1)
        expected[1:3] = np.where(is_empty, np.nan, expected[1:3])
        np.testing.assert_allclose([scores[name][0] for name in names], expected, atol=1e-8)
        np.testing.assert_allclose(groups.iloc[0, 1:7], row[-6:], atol=1e-9)
        np.testing.assert_allclose(groups["p"], np.where(is_empty, np.nan, [row.lps2_p, row.lps5_p]), atol=1e-9)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genes")
    (folder / "sets.gmt").write_text(
        "".join(f"set{at}\t\t" + "\t".join(f"gene{n}" for n in range(at, 99, 4)) + "\n" for at in range(4))
    )
    (folder / "keep.txt").write_text("\n".join(f"GENE{n}" for n in range(1, 41)))
    config = quick_study(preset="grimes2018", prepare={"reduction": {"name": "cox", "top": 15}}, vote={"folds": 2})
    config["layers"] = {
        "expression": {"path": config["layers"]["expression"], "keep": folder / "keep.txt"},
        "methylation": config["layers"]["methylation"],
    }
    config["tasks"] = {
        "os": {"time": "days", "event": "died", "unit": "days", "subgroup": {"column": "subtype", "value": "B"}}
    }
    config["features"] = {"centrality": {}}
    config["voters"] = {
        "joined": {"like": "aft", "layers": ["expression", "methylation"]},
        "graph": {"models": {"name": "aft", "learner": "pls"}, "networks": "fused", "features": "each"},
        "ensemble": {"models": {"name": "bagged_aft", "bags": 3}, "layers": "all", "covariates": True},
        "risk": {"models": "cox", "layers": "all"},
    }
    return config | {
        "enrichment": {"gene_sets": folder / "sets.gmt", "unions": {"both": ["aft.expression.lasso", "joined.lasso"]}}
    }


@pytest.fixture(scope="module")
def study(config):
    return psn.run(config, progress=False)


def test_every_model_has_a_row_and_risk_and_time_voters_agree(study):
    c_index = study.metrics.query("measure == 'c_index'").set_index("model")["value"]
    assert len(c_index) == 3 + 3 * 4 + 3
    assert (c_index[["vote", "risk", "joined.pls", "ensemble"]] > 0.55).all()
    assert {"uno_c_index", "integrated_brier", "auc_730", "rmse", "low_survival_log10_p_1825"} < set(
        study.metrics["measure"]
    )


def test_low_survival_groups_lie_within_the_subgroup_and_p_is_adjusted(study, config):
    table = study.result("low_survival").query("horizon == 730")
    assert set(table["patients_low"] + table["patients_other"]) == {
        len(config["clinical"]["path"].query("set == 'test' and subtype == 'B'"))
    }
    assert table["p_adjusted"].min() == pytest.approx(min(len(table) * table["p"].min(), 1))


def test_the_background_is_what_could_have_been_selected(study):
    selected, found = study.result("selected_features"), study.result("enrichment").query("list == 'selected'")
    assert set(selected["input"]) == {"expression", "methylation"}
    assert not selected["model"].str.endswith(".pls").any()
    assert set(found["background"]) == {40}
    union = selected.query("model in ('aft.expression.lasso', 'joined.lasso') and input == 'expression'")
    assert found.query("model == 'both'")["hits"].sum() == union["feature"].nunique()


def test_test_outcomes_change_nothing_and_the_store_predicts(study, config):
    changed = config["clinical"]["path"].copy()
    test = changed["set"] == "test"
    changed.loc[test, ["days", "died"]] = changed.loc[test, ["days", "died"]].to_numpy()[::-1]
    other = psn.run(config | {"clinical": config["clinical"] | {"path": changed}}, jobs=1, progress=False)
    pd.testing.assert_frame_equal(other.predictions, study.predictions, check_exact=True)
    tables = config | {"layers": config["layers"] | {"expression": config["layers"]["expression"]["path"]}}
    new = psn.open(study.path).predict(*as_new(tables, study.predictions.index))
    np.testing.assert_allclose(new["os_risk"], study.predictions["os_risk"], rtol=1e-9)
