"""Whole studies: leakage, repeatability, new patients and evaluation modes."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FEATURES, as_new, ids, quick_study, written
from sklearn.metrics import balanced_accuracy_score

import psn
from psn.pipeline import fitting
from psn.report.summary import protocol, verdict

QUICK_PAPER = {"preset": "tranchevent2018", "vote": {"repeats": 1, "folds": 3}}
SCREENED = {
    "prepare": {"reduction": {"name": "wilcoxon", "top": 0.3}},
    "tasks": {"subtype": {"label": "subtype"}},
    "vote": {"folds": 3, "repeats": 1},
}
VARIANTS = {
    "default": {},
    "transductive": {"evaluation": {"mode": "transductive", "bootstrap": 10}},
    "paper": QUICK_PAPER,
    "screened": SCREENED,
    "screened-transductive": SCREENED | {"evaluation": {"mode": "transductive", "bootstrap": 10}},
}


def run(config, **options):
    return psn.run(config, progress=False, **options)


def with_clinical(config, table):
    return config | {"clinical": config["clinical"] | {"path": table}}


def metric(study, task, model, measure):
    return study.metrics.set_index(["task", "model", "measure"]).loc[(task, model, measure), "value"]


def test_results_have_the_documented_shape_and_find_the_planted_signal(fitted):
    study, config = fitted
    assert list(study.predictions) == [
        *("os_risk", "os_time", "os_time_lower", "os_restricted_mean", "os_survival_730"),
        *("os_risk_sd", "os_risk_sd_lacking"),
        *("subtype_label", "subtype_prob_A", "subtype_prob_B", "subtype_prob_C", "subtype_score", "subtype_score_sd"),
        *("layers_used", "missing_features", "flags"),
    ]
    test = config["clinical"]["path"].query("set == 'test'")
    assert list(study.predictions.index) == list(test.index)
    assert {"vote", "clinical", "no_graph"} < set(study.metrics["model"])
    accuracy = metric(study, "subtype", "vote", "balanced_accuracy")
    assert accuracy == pytest.approx(balanced_accuracy_score(test["subtype"], study.predictions["subtype_label"]))
    assert accuracy > 0.7
    assert metric(study, "os", "vote", "c_index") > 0.6
    assert study.result("weights").groupby("task")["weight"].sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_test_patients_outcomes_change_no_prediction(variant):
    config = quick_study(90, **VARIANTS[variant])
    changed = config["clinical"]["path"].copy()
    test = changed["set"] == "test"
    changed.loc[test, ["subtype", "days", "died"]] = changed.loc[test, ["subtype", "days", "died"]].to_numpy()[::-1]
    changed.loc[changed.index[test][0], "subtype"] = "never seen"
    first, second = run(config), run(with_clinical(config, changed))
    pd.testing.assert_frame_equal(first.predictions, second.predictions, check_exact=True)
    assert not first.metrics.equals(second.metrics)


def test_one_test_patients_data_change_no_other_prediction(fitted):
    study, config = fitted
    layers = config["layers"] | {"expression": config["layers"]["expression"].copy()}
    layers["expression"].loc["SIM003"] += 2
    changed = run(config | {"layers": layers}).predictions
    pd.testing.assert_frame_equal(changed.drop("SIM003"), study.predictions.drop("SIM003"), rtol=1e-9)
    assert changed.loc["SIM003", "os_risk"] != study.predictions.loc["SIM003", "os_risk"]


def test_screening_is_repeated_inside_every_fold():
    """On noise, screening once would give out-of-fold and held-out accuracies near 1."""
    found = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        config = {
            "clinical": pd.DataFrame({"y": np.arange(60) % 2}, ids(60)),
            "layers": {
                "noise": {
                    "path": pd.DataFrame(random.normal(size=(60, 2000)), ids(60)),
                    "reduction": {"name": "wilcoxon", "top": 0.02},
                }
            },
            "tasks": {"y": {"label": "y"}},
            "preset": "none",
            "evaluation": {"folds": 3},
            "voters": {
                "layer": {"models": "logistic", "layers": "all"},
                "graph": {"models": "label_propagation", "networks": "fused"},
            },
        }
        study = run(config)
        found.append([metric(study, "y", "vote", "balanced_accuracy"), *study.result("weights")["out_of_fold"]])
    assert (np.mean(found, axis=0) < 0.62).all()
    assert study.info()["networks"] == ["noise@y", "fused@y"]


@pytest.mark.parametrize("variant", ["default", "paper", "screened"])
def test_a_new_patient_gets_the_same_answer_alone_and_in_a_batch(variant, tmp_path):
    config = quick_study(90, **VARIANTS[variant])
    test = run(config, store=tmp_path).predictions.index
    study = psn.open(tmp_path)
    batch = study.predict(*as_new(config, test))
    lacking = test.difference(config["layers"]["methylation"].index)[0]
    for patient in (test[0], lacking):
        alone = study.predict(*as_new(config, [patient]))
        pd.testing.assert_frame_equal(alone, batch.loc[alone.index], rtol=1e-9)
    assert alone["layers_used"].item() == "expression;mutations"
    if variant != "paper":  # there the test patients are nodes
        of_tasks = batch.drop(columns=["subtype", "subtype_confidence"])
        pd.testing.assert_frame_equal(of_tasks.set_axis(test), study.predictions, rtol=1e-9)
    truth = config["clinical"]["path"].loc[test, "subtype"]
    assert balanced_accuracy_score(truth, batch["subtype_label"]) > 0.55


def test_results_are_the_same_in_other_processes_with_other_jobs_and_file_orders(tmp_path):
    config = quick_study(
        90, features=QUICK_FEATURES | {"modularity": {"methods": ["spectral", "block_model", "leiden"]}}
    )
    shuffled = config | {"layers": {name: table.iloc[::-1, ::-1] for name, table in config["layers"].items()}}
    for jobs, study in ((1, config), (4, shuffled)):
        command = [
            "run",
            written(study, tmp_path / f"in{jobs}"),
            "--store",
            tmp_path / f"out{jobs}",
            "--jobs",
            str(jobs),
        ]
        subprocess.run(
            [sys.executable, "-m", "psn", *command], env=os.environ | {"PYTHONHASHSEED": str(jobs)}, check=True
        )
    first, second = psn.open(tmp_path / "out1"), psn.open(tmp_path / "out4")
    for read in (psn.Study.features, lambda study: study.predictions, lambda study: study.metrics):
        pd.testing.assert_frame_equal(read(first), read(second), check_exact=True)
    assert not run(config | {"seed": 1}).features().equals(first.features())


def test_one_task_alone_gives_what_it_gives_beside_others(fitted):
    study, config = fitted
    pd.testing.assert_frame_equal(
        run(config, tasks=["os"]).metrics, study.metrics.query("task == 'os'"), check_exact=True
    )


def test_without_a_split_everyone_is_held_out_once_and_networks_serve_all_tasks(monkeypatch):
    built = []
    original = fitting.LayerNetwork.fit
    monkeypatch.setattr(fitting.LayerNetwork, "fit", lambda self, *inputs: built.append(1) or original(self, *inputs))
    config = quick_study(90, split=None, evaluation={"folds": 3})
    study = run(config)
    assert study.predictions.index.equals(config["clinical"]["path"].index)
    assert len(built) == 3 * (3 + 1)
    assert 0.6 < metric(study, "subtype", "vote", "balanced_accuracy") < 1


def test_patients_without_an_outcome_are_nodes_and_get_predictions():
    config = quick_study(90, split=None, evaluation={"mode": "none"})
    clinical = config["clinical"]["path"].copy()
    clinical.loc["SIM01", "subtype"], clinical.loc["SIM02", "days"] = None, 0
    study = run(with_clinical(config, clinical))
    assert study.metrics.empty
    assert study.predictions[["os_risk", "subtype_label"]].notna().to_numpy().tolist() == [[False, True], [True, False]]
    assert "SIM01" in study.network().patients


def test_layers_on_different_patients_keep_everyone():
    config = quick_study(90)
    expression = config["layers"]["expression"]
    study = run(config | {"layers": {"a": expression.iloc[:60, :30], "b": expression.iloc[30:87, 30:]}})
    assert study.predictions["layers_used"].tolist() == ["a"] * 10 + ["a;b"] * 10 + ["b"] * 9 + [""]
    assert "no_layers" in study.predictions["flags"].iloc[-1]
    assert study.predictions["os_risk"].notna().all()
    assert study.info()["layers"] == {"a": {"patients": 60, "features": 30}, "b": {"patients": 57, "features": 30}}


def test_strange_new_patients_are_flagged_and_not_extrapolated(fitted):
    study, config = fitted
    layers, clinical = as_new(config, ["SIM003"])
    wild = study.predict({"expression": layers["expression"] * 1e6})
    assert {"out_of_range:expression", "no_layers", "unsupported:os", "missing_value:age"} <= set(
        wild["flags"].item().split(";")
    )
    assert wild["os_risk"].item() == 0
    shuffled = {name: table.iloc[:, ::-1].assign(extra="text") for name, table in layers.items()}
    pd.testing.assert_frame_equal(study.predict(shuffled, clinical), study.predict(layers, clinical))
    assert "training_patient" in study.predict({"expression": config["layers"]["expression"][:1]})["flags"].item()


def test_a_lone_late_event_gives_an_undefined_score():
    config = quick_study(30, split=None, tasks={"os": {"time": "days", "event": "died"}}, evaluation={"folds": 2})
    study = run(with_clinical(config, config["clinical"]["path"].assign(days=range(1, 31), died=[0] * 29 + [1])))
    assert study.metrics.query("measure == 'c_index'")["value"].isna().all()
    assert study.predictions["flags"].str.contains("unsupported:os").all()


def test_the_papers_preset_has_its_19_inputs_and_four_votes(caplog):
    study = run(quick_study(90, **QUICK_PAPER))
    models = study.metrics["model"].unique()
    assert list(models[:7]) == ["vote", "no_graph", "clinical", "classical", "topological", "integrated", "fused"]
    assert len(models[7:]) == 19 * 3
    assert metric(study, "subtype", "vote", "mcc") == metric(study, "subtype", "integrated", "mcc")
    assert len(study.network()) == 90
    assert "Transductive" in protocol(study.manifest)
    assert "suits the task 'os'" in caplog.text


def test_a_clinical_table_can_be_a_gower_layer():
    config = quick_study(90)
    clinic = {"path": config["clinical"]["path"], "similarity": "gower"}
    study = run(config | {"layers": {"clinic": clinic | {"columns": ["age", "sex"]}}})
    sex = clinic["path"]["sex"]
    assert (study.neighbors("SIM03", network="clinic").table["sex"] == sex["SIM03"]).all()
    with pytest.raises(psn.InputError, match="holds the outcome"):
        run(config | {"layers": {"clinic": clinic}})


def test_specimens_of_one_person_stay_together(monkeypatch):
    """On noise with two near-identical specimens each, ungrouped folds recognise most people."""
    monkeypatch.setattr("psn.explain.duplicates._LIMIT", 0)  # or they would be found without being declared
    random, found = np.random.default_rng(0), []
    values = np.repeat(random.normal(size=(60, 500)), 2, axis=0) + random.normal(0, 0.1, (120, 500))
    clinical = pd.DataFrame(
        {"person": np.arange(120) // 2, "y": np.arange(120) // 2 % 2, "set": np.arange(120) % 2}, ids(120)
    )
    config = {
        "layers": {"noise": pd.DataFrame(values, ids(120))},
        "tasks": {"y": {"label": "y"}},
        "features": QUICK_FEATURES,
    }
    for group in (None, "person"):
        study = run(config | {"clinical": {"path": clinical, "group": group}, "evaluation": {"folds": 3}})
        found.append([metric(study, "y", "vote", "balanced_accuracy"), study.result("weights")["out_of_fold"].max()])
    assert min(found[0]) > 0.7
    assert max(found[1]) < 0.68
    near = study.neighbors("P00000").data
    assert (near["neighbors"][0]["sample_id"], near["neighbourhood_outcomes"]["y"]["patients"]) == ("P00001", 9)
    with pytest.raises(psn.InputError, match="both the training and the test patients"):
        run(config | {"clinical": {"path": clinical, "group": "person"}, "split": {"column": "set", "test": 1}})


def test_the_vote_is_compared_with_its_baselines_on_the_same_resamples(fitted):
    study = fitted[0]
    row = study.result("comparisons").set_index(["task", "baseline"]).loc[("subtype", "clinical")]
    ours, theirs = (metric(study, "subtype", model, "balanced_accuracy") for model in ("vote", "clinical"))
    assert 0 < row["lower"] < row["difference"] == pytest.approx(ours - theirs)
    assert verdict(study.result("comparisons"), "subtype", ["age", "sex"]).startswith(
        "Omics data improved on the clinical model of age and sex"
    )


def test_curves_agree_with_the_predicted_horizon(fitted):
    study, config = fitted
    new = study.predict(*as_new(config, study.predictions.index))
    curves = study.survival_curves(new).pivot_table("survival", "sample_id", "time")
    np.testing.assert_allclose(curves.to_numpy().ravel(), study.result("survival_curves")["survival"], rtol=1e-9)
    before, after = curves.loc[:, :730].iloc[:, -1], curves.loc[:, 730:].iloc[:, 0]
    assert ((before >= new["os_survival_730"]) & (new["os_survival_730"] >= after)).all()


def test_a_batch_on_another_scale_is_flagged_and_can_be_adapted(fitted):
    study, config = fitted
    layers, clinical = as_new(config, study.predictions.index)
    expected = study.predict(layers, clinical)
    layers["expression"] = 2 ** layers["expression"]
    assert not expected["flags"].str.contains("batch_shift").any()
    assert study.predict(layers, clinical)["flags"].str.contains("batch_shift:expression").all()
    adapted = study.predict(layers, clinical, adapt=True)
    assert adapted["flags"].str.contains("adapted:expression").all()
    assert adapted["os_risk"].corr(expected["os_risk"]) > 0.98
    with pytest.raises(psn.InputError, match="adapting needs 10"):
        study.predict({"expression": layers["expression"][:3]}, adapt=True)


@pytest.mark.parametrize("informative", [True, False])
def test_pathways_are_selected_inside_the_folds_and_ranked(tmp_path, informative):
    values = np.random.default_rng(0).normal(size=(200, 600))
    y = np.arange(200) // 2 % 2
    values[:, 30:36] += 1.2 * informative * y[:, None]
    (tmp_path / "sets.gmt").write_text(
        "".join(f"set{at}\t\t" + "\t".join(map(str, range(6 * at, 6 * at + 6))) + "\n" for at in range(100))
    )
    config = {
        "clinical": pd.DataFrame({"y": y, "set": np.arange(200) % 2}, ids(200)),
        "layers": {"genes": {"path": pd.DataFrame(values, ids(200)), "pathways": tmp_path / "sets.gmt"}},
        "tasks": {"y": {"label": "y"}},
        "split": {"column": "set", "test": 1},
        "pathways": {"top": 3},
        "features": [],
    }
    study = run(config)
    ranking, out_of_fold = (
        study.result("pathways"),
        study.result("weights").set_index("voter").loc["pathways", "out_of_fold"],
    )
    assert (len(ranking), ranking["selected"].sum(), len(study.neighbors("P00001", network="pathways@y").table)) == (
        100,
        3,
        10,
    )
    if informative:
        assert ranking.loc[0, ["gene_set", "share_of_folds"]].tolist() == ["set5", 1]
        assert metric(study, "y", "pathways", "balanced_accuracy") > 0.75
    else:
        assert out_of_fold < 0.6 < ranking["training_score"][0]


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_rows_or_columns_changes_a_result(fitted, seed):
    study, config = fitted

    def shuffled(table):
        return table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)

    layers = {name: shuffled(table).T if seed else shuffled(table) for name, table in config["layers"].items()}
    again = run(with_clinical(config | {"layers": layers}, shuffled(config["clinical"]["path"])))
    pd.testing.assert_frame_equal(again.predictions, study.predictions, check_exact=True)


def test_one_perfectly_prognostic_feature_is_read_the_right_way_by_every_kind_of_voter():
    time = np.random.default_rng(0).permutation(np.arange(1.0, 121))
    clinical = pd.DataFrame(
        {"time": time, "status": np.where(np.arange(120) % 4, 2, 1), "set": np.arange(120) % 3}, ids(120)
    )
    models = ["cox", {"name": "aft", "learner": "lasso"}, "svr"]
    config = {
        "clinical": clinical,
        "layers": {"marker": pd.DataFrame({"x": np.log(time)}, ids(120))},
        "tasks": {"os": {"time": "time", "event": "status", "event_value": 2, "horizons": 50}},
        "split": {"column": "set", "test": 0},
        "preset": "none",
        "voters": {"one": {"models": models, "layers": "all"}},
    }
    clinical.loc[clinical.query("set == 0 and status == 2")["time"].idxmax(), "time"] = (
        500  # past the training follow-up
    )
    scores = run(config).metrics.query("measure == 'c_index' and model != 'clinical'")
    assert (len(scores), scores["value"].min() > 0.95) == (5, True)


def test_text_in_a_feature_is_refused_for_one_new_patient_as_for_a_batch(fitted):
    study, config = fitted
    table = config["layers"]["expression"][:5].astype({"gene2": object})
    table.iloc[0, 1] = "n.d."
    for rows in (table[:1], table):
        with pytest.raises(psn.InputError, match="'gene2' holds"):
            study.predict({"expression": rows})
