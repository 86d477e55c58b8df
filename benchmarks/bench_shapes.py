"""Everything, on simulated inputs of awkward shapes. Parts: cold, studies, presets, calls, steps."""

import itertools
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

from timing import PSN, header, report, row, timed, wall  # isort: skip

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import psn
from psn.demo import simulate

SURVIVAL, LABEL = {"time": "days", "event": "died", "unit": "days"}, {"label": "subtype"}


def written(folder, patients=300, features=200, layers=3, tasks=2, classes=3):
    clinical, tables = simulate(patients, features * (1 if layers <= 3 else layers), seed=7)
    genes, random = tables["expression"], np.random.default_rng(0)
    tables = (
        dict(list(tables.items())[:layers])
        if layers <= 3
        else {f"l{at}": genes.iloc[:, at::layers] for at in range(layers)}
    )
    if classes != 3:
        clinical["subtype"] = pd.qcut(genes.iloc[:, :20].sum(axis=1), classes, labels=False)
    named = {"os": SURVIVAL, "subtype": LABEL}
    for at in range(tasks - 2):
        clinical[f"y{at}"] = (
            genes.iloc[:, at] > genes.iloc[:, at].median()
            if at % 2
            else clinical["days"] * random.uniform(0.5, 2, patients)
        )
        named[f"t{at}"] = {"label": f"y{at}"} if at % 2 else SURVIVAL | {"time": f"y{at}"}
    folder.mkdir()
    clinical.to_csv(folder / "clinical.csv")
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w") as file:  # pandas takes minutes to write 60,000 columns
            for label, cells in zip(["id", *table.index], [table.columns, *table.to_numpy().tolist()], strict=True):
                file.write(f"{label},{','.join(map(str, cells))}\n")
    config = {
        "clinical": {"path": "clinical.csv", "covariates": ["age", "sex"]},
        "layers": {name: f"{name}.csv" for name in tables},
        "tasks": named,
        "split": {"column": "set", "test": "test"},
    }
    YAML().dump(config, folder / "study.yaml")
    return folder / "study.yaml"


def seconds(work):
    start = time.perf_counter()
    work()
    return f"{time.perf_counter() - start:.2f}"


def cold(scratch):
    """With no compiled kernel, and then with them."""
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "kernels")
    row("psn demo", *(f"{wall(PSN, 'demo', scratch / str(at)):.1f}" for at in range(2)))
    row("psn --help", f"{wall(PSN, '--help', repeats=11):.2f}")
    del os.environ["NUMBA_CACHE_DIR"]


SHAPES = {
    "60 patients": {"patients": 60},
    "300 patients": {},
    "500 × 60,000": {"patients": 500, "features": 60_000, "layers": 1},
    "ten layers": {"layers": 10},
    "twenty tasks": {"tasks": 20},
    "ten classes": {"classes": 10},
}


def studies(scratch):
    row("Shape", "psn init", "psn build", "psn run", "again", "psn.run", "psn neighbors")
    for at, (name, shape) in enumerate(SHAPES.items()):
        config = written(folder := scratch / str(at), **shape)
        times = [wall(PSN, "init", *folder.glob("*.csv"), "--output", folder / "draft.yaml")]
        times += [wall(PSN, command, config, "--store", folder / command) for command in ("build", "run", "run")]
        times.append(float(seconds(lambda: psn.run(config, progress=False))))
        times.append(wall(PSN, "neighbors", folder / "run", psn.open(folder / "run").predictions.index[0]))
        row(name, *(f"{own:.1f}" for own in times))


def presets(scratch):
    configs = [written(scratch / str(patients), patients) for patients in (60, 300, 1500)]
    row("Preset", "60 patients", 300, "1,500")
    for preset in ("default", "tranchevent2018", "grimes2018", "svr_nb"):
        task, times = {"tranchevent2018": "subtype"}.get(preset, "os"), []
        for config in configs:
            try:
                times.append(seconds(lambda: psn.run(config, preset=preset, tasks=[task], progress=False)))
            except psn.InputError as error:
                times.append(f"refused: {error}")
        row(preset, *times)


