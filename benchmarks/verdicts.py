"""How often the default preset prints a verdict that is false, and how often its intervals hold.

python benchmarks/verdicts.py [COHORTS] [SITUATION...] gives the table of docs/accuracy.md. All cohorts are simulated,
with two layers of 30 features, and are scored by five outer folds or on a fixed split.
Only the steps behind the scores are run.
"""

import logging
import sys

from timing import row  # isort: skip

import numpy as np
import pandas as pd
from votes import fit_of_votes, planned

from psn.analyses import tables
from psn.analyses.evaluation import scores
from psn.analyses.layer_worth import layer_worth
from psn.engine.running import value_of
from psn.engine.steps import Step
from psn.pipeline import voting

FRESH = 1000  # further patients, shared out among the folds' models, who show its true score
SPLIT = ("U-shaped age", "coded site", "measured in the dead")  # 300 patients train, and 300 are tested


def cohort(situation, seed):
    """The config, and the fresh patients' clinical table and layers. The omics are noise, but for `signal`."""
    random = np.random.default_rng([seed, *situation.encode()])
    n = {"small": 50, "rare class": 60, "twice in the table": 100}.get(situation, 600 if situation in SPLIT else 300)
    size = n + FRESH
    ids = pd.Index([f"S{number:04d}" for number in range(size)], name="sample_id")
    age, site, hidden = random.normal(size=size), random.integers(4, size=size), random.normal(size=size)
    layers = {name: random.normal(size=(size, 30)) for name in ("first", "second")}
    risk = {
        "U-shaped age": 0.7 * age**2,
        "coded site": np.array([0.8, -0.8, 0.8, -0.4])[site],
        "no covariates": np.zeros(size),
        "signal": 0.6 * age + 0.625 * hidden,
    }.get(situation, 0.6 * age)
    if situation == "signal":
        layers["first"] += np.outer(hidden, random.normal(0, 0.6, 30))
    lifetime, follow_up = random.exponential(np.exp(risk.mean() - risk)), random.uniform(0.3, 3, size)
    clinical = pd.DataFrame(
        {"age": age, "site": site + 1, "time": np.minimum(lifetime, follow_up), "event": lifetime <= follow_up}, ids
    )
    clinical["case"] = np.r_[random.permutation(n) < 7, random.random(FRESH) < 7 / 60]
    layers = {name: pd.DataFrame(values, ids) for name, values in layers.items()}
    if situation == "measured in the dead":
        layers["second"] = layers["second"][random.random(size) < np.where(clinical["event"], 0.85, 0.15)]
    if situation == "twice in the table":
        clinical.iloc[n - 25 : n] = clinical.iloc[:25].to_numpy()
        for table in layers.values():
            table.iloc[n - 25 : n] = table.iloc[:25].to_numpy() + random.normal(0, 0.05, (25, 30))
    clinical["half"] = np.arange(size) % 2
    config = {
        "split": {"column": "half", "test": 1} if situation in SPLIT else None,
        "clinical": {"path": clinical[:n], "covariates": [] if situation == "no covariates" else ["age", "site"]},
        "layers": {name: table[table.index.isin(ids[:n])] for name, table in layers.items()},
        "tasks": {"task": {"label": "case"} if situation == "rare class" else {"time": "time", "event": "event"}},
        "seed": seed,
    }
    return config, clinical[n:], {name: table[table.index.isin(ids[n:])] for name, table in layers.items()}


def _true_score(task, outcome, evaluation, *held_out):
    scorer = task.scorer(outcome, evaluation.model_copy(update={"bootstrap": 0}), 0)
    return scorer.score(held_out)[task.headline][0]


def one_cohort(situation, seed):
    config, clinical, layers = cohort(situation, seed)
    fit = fit_of_votes(config)
    study, task = fit.study, fit.study.config.tasks["task"]
    fresh = planned(config | {"clinical": config["clinical"] | {"path": clinical}, "layers": layers})

    def true_score(model):
        test_sets = []
        for number, trial in enumerate(fit.trials):
            who, vote = (
                fresh.cohort.patients[number :: len(fit.trials)],
                trial.model("task", fit.rosters["task"], model),
            )
            voters = map(fresh.graph.patients(who).through, vote.inputs[1:])
            test_sets.append(Step(voting.held_out, vote.fitted, who, who[:0], *voters))
        return Step(_true_score, task, fresh.cohort.outcomes["task"], study.config.evaluation, *test_sets)

    found = Step(tables.merged, *scores(fit, "task"), *layer_worth(fit, "task"))
    results, truth, baseline = value_of(Step(_together, found, true_score("vote"), true_score("clinical")))
    vote = results["metrics"].query(f"model == 'vote' and measure == '{task.headline}'").iloc[0]
    gains, worth = results["comparisons"].set_index("baseline"), results["layers"].set_index("input")
    return {
        "omics": gains.loc["clinical", "lower"] > 0,
        "graph": gains.loc["no_graph", "lower"] > 0,
        "layer": worth.loc["second", "lower"] > 0,
        "covered": vote["lower"] <= truth <= vote["upper"],
        "score": vote["value"],
        "true score": truth,
        "gain": gains.loc["clinical", "difference"],
        "true gain": truth - baseline,
    }


def _together(*outputs):
    return outputs


SITUATIONS = [
    "plain noise",
    "U-shaped age",
    "coded site",
    "measured in the dead",
    "twice in the table",
    "no covariates",
    "small",
    "rare class",
    "signal",
]

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 200
    row("situation", "cohorts", "omics", "graph", "layer", "covered", "score", "true score", "gain", "true gain")
    for situation in sys.argv[2:] or SITUATIONS:
        means = pd.DataFrame([one_cohort(situation, seed) for seed in range(cohorts)]).mean()
        row(situation, cohorts, *map("{:.1%}".format, means[:4]), *map("{:.3f}".format, means[4:]))
