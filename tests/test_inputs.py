"""The default with useless, telltale and lacking inputs, on simulated cohorts."""

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FEATURES, as_new, ids, lifetimes, quick_study

import psn
from psn.prepare.layer import PreparedLayer

TRAINED = 200


def run(y, layers, covariates=None, **changes):
    patients = ids(len(y))
    clinical = pd.DataFrame({"time": y["time"], "event": y["event"], **(covariates or {})}, patients)
    config = {
        "clinical": {"path": clinical.assign(test=np.arange(len(y)) >= TRAINED), "covariates": list(covariates or {})},
        "layers": {name: pd.DataFrame(table, patients).dropna(how="all") for name, table in layers.items()},
        "tasks": {"os": {"time": "time", "event": "event", "horizons": [0.5]}},
        "split": {"column": "test", "test": True},
        "evaluation": {"bootstrap": 100},
        "features": QUICK_FEATURES,
    }
    return psn.run(config | changes, progress=False), config


def c_index(study):
    return study.metrics.query("model == 'vote' and measure == 'c_index'")["value"].item()


def test_a_wide_layer_of_noise_costs_little_and_is_worth_nothing():
    random = np.random.default_rng(0)
    useful = random.normal(size=(500, 30))
    y = lifetimes(useful @ random.normal(0, 0.2, 30), censoring=0.5)
    alone, beside = (run(y, {"useful": useful} | more)[0] for more in ({}, {"noise": random.normal(size=(500, 3000))}))
    assert c_index(beside) > c_index(alone) - 0.015
    weights = beside.result("weights").set_index("voter")["weight"]
    assert weights.filter(like="noise").sum() < 0.05
    assert (weights.filter(like="noise") == 0).sum() >= 3
    worth = beside.result("layers").set_index("input")
    assert worth.loc["noise", "lower"] < 0 < 0.1 < worth.loc["useful", "lower"]
    learnt, plain, of_layer = (
        beside.network(name).adjacency.toarray().ravel() for name in ("fused@os", "fused", "useful")
    )
    assert np.corrcoef(plain, of_layer)[0, 1] < 0.85 < 0.95 < np.corrcoef(learnt, of_layer)[0, 1]
    assert len(beside.neighbors("P00300", network="fused@os").table) == 10


JOINED = {"preset": "none", "features": {}, "voters": {"trees": {"models": "survival_forest", "layers": "all"}}}


@pytest.mark.parametrize("changes", [{}, JOINED], ids=["default", "joined"])
def test_who_has_a_layer_is_no_evidence(changes):
    found = []
    for seed in range(4):
        random, y = np.random.default_rng(seed), lifetimes(np.zeros(500), seed + 10, 0.3)
        measured = random.random(500) < np.where(y["event"] & (y["time"] < np.median(y["time"])), 0.9, 0.15)
        some = np.where(measured[:, None], random.normal(size=(500, 50)), np.nan)
        found.append(c_index(run(y, {"everyone": random.normal(size=(500, 50)), "some": some}, **changes)[0]))
    assert abs(np.mean(found) - 0.5) < 0.04


def predictions_from_fewer_inputs(seed):
    """For each set of inputs: the error of each third's survival, the bound's coverage, and how vague they are."""
    random = np.random.default_rng(seed)
    shared, private, age = random.normal(size=(3, 1200))
    risk = 0.8 * shared + 0.7 * private + 0.6 * age
    y, true_time = lifetimes(risk, seed + 50, 0.3), lifetimes(risk, seed + 50, 1e-12)["time"][TRAINED:]
    layers = {
        name: np.outer(signal, random.normal(size=30)) + random.normal(size=(1200, 30))
        for name, signal in {"a": shared, "b": shared, "c": private}.items()
    }
    study, config = run(y, layers, {"age": age}, evaluation={"mode": "none"})
    new, clinical = as_new(config, ids(1000, TRAINED))
    for names, covariates in [("abc", clinical), ("a", clinical), ("a", None)]:
        found = study.predict({name: new[name] for name in names}, covariates)
        survival = found["os_survival_0.5"].to_numpy()
        errors = [
            np.mean(survival[third] - (true_time[third] > 0.5)) for third in np.array_split(np.argsort(survival), 3)
        ]
        vagueness = found["os_risk_sd"].mean(), found["os_risk_sd_lacking"].mean(), -survival.std()
        yield *errors, (true_time > found["os_time_lower"]).mean(), *vagueness


def test_with_fewer_inputs_predictions_are_vaguer_and_still_hold():
    found = np.mean([list(predictions_from_fewer_inputs(seed)) for seed in range(5)], axis=0)
    errors = found[:, :3]
    assert np.abs(errors).max() < 0.08  # which includes the luck of the training patients
    assert np.abs(errors - errors[0].mean()).max() < 0.04
    assert found[:, 3].min() > 0.88
    assert (np.diff(found[:, 4:], axis=0) > 0).all()
    assert found[0, 5] == 0


@pytest.mark.parametrize("preset", ["default", "grimes2018"])
def test_the_lower_bound_never_contradicts_the_curve(preset):
    config = quick_study(120, preset=preset, tasks={"os": {"time": "days", "event": "died"}})
    study = psn.run(config, progress=False)
    layers, clinical = as_new(config, study.predictions.index)
    vote = study.store.load(study.manifest.fit.tasks["os"].vote)
    for found in (study.predict(layers, clinical), study.predict({"mutations": layers["mutations"]})):
        found = found.rename(columns=lambda name: name.removeprefix("os_"))
        assert vote.survival(found, found["time_lower"]).diagonal().min() >= 0.9 - 1e-9
        assert found["time_lower"].median() > 0


def test_a_patient_with_no_known_outcome_in_reach_is_unsupported():
    random = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], 50)
    values = random.normal(size=(150, 40)) + np.array([[0.7], [-0.7], [0]])[group] * random.normal(size=40)
    values[group == 2] += 4 * random.normal(size=40)
    clinical = pd.DataFrame({"kind": np.array(["a", "b", None])[group]}, ids(150))
    config = {"clinical": clinical, "layers": {"genes": pd.DataFrame(values, ids(150))}, "features": QUICK_FEATURES}
    study = psn.run(config | {"tasks": {"kind": {"label": "kind"}}, "evaluation": {"folds": 2}}, progress=False)
    new = study.predict({"genes": config["layers"]["genes"].rename(index="new-{}".format)})
    for found in (study.predictions, new):
        assert (found["flags"].str.contains("unsupported:kind") == (group == 2)).all()
        np.testing.assert_allclose(found["kind_prob_a"][group == 2], 0.5)


def test_clipping_pulls_in_outliers_by_training_bounds_and_leaves_calls():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"gene": random.normal(size=100), "call": np.arange(100) == 0, "other": range(100)}, ids(100), dtype=float
    )
    table.iloc[3, 0] = 4000
    layer = PreparedLayer("genes", clip=True).fit(table)
    found = layer.transform(table).values
    lower, upper = np.percentile(table["gene"], [25, 75])
    assert found.iloc[3, 0] == pytest.approx(table["gene"].median() + 3 * (upper - lower) / 1.349, rel=0.1)
    assert (found != table).sum().tolist() == [1, 0, 0]
    pd.testing.assert_frame_equal(layer.transform(table[3:4]).values, found[3:4])


def test_forty_patients_are_enough():
    study = psn.run(quick_study(40, split=None, vote={"folds": 3}), progress=False)
    assert np.isfinite(study.predictions[["os_risk", "subtype_prob_A"]]).all(axis=None)
    assert study.metrics.query("model == 'similarity' and measure == 'auc'")["value"].item() > 0.8
