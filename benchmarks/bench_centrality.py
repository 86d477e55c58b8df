"""The twelve centralities and `psn build`, beside networkx, igraph and graph-tool.

A peer counts wherever it has a metric of that name, even with an easier definition (igraph's and
graph-tool's clustering, betweenness for load). networkx is not timed on the metrics for which it needs
minutes to hours and a compiled peer exists. Building the peers' graph objects is not counted.
"""

import subprocess
import sys
import tempfile

from timing import COHORTS, dense_network, header, layer, report, timed  # isort: skip

import numpy as np
from peers import centrality_peers

from psn.featurizers.centrality import METRICS, centralities

graph = dense_network(layer())
PEERS = centrality_peers(graph)
header()
centralities(graph.adjacency)
best = {}
for metric in METRICS:
    runs = {peer: timed(work, 3) for peer, work in PEERS[metric].items()}
    fastest = min(runs, key=lambda peer: runs[peer][0])
    best[metric] = runs[fastest][0]
    ours, values = timed(lambda metric=metric: centralities(graph.adjacency, [metric])[:, 0])
    note = ""
    if metric.startswith("current_flow"):
        expected = [runs[fastest][1][node] for node in graph.patients]
        note = f"largest relative error {np.abs(values / expected - 1).max():.0e}"
    report(metric, fastest, best[metric], ours, 2 if best[metric] > 0.1 else None, note)
report(
    "twelve centralities", "fastest of each", sum(best.values()), timed(lambda: centralities(graph.adjacency))[0], 80
)


def build():
    with tempfile.TemporaryDirectory() as store:
        arguments = [
            "build",
            COHORTS / "seqc_os/study.yaml",
            "--store",
            store,
            "--preset",
            "tranchevent2018",
            "--jobs",
            "1",
        ]
        subprocess.run([sys.executable, "-m", "psn", *arguments], check=True, capture_output=True)


build()  # compiles the kernels
report(
    "psn build, per network (of 4)",
    "networkx current-flow betweenness",
    best["current_flow_betweenness"],
    timed(build)[0] / 4,
    15,
)
