"""The vote of the preset svr_nb beside the paper's signature and ridge, printed as tables of docs/svr_nb.md.

Parts: seeds (held-out C-index over five seeds), causes (one change at a time, within training patients).
"""

import sys

from timing import row, study_config  # isort: skip

import numpy as np
import pandas as pd

import psn
from psn.demo import simulate
from psn.folds import held_out_masks, stratified_folds
from psn.measures.concordance import concordance
from psn.models import RidgeCox, SupportVectorSurvival
from psn.models.svr_vote import SupportVectorVote
from psn.outcomes import survival_target

FEATURES = ["centrality", "node2vec", "diffusion", "modularity"]
RIDGE = {"name": "aft", "learner": "ridge", "iterations": 0, "scale": "linear", "repeats": 3}  # baseline.ridge
SIMULATED = {
    "tasks": {"os": {"time": "days", "event": "died", "unit": "days"}},
    "split": {"column": "set", "test": "test"},
}


def diffuse_cohort(seed):
    """The demo's simulation, in which hundreds of columns share the signal. 300 patients train and 1,000 test."""
    clinical, layers = simulate(1300, seed=seed)
    clinical["set"] = np.where(np.arange(1300) < 300, "train", "test")
    return SIMULATED | {"clinical": {"path": clinical}, "layers": layers}


def sparse_cohort(seed):
    """As many simulated patients, whose hazard depends on 5 of 200 independent columns."""
    random, ids = np.random.default_rng(seed), [f"SIM{number:04d}" for number in range(1300)]
    X = random.normal(size=(1300, 200))
    risk = 0.55 * X[:, :5].sum(axis=1)
    lifetime, follow_up = random.exponential(2000 * np.exp(-risk)), random.uniform(500, 4000, 1300)
    columns = {"days": np.minimum(lifetime, follow_up), "died": (lifetime <= follow_up).astype(int), "risk": risk}
    clinical = pd.DataFrame(columns | {"set": np.where(np.arange(1300) < 300, "train", "test")}, ids)
    layers = {"genes": pd.DataFrame(X, ids).add_prefix("gene")}
    return SIMULATED | {"clinical": {"path": clinical}, "layers": layers, "prepare": {"reduction": "none"}}


def seqc():
    config = study_config("seqc_os")
    return config | {"tasks": {"os": config["tasks"]["os"]}}


def seeds():
    """The preset's own `vote` and `svr`, and both ridges, all on the same inputs."""
    cohort, sparse = seqc(), sparse_cohort(100)
    studies = {
        "SEQC, genes": (cohort, {"layers": ["genes"]}),
        "SEQC, graph features": (
            cohort | {"features": FEATURES},
            {"layers": [], "networks": "fused", "features": "all"},
        ),
        "SEQC, all layers": (cohort, {"layers": "all"}),
        "simulated, diffuse": (diffuse_cohort(100), {"layers": "all"}),
        "simulated, sparse": (sparse, {"layers": "all"}),
    }
    for name, (config, inputs) in studies.items():
        voters = {
            "svr": inputs,
            "svr_vote": inputs,
            "baseline": inputs | {"models": RIDGE},
            "cox": inputs | {"models": "cox", "vote": False},
        }
        runs = (
            psn.run(config | {"voters": voters, "seed": seed}, preset="svr_nb", jobs=1, progress=False)
            for seed in range(5)
        )
        scores = pd.concat(study.metrics.query("measure == 'c_index'") for study in runs).groupby("model")["value"]
        found = (scores.get_group(model) for model in ("vote", "svr", "baseline", "cox"))
        row(name, *(f"{own.mean():.3f} ({own.min():.3f}–{own.max():.3f})" for own in found))
    test = sparse["clinical"]["path"].query("set == 'test'")
    best = concordance(test["days"].to_numpy(), test["died"].to_numpy(bool), test["risk"].to_numpy())[0]
    print(f"The sparse cohort's true hazard: {best:.3f}")


def variants(X, y, new):
    """Each variant's log times for the new patients."""

    def refitted(signatures):
        machine = SupportVectorSurvival(train_on="all", iterations=3, imputations=3)
        return np.mean([np.log(machine.fit(X[:, own], y).predict(new[:, own])) for own in signatures], axis=0)

    def searched(runs, seed):
        search = {"sizes": (10, 20), "population": 20, "generations": 4, "runs": runs}
        return SupportVectorSurvival(search=search, most_events=104, year=365, random_state=seed).fit(X, y)

    paper, random = searched(3, 0), np.random.default_rng(0)
    return {
        "the paper's signature": np.log(paper.predict(new)),
        "mean of 3 such searches": np.mean([np.log(searched(1, seed).predict(new)) for seed in range(3)], axis=0),
        "the paper's signature, refitted": refitted([paper.columns_]),
        "its 3 runs' signatures, refitted": refitted(paper.selector_.run_signatures_),
        "20 random signatures, refitted": refitted(random.choice(X.shape[1], 20, replace=False) for _ in range(20)),
        "svr_vote": np.log(SupportVectorVote().fit(X, y).predict(new)),
        "ridge Cox": -RidgeCox().fit(X, y).predict(new),
    }


def cross_validated(config):
    """Each variant's C-index in three folds of the training patients, on the first layer without a filter."""
    clinical, split, task = config["clinical"]["path"], config["split"], config["tasks"]["os"]
    clinical = clinical[clinical[split["column"]] != split["test"]]
    X = next(iter(config["layers"].values())).loc[clinical.index].to_numpy()
    time, event = clinical[task["time"]].to_numpy(float), clinical[task["event"]].isin([1, "Y"]).to_numpy()
    for _, held_out in held_out_masks(stratified_folds(event, 3, 0)):
        found = variants(X[~held_out], survival_target(time, event)[~held_out], X[held_out])
        yield {name: concordance(time[held_out], event[held_out], -own)[0] for name, own in found.items()}


def causes():
    columns = [[seqc()], map(diffuse_cohort, range(3)), map(sparse_cohort, range(3))]
    means = [pd.DataFrame([fold for own in configs for fold in cross_validated(own)]).mean() for configs in columns]
    for name in means[0].index:
        row(name, *(f"{own[name]:.3f}" for own in means))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["seeds", "causes"]:
        {"seeds": seeds, "causes": causes}[part]()
