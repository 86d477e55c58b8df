"""Outer folds from a column, and repeated ones. All patients are simulated."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study

import psn
from psn.report.summary import protocol

SMALL = {
    "preset": "none",
    "split": None,
    "features": {},
    "network": {"neighbors": 5},
    "vote": {"folds": 2},
    "voters": {"linear": {"models": ["cox", "logistic"], "layers": "each"}},
}


def study_with(sites, task="os", **evaluation):
    config = quick_study(90, **SMALL, evaluation={"folds": "site", "bootstrap": 20} | evaluation)
    clinical = config["clinical"]["path"]
    clinical["site"] = sites(clinical)
    return config | {"layers": {"genes": config["layers"]["expression"]}, "tasks": {task: config["tasks"][task]}}


def thirds(clinical):
    return np.repeat(["Bern", "Oslo", "Rome"], 30)


def run(config):
    return psn.run(config, progress=False)


def test_each_fold_of_a_column_is_a_split_of_the_patients_who_have_one(caplog):
    config = study_with(lambda clinical: np.where(np.arange(90) % 10, thirds(clinical), None))
    study, clinical = run(config), config["clinical"]["path"].dropna(subset="site")
    assert "take no part in the cross-validation" in caplog.text
    assert study.predictions["fold"].to_dict() == clinical["site"].to_dict()
    assert "the folds in the column site" in protocol(study.manifest)
    flow = study.result("flow").set_index("stage")["patients"].to_dict()
    assert flow == {"read": 90, "left out: no fold": 9, "trained the model": 90, "scored": 81}
    assert study.neighbors("SIM01").data["predictions"]  # it has no fold
    tables = {
        "clinical": config["clinical"] | {"path": clinical},
        "layers": {"genes": study.layer("genes").loc[clinical.index]},
    }
    split = run(config | tables | {"split": {"column": "site", "test": "Oslo"}, "evaluation": {"bootstrap": 0}})
    pd.testing.assert_frame_equal(study.predictions.query("fold == 'Oslo'").drop(columns="fold"), split.predictions)
    ours, theirs = (
        table.query("model == 'vote'") for table in (study.result("folds").query("fold == 'Oslo'"), split.metrics)
    )
    is_test = ours["measure"].str.startswith("low_survival").to_numpy()  # which outer folds do not allow
    np.testing.assert_allclose(ours["value"][~is_test], theirs["value"][~is_test])


def test_repeats_average_the_scores_of_their_folds_and_bring_no_precision_of_their_own():
    config = study_with(thirds, folds=2, repeats=2, bootstrap=200)
    study = run(config)
    repeats = dict(list(study.result("repeated_predictions").set_index("sample_id").groupby("repeat")))
    assert not repeats[1]["fold"].equals(repeats[2]["fold"])
    pd.testing.assert_frame_equal(repeats[1].drop(columns="repeat"), study.predictions)
    assert "2 repeats of 2-fold" in protocol(study.manifest)
    alone = [run(study_with(lambda _, table=table: table["fold"], bootstrap=200)).metrics for table in repeats.values()]
    np.testing.assert_allclose(study.metrics["value"], (alone[0]["value"] + alone[1]["value"]) / 2)
    widths = [(table["upper"] - table["lower"])[0] for table in (study.metrics, *alone)]
    assert widths[0] > 0.75 * np.mean(widths[1:])
    grid = psn.compare(config | {"compare": {"sources": "each", "features": "classical"}}, progress=False)
    assert value_of(grid.result("grid")) == pytest.approx(value_of(study.metrics.query("model == 'linear.genes'")))


def value_of(table):
    return table.loc[table["measure"] == "c_index", "value"].item()


def test_a_copy_in_another_fold_is_predicted_and_not_scored():
    config = study_with(thirds)
    config["layers"]["genes"].iloc[[40, 2]] = config["layers"]["genes"].iloc[[0, 1]].to_numpy()
    study = run(config)
    assert (len(study.predictions), study.manifest.fit.tasks["os"].scored_patients) == (90, 88)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (study_with(lambda clinical: clinical["subtype"], "subtype"), "fold 'A' .* all patients of the class 'A'"),
        (study_with(lambda clinical: clinical["died"]), "fold '1' .* all events"),
        (study_with(lambda clinical: "one"), "1 different value"),
        (study_with(lambda clinical: clinical.index), "90 different value"),
        (study_with(thirds, repeats=2), "the same each time"),
        (study_with(thirds, folds="sight"), "has no column 'sight'"),
        (study_with(thirds, folds=1), "2 or more, or the name of a clinical column"),
        (study_with(thirds, folds=2.5), "2 or more, or the name of a clinical column"),
        (study_with(thirds) | {"split": {"column": "set", "test": "test"}}, "`split` is the only test set"),
    ],
)
def test_folds_that_cannot_be_used_are_a_clear_error(config, message):
    with pytest.raises(psn.InputError, match=message):
        run(config)


def test_folds_may_not_split_a_person():
    config = study_with(thirds)
    config["clinical"]["path"]["person"] = [f"p{(at + 1) // 2}" for at in range(90)]
    with pytest.raises(psn.InputError, match="specimens of 'p15', 'p30' into different folds"):
        run(config | {"clinical": config["clinical"] | {"group": "person"}})
