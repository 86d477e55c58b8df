"""Continuous and competing-risk tasks against their peers, printed as the tables of docs/outcomes.md.

Parts: values, competing, speed. The peers' predictions are kept in $PSN_STORES, if that is set.
"""

import os
import sys
import tempfile

from timing import row, study_config, timed  # isort: skip

import numpy as np
import outcome_peers as peers
import pandas as pd
from joblib import Memory
from sklearn.metrics import r2_score
from votes import planned

import psn
from psn.engine.running import value_of
from psn.measures.bootstrap import interval, resample_counts
from psn.measures.competing import CompetingResamples
from psn.measures.curves import kaplan_meier
from psn.measures.incidence import aalen_johansen
from psn.study.roster import rosters_of
from psn.study.trial import Trial
from psn.tasks.base import folds_of, pooled

cached = Memory(os.environ.get("PSN_STORES"), verbose=0).cache
DRUGS = ("methotrexate", "pd0325901", "nilotinib")
VALUES = [("gdsc", f"ln_ic50_{drug}") for drug in DRUGS] + [
    (f"tcga_{cancer}", "age") for cancer in ("blca", "coadread", "hnsc", "lihc")
]
RELAPSE = {"time": "remission_years", "event": "remission_cause", "event_value": 1, "competing": [2], "horizons": [3]}
CANCER_DEATH = {"time": "dss_days", "event": "death_cause", "event_value": 1, "competing": [2], "horizons": [1095]}


def test_sets(config):
    """The cohort's own five folds, or its split."""
    clinical = config["clinical"]["path"]
    if "split" in config:
        return [clinical.index[clinical["set"] == "test"]]
    return [clinical.index[clinical["fold"] == fold] for fold in sorted(clinical["fold"].dropna().unique())]


def held_out_votes(config):
    """The study, and the default vote's predictions for each test set."""
    study = planned(config)
    roster, found = rosters_of(study.config, ["task"], study.feature_names, study.fault)["task"], []
    for test in test_sets(config):
        trial = Trial(study.graph_without(test, keep=False), test, study.training(["task"], test), transductive=False)
        found.append(value_of(trial.held_out(trial.model("task", roster))))
    return study, found


def value_study(cohort, column):
    config = study_config(cohort)
    config["clinical"]["covariates"] = [name for name in config["clinical"]["covariates"] if name != column]
    return config | {"tasks": {"task": {"value": column}}}


@cached
def value_peers(cohort, column):
    config = value_study(cohort, column)
    data, truth = planned(config | {"tasks": {}}).cohort, config["clinical"]["path"][column].dropna()
    tables = []
    for test in test_sets(config):
        y = truth.drop(test, errors="ignore")
        blocks = peers.blocks_of(data, config["clinical"]["covariates"], y.index)
        tables.append(
            pd.DataFrame({peer.__name__: peer(blocks, y, test) for peer in (peers.ridge, peers.forest)}, test)
        )
    return pd.concat(tables)


def values():
    row("Cohort", "Value", "Patients", "psn", "Ridge", "Forest", "Within the interval")
    scores = []
    for cohort, column in VALUES:
        config = value_study(cohort, column)
        table = pd.concat(held_out.table for held_out in held_out_votes(config)[1]).join(value_peers(cohort, column))
        table = table.assign(truth=config["clinical"]["path"][column]).dropna(subset="truth")
        scores.append([r2_score(table["truth"], table[name]) for name in ("value", "ridge", "forest")])
        covered = table["truth"].between(table["lower"], table["upper"]).mean()
        row(cohort, column, len(table), *(f"{score:.3f}" for score in scores[-1]), f"{covered:.1%}")
    row("mean", "", "", *(f"{score:.3f}" for score in np.mean(scores, axis=0)), "")
    print(f"The mean of each task's better peer is {np.max(np.array(scores)[:, 1:], axis=1).mean():.3f}.")


def competing_study(name):
    """One cohort, or one that trains and another that tests."""
    configs = [study_config(cohort) for cohort in name.split(" → ")]
    config = configs[0] | {"tasks": {"task": CANCER_DEATH if name == "tcga_hnsc" else RELAPSE}}
    if len(configs) > 1:
        parts = (own["clinical"]["path"].assign(set=part) for own, part in zip(configs, ("train", "test"), strict=True))
        config["clinical"]["path"] = pd.concat(parts)
        config["layers"] = {layer: pd.concat(own["layers"][layer] for own in configs) for layer in config["layers"]}
        config["split"] = {"column": "set", "test": "test"}
    return config


@cached
def fine_gray_risks(name):
    config = competing_study(name)
    study, risks = planned(config), []
    for test in test_sets(config):
        training = study.training(["task"], test)["task"]
        blocks = peers.blocks_of(study.cohort, config["clinical"]["covariates"], training.patients)
        risks.append(pd.Series(peers.tuned_fine_gray(blocks, training, test), test))
    return pd.concat(risks)


def competing():
    row("Cohort", "Patients", "Predicted", "Aalen–Johansen", "1 − Kaplan–Meier", "psn's C", "Fine–Gray's", "Difference")
    for name in ("aml_ncri", "aml_amlsg", "aml_ncri → aml_amlsg", "aml_amlsg → aml_ncri", "tcga_hnsc"):
        config = competing_study(name)
        study, found = held_out_votes(config)
        outcome = study.cohort.outcomes["task"].among(pd.concat(held_out.table for held_out in found).index)
        time, cause, table = outcome.time, outcome.cause, pooled(outcome, found)
        (horizon,) = config["tasks"]["task"]["horizons"]
        shares = (
            table[f"incidence_{horizon}"].mean(),
            aalen_johansen(time, cause).at(horizon),
            1 - kaplan_meier(time, cause == 1).at(horizon),
        )
        sample = CompetingResamples(time, cause, resample_counts(len(time), 500, 0))
        ours, theirs = (
            sample.concordance(risk[outcome.patients].to_numpy(), folds_of(outcome, found))
            for risk in (table["risk"], fine_gray_risks(name))
        )
        difference = "{:+.3f} ({:+.3f} to {:+.3f})".format(*interval(ours - theirs))
        row(name, len(time), *(f"{value:.3f}" for value in (*shares, ours[0], theirs[0])), difference)


def speed():
    """Whole runs on one split, with the store and the report. The first of each warms the compiler's cache."""
    for cohort, tasks in {
        "tcga_hnsc": {
            "survival": {key: value for key, value in CANCER_DEATH.items() if key != "competing"}
            | {"censored_value": [0, 2]},
            "competing": CANCER_DEATH,
            "label": {"label": "os_event"},
            "value": {"value": "age"},
        },
        "aml_ncri": {
            "survival": {key: value for key, value in RELAPSE.items() if key != "competing"}
            | {"censored_value": [0, 2]},
            "competing": RELAPSE,
            "label": {"label": "os_event"},
            "value": {"value": "age"},
        },
    }.items():
        seconds = {}
        for kind, task in tasks.items():
            config = value_study(cohort, "age") | {"tasks": {"task": task}, "split": {"column": "fold", "test": "1"}}

            def run():
                with tempfile.TemporaryDirectory() as store:
                    psn.run(config, store, jobs=1, progress=False)

            seconds[kind] = min(timed(run, 1)[0] for _ in range(2))
        row(cohort, *(f"{kind} {value:.1f} s" for kind, value in seconds.items()))


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {own.__name__: own for own in (values, competing, speed)}[part]()
