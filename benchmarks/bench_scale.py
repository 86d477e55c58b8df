"""Large cohorts and grids, in wall-clock time. Parts: approximations, growth, accuracy, build, grid.

The cohorts are simulated: planted groups, three layers of 500 features, a survival and a label task, a fixed split.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import COHORTS, PSN, header, report, row, study_config, timed, wall  # isort: skip

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scipy import sparse, stats

import psn
from psn import limits
from psn.demo import CONFIG, simulate
from psn.featurizers.centrality import centralities
from psn.graph import PatientGraph
from psn.measures.concordance import concordance
from psn.models import SupportVectorMachine, SupportVectorSurvival
from psn.networks.fusion import MeanFusion, SimilarityNetworkFusion
from psn.networks.inference import LayerNetwork
from psn.networks.settings import NetworkSettings
from psn.outcomes import survival_target
from psn.prepare.layer import Profiles


def write_cohorts(scratch, sizes):
    """Smaller cohorts are the first patients of the largest, so that all come from one population."""
    clinical, layers = simulate(max(sizes), 500, seed=1, calls=500)
    for size in sizes:
        (folder := scratch / str(size)).mkdir()
        for name, table in {"clinical": clinical, **layers}.items():
            table[table.index.isin(clinical.index[:size])].to_csv(folder / f"{name}.csv")
        (folder / "study.yaml").write_text(CONFIG, "utf-8")


def both(work, limit):
    found = []
    for limits.EXACT_UP_TO in (10**9, limit):
        found.append(work())
    return found


def recall(exact, found):
    return f"{((exact != 0) * (found != 0)).sum() / (exact != 0).sum():.3f}"


def approximations(scratch):
    """Each approximation is forced on, and set beside the exact value. The worst network counts."""
    simulated, metabric = simulate(2000, 500, seed=1, calls=500), study_config("metabric")
    task = next(task for task in metabric["tasks"].values() if "time" in task)
    real = metabric["clinical"]["path"].rename(columns={task["time"]: "days", task["event"]: "died"}).query("days > 0")
    for name, (clinical, layers) in {
        "2,000 simulated": simulated,
        "metabric": (real.assign(subtype=real["died"]), metabric["layers"]),
        "8,000 simulated": simulate(8000, 500, seed=1, calls=500),
    }.items():
        tables = [Profiles(table.dropna(how="all").astype(float)) for table in layers.values()]
        graphs, found = both(lambda: [LayerNetwork().fit(own, NetworkSettings()).graph_ for own in tables], 500)
        row(name, "neighbours", min(recall(a.adjacency, b.adjacency) for a, b in zip(graphs, found, strict=True)))
        metrics, ranks = ["closeness", "load", "current_flow_closeness", "current_flow_betweenness"], []
        for graph in [*graphs, MeanFusion().fit(graphs).graph_]:
            exact, found = both(lambda: centralities(graph.adjacency, metrics).T, 500)
            ranks.append([stats.spearmanr(a, b)[0] for a, b in zip(exact, found, strict=True)])
        row(name, *(f"{metric} {worst:.3f}" for metric, worst in zip(metrics, np.min(ranks, axis=0), strict=True)))
        if len(clinical) > 2000:
            continue
        row(name, "SNF", recall(*both(lambda: SimilarityNetworkFusion(thin_to=20).fit(graphs).graph_.adjacency, 500)))
        X = pd.concat([table.reindex(clinical.index) for table in layers.values()], axis=1)
        X, test = X.fillna(X.mean()).to_numpy(), np.arange(len(X)) % 5 == 0
        label = (clinical["subtype"] == clinical["subtype"].iloc[0]).to_numpy()
        y = survival_target(clinical["days"], clinical["died"])
        svm = SupportVectorMachine(costs=[1, 4], gammas=[0.25, 1])
        svr = SupportVectorSurvival(train_on="all", iterations=3, imputations=3)
        for model, work in {
            "SVM": lambda: svm.fit(X[~test], label[~test]).decision_function(X[test]),
            "SVR": lambda: svr.fit(X[~test], y[~test]).predict(X[test]),
        }.items():
            row(
                name,
                model,
                *(f"{parts} parts {stats.spearmanr(*both(work, 1600 // parts))[0]:.3f}" for parts in (2, 5)),
            )


def growth(scratch):
    sizes = 5000, 50_000
    # A child's peak memory starts from its parent's, so this process must stay small.
    subprocess.run([sys.executable, __file__, "--write", scratch, *map(str, sizes)], check=True)
    row("Patients", "Seconds", "Peak (GB)", "Store (GB)", "C-index", "Balanced accuracy")
    for size in (sizes[0], *sizes):  # the first run compiles
        store, start = scratch / "store", time.perf_counter()
        command = [PSN, "run", scratch / str(size) / "study.yaml", "--store", store]
        peak = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)[
            2
        ].ru_maxrss
        seconds, scores = (
            time.perf_counter() - start,
            psn.open(store).metrics.query("model == 'vote'").set_index("measure"),
        )
        disk = sum(file.stat().st_size for file in store.rglob("*"))
        shown = (
            "{value:.3f} ({lower:.3f}–{upper:.3f})".format(**scores.loc[name])
            for name in ("c_index", "balanced_accuracy")
        )
        row(size, f"{seconds:.0f}", f"{peak * 1024 / 1e9:.2f}", f"{disk / 1e9:.1f}", *shown)
        shutil.rmtree(store)
    profiles = Profiles(simulate(20_000, 500, seed=1)[1]["expression"])
    row(
        "neighbours of 20,000, one layer", f"{timed(lambda: LayerNetwork().fit(profiles, NetworkSettings()), 1)[0]:.1f}"
    )


def accuracy(scratch):
    """The study of 5,000 on the largest one's test patients, which takes the luck of a small test set out."""
    write_cohorts(scratch, [5000, 50_000])
    study = psn.run(scratch / "5000/study.yaml", progress=False)
    files = {name: scratch / f"50000/{name}.csv" for name in study.manifest.layers}
    truth = pd.read_csv(scratch / "50000/clinical.csv", index_col=0).query("set == 'test'")
    layers = {name: pd.read_csv(file, index_col=0).reindex(truth.index) for name, file in files.items()}
    found = study.predict(layers, truth).loc[truth.index]
    c_index = concordance(*(own.to_numpy() for own in (truth["days"], truth["died"], found["survival_risk"])))[0]
    row(
        5000,
        f"{c_index:.3f}",
        f"{(found['subtype_label'] == truth['subtype']).groupby(truth['subtype']).mean().mean():.3f}",
    )


