import math
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import graph, groups, network
from sklearn.metrics import adjusted_rand_score

from psn.featurizers import Modularity
from psn.featurizers._block_model import fit_block_model
from psn.featurizers._description_length import count_blocks, degree_classes, tables_for, total_length
from psn.featurizers._spectral import cluster_estimates, discretise, laplacian_spectrum
from psn.graph import import_graph_tool


def description_length(links, labels):
    blocks = count_blocks(links.indptr, links.indices, degree_classes(links), labels.astype(np.int64))
    return total_length(blocks, links.indptr, tables_for(links))


def test_spectral_steps_match_snftool(reference):
    labels, eigenvalues = reference("snf_spectral_labels"), reference("snf_laplacian_eigenvalues")
    for name, estimates in reference("snf_cluster_estimates").groupby("network"):
        weights = reference(name, square=True)
        for k in range(2, 6):
            found = discretise(laplacian_spectrum(weights, k)[1])
            assert adjusted_rand_score(found, labels[f"{name}_k{k}"]) == 1
        np.fill_diagonal(weights, 0)
        values = laplacian_spectrum(weights, 11)[0]
        np.testing.assert_allclose(values, eigenvalues.query("network == @name")["eigenvalue"], atol=1e-8)
        for row in estimates.itertuples(index=False):
            assert cluster_estimates(values[: row.k_max + 1]) == list(row[2:])


def test_the_iterative_spectrum_matches_networkx():
    weights = network(groups(700, gap=0.4)[0], neighbors=8).graph_.adjacency
    expected = nx.normalized_laplacian_spectrum(nx.from_scipy_sparse_array(weights))[:6]
    np.testing.assert_allclose(laplacian_spectrum(weights, 6)[0], expected, atol=1e-9)


def first_partition(values):
    return values.filter(regex=r"^\D+1_").to_numpy().argmax(axis=1)


@pytest.mark.parametrize("method", ["spectral", "block_model", "leiden"])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_planted_groups_are_recovered(method, is_sparse):
    planted = nx.to_numpy_array(nx.planted_partition_graph(4, 40, 0.4, 0.01, seed=0))
    values = Modularity(methods=[method], neighbors=50).fit(graph(planted, is_sparse)).values_
    assert adjusted_rand_score(first_partition(values), np.arange(160) // 40) == 1


def test_identical_partitions_count_once_and_isolated_nodes_have_no_module():
    parts = nx.disjoint_union_all([nx.complete_graph(12), nx.empty_graph(1), nx.complete_graph(12)])
    values = (
        Modularity(methods=["spectral", "block_model", "leiden"], max_clusters=2)
        .fit(graph(nx.to_numpy_array(parts)))
        .values_
    )
    assert values.T.to_numpy().tolist() == [[1] * 12 + [0] * 13, [0] * 13 + [1] * 12]


def test_more_components_than_clusters_are_taken_by_size():
    parts = nx.disjoint_union_all([nx.complete_graph(size) for size in (3, 6, 4, 5)])
    values = Modularity(methods=["spectral"], max_clusters=2).fit(graph(nx.to_numpy_array(parts))).values_
    assert values.sum().tolist() == [6, 5]


def test_a_random_graph_is_one_block():
    random = graph(nx.to_numpy_array(nx.gnm_random_graph(200, 1200, seed=1)), True)
    assert not fit_block_model(random, 0)[0].any()


def test_description_length_is_the_log_of_peixotos_counts():
    @cache
    def partitions(total, parts):
        return (
            1
            if total == 0
            else 0
            if parts == 0 or total < 0
            else partitions(total, parts - 1) + partitions(total - parts, parts)
        )

    weights = nx.to_numpy_array(nx.karate_club_graph(), weight=None).astype(int)
    labels, degree, factorial = np.arange(34) % 3, weights.sum(axis=1), math.factorial
    ends = np.eye(3, dtype=int)[labels].T @ weights @ np.eye(3, dtype=int)[labels]
    above, below = (
        math.comb(33, 2) * factorial(34) * 34 * math.comb(6 + 78 - 1, 78),
        math.prod(map(factorial, degree)),
    )
    for r in range(3):
        above *= factorial(ends[r].sum()) * partitions(int(ends[r].sum()), int((labels == r).sum()))
        below *= 2 ** int(ends[r, r] // 2) * factorial(ends[r, r] // 2) * math.prod(map(factorial, ends[r, :r]))
        below *= math.prod(map(factorial, np.bincount(degree[labels == r])))
    actual = description_length(graph(weights, True).adjacency, labels)
    assert actual == pytest.approx(math.log(above) - math.log(below), rel=1e-12)


@pytest.mark.graph_tool
@pytest.mark.parametrize(("n", "blocks"), [(200, 1), (200, 7), (3000, 2), (3000, 30)])
def test_description_length_matches_graph_tool(n, blocks):
    nearest, labels = network(groups(n)[0], neighbors=10).graph_, np.arange(n) % blocks
    theirs = nearest.to_graph_tool()
    state = import_graph_tool().BlockState(theirs, b=theirs.new_vertex_property("int", vals=labels))
    assert description_length(nearest.adjacency, labels) == pytest.approx(state.entropy(), rel=1e-8)


@pytest.mark.graph_tool
def test_the_search_is_within_one_percent_of_graph_tool():
    nearest = network(groups(400, 6, gap=1.0)[0], neighbors=10).graph_
    engines = [Modularity(methods=["block_model"], engine=engine).fit(nearest) for engine in ("builtin", "graph-tool")]
    ours, theirs = (description_length(nearest.adjacency, first_partition(engine.values_)) for engine in engines)
    assert ours < 1.01 * theirs


@pytest.mark.graph_tool
def test_the_graph_tool_engine_is_right_and_repeatable():
    planted = graph(nx.to_numpy_array(nx.planted_partition_graph(4, 40, 0.4, 0.01, seed=0)))
    values = Modularity(methods=["block_model"], engine="graph-tool", neighbors=50).fit(planted).values_
    assert adjusted_rand_score(first_partition(values), np.arange(160) // 40) == 1
    vague = network(groups(200, 6)[0]).graph_
    first, second = (Modularity(methods=["block_model"], engine="graph-tool").fit(vague).values_ for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
