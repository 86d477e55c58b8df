"""The papers' studies on the real cohorts, printed as the tables of docs/grimes2018.md, svr_nb.md and compare.md.

Parts: grimes, grimes_as_published, svr, svr_full, table1, diffusion. Stores go to $PSN_STORES, or to temporary folders.
"""

import os
import sys
import time
from pathlib import Path

from timing import COHORTS, cell, dense_network, layer, row, study_config  # isort: skip

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import psn
from psn.featurizers import Diffusion
from psn.models import GeneticSelector, LinearDiscriminant, RandomForest, SupportVectorMachine

GMT = sorted((COHORTS.parent / "formats/gmt").glob("*.gmt"))
FEATURES = ["centrality", "node2vec", "diffusion", "modularity"]
HIGH_RISK = {"column": "high_risk", "value": "Y"}


def run(cohort, preset, subgroup=None, **changes):
    """The cohort's own study, cut down to its survival task."""
    config = study_config(cohort)
    if "transcripts" in config["layers"]:
        config["layers"]["transcripts"] = {"path": config["layers"]["transcripts"], "gene_pattern": r"^[^.]+"}
    config["tasks"] = {name: task | {"subgroup": subgroup} for name, task in config["tasks"].items() if "time" in task}
    stores, start = os.environ.get("PSN_STORES"), time.perf_counter()
    study = psn.run(config | changes, stores and Path(stores, f"{preset}_{cohort}"), preset=preset, progress=False)
    print(f"\n{cohort}, {preset}: {time.perf_counter() - start:.0f} s\n")
    return study


def grimes():
    voters = {
        "joined": {"like": "aft", "layers": ["transcripts", "introns"]},
        "ensemble": {"models": "bagged_aft", "layers": "all", "covariates": True},
        "graph": {"like": "aft", "networks": "fused", "features": "each", "vote": False},
    }
    enrichment = {
        "gene_sets": GMT,
        "unions": {"paper": ["aft.genes.elastic_net", "aft.transcripts.elastic_net", "joined.elastic_net"]},
    }
    prefixes = {"G": "aft.genes", "T": "aft.transcripts", "I": "aft.introns", "TI": "joined"}
    learners = enumerate(["pls", "sparse_pls", "lasso", "elastic_net"], 1)
    names = {
        f"{prefix}.{learner}": f"{short}-{number}" for number, learner in learners for short, prefix in prefixes.items()
    }
    reference = COHORTS.parent / "reference"
    for endpoint in ("OS", "EFS"):
        study = run(
            f"seqc_{endpoint.lower()}", "grimes2018", HIGH_RISK, voters=voters, features=FEATURES, enrichment=enrichment
        )
        scores, low = (
            study.metrics.set_index(["model", "measure"]),
            study.result("low_survival").query("horizon == 730").set_index("model"),
        )
        published = pd.read_csv(reference / "grimes_published_measures.csv").query(f"endpoint == '{endpoint}'")
        published = published.assign(model=published["model"].str.upper()).set_index(["model", "measure"])["estimate"]
        recomputed = (
            pd.read_csv(reference / "grimes_recomputed.csv").query(f"endpoint == '{endpoint}'").set_index("model")
        )
        for model in study.metrics["model"].unique():
            name = names.get(model, model)
            theirs = [
                published.get((name.upper(), "c-index")),
                recomputed["rmse_ipcw"].get(name),
                recomputed["n_lps2"].get(name),
                published.get((name.upper(), "LPS2")),
            ]
            c, rmse, size, p = (
                "" if value is None else form(value)
                for value, form in zip(
                    theirs, ["{:.3f}".format, "{:.2f}".format, int, lambda log: f"{10**log:.2g}"], strict=True
                )
            )
            own = low.loc[model]
            row(
                name,
                cell(scores, model, "c_index", True),
                c,
                cell(scores, model, "rmse"),
                rmse,
                own["patients_low"],
                size,
                f"{own['p']:.2g} ({own['p_adjusted']:.2g})",
                p,
            )
        print(study.result("enrichment").query("model == 'paper'").iloc[:3, 3:11].to_string())


def grimes_as_published():
    """The gene models with the published code's choices put back."""

    def models(first_three):
        return [
            {"name": "aft", "as": learner, "learner": learner, "tail": "last_event"}
            | ({"intercept": "frozen"} if "pls" in learner else {"unpenalized": first_three})
            for learner in ("pls", "sparse_pls", "lasso", "elastic_net")
        ]

    for cohort in ("seqc_os", "seqc_efs"):
        study = run(
            cohort,
            "grimes2018",
            HIGH_RISK,
            voters={
                "aft": {
                    "models": models(list(layer("genes", cohort).columns[:3])),
                    "layers": "genes",
                    "covariates": False,
                }
            },
        )
        scores, low = (
            study.metrics.set_index(["model", "measure"]),
            study.result("low_survival").query("horizon == 730"),
        )
        for own in low[low["model"].str.startswith("aft")].itertuples():
            row(
                own.model,
                cell(scores, own.model, "c_index", True),
                cell(scores, own.model, "rmse"),
                own.patients_low,
                f"{own.p:.2g}",
            )