def calls(scratch):
    config, store = written(scratch / "study", 1000), scratch / "store"
    study, names = psn.run(config, store, progress=False), map(str, itertools.count())
    new = {count: written(scratch / f"new{count}", 10_000).parent for count in (1, 10_000)}
    for file in new[1].glob("*.csv"):
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:2]))
    row("Call, on 1,000 patients", "Command", "Python")
    for count, folder in new.items():
        layers, clinical = {name: folder / f"{name}.csv" for name in study.manifest.layers}, folder / "clinical.csv"
        files = [f"--layer={name}={file}" for name, file in layers.items()]
        command = wall(PSN, "predict", store, *files, "--clinical", clinical, "--output", scratch / "new.csv")
        row(f"predict {count:,}", f"{command:.2f}", seconds(lambda: study.predict(layers, clinical)))
    for what, suffix in [
        *(({"network": "fused"}, own) for own in ("csv", "graphml", "cyjs")),
        ({"features": "fused"}, "csv"),
        ({}, "h5mu"),
    ]:
        options = [f"--{key}={value}" for key, value in what.items()]
        command = wall(PSN, "export", store, *options, "--output", scratch / f"{next(names)}.{suffix}")
        row(
            f"export {' '.join([*what, suffix])}",
            f"{command:.2f}",
            seconds(lambda: study.export(scratch / f"{next(names)}.{suffix}", **what)),
        )
    row("info", f"{wall(PSN, 'info', store):.2f}", seconds(lambda: psn.open(store).info()))
    row("neighbors", f"{wall(PSN, 'neighbors', store, 'SIM0003'):.2f}", seconds(lambda: study.neighbors("SIM0003")))
    row(
        "neighbors, exact",
        f"{wall(PSN, 'neighbors', store, 'SIM0003', '--exact'):.2f}",
        seconds(lambda: study.neighbors("SIM0003", exact=True)),
    )
    row(
        "compare",
        f"{wall(PSN, 'compare', config, '--store', scratch / 'grid'):.2f}",
        seconds(lambda: psn.compare(config, progress=False)),
    )
    for name, work in {
        "report": lambda: study.report(scratch / "report.html"),
        "to_networkx": lambda: study.network().to_networkx(),
        "to_igraph": lambda: study.network().to_igraph(),
        "features": study.features,
        "survival_curves": lambda: study.survival_curves(study.predictions),
        "plot.kaplan_meier": lambda: psn.plot.kaplan_meier(study, "os"),
    }.items():
        row(name, "", seconds(work))