def build(scratch):
    """One thread each. psn builds four networks with all features; the peers, what they can.

    igraph samples as many sources as psn does. Exact paths would take it several times as long.
    """
    import igraph
    from peers import fast, fast_graph
    from sklearn.neighbors import NearestNeighbors

    write_cohorts(scratch, [2500, 20_000])
    _, ours = (
        wall(PSN, "build", scratch / own / "study.yaml", "--store", scratch / f"s{own}", "--jobs", 1)
        for own in ("2500", "20000")
    )
    start, networks = time.perf_counter(), []
    clinical = pd.read_csv(scratch / "20000/clinical.csv", index_col=0)
    nodes = clinical.index[clinical["set"] == "train"]
    for name in ("expression", "methylation", "mutations"):
        table = pd.read_csv(scratch / f"20000/{name}.csv", index_col=0)
        scores, held = ((table - table.mean()) / table.std()).to_numpy(), table.index.isin(nodes)
        search = NearestNeighbors(n_neighbors=20, metric="cosine").fit(scores[held])
        links, at = search.kneighbors_graph(mode="distance").tocoo(), nodes.get_indexer(table.index[held])
        search.kneighbors(scores[~held])
        links = sparse.csr_array((1 - links.data / 2, (at[links.row], at[links.col])), (len(nodes),) * 2)
        networks.append(links.maximum(links.T))
    spent = {"neighbours": time.perf_counter() - start, "igraph": 0, "node2vec": 0}
    sources = np.random.default_rng(0).choice(len(nodes), 1024, replace=False).tolist()
    for links in [*networks, sum(networks) / 3]:
        start, upper = time.perf_counter(), sparse.triu(links, format="coo")
        graph = igraph.Graph(len(nodes), np.c_[upper.row, upper.col].tolist())
        weights, lengths = upper.data.tolist(), (1 / upper.data).tolist()
        for metric in (
            graph.strength,
            graph.pagerank,
            graph.transitivity_local_undirected,
            graph.eigenvector_centrality,
        ):
            metric(weights=weights)
        graph.distances(sources, weights=lengths), graph.betweenness(weights=lengths, sources=sources)
        graph.community_leiden("modularity", weights)
        spent["igraph"] += (middle := time.perf_counter()) - start
        walked = fast_graph(PatientGraph(nodes, links))
        fast(walked, nodes[:1], 1, 4), fast(walked, nodes[:1], 4, 1)
        spent["node2vec"] += time.perf_counter() - middle
    header()
    note = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in spent.items())
    report("psn build, 20,000 patients", "scikit-learn, igraph, fastnode2vec", sum(spent.values()), ours, 3, note)


def grid(scratch):
    """Table 1 on one endpoint, with the reductions that read no outcome."""
    config = YAML(typ="safe").load(Path(__file__).parents[1] / "examples/tranchevent2018_table1.yaml")
    config["clinical"]["path"] = str(COHORTS / "seqc_os/clinical.csv")
    config["layers"] = {name: str(COHORTS / "seqc_os" / file) for name, file in config["layers"].items()}
    config["compare"]["reduction"] = ["none", "variance", "pca"]
    YAML().dump(config, scratch / "grid.yaml")
    command = PSN, "compare", scratch / "grid.yaml", "--task", "death", "--store"
    _, one, two = (wall(*command, scratch / str(at), "--jobs", jobs) for at, jobs in enumerate((2, 1, 2)))
    cells = psn.open(scratch / "2").result("grid_winners")["cells"].item()
    header()
    report(f"psn compare, {cells} cells, two cores", "one core", one, two, 1.7)


if sys.argv[1:2] == ["--write"]:
    write_cohorts(Path(sys.argv[2]), list(map(int, sys.argv[3:])))
    sys.exit()
for part in sys.argv[1:] or ["approximations", "growth", "accuracy", "build", "grid"]:
    with tempfile.TemporaryDirectory() as folder:
        {"approximations": approximations, "growth": growth, "accuracy": accuracy, "build": build, "grid": grid}[part](
            Path(folder)
        )