def svr():
    inputs = {"networks": "fused", "features": "all", "vote": False}
    graph = {"graph": {"like": "svr"} | inputs, "graph_vote": {"like": "svr_vote"} | inputs}
    imputing = {"imputing": {"models": {"name": "svr", "train_on": "all"}, "layers": "all", "vote": False}}
    for cohort, subgroup in [("seqc_os", HIGH_RISK), ("metabric", None)]:
        study = run(
            cohort, "svr_nb", subgroup, voters=graph | imputing, features=FEATURES, evaluation={"permutations": 1}
        )
        scores = study.metrics.set_index(["model", "measure"])
        for model in study.metrics["model"].unique():
            plain = [
                "search_fitness",
                "search_fitness_permuted",
                "mean_absolute_error",
                "shortfall",
                "accuracy",
                "mcc",
                "auc",
            ]
            row(
                model,
                *(cell(scores, model, name, True) for name in ("squared_correlation", "c_index")),
                *(cell(scores, model, name) for name in plain),
            )


def svr_full():
    """One of the paper's 30 runs on the 104 deaths, and on as many columns of simulated noise as the paper had."""
    deaths = pd.read_csv(COHORTS / "seqc_panel/clinical.csv", index_col=0).query("os_event == 1 and os_days >= 30")
    years = deaths["os_days"].to_numpy() / 365
    for name, X in {
        "124 genes": layer("mrna", "seqc_panel").loc[deaths.index].to_numpy(),
        "783 noise": np.random.default_rng(0).normal(size=(len(years), 783)),
    }.items():
        start = time.process_time()
        selector = GeneticSelector(runs=1).fit(X, years)
        row(
            name,
            len(years),
            len(selector.signature_),
            f"{selector.search_fitness_:.3f}",
            f"{time.process_time() - start:.0f} s",
        )


def table1():
    """The example grid on all SEQC patients, and on a random 142 of them for the paper's small cohort."""
    grid = YAML(typ="safe").load(Path(__file__).parents[1] / "examples/tranchevent2018_table1.yaml")
    clinical = study_config("seqc_os")["clinical"]["path"]
    for patients in (clinical.index[np.random.default_rng(0).permutation(len(clinical))[:142]], clinical.index):
        # Each cohort's columns were screened on the training patients for its own endpoint.
        for cohort, tasks in {"seqc_os": ["death", "high_risk"], "seqc_efs": ["progression"]}.items():
            tables = {
                "clinical": {"path": clinical.loc[patients]},
                "layers": {name: layer(name, cohort).loc[patients] for name in grid["layers"]},
            }
            stores, start = os.environ.get("PSN_STORES"), time.perf_counter()
            study = psn.compare(
                grid | tables, stores and Path(stores, f"{cohort}_{len(patients)}"), tasks=tasks, progress=False
            )
            print(f"\n{len(patients)} patients, {time.perf_counter() - start:.0f} s")
            print(study.result("grid_winners").to_string())
            differences = study.result("grid_differences").drop(columns="measure").round(3)
            single = differences["second"].str.startswith("centrality.")
            print(differences[~single | (differences["first"] == "centrality")].to_string(index=False))
            voted = study.result("grid").query(
                "sources == 'all' and features == 'topological' and measure == 'balanced_accuracy'"
            )
            print(voted.pivot_table("value", "task", "fusion").round(3), flush=True)


def diffusion():
    """Why diffusion trails in table 1: how far a patient's features repeat its own random seeds, by the power."""
    genes = layer()
    clinical = study_config("seqc_os")["clinical"]["path"].loc[genes.index]
    train, label = (clinical["training"] == "Training").to_numpy(), clinical["high_risk"].to_numpy()

    def accuracy(X):
        models = LinearDiscriminant(), RandomForest(), SupportVectorMachine()
        predictions = (model.fit(X[train], label[train]).predict(X[~train]) for model in models)
        return f"{np.mean([balanced_accuracy_score(label[~train], own) for own in predictions]):.2f}"

    row("Power", "Median degree", "Correlation with own seeds", "Balanced accuracy")
    for power in (1, 2, 6, 12):
        graph = dense_network(genes, power)
        values = Diffusion().compute(graph).to_numpy()
        repeated = stats.pearsonr(values, Diffusion().seeds(len(graph)) * 1.0, axis=1).statistic
        row(power, f"{np.median(graph.degree):.0f}", f"{np.median(repeated):.2f}", accuracy(values))
    row("genes", "", "", accuracy(genes.to_numpy()))


for part in sys.argv[1:]:
    {own.__name__: own for own in (grimes, grimes_as_published, svr, svr_full, table1, diffusion)}[part]()
