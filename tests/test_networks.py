import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import graph, groups, ids, network, profiles
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from psn import InputError, nearest
from psn.graph import PatientGraph, as_dense
from psn.networks.inference import LayerNetwork
from psn.networks.scale_free import ScaleFreeFit, choose_power, scale_free_fit
from psn.networks.settings import NetworkSettings
from psn.networks.similarity import MEASURES
from psn.prepare.layer import PreparedLayer

LAYERS = ["genes", "transcripts", "introns"]


def rescaled(similarity):
    pairs = similarity[~np.eye(len(similarity), dtype=bool)]
    return (similarity - pairs.min()) / np.ptp(pairs) * (1 - np.eye(len(similarity)))


@pytest.mark.parametrize("layer", LAYERS)
def test_correlation_and_affinity_match_r(reference, layer):
    values = reference(f"input_{layer}")
    correlation = network(values, similarity="pearson", standardize=False, neighbors="all").graph_.adjacency
    np.testing.assert_allclose(correlation, reference(f"network_correl_{layer}", square=True), atol=1e-8)
    affinity = network(values, similarity="affinity", neighbors="all").graph_.adjacency
    np.testing.assert_allclose(affinity, reference(f"snf_affinity_{layer}", square=True) * (1 - np.eye(60)), rtol=1e-8)


def test_scale_free_index_matches_wgcna(reference):
    fits, degrees = reference("scale_free_fit"), reference("scale_free_degrees")
    small = reference("network_correl_genes", square=True)
    for row in fits.query("n_columns == 2000 or n_patients == 60").itertuples():
        found = scale_free_fit(
            (small**row.beta).sum(axis=1) if row.n_patients == 60 else degrees[f"beta{row.beta}"].to_numpy()
        )
        assert found == pytest.approx((row.truncated_adj_r2, row.slope), rel=1e-7, abs=1e-8)


def test_a_power_law_fits_and_the_slope_decides():
    index, slope = scale_free_fit(np.repeat(np.arange(1.0, 11), (10**5 / np.arange(1, 11) ** 2).astype(int)))
    assert (index, slope) == pytest.approx((1, -2), abs=1e-3)
    fits = [ScaleFreeFit(2, 0.97, 3.3), ScaleFreeFit(4, 0.5, -1), ScaleFreeFit(6, 0.91, -1), ScaleFreeFit(8, 0.95, -1)]
    assert choose_power(fits, 0.9, negative_slope=False) == (fits[0], True)
    assert choose_power(fits, 0.9, negative_slope=True) == (fits[2], True)
    assert choose_power(fits, 0.99, negative_slope=True) == (fits[3], False)


def euclidean(values):
    squares = cdist(values, values, "sqeuclidean")
    return 1 / (1 + squares / (squares.sum() / (len(values) ** 2 - len(values))))


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("measure", "oracle"),
    [
        ("pearson", np.corrcoef),
        ("spearman", lambda values: stats.spearmanr(values, axis=1).statistic),
        ("cosine", lambda values: 1 - cdist(values, values, "cosine")),
        ("euclidean", euclidean),
    ],
)
def test_measures_match_scipy(measure, oracle, standardize):
    values = (groups(30)[0] * np.arange(1, 31) + 5).round()
    actual = network(values, similarity=measure, standardize=standardize, neighbors="all", power=3).graph_.adjacency
    np.testing.assert_allclose(
        actual, rescaled(oracle(stats.zscore(values, ddof=1) if standardize else values)) ** 3, atol=1e-10
    )


def test_jaccard_matches_scipy_and_a_patient_without_calls_has_no_edges():
    calls = np.random.default_rng(0).random((40, 25)) < 0.2
    calls[:, 0] |= ~calls.any(axis=1)
    calls[3] = False
    fitted = network(calls, neighbors="all")
    expected = rescaled(1 - cdist(calls, calls, "jaccard"))
    np.testing.assert_allclose(fitted.graph_.adjacency, expected, atol=1e-12)
    assert list(map(str, fitted.notes_)) == ["jaccard similarity", "1 patients have a constant profile and no edges"]


def test_jaccard_counts_only_features_known_for_both():
    calls = np.array([[1, 1, 0, np.nan], [1, 0, 0, 1], [0, 0, 1, 0], [0, 0, 1, 0]])
    assert network(calls, neighbors="all").graph_.adjacency[0, 1] == 0.5


def test_gower_by_hand():
    table = pd.DataFrame(
        {"age": ["20", "40", "60", None], "stage": ["I", "I", "II", "III"], "sex": ["f", "m", "m", "f"]}, ids(4)
    )
    prepared = PreparedLayer("clinic", mixed=True).fit(table).transform(table)
    weights = LayerNetwork().fit(prepared, NetworkSettings(similarity="gower", neighbors="all")).graph_.adjacency
    by_hand = np.array([[0, 1.5 / 3, 0, 1 / 2], [1.5 / 3, 0, 1.5 / 3, 0], [0, 1.5 / 3, 0, 0], [1 / 2, 0, 0, 0]])
    np.testing.assert_allclose(weights, by_hand / by_hand.max(), atol=1e-12)


