import networkx as nx
import numpy as np
import pytest
from helpers import graph, groups, network, profiles

from psn.featurizers import Centrality
from psn.featurizers.centrality import METRICS


def raw(weights, is_sparse=False):
    return Centrality(standardize=False).fit(graph(weights, is_sparse)).values_


def peeled(G, metric):
    G, values = G.copy(), {}
    while G:
        current = metric(G)
        best = max(current.values())
        top = min(node for node, value in current.items() if value >= best * (1 - 1e-10))
        values[top] = current[top]
        G.remove_node(top)
    return values


def per_component(G, metric, fewest):
    values = dict.fromkeys(G, 0.0)
    for nodes in nx.connected_components(G):
        if len(nodes) >= fewest:
            found = metric(G.subgraph(nodes).copy(), weight="weight")
            values |= {node: value * len(nodes) / len(G) for node, value in found.items()}
    return values


def from_networkx(weights):
    G = nx.from_numpy_array(weights)
    nx.set_edge_attributes(G, {(a, b): 1 / w for a, b, w in G.edges(data="weight")}, "length")
    largest = np.linalg.eigvalsh(weights)[-1]
    eigenvector = nx.eigenvector_centrality(
        nx.from_numpy_array(weights / (largest or 1)), 10**5, 1e-14, weight="weight"
    )
    values = {
        "degree": dict(G.degree(weight="weight")),
        "closeness": nx.closeness_centrality(G, distance="length"),
        "current_flow_closeness": per_component(G, nx.current_flow_closeness_centrality, 2),
        "current_flow_betweenness": per_component(G, nx.current_flow_betweenness_centrality, 3),
        "eigenvector": eigenvector,
        "katz": nx.katz_centrality_numpy(G, 0.9 / (largest or 1), weight="weight"),
        "hits": {node: value / sum(eigenvector.values()) for node, value in eigenvector.items()},
        "pagerank": nx.pagerank(G, tol=1e-14, max_iter=1000),
        "load": nx.load_centrality(G, weight="length"),
        "clustering": nx.clustering(G, weight="weight"),
        "iterative_degree": peeled(G, lambda rest: dict(rest.degree(weight="weight"))),
        "iterative_clustering": peeled(G, lambda rest: nx.clustering(rest, weight="weight")),
    }
    if nx.is_connected(G) and not nx.is_bipartite(G):
        values["hits"] = nx.hits(G, tol=1e-14, max_iter=1000)[0]
    return {name: [column[node] for node in G] for name, column in values.items()}


def random_weights(n, density, seed, levels=None):
    random = np.random.default_rng(seed)
    weights = random.random((n, n)) if levels is None else random.choice(levels, (n, n))
    upper = np.triu(weights * (random.random((n, n)) < density), 1)
    return upper + upper.T


GRAPHS = {
    "complete": lambda: network(groups(30)[0], neighbors="all", power=6).graph_.adjacency,
    "nearest": lambda: network(groups(40, gap=0.4)[0], neighbors=4).graph_.adjacency.toarray(),
    "karate": lambda: nx.to_numpy_array(nx.karate_club_graph()),
    "tied-paths": lambda: random_weights(25, 0.3, 1, [0.25, 0.5, 1]),
    "fragments": lambda: random_weights(40, 0.04, 2),
    "grid": lambda: nx.to_numpy_array(nx.grid_2d_graph(4, 5)),
    "star": lambda: nx.to_numpy_array(nx.star_graph(5)),
    "twin-cliques-and-isolate": lambda: nx.to_numpy_array(
        nx.disjoint_union_all([nx.complete_graph(5), nx.empty_graph(1), nx.complete_graph(5)])
    ),
    "one-edge": lambda: nx.to_numpy_array(nx.path_graph(2)),
    "no-edges": lambda: np.zeros((3, 3)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_all_twelve_match_networkx(name):
    weights = GRAPHS[name]()
    expected = from_networkx(weights)
    for is_sparse in (False, True):
        actual = raw(weights, is_sparse)
        assert tuple(actual) == METRICS
        for metric in METRICS:
            np.testing.assert_allclose(actual[metric], expected[metric], rtol=1e-8, atol=1e-10, err_msg=metric)


def test_an_outlier_with_tiny_weights_leaves_the_others_right():
    weights = random_weights(20, 1, 3)
    weights[7] *= 1e-18
    weights[:, 7] *= 1e-18
    actual, rest = raw(weights), raw(np.delete(np.delete(weights, 7, 0), 7, 1))
    assert np.isfinite(actual.to_numpy()).all()
    np.testing.assert_allclose(np.delete(actual["eigenvector"], 7), rest["eigenvector"], rtol=1e-9)
    np.testing.assert_allclose(
        actual["pagerank"], list(nx.pagerank(nx.from_numpy_array(weights), tol=1e-14).values()), rtol=1e-6
    )
    assert actual["current_flow_betweenness"].iloc[7] == pytest.approx(0, abs=1e-9)
    assert np.corrcoef(np.delete(actual["current_flow_betweenness"], 7), rest["current_flow_betweenness"])[0, 1] > 0.9


def test_peeling_stays_exact_when_the_remaining_weights_are_tiny():
    weights = random_weights(24, 1, 4) * 1e-14
    weights[:4, :4] = random_weights(4, 1, 5)
    expected = peeled(nx.from_numpy_array(weights), lambda rest: nx.clustering(rest, weight="weight"))
    np.testing.assert_allclose(raw(weights)["iterative_clustering"], [expected[i] for i in range(24)], rtol=1e-8)


def test_similarity_is_not_read_as_length():
    values = raw(np.array([[0, 0.9, 0.1], [0.9, 0, 0.9], [0.1, 0.9, 0]]))
    assert values["load"].tolist() == [0, 1, 0]
    assert values["current_flow_betweenness"].argmax() == 1


def test_columns_are_z_scored_and_constant_ones_are_zero():
    values = Centrality().fit(graph(GRAPHS["karate"]())).values_
    np.testing.assert_allclose([values.mean(), values.std()], [[0] * 12, [1] * 12], atol=1e-12)
    ring = Centrality().fit(graph(nx.to_numpy_array(nx.cycle_graph(9)))).values_
    assert not ring.drop(columns="iterative_degree").to_numpy().any()


@pytest.mark.parametrize("neighbors", [5, "all"])
def test_an_attached_patient_is_described_by_its_exact_values(neighbors):
    values = groups(26, gap=0.5)[0]
    fitted = network(values[:24], neighbors=neighbors)
    edges = fitted.attach(profiles(values[24:], 24))
    described = Centrality(standardize=False).fit(fitted.graph_).describe(edges)
    for patient in range(2):
        joined = np.zeros((25, 25))
        joined[:24, :24] = fitted.graph_.adjacency @ np.eye(24)
        joined[24, :24] = joined[:24, 24] = (edges.weights @ np.eye(24))[patient]
        expected = [column[24] for column in from_networkx(joined).values()]
        np.testing.assert_allclose(described.iloc[patient], expected, rtol=1e-8, atol=1e-10)
