"""The whole `tranchevent2018` preset on SEQC's death from disease, beside the same protocol from other libraries.

One thread each. psn's time is the whole command: start-up, reading, intervals, models for new patients and the report.
The peers' forests are scored out of bag like ours, and each centrality comes from its fastest library.
"""

import tempfile
import time
from collections import Counter
from contextlib import contextmanager

from timing import COHORTS, PSN, header, layer, report, wall  # isort: skip

import numpy as np
import pandas as pd
import snf
from peers import centrality_peers, fast, fast_graph, gt, snfpy
from sklearn.cluster import spectral_clustering
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import psn
from psn.graph import PatientGraph
from psn.models.svm import PAPER_GRID
from psn.networks.scale_free import scale_free_fit

spent = Counter()
FOLDS = {"cv": RepeatedStratifiedKFold(n_repeats=10, random_state=0), "scoring": "balanced_accuracy"}


@contextmanager
def clock(part):
    start = time.perf_counter()
    yield
    spent[part] += time.perf_counter() - start


def network(table):
    correlation = np.corrcoef(table)
    np.fill_diagonal(correlation, np.nan)
    scaled = np.nan_to_num((correlation - np.nanmin(correlation)) / (np.nanmax(correlation) - np.nanmin(correlation)))
    return scaled ** next((power for power in range(2, 13, 2) if scale_free_fit((scaled**power).sum(1))[0] >= 0.9), 12)


def feature_sets(graph):
    weights, n, columns = graph.adjacency, len(graph), []
    for metric, calls in centrality_peers(graph).items():
        peer = "igraph" if metric == "iterative_clustering" else "graph-tool" if "graph-tool" in calls else "networkx"
        with clock("centralities"):
            found = calls[peer]()
        found = found[{"load": 0}.get(metric, -1)] if isinstance(found, tuple) else found
        columns.append(list(found.values()) if isinstance(found, dict) else getattr(found, "a", found))
    yield np.nan_to_num(np.column_stack(columns))
    with clock("node2vec"):
        walked = fast_graph(graph)
        embedded = np.hstack([fast(walked, graph.patients, *pq) for pq in ((1, 4), (4, 1))])
    yield embedded
    with clock("diffusion and modules"):
        seeds = np.random.default_rng(0).random((n, 1000)) < 0.1
        diffused = np.linalg.solve(np.diag(1 + graph.degree) - weights, seeds)
        partitions = [spectral_clustering(weights, n_clusters=int(k)) for k in snf.get_n_clusters(weights)]
        thinned = graph.thinned(10).to_graph_tool()
        partitions += [gt.minimize_blockmodel_dl(thinned).get_blocks().a.copy() for _ in range(3)]
    yield diffused
    yield np.hstack([pd.get_dummies(labels).to_numpy(float) for labels in partitions])


def classifiers(X, y, train):
    """Each one's weight and predictions."""
    X = StandardScaler().fit(X[train]).transform(X)
    with clock("LDA"):
        weight = cross_val_score(LinearDiscriminantAnalysis(), X[train], y[train], **FOLDS).mean()
        found = [(weight, LinearDiscriminantAnalysis().fit(X[train], y[train]).predict(X[~train]))]
    with clock("forests"):
        forest = RandomForestClassifier(500, oob_score=balanced_accuracy_score).fit(X[train], y[train])
        found.append((forest.oob_score_, forest.predict(X[~train])))
    with clock("SVM"):
        grid = {"C": PAPER_GRID, "gamma": np.array(PAPER_GRID) / X.shape[1]}
        search = GridSearchCV(SVC(), grid, **FOLDS).fit(X[train], y[train])
        found.append((search.best_score_, search.predict(X[~train])))
    with clock("SVM on shared kernels"):
        for gamma in grid["gamma"]:
            GridSearchCV(SVC(kernel="precomputed"), {"C": PAPER_GRID}, **FOLDS).fit(
                rbf_kernel(X[train], gamma=gamma), y[train]
            )
    return found


with tempfile.TemporaryDirectory() as folder:
    command = PSN, "run", COHORTS / "seqc_os/study.yaml", "--preset", "tranchevent2018", "--task", "death", "--jobs", 1
    ours = min(wall(*command, "--store", f"{folder}/{at}") for at in range(2))
    score = psn.open(f"{folder}/0").metrics.query("model == 'vote' and measure == 'balanced_accuracy'")["value"].item()

clinical = pd.read_csv(COHORTS / "seqc_os/clinical.csv", index_col=0)
y, train = (clinical["death_from_disease"] == "Y").to_numpy(), (clinical["training"] != "Validation").to_numpy()
with clock("networks"):
    tables = [layer(name).loc[clinical.index].to_numpy() for name in ("genes", "transcripts", "introns")]
    matrices = list(map(network, tables))
    fused = snfpy(matrices) * (1 - np.eye(len(y)))
inputs = tables + [
    X for own in [*matrices, fused] for X in feature_sets(PatientGraph(clinical.index, (own + own.T) / 2))
]
weights, votes = zip(*(voter for X in inputs for voter in classifiers(X, y, train)), strict=True)
theirs = balanced_accuracy_score(y[~train], np.average(votes[:45], 0, weights[:45]) > 0.5)
shared = spent.pop("SVM on shared kernels")
header()
note = f"balanced accuracy {score:.3f} against {theirs:.3f}; " + ", ".join(
    f"{part} {own:.0f} s" for part, own in spent.items()
)
report("tranchevent2018, one endpoint", "the best libraries", spent.total(), ours, 10, note)
report("the same", "with precomputed kernels", spent.total() - spent["SVM"] + shared, ours)
