"""The libraries that several benchmarks set psn beside."""

import fastnode2vec
import networkx as nx
import numpy as np
import snf.compute
from sklearn.utils import check_array

from psn.graph import import_graph_tool

gt = import_graph_tool()
# snfpy passes an argument that scikit-learn has since renamed.
snf.compute.check_array = lambda array, force_all_finite=True, **rest: check_array(
    array, ensure_all_finite=force_all_finite, **rest
)


def snfpy(matrices):
    return snf.compute.snf([matrix + np.eye(len(matrix)) for matrix in matrices], K=10, t=50)


def fast_graph(graph):
    return fastnode2vec.Graph(
        list(graph.to_frame().itertuples(index=False)), directed=False, weighted=True, verbose=False
    )


def fast(converted, patients, p, q):
    model = fastnode2vec.Node2Vec(converted, dim=128, walk_length=80, window=10, p=p, q=q, workers=1)
    model.train(epochs=10, verbose=False)
    return model.wv[list(patients)]


def centrality_peers(graph):
    """For each metric, a call per library."""
    X, I, G = graph.to_networkx(), graph.to_igraph(), graph.to_graph_tool()  # noqa: E741
    weight, lengths = G.ep["weight"], list(1 / np.array(I.es["weight"]))
    length = G.new_edge_property("double", vals=1 / weight.a)
    alpha = 0.9 / np.linalg.eigvalsh(graph.adjacency)[-1]

    def peel_igraph(metric):
        rest, values = I.copy(), {}
        while rest.vcount():
            top = int(np.argmax(found := metric(rest)))
            values[rest.vs[top]["name"]] = found[top]
            rest.delete_vertices(top)
        return [values[name] for name in graph.patients]

    def peel_graph_tool(metric):
        rest, values = G.copy(), {}
        rest.set_fast_edge_removal(True)
        while rest.num_vertices():
            top = int(np.argmax(found := metric(rest, rest.ep["weight"]).a))
            values[rest.vp["name"][top]] = found[top]
            rest.remove_vertex(top, fast=True)
        return [values[name] for name in graph.patients]

    def barrat(g):
        return g.transitivity_local_undirected(weights="weight", mode="zero")

    return {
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
        "load": {
            "igraph": lambda: I.betweenness(weights=lengths),
            "graph-tool": lambda: gt.betweenness(G, weight=length),
        },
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
