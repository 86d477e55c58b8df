"""The default preset's accuracy, as the tables of docs/accuracy.md.

Name the parts to run: folds (with the ablation), peers, splits, coverage,
permuted, transfer.
"""

import logging
import sys
import warnings

from timing import cell, layer, row, study_config  # isort: skip

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from votes import metrics_of_votes

import psn
from psn.demo import simulate
from psn.measures.bootstrap import interval, resample_counts
from psn.measures.censoring import Resamples
from psn.measures.concordance import concordance
from psn.outcomes import survival_target

TCGA = ["blca", "coadread", "hnsc", "lihc", "luad", "lusc", "ov", "paad", "sarc", "skcm", "stad", "ucec"]
EIGHTEEN = [
    "metabric",
    "tcga_acc",
    "tcga_gbm",
    "tcga_glioma",
    "cll",
    "dutch_breast",
    *(f"tcga_{name}" for name in TCGA),
]
FAMILIES = ["similarity", "clinical", "linear", "trees", "kernel", "graph_features", "neighbours"]


def run(config, **changes):
    return psn.run(config | changes, progress=False)


def with_clinical(config, table):
    layers = {name: own[own.index.isin(table.index)] for name, own in config["layers"].items()}
    return config | {"clinical": config["clinical"] | {"path": table}, "layers": layers}


def with_folds(cohort):
    config = study_config(cohort)
    return with_clinical(config, config["clinical"]["path"].dropna(subset="fold"))


def peer_briers(config, task, test):
    """Elastic-net Cox and the survival forest on everything joined, scored as psn scores itself."""
    clinical = config["clinical"]["path"]
    covariates = clinical[config["clinical"].get("covariates", [])]
    covariates = pd.get_dummies(covariates, drop_first=True, dtype=float) if covariates.shape[1] else covariates
    X = pd.concat([covariates, *(own.reindex(clinical.index) for own in config["layers"].values())], axis=1).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        X = np.nan_to_num((X - np.nanmean(X[~test], axis=0)) / np.nanstd(X[~test], axis=0), posinf=0, neginf=0)
        y = survival_target(clinical[task["time"]], clinical[task["event"]])
        (X, new), (y, truth) = (X[~test], X[test]), (y[~test], y[test])
        options = {"l1_ratio": 0.1, "penalty_factor": np.where(np.arange(X.shape[1]) < covariates.shape[1], 0.01, 1)}
        path = np.logspace(1, -1, 15)
        scores = np.zeros(len(path))
        for train, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["event"]):
            inner = CoxnetSurvivalAnalysis(alphas=path, **options).fit(X[train], y[train])
            scores += [
                concordance(y["time"][held], y["event"][held], inner.predict(X[held], alpha))[0] for alpha in path
            ]
        cox = CoxnetSurvivalAnalysis(alphas=path[: scores.argmax() + 1], fit_baseline_model=True, **options).fit(X, y)
    forest = RandomSurvivalForest(100 if len(X) > 1000 else 300, min_samples_leaf=10, random_state=0, n_jobs=-1).fit(
        X, y
    )
    sample = Resamples(truth["time"], truth["event"])
    curves = [
        np.array(
            [
                np.r_[1, own.y][np.searchsorted(own.x, sample.brier_times, "right")]
                for own in model.predict_survival_function(new)
            ]
        )
        for model in (cox, forest)
    ]
    return [sample.integrated_brier(own)[0] for own in curves]


def fold_means(cohort, **changes):
    config = with_folds(cohort) | {"evaluation": {"bootstrap": 0}} | changes
    splits = ({"column": "fold", "test": number} for number in config["clinical"]["path"]["fold"].unique())
    found = pd.concat(metrics_of_votes(config | {"split": split}) for split in splits)
    return found.groupby(["measure", "model"])["value"].mean()


def folds():
    subsets = {f"without_{name}": [other for other in FAMILIES if other != name] for name in FAMILIES}
    subsets["similarity_alone"] = ["similarity"]
    found = {}
    for cohort in EIGHTEEN:
        means = fold_means(cohort, vote={"subsets": subsets})
        found[cohort] = means["c_index"][["vote", "no_graph", "clinical", *subsets]].to_dict()
        found[cohort]["integrated_brier"] = means["integrated_brier", "vote"]
    table = pd.DataFrame(found).T
    row("cohort", *table)
    for name, values in pd.concat([table, table.mean().to_frame("mean").T]).iterrows():
        row(name, *map("{:.4f}".format, values))


def peers():
    """scikit-survival's integrated Brier scores."""
    for cohort in EIGHTEEN[:6]:
        config = with_folds(cohort)
        (task,), fold = config["tasks"].values(), config["clinical"]["path"]["fold"]
        found = [peer_briers(config, task, (fold == number).to_numpy()) for number in fold.unique()]
        row(cohort, *map("{:.3f}".format, np.mean(found, axis=0)))


