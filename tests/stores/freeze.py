"""Freeze small stores of today's format, with simulated new patients and all that each store gives.

Between them they hold every stored type and every preset. Run this once per format, from the tests folder:
python -m stores.freeze
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from helpers import as_new, quick_study
from stores import plugins  # noqa: F401
from stores.observe import observe

import psn
from psn.store.manifest import FORMAT

FEATURES = {"node2vec": {"dimensions": 2, "runs": [[1, 1]]}, "diffusion": {"columns": 3}}
TREES = [{"name": name, "trees": 3} for name in ("survival_forest", "random_forest")]
OS = {"time": "days", "event": "died", "unit": "days", "horizons": [730, 9000]}
WITH_SUBGROUP = {"os": OS | {"subgroup": {"column": "sex", "value": "male"}}}


def studies():
    """Each store's name, command and config."""
    base = quick_study(72, evaluation={"bootstrap": 20}, features=FEATURES, vote={"folds": 2, "repeats": 1})
    base["tasks"]["os"] = OS
    clinical = base["clinical"]["path"]
    clinical["plate"] = np.array(["x", "y"])[np.arange(len(clinical)) // 5 % 2]
    genes, methylation, mutations = (table.iloc[:, :12] for table in base["layers"].values())
    base["layers"] = {"expression": genes, "methylation": methylation}

    yield (
        "default",
        psn.run,
        base
        | {
            "layers": {
                "expression": {"path": genes, "batch": "plate", "batch_covariates": "sex", "pathways": "sets.gmt"},
                "methylation": methylation,
                "mutations": mutations,
            },
            "network": {"neighbors": 6},
            "voters": {"trees": {"models": TREES}, "clinical": {"models": ["similarity", "cox", "logistic"]}},
        },
    )
    classifiers = {"models": ["lda", TREES[1], {"name": "svm", "costs": [1], "gammas": [1]}]}
    yield (
        "tranchevent2018",
        psn.run,
        base
        | {
            "preset": "tranchevent2018",
            "prepare": {"reduction": {"name": "wilcoxon", "top": 8}},
            "features": ["centrality", "modularity"],
            "voters": dict.fromkeys(["layer", "network", "fused_network"], classifiers),
        },
    )
    bagged = {"models": {"name": "bagged_aft", "bags": 3, "learners": ["pls"]}, "layers": "all", "covariates": True}
    yield (
        "grimes2018",
        psn.run,
        base
        | {
            "preset": "grimes2018",
            "tasks": WITH_SUBGROUP,
            "prepare": {"reduction": {"name": "cox", "top": 10}},
            "network": {"neighbors": 4},
            "features": [],
            "voters": {"bagged": bagged},
            "enrichment": {"gene_sets": "sets.gmt"},
        },
    )
    search = {"sizes": [3, 4], "population": 4, "generations": 1, "runs": 2, "folds": 2}
    yield (
        "svr_nb",
        psn.run,
        base
        | {
            "preset": "svr_nb",
            "tasks": WITH_SUBGROUP,
            "prepare": {"reduction": {"name": "log_variation", "top": 10}},
            "network": {"neighbors": 4},
            "features": [],
            "voters": {
                "svr": {"models": {"name": "svr", "search": search}},
                "svr_vote": {"models": {"name": "svr_vote", "runs": 2, "size": 4, "population": 4, "generations": 1}},
            },
            "evaluation": {"bootstrap": 20, "permutations": 1},
        },
    )
    yield (
        "plugins",
        psn.run,
        base
        | {
            "preset": "none",
            "split": None,
            "evaluation": {"folds": 2, "bootstrap": 20},
            "layers": {
                "ranks": {"path": genes, "similarity": "spearman", "reduction": {"name": "variance", "top": 6}},
                "angles": {"path": genes, "similarity": "cosine", "reduction": "pca"},
                "distances": {"path": methylation, "similarity": "euclidean"},
                "affinities": {"path": genes, "similarity": "affinity"},
                "reads": {"path": (20 * 2 ** (genes - genes.mean())).round(), "counts": True},
                "clinic": {"path": clinical[["age", "sex"]], "similarity": "gower"},
                "given": {"path": genes.T.corr(), "similarity": "precomputed", "given_as": "correlations"},
            },
            "network": {"neighbors": 3},
            "fusion": {"method": "snf", "snf": {"neighbors": 4, "iterations": 3}},
            "features": {"frozen_strong_edges": {"above": 0.5}, "centrality": {"metrics": ["degree"]}},
            "voters": {
                "columns": {"models": ["GaussianNB", "frozen_log_time"], "layers": "ranks"},
                "edges": {"models": ["frozen_neighbourhood"], "networks": "angles"},
                "counts": {
                    "models": "cox",
                    "networks": "ranks",
                    "features": ["frozen_strong_edges", "centrality.degree"],
                },
            },
        },
    )
    clinical["response"] = (genes.iloc[:, :4].sum(axis=1) + clinical["age"] / 10).round(2)
    clinical["cause"] = clinical["died"] * np.where(clinical["age"] > 63, 2, 1)
    outcomes = base | {
        "tasks": {
            "response": {"value": "response"},
            "relapse": OS | {"event": "cause", "event_value": 1, "competing": [2]},
        },
        "network": {"neighbors": 6},
        "voters": {
            "trees": {"models": [TREES[0], {"name": "regression_forest", "trees": 3}]},
            "clinical": {"models": ["similarity", "cox", "ridge"]},
        },
    }
    yield "outcomes", psn.run, outcomes
    yield "outcomes_soft", psn.run, outcomes | {"vote": base["vote"] | {"rule": "soft"}}
    other, tasks = quick_study(400, seed=0), {"subtype": {"label": "subtype"}}
    other |= {"layers": {"expression": other["layers"]["expression"].iloc[:, :12]}, "tasks": tasks, "split": None}
    light = {"features": [], "voters": dict.fromkeys(["trees", "kernel", "clinical", "linear"], False)}
    psn.run(other | light | {"evaluation": {"mode": "none"}}, progress=False).export("other.json", model=True)
    yield "borrowing", psn.run, base | light | {"tasks": tasks, "references": {"other": "other.json"}}
    small = base | {"preset": "none", "features": ["centrality"], "network": {"neighbors": 100}}
    yield "comparison", psn.compare, small | {"compare": {"sources": "each", "features": ["classical", "centrality"]}}
    yield "networks", psn.build, small | {"layers": {"expression": genes}}


def write_new_patients(config, folder):
    """Among them are some that each get a flag."""
    tables = {name: layer["path"] if isinstance(layer, dict) else layer for name, layer in config["layers"].items()}
    layers, clinical = as_new(config | {"layers": tables}, [f"SIM{number:02d}" for number in range(3, 19, 3)])
    first = next(iter(layers))
    layers[first] = layers[first].copy()
    layers[first].loc["new-SIM09"] *= 1000
    layers[first].loc["new-SIM12", layers[first].columns[:7]] = np.nan
    clinical = clinical.astype(object)
    clinical.loc["new-SIM15", ["age", "sex", "plate"]] = [None, "other", "z"]
    for name, table in (layers | {"clinical": clinical}).items():
        table.rename(index={"new-SIM18": "SIM01"}).to_csv(folder / f"{name}.csv")


def freeze(archive):
    with tempfile.TemporaryDirectory() as frozen, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # so that the stored config names no folder of this machine
        gene_sets = [[f"set{at}", "", *(f"gene{gene}" for gene in range(at + 1, at + 7))] for at in range(0, 6, 2)]
        Path("sets.gmt").write_text("".join("\t".join(line) + "\n" for line in gene_sets))
        for name, command, config in studies():
            folder, study = Path(frozen, name), command(config, progress=False)
            shutil.copytree(study.path, folder / "store")
            write_new_patients(config, folder)
            if name in ("default", "outcomes"):
                study.export(folder / "model.json", model=True)
            (folder / "expected.json").write_text(json.dumps(observe(folder, Path(scratch))))
        shutil.make_archive(archive, "xztar", frozen)
        os.chdir(archive.parent)


if __name__ == "__main__":
    freeze(Path(__file__).resolve().with_name(f"format{FORMAT}"))
