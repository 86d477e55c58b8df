"""Nothing is claimed of omics that are noise, in situations made to fool the claim. All cohorts are simulated."""

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK_FEATURES, ids, lifetimes, quick_study

import psn
import psn.api
from psn import cli
from psn.measures.bootstrap import interval
from psn.measures.concordance import concordance
from psn.report.summary import protocol, verdict
from psn.tasks.base import HeldOut
from psn.tasks.label.outcome import Labels
from psn.tasks.label.scoring import LabelScorer


def noise_study(risk_of, seed=0, n=240, covariates=("age", "site"), **changes):
    random = np.random.default_rng(seed)
    clinical = pd.DataFrame({"age": random.normal(size=n), "site": random.integers(1, 5, n)}, ids(n))
    y = lifetimes(np.asarray(risk_of(clinical), float), seed + 100, 0.4)
    return {
        "clinical": {"path": clinical.assign(time=y["time"], event=y["event"]), "covariates": list(covariates)},
        "layers": {"noise": pd.DataFrame(random.normal(size=(n, 30)), ids(n))},
        "tasks": {"os": {"time": "time", "event": "event"}},
        "evaluation": {"folds": 3, "bootstrap": 200},
        "features": QUICK_FEATURES,
    } | changes


def said(study):
    return verdict(study.result("comparisons"), "os", study.manifest.fit.tasks["os"].baseline_covariates)


def c_index(study, model):
    return study.metrics.query("model == @model and measure == 'c_index'")["value"].item()


TREES = {"mine": {"models": "survival_forest", "layers": "all", "covariates": True}}
LINEAR = {"clinical": {"models": "cox", "covariates": True}}


@pytest.mark.parametrize(
    "changes",
    [{}, {"preset": "none", "voters": TREES}, {"preset": "none", "voters": TREES | LINEAR}],
    ids=["default", "no voter on covariates", "a linear one"],
)
@pytest.mark.parametrize(
    "risk_of",
    [lambda table: 0.8 * (table["age"] ** 2 - 1), lambda table: table["site"] % 2 * 2 - 1],
    ids=["U-shaped age", "coded site"],
)
def test_a_curved_effect_of_a_covariate_is_not_credited_to_omics(risk_of, changes):
    study = psn.run(noise_study(risk_of, **changes), progress=False)
    assert c_index(study, "clinical") > 0.63
    assert "the clinical model of age and site" in said(study)
    assert "improved" not in said(study)
    assert not study.result("layers").query("input == 'noise'")["lower"].item() > 0


def test_declared_covariates_give_a_baseline_and_none_give_chance():
    voters = {"preset": "none", "voters": {"mine": {"models": "cox", "layers": "all"}}, "features": {}}
    assert c_index(psn.run(noise_study(lambda table: table["age"], **voters), progress=False), "clinical") > 0.68
    config = noise_study(lambda table: table["age"], covariates=[], **voters)
    assert said(psn.run(config, progress=False)).startswith("Omics data did not clearly beat chance")
    config["layers"]["noise"][0] = config["clinical"]["path"]["age"]
    assert said(psn.run(config, progress=False)).startswith("Omics data did better than chance")


def test_pairs_are_counted_within_folds():
    oracle = pytest.importorskip("sksurv.metrics").concordance_index_censored
    random = np.random.default_rng(0)
    risk, folds = random.normal(size=90), np.arange(90) % 3
    y = lifetimes(risk)
    counts = [oracle(y["event"][rows], y["time"][rows], risk[rows])[1:3] for rows in folds == np.c_[:3]]
    agreeing, disagreeing = np.sum(counts, axis=0)
    found = concordance(y["time"].copy(), y["event"].copy(), risk + 10 * folds, folds=folds)
    assert found.item() == pytest.approx(agreeing / (agreeing + disagreeing))


def test_seven_cases_among_sixty_are_scored_without_bias_and_with_intervals_that_hold():
    labels = np.where(np.arange(60) < 7, "case", "control")
    outcome, folds, covered = Labels(ids(60), ids(60).to_numpy(str), labels), np.arange(60) % 5, []

    def scored(probability, seed):
        table = pd.DataFrame({"prob_case": probability, "prob_control": 1 - probability}, ids(60))
        table["label"] = np.where(probability > 0.8, "case", "control")
        return LabelScorer(outcome, 300, seed).score([HeldOut(table[folds == fold]) for fold in range(5)])

    prevalence = np.array([np.mean(labels[folds != fold] == "case") for fold in folds])
    assert scored(prevalence, 0)["auc"][0] == 0.5
    for seed in range(150):
        found = scored(np.random.default_rng(seed).random(60), seed)
        bounds = [interval(found[name]) for name in ("auc", "balanced_accuracy")]
        covered.append([lower <= 0.5 <= upper for _, lower, upper in bounds])
    assert np.mean(covered, axis=0).min() >= 0.94


@pytest.mark.parametrize(
    "derived",
    [np.log, lambda days: 1 / days, lambda days: days // 365, lambda days: days > 730],
    ids=["log", "inverse", "whole years", "a cut"],
)
def test_a_monotone_function_of_the_time_is_no_covariate(derived):
    config = quick_study(60)
    clinical = config["clinical"]["path"].assign(derived=lambda table: 1.0 * derived(table["days"]))
    with pytest.raises(psn.InputError, match="'derived' is its outcome under another name, or follows from it"):
        psn.run(config | {"clinical": {"path": clinical, "covariates": ["derived"]}}, tasks="os")


def test_a_rare_or_strong_covariate_is_not_mistaken_for_one():
    config = quick_study(60, preset="none", features={}, voters=LINEAR)
    clinical = config["clinical"]["path"]
    noisy = np.log(clinical["days"]) + np.random.default_rng(0).normal(0, 0.2, 60)
    clinical = clinical.assign(rare=1 * (clinical["days"] == clinical["days"].min()), strong=noisy)
    study = psn.run(
        config | {"clinical": {"path": clinical, "covariates": ["rare", "strong"]}}, tasks="os", progress=False
    )
    assert c_index(study, "vote") > 0.8


def test_only_what_was_tested_or_scored_is_reported():
    config = quick_study(90, preset="none", features={}, voters={"cox": {"models": "cox", "layers": "all"}})
    config["tasks"] = {"os": config["tasks"]["os"] | {"horizons": [1, 1500, 99999]}}
    config["clinical"]["path"].loc[["SIM03", "SIM06"], "days"] = None
    study = psn.run(config, progress=False)
    assert study.result("low_survival").query("model == 'vote'")["p"].isna().tolist() == [True, False, True]
    assert protocol(study.manifest).startswith("Scored on 28 (os) of the 30 test patients")


def test_equal_times_run_without_a_warning(tmp_path):
    config = quick_study(60, tasks={"os": {"time": "days", "event": "died", "horizons": 100}})
    config["clinical"]["path"]["days"] = 100
    assert np.isfinite(psn.run(config, tmp_path, progress=False).predictions["os_risk"]).all()


def test_running_out_of_memory_is_a_message(monkeypatch, capsys):
    monkeypatch.setattr(psn.api, "_launch", lambda *arguments: np.empty(2**60, np.uint8))
    assert cli.main(["run", "study.yaml", "--store", "store"]) == 2
    assert "the memory ran out" in capsys.readouterr().err
