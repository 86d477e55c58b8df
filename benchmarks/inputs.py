"""The default preset with useless, telltale and lacking layers, as the tables of docs/accuracy.md.

Name the parts to run: noise, presence, subsets, explaining.
"""

import logging
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

from timing import PSN, row, study_config  # isort: skip

import numpy as np
import pandas as pd

import psn
from psn.demo import simulate
from psn.measures.concordance import concordance
from psn.measures.curves import kaplan_meier
from psn.measures.likelihoods import cox_loss, minimise

SURVIVAL = {"os": {"time": "days", "event": "died"}}


def outcomes(risk, random):
    lifetime, follow_up = random.exponential(1000 * np.exp(-risk)), random.uniform(300, 3000, len(risk))
    ids = pd.Index([f"S{number:04d}" for number in range(len(risk))], name="sample_id")
    table = {"days": np.minimum(lifetime, follow_up), "died": (lifetime <= follow_up).astype(int)}
    return pd.DataFrame(table, ids).assign(set=np.where(np.arange(len(risk)) < 250, "train", "test"))


def held_out(clinical, layers):
    config = {"clinical": clinical, "layers": layers, "tasks": SURVIVAL, "split": {"column": "set", "test": "test"}}
    study = psn.run(config | {"evaluation": {"bootstrap": 0}}, progress=False)
    return study, study.metrics.query("model == 'vote' and measure == 'c_index'")["value"].item()


def noise():
    """250 simulated training patients. Thirty features carry the risk, each a little; another layer is noise."""
    costs = {width: [] for width in (30, 500, 12000)}
    shares = {width: [] for width in costs}
    for seed in range(8):
        random = np.random.default_rng(seed)
        useful = random.normal(size=(750, 30))
        clinical = outcomes(useful @ random.normal(0, 0.2, 30), random)
        layers = {"useful": pd.DataFrame(useful, clinical.index)}
        alone = held_out(clinical, layers)[1]
        for width in costs:
            useless = pd.DataFrame(random.normal(size=(750, width)), clinical.index)
            study, beside = held_out(clinical, layers | {"noise": useless})
            costs[width].append(alone - beside)
            shares[width].append(study.result("weights").query("voter.str.endswith('.noise')")["weight"].sum())
    for width, found in costs.items():
        row(width, f"{np.mean(found):.3f}", f"{max(found):.3f}", f"{np.mean(shares[width]):.3f}")


def presence():
    """Two simulated layers of noise. One was measured in 90 % of those who died early, and in 15 % of the others."""
    found, telltale = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        clinical = outcomes(np.zeros(750), random)
        early = (clinical["died"] == 1) & (clinical["days"] < clinical["days"].median())
        measured = random.random(750) < np.where(early, 0.9, 0.15)
        first, second = (pd.DataFrame(random.normal(size=(750, 100)), clinical.index) for _ in range(2))
        found.append(held_out(clinical, {"everyone": first, "some": second[measured]})[1])
        telltale.append(concordance(clinical["days"].to_numpy(), clinical["died"].to_numpy(bool), 1.0 * measured)[0])
    row(f"presence itself {np.mean(telltale):.3f}", f"psn {np.mean(found):.3f}", f"{min(found):.3f}–{max(found):.3f}")


def slope_interval(time, event, predictor):
    """Of a Cox model on the predicted log cumulative hazard."""
    loss = cox_loss(time, event)
    slope = minimise(loss, predictor[:, None], np.zeros(1), np.zeros((1, 1))).item()
    gradient = [predictor @ loss((slope + step) * predictor[:, None])[1][:, 0] for step in (-1e-4, 1e-4)]
    error = np.sqrt(2e-4 / (gradient[1] - gradient[0]))
    return slope, slope - 1.96 * error, slope + 1.96 * error