def test_the_sparse_network_is_the_union_of_nearest_neighbours(monkeypatch):
    monkeypatch.setattr(nearest, "_BLOCK_CELLS", 1)  # several blocks
    values = groups(150, gap=0.3)[0]
    links = kneighbors_graph(stats.zscore(values), 7, metric="correlation").toarray()
    dense, fitted = network(values, neighbors="all").graph_, network(values, neighbors=7).graph_
    np.testing.assert_allclose(fitted.adjacency.toarray(), dense.adjacency * np.maximum(links, links.T), atol=1e-12)
    np.testing.assert_allclose(dense.thinned(7).adjacency.toarray(), fitted.adjacency.toarray(), atol=1e-12)


def test_tied_neighbours_share_the_last_place_so_order_does_not_matter():
    np.testing.assert_allclose(nearest.heaviest(np.array([[5.0, 3, 3, 3, 1]]), 2).toarray(), [[5, 1, 1, 1, 0]])
    calls = np.random.default_rng(1).random((60, 6)) < 0.3
    order = np.random.default_rng(2).permutation(60)
    first, second = (as_dense(network(rows, neighbors=4).graph_.adjacency) for rows in (calls, calls[order]))
    np.testing.assert_allclose(first[np.ix_(order, order)], second)


def test_attaching_takes_the_nearest_nodes_and_those_whose_radius_holds_the_patient():
    values = groups(100, gap=0.3)[0]
    scores = (values - values[:80].mean(axis=0)) / values[:80].std(axis=0)
    similarity = np.corrcoef(scores)
    among, to_new = similarity[:80, :80][~np.eye(80, dtype=bool)].reshape(80, 79), similarity[80:, :80]
    linked = (to_new >= np.sort(to_new, axis=1)[:, [-5]]) | (to_new >= np.sort(among, axis=1)[:, -5])
    expected = np.clip((to_new - among.min()) / np.ptp(among), 0, 1) ** 2
    for neighbors, mask in ((5, linked), ("all", 1)):
        edges = network(values[:80], neighbors=neighbors, power=2).attach(profiles(values[80:], 80))
        np.testing.assert_allclose(as_dense(edges.weights), expected * mask, atol=1e-12)


def test_too_many_neighbours_are_clamped_with_a_warning():
    assert "warning: 10 patients allow 9 neighbours, not 20" in map(str, network(groups(10)[0]).notes_)


@pytest.mark.parametrize(
    "weights", [[[0, -0.5], [-0.5, 0]], [[0, 1], [0.5, 0]], [[1, 1], [1, 1]], [[0, np.nan], [np.nan, 0]]]
)
def test_a_graph_refuses_weights_that_break_its_contract(weights):
    with pytest.raises(InputError, match="Edge weights must be"):
        graph(np.array(weights))


def test_conversions_keep_nodes_and_weights():
    weights = np.array([[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])
    converted = graph(weights).to_networkx()
    assert list(converted) == list(ids(3))
    assert list(converted.edges(data="weight")) == [("P00000", "P00001", 0.5)]
    converted = graph(weights, True).to_igraph()
    assert (converted.vs["name"], converted.get_edgelist(), converted.es["weight"]) == (list(ids(3)), [(0, 1)], [0.5])


@pytest.mark.graph_tool
def test_conversion_to_graph_tool():
    converted = graph(np.array([[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])).to_graph_tool()
    assert list(converted.vp["name"]) == list(ids(3))
    assert converted.get_edges([converted.ep["weight"]]).tolist() == [[0, 1, 0.5]]


def test_a_sparse_network_never_holds_all_similarities():
    values = groups(8000, 12)[0]
    tracemalloc.start()
    network(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 8000**2 / 3


@pytest.mark.parametrize("similarity", ["pearson", "spearman", "cosine"])
def test_a_network_leaves_its_profiles_unchanged(similarity):
    values = groups(30, 12)[0]
    given = values.copy()
    measure = MEASURES[similarity](standardize=False).fit(values)
    assert np.array_equal(values, given)
    np.testing.assert_allclose(np.diag(measure.compare(measure.embed(values))), 1)


@pytest.mark.parametrize("similarity", MEASURES)
def test_half_of_the_comparisons_give_the_others(similarity):
    values = groups(30, 12)[0]
    values = np.where(values > 2, np.nan, values > 0 if similarity == "jaccard" else values)
    measure = network(values, similarity=similarity).similarity_
    whole = measure.compare_nodes(slice(None))
    np.testing.assert_allclose(measure.roughly().compare_onward(slice(7, 19)), whole.T[7:19, 7:], atol=1e-6)


def test_an_edge_that_a_sparse_matrix_lists_twice_is_one_edge():
    twice = sparse.csr_array(([0.25, 0.5, 0.75], [1, 1, 0], [0, 2, 3]))
    assert PatientGraph(ids(2), twice).adjacency.data.tolist() == [0.75, 0.75]