def steps(scratch):
    """Each step beside the obvious library call for its job, at one size and at ten times that."""
    from scipy import sparse, stats
    from sklearn import (
        cluster,
        decomposition,
        discriminant_analysis,
        ensemble,
        linear_model,
        neighbors,
        semi_supervised,
        svm,
    )
    from sklearn.model_selection import GridSearchCV
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    from psn import featurizers, models
    from psn.models.base import Neighbourhoods
    from psn.networks.inference import LayerNetwork
    from psn.networks.settings import NetworkSettings
    from psn.outcomes import survival_target
    from psn.prepare.layer import Profiles
    from psn.prepare.rank_test import rank_test
    from psn.prepare.reduction import PrincipalComponents

    warnings.simplefilter("ignore", FutureWarning)  # about the peers' defaults
    header()
    for n in (300, 3000):
        clinical, tables = simulate(n, 300, seed=7)
        table, label = tables["expression"], clinical["subtype"].to_numpy(str)
        X, y = stats.zscore(table.to_numpy()), survival_target(clinical["days"], clinical["died"])

        def network():
            return LayerNetwork().fit(Profiles(table), NetworkSettings()).graph_

        graph, half = network(), np.arange(n) % 2 == 0
        weights, diffusion = graph.adjacency, featurizers.Diffusion()
        system = sparse.csc_array(sparse.diags_array(1 + graph.degree) - weights)
        grid, events = {"C": [1, 4], "gamma": [0.25 / 300, 1 / 300]}, y["event"]
        for name, ours, peer, theirs in [
            ("neighbours", network, "kneighbors_graph", lambda: neighbors.kneighbors_graph(X, 20, metric="cosine")),
            ("PCA", lambda: PrincipalComponents().fit(table, y), "PCA", lambda: decomposition.PCA(0.9).fit(table)),
            ("Wilcoxon", lambda: rank_test(X, half), "mannwhitneyu", lambda: stats.mannwhitneyu(X[half], X[~half])),
            (
                "diffusion",
                lambda: diffusion.compute(graph),
                "splu",
                lambda: sparse.linalg.splu(system).solve(diffusion.seeds(n) * 1.0),
            ),
            (
                "spectral",
                lambda: featurizers.Modularity(methods=["spectral"]).compute(graph),
                "spectral_clustering",
                lambda: cluster.spectral_clustering(weights, n_clusters=3),
            ),
            (
                "lda",
                lambda: models.LinearDiscriminant().fit(X, label),
                "LinearDiscriminantAnalysis",
                lambda: discriminant_analysis.LinearDiscriminantAnalysis().fit(X, label),
            ),
            (
                "logistic",
                lambda: models.RidgeLogistic().fit(X, label),
                "LogisticRegressionCV",
                lambda: linear_model.LogisticRegressionCV().fit(X, label),
            ),
            (
                "random_forest",
                lambda: models.RandomForest(trees=100).fit(X, label),
                "RandomForestClassifier",
                lambda: ensemble.RandomForestClassifier(oob_score=True).fit(X, label),
            ),
            (
                "random_forest, random cuts",
                lambda: models.RandomForest(trees=100, cuts="random").fit(X, label),
                "ExtraTreesClassifier",
                lambda: ensemble.ExtraTreesClassifier(bootstrap=True, oob_score=True).fit(X, label),
            ),
            (
                "svm",
                lambda: models.SupportVectorMachine(costs=[1, 4], gammas=[0.25, 1]).fit(X, label),
                "SVC in a grid search",
                lambda: GridSearchCV(svm.SVC(), grid).fit(X, label),
            ),
            (
                "label_propagation",
                lambda: models.LabelPropagation().fit(Neighbourhoods(graph.own_edges(), X[:, :0])[half], label[half]),
                "LabelPropagation",
                lambda: semi_supervised.LabelPropagation(lambda *_: weights.toarray()).fit(
                    X, np.where(half, pd.factorize(label)[0], -1)
                ),
            ),
            (
                "cox, one penalty",
                lambda: models.RidgeCox(penalty=100).fit(X, y),
                "CoxPHSurvivalAnalysis",
                lambda: CoxPHSurvivalAnalysis(100).fit(X, y),
            ),
            (
                "survival_forest",
                lambda: models.SurvivalForest(trees=3, cuts="best").fit(X, y),
                "RandomSurvivalForest",
                lambda: RandomSurvivalForest(3, low_memory=True).fit(X, y),
            ),
            (
                "svr",
                lambda: models.SupportVectorSurvival(costs=[1, 4], most_events=n).fit(X, y),
                "NuSVR in a grid search",
                lambda: GridSearchCV(svm.NuSVR(), grid).fit(X[events], y["time"][events] / 1000),
            ),
        ]:
            ours()
            report(f"{name}, {n:,}", peer, timed(theirs, 3)[0], timed(ours, 3)[0], 1)


for part in sys.argv[1:] or ["cold", "studies", "presets", "calls", "steps"]:
    with tempfile.TemporaryDirectory() as folder:
        {"cold": cold, "studies": studies, "presets": presets, "calls": calls, "steps": steps}[part](Path(folder))