def splits():
    for cohort in ("seqc_os", "seqc_efs", "seqc_panel", "rosmap", "tcga_breast_subtypes"):
        for task, metrics in run(study_config(cohort)).metrics.groupby("task", sort=False):
            scores = metrics.set_index(["model", "measure"])
            for measure in metrics["measure"][
                metrics["measure"].isin(["c_index", "balanced_accuracy", "accuracy"])
            ].unique():
                row(
                    cohort,
                    task,
                    measure,
                    *(cell(scores, model, measure, True) for model in ("vote", "no_graph", "clinical")),
                )


def coverage():
    """Of the 90 % lower bound, on 1,000 new simulated patients whose true times are known; 10 cohorts each."""
    for law, patients, censoring in [
        ("log-normal", 500, 0.4),
        ("log-normal", 200, 0.6),
        ("exponential", 500, 0.2),
        ("exponential", 200, 0.6),
    ]:
        covered = []
        for seed in range(10):
            (clinical, layers), random = simulate(patients + 1000, 100, seed), np.random.default_rng(seed + 100)
            risk = clinical["subtype"].map({"A": -0.8, "B": 0.2, "C": 1.0}) + 0.04 * (clinical["age"] - 60)
            noise = random.lognormal(0, 0.8, len(risk)) if law == "log-normal" else random.exponential(1, len(risk))
            time, follow_up = np.exp(-risk) * noise, random.exponential(1, len(risk))
            follow_up *= np.quantile(time / follow_up, 1 - censoring)
            train = clinical.assign(days=np.minimum(time, follow_up), died=time <= follow_up)[:patients]
            config = {
                "clinical": {"covariates": ["age", "sex"]},
                "layers": layers,
                "tasks": {"os": {"time": "days", "event": "died"}},
            }
            study = run(with_clinical(config, train), evaluation={"mode": "none"}, subtypes=False)
            new = study.predict(
                {name: own.drop(train.index, errors="ignore") for name, own in layers.items()}, clinical[patients:]
            )
            covered.append((time[new.index] >= new["os_time_lower"]).mean())
        row(law, patients, f"{censoring:.0%}", f"{np.mean(covered):.1%}", f"{min(covered):.1%}–{max(covered):.1%}")


def permuted():
    """Outer cross-validation on outcomes shuffled among the patients; 10 shuffles each."""
    config = study_config("tcga_glioma")
    clinical = config["clinical"]["path"].dropna(subset="fold")
    label = {"tasks": {"died": {"label": "os_event"}}}
    for name, changes in {
        "survival": {},
        "survival, Cox screen": {"prepare": {"reduction": {"name": "cox", "top": 20}}},
        "label": label,
        "label, Wilcoxon screen": label | {"prepare": {"reduction": {"name": "wilcoxon", "top": 20}}},
    }.items():
        found = []
        for seed in range(10):
            shuffled = clinical[["os_days", "os_event"]].sample(frac=1, random_state=seed).set_axis(clinical.index)
            metrics = run(with_clinical(config, clinical.assign(**shuffled)), **changes).metrics
            found.append(
                metrics.query("model == 'vote' and measure in ('c_index', 'balanced_accuracy')")["value"].item()
            )
        row(name, f"{np.mean(found):.3f} ± {np.std(found, ddof=1) / np.sqrt(len(found)):.3f}")


def transfer():
    """Trained on all of seqc_panel's patients and its 53 genes that nrc_panel has."""
    config, genes, clinical = (
        study_config("seqc_panel"),
        layer("mrna", "nrc_panel"),
        study_config("nrc_panel")["clinical"]["path"],
    )
    study = run(
        config, layers={"mrna": config["layers"]["mrna"][genes.columns]}, split=None, evaluation={"mode": "none"}
    )
    time, event = clinical["pfs_days"].to_numpy(float), clinical["pfs_event"].to_numpy(bool)
    sample = Resamples(time, event, resample_counts(len(time), 1000, 0))
    for adapt in (False, True):
        new = study.predict({"mrna": genes}, clinical, adapt=adapt).loc[clinical.index]
        curves = (
            study.survival_curves(new).pivot(index="sample_id", columns="time", values="survival").loc[clinical.index]
        )
        survival = np.array([np.interp(sample.brier_times, curves.columns, own) for own in curves.to_numpy()])
        c_index = "{:.3f} ({:.2f}–{:.2f})".format(
            *interval(concordance(time, event, new["efs_risk"].to_numpy(), sample.counts))
        )
        flags = new["flags"].str.split(";").explode().value_counts().to_dict()
        brier = "withheld" if np.isnan(survival).all() else f"{sample.integrated_brier(survival)[0]:.3f}"
        row(adapt, c_index, brier, flags)


if __name__ == "__main__":
    logging.getLogger("psn").setLevel(logging.ERROR)
    for part in sys.argv[1:]:
        {own.__name__: own for own in (folds, peers, splits, coverage, permuted, transfer)}[part]()
