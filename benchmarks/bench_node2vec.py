"""node2vec beside fastnode2vec with gensim, and beside the node2vec package.

Pass --quick to skip the node2vec package on the dense network, which takes minutes.

Downstream quality is measured on labels for which the columns were not screened (stage 4, age group) and
on high risk, by cross-validated AUC of a ridge on the embedding and by the agreement of near neighbours.
"""

import sys

from timing import COHORTS, dense_network, header, layer, report, timed  # isort: skip

import node2vec
import numpy as np
import pandas as pd
from peers import fast, fast_graph
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from psn.featurizers import Node2Vec

clinical = pd.read_csv(COHORTS / "seqc_os/clinical.csv", index_col=0, dtype=str)
LABELS = [clinical["inss_stage"] == "4", clinical["age_group"].str.startswith(">"), clinical["high_risk"] == "Y"]


def ours(graph, p, q, seed=0):
    return Node2Vec(runs=[(p, q)], random_state=seed).compute(graph).to_numpy()


def package(graph, p, q):
    walker = node2vec.Node2Vec(graph.to_networkx(), 128, 80, 10, p, q, workers=1, quiet=True)
    return walker.fit(window=10, min_count=0, epochs=1, workers=1).wv[list(graph.patients)]


def auc(embedding):
    model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(0, 5, 11)))
    folds = RepeatedStratifiedKFold(n_repeats=2, random_state=0)
    return np.mean([cross_val_score(model, embedding, y, cv=folds, scoring="roc_auc").mean() for y in LABELS])


def nearest(similarity, k=10):
    return np.argsort(np.diag(np.full(len(similarity), np.inf)) - similarity, axis=1)[:, :k]


def cosine(embedding):
    return normalize(embedding) @ normalize(embedding).T


def overlap(first, second):
    return np.mean([len(set(a) & set(b)) / len(a) for a, b in zip(nearest(first), nearest(second), strict=True)])


header()
dense = dense_network(layer())
for name, graph, target in [("dense", dense, 8), ("20-neighbour", dense.thinned(20), None)]:
    converted, weights = fast_graph(graph), graph.adjacency @ np.eye(len(graph))
    for p, q in [(1, 4), (4, 1)]:
        theirs = timed(lambda: fast(converted, graph.patients, p, q), 3)[0]
        runs = [
            [ours(graph, p, q, seed) for seed in range(3)],
            [fast(converted, graph.patients, p, q) for _ in range(3)],
        ]
        aucs = [np.mean([auc(run) for run in some]) for some in runs]
        kept = [np.mean([overlap(cosine(run), weights) for run in some]) for some in runs]
        note = f"AUC {aucs[0]:.3f} against {aucs[1]:.3f}; 10 nearest kept {kept[0]:.2f} against {kept[1]:.2f}"
        report(
            f"node2vec, {name}, p={p} q={q}", "fastnode2vec", theirs, timed(lambda: ours(graph, p, q))[0], target, note
        )

small = dense_network(layer()[:100]).thinned(10)
mine, first, second = cosine(ours(small, 1, 4)), cosine(package(small, 1, 4)), cosine(package(small, 1, 4))
note = f"10 nearest shared with it {overlap(mine, first):.2f}; between two of its runs {overlap(first, second):.2f}"
report(
    "node2vec, 100 patients",
    "node2vec",
    timed(lambda: package(small, 1, 4), 1)[0],
    timed(lambda: ours(small, 1, 4))[0],
    note=note,
)
if "--quick" not in sys.argv:
    report(
        "node2vec, dense, p=1 q=4",
        "node2vec",
        timed(lambda: package(dense, 1, 4), 1)[0],
        timed(lambda: ours(dense, 1, 4))[0],
    )