def subsets():
    """Every subset of the layers, with the covariates and without. The bound's coverage is weighted for censoring."""
    for cohort in ("seqc_os", "tcga_blca", "tcga_lihc", "tcga_glioma"):
        config = study_config(cohort)
        clinical, task = config["clinical"]["path"], config["tasks"]["os"]
        clinical = clinical[clinical[task["time"]] > 0]
        time, event = clinical[task["time"]], clinical[task["event"]].isin([1, "Y"])
        config["tasks"] = {"os": task | {"horizons": [730]}}
        folds = [] if "split" in config else [{"column": "fold", "test": fold} for fold in clinical["fold"].unique()]
        names, found = list(config["layers"]), {}
        for split in folds or [config["split"]]:
            study = psn.run(config | {"split": split, "evaluation": {"mode": "none"}}, progress=False)
            test = clinical[clinical[split["column"]] == split["test"]]
            for chosen in (subset for size in range(len(names)) for subset in combinations(names, size + 1)):
                layers = {name: config["layers"][name].reindex(test.index).dropna(how="all") for name in chosen}
                for covariates in (test, None):
                    found.setdefault((covariates is not None, chosen), []).append(study.predict(layers, covariates))
        rows = []
        for (has_covariates, _), tables in found.items():
            table = pd.concat(tables)
            times, events = time[table.index].to_numpy(float), event[table.index].to_numpy()
            missed = events & (times <= table["os_time_lower"])
            coverage = 1 - (1 / kaplan_meier(times, ~events).before(times[missed])).sum() / len(table)
            predictor = np.log(-np.log(table["os_survival_730"].to_numpy()))
            rows.append([has_covariates, coverage, *slope_interval(times, events, predictor)])
        rows = pd.DataFrame(rows, columns=["covariates", "coverage", "slope", "lower", "upper"])
        for has_covariates, part in rows.groupby("covariates"):
            including = ((part["lower"] <= 1) & (part["upper"] >= 1)).sum()
            spans = [
                f"{part[name].min():.{digits}f}–{part[name].max():.{digits}f}"
                for name, digits in (("coverage", 3), ("slope", 2))
            ]
            row(cohort, "with" if has_covariates else "without", *spans, f"{including} of {len(part)}")


def explaining():
    """1,000 new simulated patients, through the command line and through Python. The best of three."""
    for trained, features in ((300, 200), (500, 2000)):
        clinical, layers = simulate(trained + 1000, features)
        old, new = clinical.index[:trained], clinical.index[trained:]
        with tempfile.TemporaryDirectory() as scratch:
            config = {
                "clinical": {"path": clinical.loc[old], "covariates": ["age", "sex"]},
                "layers": {name: table[table.index.isin(old)] for name, table in layers.items()},
                "tasks": SURVIVAL | {"subtype": {"label": "subtype"}},
                "evaluation": {"mode": "none"},
            }
            study = psn.run(config, Path(scratch, "store"), progress=False)
            files = {name: Path(scratch, f"{name}.csv") for name in ["clinical", *layers]}
            for name, table in {"clinical": clinical, **layers}.items():
                table[table.index.isin(new)].to_csv(files[name])
            covariates = files.pop("clinical")
            command = [
                PSN,
                "predict",
                study.path,
                "--clinical",
                covariates,
                "--output",
                f"{scratch}/out.csv",
                "--layer",
            ]
            command += [f"{name}={file}" for name, file in files.items()]
            ways = [
                lambda: subprocess.run(command, check=True, capture_output=True),
                lambda: subprocess.run([*command, "--explain", f"{scratch}/why.csv"], check=True, capture_output=True),
                lambda: study.predict(files, covariates),
                lambda: study.explain(files, covariates),
            ]
            best = np.min([[seconds(way) for way in ways] for _ in range(3)], axis=0)
            row(trained, features, *(f"{a:.2f} s, {b:.2f} s ({b / a:.1f}×)" for a, b in best.reshape(2, 2)))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:]:
        {"noise": noise, "presence": presence, "subsets": subsets, "explaining": explaining}[part]()
