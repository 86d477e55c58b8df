"""`psn validate`, and the tables that it shares with `psn run`. All patients are simulated."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study
from sklearn.metrics import roc_auc_score
from sksurv.metrics import concordance_index_censored

import psn
from psn.analyses.locked import NewCohort
from psn.analyses.locked_store import LockedStore
from psn.cli import main
from psn.explain.training_copies import find_copies
from psn.report.summary import verdict
from psn.report.validation import Validation

LIGHT = {
    "preset": "none",
    "features": {},
    "network": {"neighbors": 10},
    "vote": {"folds": 3},
    "voters": {
        "linear": {"models": ["cox", "logistic"], "layers": "each"},
        "near": {"models": ["neighbourhood", "label_propagation"], "networks": "each"},
        "clinical": {"models": ["cox", "logistic"], "covariates": True, "vote": False},
    },
}
NASTY = "=<img src=x>$^$"


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    """A store, and the genes and clinical table of its training patients and of others."""
    config = quick_study(300, **LIGHT)
    clinical, genes = config["clinical"]["path"], config["layers"]["expression"]
    clinical["grade"] = clinical["subtype"].map({"A": "low", "B": "medium", "C": "high"})
    known, new = clinical.index[:150], clinical.index[150:]
    config |= {"clinical": config["clinical"] | {"path": clinical.loc[known]}, "layers": {"genes": genes.loc[known]}}
    config |= {"split": None, "evaluation": {"mode": "none", "bootstrap": 30}}
    store = psn.run(config, progress=False)
    return store, *((genes.loc[who], clinical.loc[who]) for who in (known, new))


@pytest.fixture
def undrawn(monkeypatch):
    """Reports without figures, which take most of their time."""
    monkeypatch.setattr("psn.report.page._picture", lambda figure: "")


def value(table, **where):
    return table.loc[(table[list(where)] == pd.Series(where)).all(axis=1), "value"].item()


def flow(found, task="os"):
    return found.result("flow").query("task == @task").set_index("stage")["patients"].to_dict()


def notes(found):
    return " ".join(found.result("notes")["text"])


def harrell(clinical, risk):
    return concordance_index_censored(clinical["died"] == 1, clinical["days"], risk)[0]


def test_validating_on_the_test_set_gives_the_runs_own_tables(fitted):
    study, config = fitted
    test = config["clinical"]["path"].query("set == 'test'")
    found = study.validate({name: rows[rows.index.isin(test.index)] for name, rows in config["layers"].items()}, test)
    for name in ("metrics", "comparisons", "calibration", "calibration_curves", "decision_curves", "hazard_ratios"):
        ours, theirs = found.result(name), study.result(name)
        theirs = theirs[theirs["model"].isin(ours["model"])]
        ours, theirs = (table.sort_values(["task", "model"], ignore_index=True) for table in (ours, theirs))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-5)
    assert set(found.metrics["model"]) == {"vote", "clinical", "no_graph"}
    assert "held out, but not external" in notes(found)
    assert "too few for the intervals to mean much" in notes(study)
    assert flow(study) == {"read": 120, "trained the model": 80, "scored": 40}


def test_scores_subgroups_and_existing_scores_match_independent_ones(cohorts):
    store, _, (genes, clinical) = cohorts
    order = clinical["grade"].map({"low": 0, "medium": 1, "high": 2})
    clinical = clinical.assign(fitness=-order.where(np.arange(150) >= 30))
    found = store.validate({"genes": genes}, clinical, by="sex", compare_with=["grade", "fitness"])
    predicted, metrics = store.predict({"genes": genes}, clinical), found.metrics
    pd.testing.assert_frame_equal(found.predictions, predicted)
    risk, men = predicted["os_risk"], clinical["sex"] == "male"
    assert value(metrics, model="vote", measure="c_index") == pytest.approx(harrell(clinical, risk))
    assert value(metrics, model="clinical", measure="c_index") != 0.5  # though the vote reads no covariate
    within = value(found.result("subgroups"), model="vote", level="male", measure="c_index")
    assert within == pytest.approx(harrell(clinical[men], risk[men]))
    assert value(metrics, model="grade", measure="c_index") == pytest.approx(harrell(clinical, order))
    assert value(metrics, model="grade", measure="auc") == 1
    paired = found.result("comparisons").query("task == 'os'").set_index("baseline")["difference"]
    assert paired["fitness"] == pytest.approx(harrell(clinical[30:], risk[30:]) - harrell(clinical[30:], order[30:]))
    assert "120 of the 150 scored patients have fitness" in notes(found)
    assert "prediction did worse than grade (AUC" in verdict(found.result("comparisons"), "subtype", ["age"])
    happened = (clinical["subtype"] == "B").mean() / predicted["subtype_prob_B"].mean()
    assert value(found.result("calibration"), event="class B", measure="observed_over_expected") == pytest.approx(
        happened
    )
    assert (found.result("inputs")["status"] == "").all()
    assert not found.result("notes").query("task == 'os'")["text"].str.contains("too few|another unit").any()


def test_in_a_run_an_existing_score_gets_its_direction_from_training_alone():
    config = quick_study(
        90, **LIGHT, tasks={"os": {"time": "days", "event": "died", "compare_with": "score", "by": "sex"}}
    )
    clinical = config["clinical"]["path"]
    clinical["score"] = clinical["days"] * np.where(clinical["set"] == "test", 1, -1)
    study = psn.run(config | {"layers": {"genes": config["layers"]["expression"]}}, progress=False)
    assert value(study.metrics, model="score", measure="c_index") < 0.01
    assert set(study.result("subgroups")["level"]) == {"female", "male"}
    assert all("time " in event for event in study.result("calibration")["event"])
    for keys, message in [({"by": "died"}, "its own outcome"), ({"compare_with": "scor"}, "Did you mean 'score'")]:
        with pytest.raises(psn.InputError, match=message):
            psn.run(config | {"tasks": {"os": {"time": "days", "event": "died"} | keys}}, progress=False)


@pytest.mark.parametrize("scale", ["same", "z-scores", "adapted"])
def test_training_patients_are_not_scored_under_any_id(cohorts, scale):
    store, (old_genes, old), (genes, clinical) = cohorts
    noisy = old_genes[3:9] + np.random.default_rng(0).normal(0, 0.15, (6, 60))
    genes = pd.concat([genes, old_genes[:3], noisy.rename(index="x{}".format)])
    clinical = pd.concat([clinical, old[:3], old[3:9].rename(index="x{}".format)])
    genes = genes if scale == "same" else (genes - genes.mean()) / genes.std()
    found = store.validate({"genes": genes}, clinical, adapt=scale == "adapted")
    left_out = {"left out: a training patient": 3, "left out: a copy of a training patient": 6}
    assert flow(found) == {"read": 159, **left_out, "in the training cohort": 150, "scored": 150}
    assert found.predictions["flags"].str.count("training_patient").sum() == 9
    if scale == "same":
        pd.testing.assert_frame_equal(found.metrics, store.validate({"genes": genes[:150]}, clinical[:150]).metrics)
        with pytest.raises(psn.InputError, match="trained on cannot validate it"):
            store.validate({"genes": old_genes.rename(index="x{}".format)}, old.rename(index="x{}".format))


def test_copies_with_calls_alone_are_found_by_their_records_and_lookalikes_are_not():
    random = np.random.default_rng(0)
    calls = pd.DataFrame((random.random((600, 25)) < 0.04) * 1.0).rename(index=str)
    facts = pd.DataFrame({name: random.integers(count, size=600) for name, count in [("age", 50), ("sex", 2)]})
    facts = facts.assign(months=12 * facts["age"]).rename(index=str)

    def copies(facts):
        new = [*range(300, 600), 0, 1]
        tables = (table.iloc[new].rename(index="x{}".format) for table in (calls, facts.astype(str)))
        layer, theirs = tables
        return list(
            find_copies({"calls": calls[:300]}, {"calls": layer}, facts[:300].astype(str), theirs, list(facts)).patients
        )

    assert copies(facts) == []  # many strangers have the same age, sex and no mutation
    assert copies(facts.assign(wbc=random.lognormal(size=600).round(2), hb=random.normal(size=600).round(2))) == [
        "x0",
        "x1",
    ]


@pytest.mark.usefixtures("undrawn")
def test_a_shifted_cohort_keeps_its_ranking_and_nothing_else(cohorts, tmp_path):
    store, _, (genes, clinical) = cohorts
    adapted = store.validate({"genes": genes + 4}, clinical, adapt=True)
    adapted.report = Path.touch  # only its tables matter here
    adapted.write(tmp_path)
    assert value(adapted.metrics, model="vote", measure="integrated_brier") < 0.25
    assert set(adapted.result("recalibration")["model"]) == {"recalibrated"}
    found = store.validate({"genes": genes + 4}, clinical)
    found.write(tmp_path)
    assert value(found.metrics, model="vote", measure="c_index") > 0.6
    areas = [roc_auc_score(clinical["subtype"] == name, found.predictions[f"subtype_score_{name}"]) for name in "ABC"]
    assert value(found.metrics, model="vote", measure="auc") == pytest.approx(np.mean(areas))
    assert np.isnan(value(found.metrics, model="vote", measure="integrated_brier"))
    assert not [*tmp_path.glob("*calibrat*"), *tmp_path.glob("decision*")]
    assert (found.result("inputs").query("input == 'genes'")["status"] == "shifted").all()


def test_it_says_what_is_missing_or_shifted_and_only_that(cohorts):
    store, _, (genes, clinical) = cohorts
    changed = genes.drop(columns=["gene1", "gene2"]).assign(gene3=genes["gene3"] + 3)[5:]
    clinical = clinical.drop(columns=["sex", "subtype"]).assign(age=clinical["age"] + 15)
    found = store.validate({"genes": changed}, clinical.assign(days=clinical["days"].mask(np.arange(150) == 9)))
    status = found.result("inputs").query("status != ''").set_index("feature")["status"].to_dict()
    assert status == dict.fromkeys(["gene1", "gene2", "sex"], "missing") | dict.fromkeys(["gene3", "age"], "shifted")
    assert (list(found.tasks), found.tasks["os"].baseline_covariates) == (["os"], ["age"])
    assert "'subtype' for the task 'subtype', which is not scored" in notes(found)
    assert [flow(found)[f"left out: {reason}"] for reason in ("no layer", "outcome unknown")] == [5, 1]


def test_times_in_another_unit_are_told_from_a_short_follow_up(cohorts):
    store, _, (genes, clinical) = cohorts
    clinical, days = clinical.assign(subtype=None), clinical["days"]
    cases = [
        (days / 12, clinical["died"]),
        (days * 12, clinical["died"]),
        (days.clip(upper=200), clinical["died"] * (days < 200)),
    ]
    found = [store.validate({"genes": genes}, clinical.assign(days=time, died=died)) for time, died in cases]
    assert ["another unit" in notes(one) for one in found] == [True, True, False]
    assert "no patient is left to score the task 'subtype'" in notes(found[0])


def test_classes_are_matched_to_the_models(cohorts):
    store, _, (genes, clinical) = cohorts
    labels = clinical["subtype"].str.lower().mask(np.arange(150) < 4, "D")
    found = store.validate({"genes": genes}, clinical.assign(subtype=labels))
    right = found.predictions["subtype_label"] == labels.str.upper()
    assert value(found.metrics, model="vote", measure="accuracy") == pytest.approx(right.mean())
    assert "4 patients have the class 'D'" in notes(found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda genes, clinical: {"layers": {"genes": genes.iloc[:, :2]}}, "shares too little.*2 of the 60"),
        (lambda genes, clinical: {"layers": {"genes": 1e6 * genes[:5]}}, "can use no patient's 'genes'"),
        (lambda genes, clinical: {"layers": {}}, "at least one of the model's layers"),
        (lambda genes, clinical: {"clinical": clinical[["age"]]}, "no column 'days', 'died'.*STORED=THEIRS"),
        (lambda genes, clinical: {"clinical": clinical.assign(subtype=clinical["grade"])}, "Spell the classes"),
        (lambda genes, clinical: {"clinical": clinical.assign(age=clinical["days"])}, "'age' is the outcome"),
        (lambda genes, clinical: {"columns": {"time": "days"}}, "reads no column 'time'"),
        (lambda genes, clinical: {"columns": {"days": "time"}}, "has no column 'time'"),
        (lambda genes, clinical: {"columns": {"age": "days"}}, "'age' would be the outcome"),
        (lambda genes, clinical: {"by": ["stage"]}, "has no column 'stage'"),
        (lambda genes, clinical: {"clinical": clinical.assign(vote=1), "compare_with": "vote"}, "name of a model"),
    ],
)
def test_bad_input_is_a_clear_error(cohorts, change, message):
    store, _, (genes, clinical) = cohorts
    with pytest.raises(psn.InputError, match=message):
        store.validate(**{"layers": {"genes": genes}, "clinical": clinical} | change(genes, clinical))


def test_the_command_writes_a_folder_and_changes_nothing_else(cohorts, tmp_path, capsys, monkeypatch):
    store, _, (genes, clinical) = cohorts
    monkeypatch.chdir(tmp_path)
    genes.to_csv("genes.csv")
    # The cohort's own column `days` is something else.
    clinical.assign(time=clinical["days"], days=1, site=clinical["sex"].replace("male", NASTY)).to_csv("clinical.csv")
    before = {file: file.read_bytes() for file in store.path.rglob("*") if file.is_file()}
    command = f"validate {store.path} --layer genes=genes.csv --clinical clinical.csv --by site --column".split()
    assert main([*command, "days=time", "--output", "out"]) == 0
    assert "Omics data improved on the clinical model of age and sex" in capsys.readouterr().out
    metrics, predicted = pd.read_csv("out/metrics.csv"), pd.read_csv("out/predictions.csv")
    assert value(metrics, model="vote", measure="c_index") == pytest.approx(harrell(clinical, predicted["os_risk"]))
    assert f"'{NASTY}" in set(pd.read_csv("out/subgroups.csv")["level"])
    page = Path("out/report.html").read_text("utf-8")
    assert (NASTY in page, "=&lt;img src=x&gt;" in page, page.count('alt="Decision curves"')) == (False, True, 2)
    Path("metrics.csv").write_text("mine")
    for output, message in {
        ".": "no validation wrote",
        store.path / "results": "is a store",
        "genes.csv": "a file",
    }.items():
        assert main([*command, "days=time", "--output", str(output)]) == 2
        assert message in capsys.readouterr().err
    assert main([*command, "days", "--output", "out"]) == 2
    assert before == {file: file.read_bytes() for file in store.path.rglob("*") if file.is_file()}


@pytest.mark.usefixtures("undrawn")
def test_a_locked_model_needs_no_store(cohorts, tmp_path):
    store, _, (genes, clinical) = cohorts
    locked, cohort = LockedStore(store, store.manifest.fit), NewCohort({"genes": genes}, clinical[["days", "died"]])
    applied = locked.apply(cohort)
    applied.held_out = {task: {"vote": models["vote"]} for task, models in applied.held_out.items()}
    locked.study = locked.fit = None
    locked.apply = lambda cohort: applied
    Validation.of(locked, cohort).write(tmp_path)
    assert pd.read_csv(tmp_path / "comparisons.csv").empty


@pytest.mark.usefixtures("undrawn")
def test_a_store_of_format_1_is_compared_with_chance_and_says_so(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stores/format1.tar.xz", tmp_path, filter="data")
    study, config = psn.open(tmp_path / "default/store"), quick_study(72)
    test = config["clinical"]["path"].query("set == 'test'")
    found = study.validate({"methylation": study.layer("methylation").reindex(test.index).dropna()}, test)
    assert value(found.metrics, model="chance", measure="c_index") == 0.5
    assert set(found.result("comparisons")["baseline"]) == {"chance"}
    found.report(tmp_path / "report.html")
    assert "kept no baselines" in (tmp_path / "report.html").read_text("utf-8")
