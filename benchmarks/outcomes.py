"""Continuous and competing-risk tasks against their peers, printed as the tables of docs/outcomes.md.

Parts: values, competing, speed, verdicts. The peers' predictions are kept in $PSN_STORES, if that is set.
"""

import os
import shutil
import sys
import tempfile
from functools import partial

from timing import row, study_config, timed  # isort: skip

import numpy as np
import outcome_peers as peers
import pandas as pd
from joblib import Memory
from sklearn.metrics import r2_score
from votes import fit_of_votes, planned

import psn
from psn.analyses import tables
from psn.analyses.evaluation import scores
from psn.engine.running import value_of
from psn.engine.steps import Step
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
    found = []
    for test in test_sets(config):
        y = truth.drop(test, errors="ignore")
        blocks = peers.blocks_of(data, config["clinical"]["covariates"], y.index)
        found.append(pd.DataFrame({peer.__name__: peer(blocks, y, test) for peer in (peers.ridge, peers.forest)}, test))
    return pd.concat(found)


def values():
    row("Cohort", "Value", "Patients", "psn", "Ridge", "Forest", "Within the interval")
    found = []
    for cohort, column in VALUES:
        config = value_study(cohort, column)
        table = pd.concat(held_out.table for held_out in held_out_votes(config)[1]).join(value_peers(cohort, column))
        table = table.assign(truth=config["clinical"]["path"][column]).dropna(subset="truth")
        found.append([r2_score(table["truth"], table[name]) for name in ("value", "ridge", "forest")])
        covered = table["truth"].between(table["lower"], table["upper"]).mean()
        row(cohort, column, len(table), *(f"{score:.3f}" for score in found[-1]), f"{covered:.1%}")
    row("mean", "", "", *(f"{score:.3f}" for score in np.mean(found, axis=0)), "")
    print(f"The mean of each task's better peer is {np.max(np.array(found)[:, 1:], axis=1).mean():.3f}.")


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
    for name in ("aml_ncri → aml_amlsg", "aml_amlsg → aml_ncri", "tcga_hnsc", "aml_ncri", "aml_amlsg"):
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
    """Whole runs on one split, with the store and the report, once the networks that all kinds share are built."""
    row("Cohort", "Networks", "Survival", "Competing risks", "Label", "Value")
    for cohort, task in {"tcga_hnsc": CANCER_DEATH, "aml_ncri": RELAPSE}.items():
        config = value_study(cohort, "age") | {"split": {"column": "fold", "test": "1"}}
        tasks = [task | {"competing": None, "censored_value": [0, 2]}, task, {"label": "os_event"}, {"value": "age"}]
        with tempfile.TemporaryDirectory() as built:
            networks = timed(lambda: psn.build(config, built, jobs=1, progress=False), 1)[0]

            def seconds(task):
                with tempfile.TemporaryDirectory() as store:
                    shutil.copytree(built, store, dirs_exist_ok=True)
                    return timed(lambda: psn.run(config | {"tasks": {"task": task}}, store, jobs=1, progress=False), 1)[
                        0
                    ]

            least = np.min([list(map(seconds, tasks)) for _ in range(2)], axis=0)
        row(cohort, *(f"{value:.1f} s" for value in (networks, *least)))


def verdicts(cohorts=30, patients=240):
    """How often a layer of noise is said to improve on a covariate with a curved effect, in simulated cohorts."""

    def first_events(effect, random, rate):
        times = random.exponential(1 / np.array([0.3 + 0 * effect, rate * np.exp(effect), np.exp(-effect) / 2]))
        return {"time": np.ceil(10 * times.min(axis=0)), "cause": times.argmin(axis=0)}

    outcomes = {
        "skewed values": lambda effect, random: {"y": np.exp(effect + random.normal(size=patients))},
        "heavy tails": lambda effect, random: {"y": effect + random.standard_t(2, patients)},
        "a common cause": partial(first_events, rate=0.5),
        "a rare cause": partial(first_events, rate=0.05),
    }
    for name, outcome in outcomes.items():
        credited = []
        for random in map(np.random.default_rng, range(cohorts)):
            age, ids = random.normal(size=patients), [f"P{number}" for number in range(patients)]
            clinical = pd.DataFrame({"age": age} | outcome(np.minimum(age**2, 3) / 2, random), ids)
            task = {"value": "y"} if "y" in clinical else RELAPSE | {"time": "time", "event": "cause"}
            fit = fit_of_votes(
                {
                    "clinical": {"path": clinical, "covariates": ["age"]},
                    "layers": {"noise": pd.DataFrame(random.normal(size=(patients, 30)), ids)},
                    "tasks": {"task": task},
                    "evaluation": {"folds": 3, "bootstrap": 200},
                    "features": ["diffusion"],
                }
            )
            credited.append(
                value_of(Step(tables.merged, *scores(fit, "task")))["comparisons"].set_index("baseline")["lower"] > 0
            )
        row(name, *(f"{baseline}: {count} of {cohorts}" for baseline, count in sum(credited).items()))


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {own.__name__: own for own in (values, competing, speed, verdicts)}[part]()
