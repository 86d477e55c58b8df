"""The report's layout beside igraph's, on graphs as the report draws them. Parts: start, cohorts.

A cell holds the CPU time, the share of graph neighbours that are among a patient's ten nearest drawn points, and the
share of patients whose centre lies under another patient's dot.
"""

import os
import subprocess
import sys
import tempfile
import time

from timing import layer, row  # isort: skip

import igraph
import numpy as np
from scipy.spatial import KDTree

from psn.graph import seeded_igraph
from psn.networks.inference import LayerNetwork
from psn.networks.settings import NetworkSettings
from psn.prepare.layer import Profiles
from psn.report.explorer import _DRAWN, MOST_SHOWN
from psn.report.layout import positions, to_pixels

LAYERS = [("dutch_breast", "mrna"), ("seqc_os", "genes"), ("metabric", "mrna_z"), ("aml_ncri", "mutations")]
DOT_RADIUS = 8  # pixels, as in explorer.js
IGRAPH = {
    "Fruchterman-Reingold": lambda graph: graph.layout_fruchterman_reingold(grid=False),
    "the same, 150 rounds as in psn": lambda graph: graph.layout_fruchterman_reingold(grid=False, niter=150),
    "the same, 500 rounds on a grid": lambda graph: graph.layout_fruchterman_reingold(grid=True),
    "DrL": lambda graph: graph.layout_drl(),
    "Kamada-Kawai": lambda graph: graph.layout_kamada_kawai(),
    "UMAP": lambda graph: graph.layout_umap(),
}
# A run has imported these and called a kernel before it draws, so neither side is charged for that.
FIRST_CALL = """
import time, matplotlib.figure, psn.graph, psn.jit, psn.report.layout
psn.jit.uniform(psn.jit.random_stream(0))
start = time.process_time()
{}
print(time.process_time() - start)
"""


def drawn_graph(cohort, name):
    """The number of patients, and each one's heaviest edges in the layer's default network."""
    graph = LayerNetwork().fit(Profiles(layer(name, cohort)[:MOST_SHOWN]), NetworkSettings()).graph_
    weights = graph.adjacency.toarray()
    heaviest = np.argsort(-weights, kind="stable")[:, :_DRAWN].tolist()
    edges = {(min(a, b), max(a, b)) for a, others in enumerate(heaviest) for b in others if weights[a, b] > 0}
    return len(weights), sorted(edges)


def quality(points, edges):
    """The shares of neighbours drawn near, and of covered patients."""
    distances, nearest = KDTree(points).query(points, 11)  # the point itself is one of them
    return np.mean([(b in nearest[a], a in nearest[b]) for a, b in edges]), np.mean(distances[:, 1] < DOT_RADIUS)


def igraph_positions(layout, n, edges, seed):
    with seeded_igraph(seed):
        points = np.array(layout(igraph.Graph(n, edges)).coords)
    return to_pixels(points - points.mean(axis=0))


def cohorts():
    """Layouts take turns, for three seeds. The least CPU time and the mean quality count; slow layouts run once."""
    columns = {}
    for cohort, name in LAYERS:
        n, edges = drawn_graph(cohort, name)
        runs = {method: [] for method in ["psn", *IGRAPH]}
        for seed in range(3):
            # psn's seed is fixed, so the patients are renumbered instead.
            renumbered = np.random.default_rng(seed).permutation(n)[edges].tolist()
            for method, done in runs.items():
                if done and done[0][0] > 2:
                    continue
                start = time.process_time()
                if method == "psn":
                    points = positions(n, renumbered)
                else:
                    points = igraph_positions(IGRAPH[method], n, renumbered, seed)
                done.append((time.process_time() - start, *quality(points, renumbered)))
        columns[f"{cohort}, {n:,}"] = {
            method: "{:.2g} s, {:.2f}, {:.2f}".format(min(done)[0], *np.mean(done, axis=0)[1:])
            for method, done in runs.items()
        }
    row("Layout", *columns)
    row(*["---"] * (1 + len(columns)))
    for method in ["psn", *IGRAPH]:
        row(method, *(column[method] for column in columns.values()))


def start():
    """What the first layout of a process costs on top."""
    ours = "psn.report.layout.positions(2, [(0, 1)])"
    with tempfile.TemporaryDirectory() as cache:
        for name, call, repeats in [
            ("psn, compiling", ours, 1),
            ("psn, loading the compiled kernel", ours, 3),
            ("igraph, importing", "import igraph", 3),
        ]:
            command, environment = [sys.executable, "-c", FIRST_CALL.format(call)], {"NUMBA_CACHE_DIR": cache}
            seconds = min(float(subprocess.check_output(command, env=os.environ | environment)) for _ in range(repeats))
            print(f"{name}: {seconds:.2g} s", flush=True)


for part in sys.argv[1:] or ["start", "cohorts"]:
    {"start": start, "cohorts": cohorts}[part]()
