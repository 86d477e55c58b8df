"""The twelve centralities and `psn build`, beside networkx, igraph and graph-tool.

A peer counts wherever it has a metric of that name, even with an easier definition (igraph's and
graph-tool's clustering, betweenness for load). networkx is not timed on the metrics for which it needs
minutes to hours and a compiled peer exists. Building the peers' graph objects is not counted.
"""

import subprocess
import sys
import tempfile

from timing import COHORTS, dense_network, header, layer, report, timed  # isort: skip

import networkx as nx
import numpy as np

from psn.featurizers.centrality import METRICS, centralities
from psn.graph import import_graph_tool

gt = import_graph_tool()
graph = dense_network(layer())
X, I, G = graph.to_networkx(), graph.to_igraph(), graph.to_graph_tool()  # noqa: E741
weight, lengths = G.ep["weight"], list(1 / np.array(I.es["weight"]))
length = G.new_edge_property("double", vals=1 / weight.a)
alpha = 0.9 / np.linalg.eigvalsh(graph.adjacency)[-1]


def peel_igraph(metric):
    rest = I.copy()
    while rest.vcount():
        rest.delete_vertices(int(np.argmax(metric(rest))))


def peel_graph_tool(metric):
    rest = G.copy()
    rest.set_fast_edge_removal(True)
    while rest.num_vertices():
        rest.remove_vertex(int(np.argmax(metric(rest, rest.ep["weight"]).a)), fast=True)


def barrat(g):
    return g.transitivity_local_undirected(weights="weight", mode="zero")


PEERS = {
    "degree": {
        "networkx": lambda: dict(X.degree(weight="weight")),
        "igraph": lambda: I.strength(weights="weight"),
        "graph-tool": lambda: G.degree_property_map("out", weight),
    },
    "closeness": {"igraph": lambda: I.closeness(weights=lengths), "graph-tool": lambda: gt.closeness(G, length)},
    "current_flow_closeness": {"networkx": lambda: nx.current_flow_closeness_centrality(X, weight="weight")},
    "current_flow_betweenness": {"networkx": lambda: nx.current_flow_betweenness_centrality(X, weight="weight")},
    "eigenvector": {
        "networkx": lambda: nx.eigenvector_centrality_numpy(X, weight="weight"),
        "igraph": lambda: I.eigenvector_centrality(weights="weight"),
        "graph-tool": lambda: gt.eigenvector(G, weight),
    },
    "katz": {
        "networkx": lambda: nx.katz_centrality_numpy(X, alpha, weight="weight"),
        "graph-tool": lambda: gt.katz(G, alpha, weight=weight),
    },
    "hits": {"networkx": lambda: nx.hits(X), "graph-tool": lambda: gt.hits(G, weight)},
    "pagerank": {
        "networkx": lambda: nx.pagerank(X),
        "igraph": lambda: I.pagerank(weights="weight"),
        "graph-tool": lambda: gt.pagerank(G, weight=weight),
    },
    "load": {"igraph": lambda: I.betweenness(weights=lengths), "graph-tool": lambda: gt.betweenness(G, weight=length)},
    "clustering": {"igraph": lambda: barrat(I), "graph-tool": lambda: gt.local_clustering(G, weight)},
    "iterative_degree": {
        "igraph": lambda: peel_igraph(lambda g: g.strength(weights="weight")),
        "graph-tool": lambda: peel_graph_tool(lambda g, w: g.degree_property_map("out", w)),
    },
    "iterative_clustering": {
        "igraph": lambda: peel_igraph(barrat),
        "graph-tool": lambda: peel_graph_tool(lambda g, w: gt.local_clustering(g, w)),
    },
}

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
        note = f"largest relative error {np.abs(values / [runs[fastest][1][node] for node in X] - 1).max():.0e}"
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
