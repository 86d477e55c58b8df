"""What replaces the exact methods in a large cohort, here forced on a small one and set beside them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, graph, groups, lifetimes, network, profiles, quick_study
from scipy import sparse, stats

import psn
from psn import limits
from psn.demo import simulate
from psn.featurizers import Centrality, Diffusion, Modularity, Node2Vec
from psn.measures.bootstrap import in_chunks, resample_counts
from psn.models import RandomForest, SupportVectorMachine, SupportVectorSurvival
from psn.models._pls import PartialLeastSquares, TallPartialLeastSquares
from psn.nearest import entry_rows
from psn.networks.fusion import SimilarityNetworkFusion
from psn.networks.shortlist import shortlist
from psn.networks.similarity import Cosine


@pytest.fixture
def both(monkeypatch):
    def exact_and_approximate(work, limit=100):
        exact = work()
        with monkeypatch.context() as patch:
            patch.setattr(limits, "EXACT_UP_TO", limit)
            return exact, work()

    return exact_and_approximate


@pytest.fixture(scope="module")
def cohort():
    return simulate(2000, 100)


def recall(exact, found):
    return ((exact != 0) * (found != 0)).sum() / (exact != 0).sum()


@pytest.mark.parametrize("similarity", ["pearson", "spearman", "cosine", "euclidean", "affinity", "gower"])
def test_the_shortlist_gives_the_exact_network_and_attachments(both, similarity):
    values = groups(500, 300)[0]

    def edges():
        fitted = network(values[:400], similarity=similarity, neighbors=7)
        return sparse.vstack([fitted.graph_.adjacency, fitted.attach(profiles(values[400:], 400)).weights]).toarray()

    np.testing.assert_allclose(*both(edges), atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_shortlists_hold_the_largest_values_whatever_the_ties(seed):
    random = np.random.default_rng(seed)
    rough = random.integers(-10, [1, 3, 50, 10**6][seed], (40, 700)) / 10.0  # zeros tie even after the lots
    rough[:, ::97] = np.sort(random.uniform(size=8))
    found = shortlist(Cosine(), rough, rough, 6, np.full(700, np.inf))
    assert np.array_equal(found.data, rough[entry_rows(found), found.indices])
    np.testing.assert_array_equal(np.sort(found.data.reshape(40, 12)), np.sort(rough)[:, -12:])


def test_ties_neither_fill_the_graph_nor_follow_the_ids(both):
    calls = np.repeat(np.eye(2), 500, axis=0)
    exact, capped = both(lambda: network(calls, neighbors=5))
    assert capped.graph_.adjacency.nnz <= 20 * 1000 < exact.graph_.adjacency.nnz
    source, target, _ = capped.graph_.edge_arrays()
    assert np.array_equal(calls[source], calls[target])
    assert np.abs(source - target).mean() == pytest.approx(500 / 3, rel=0.1)
    batch, alone = (capped.attach(profiles(rows)).weights.toarray() for rows in (calls[490:510], calls[505:506]))
    np.testing.assert_array_equal(batch[15], alone[0])
    assert np.count_nonzero(alone) == 10


@pytest.mark.parametrize("layer", ["expression", "mutations"])
def test_sampled_centralities_rank_patients_as_the_exact_ones_do(both, cohort, layer):
    weights = network(cohort[1][layer][:1995].astype(float), neighbors=10).graph_.adjacency
    apart = graph(sparse.block_diag([weights, 1 - np.eye(4), [[0]]], "csr"), is_sparse=True)
    exact, found = both(lambda: Centrality(standardize=False).fit(apart))
    assert exact.values_.corrwith(found.values_, method="spearman").min() > 0.95
    np.testing.assert_allclose(found.values_.mean(), exact.values_.mean(), rtol=0.15)
    np.testing.assert_allclose(found.values_[-5:], exact.values_[-5:], atol=1e-12)
    assert (len(exact.notes_), len(found.notes_)) == (0, 4)


def test_sparse_snf_finds_the_same_edges_with_a_layer_missing_for_some(both, cohort):
    graphs = [network(table[:1000].astype(float)).graph_ for table in cohort[1].values()]
    exact, found = both(lambda: SimilarityNetworkFusion(thin_to=20).fit(graphs))
    assert recall(exact.graph_.adjacency, found.graph_.adjacency) > 0.95
    assert found.graph_.degree.sum() == pytest.approx(exact.graph_.degree.sum(), rel=0.03)
    assert recall(*(own.attach(*(view.own_edges() for view in graphs)).weights for own in (exact, found))) > 0.95


def test_averaged_kernel_machines_rank_patients_as_one_does(both):
    X, labels = groups(1200, 20, k=2, gap=0.4)
    machine, y = SupportVectorMachine(costs=[1, 4], gammas=[0.25, 1]), lifetimes(X[:, :5].sum(axis=1) / 2)
    regression = SupportVectorSurvival(train_on="all", iterations=2, imputations=2)
    for work in (
        lambda: machine.fit(X[:900], labels[:900]).decision_function(X[900:]),
        lambda: regression.fit(X[:900], y[:900]).predict(X[900:]),
    ):
        assert stats.spearmanr(*both(work, 450))[0] > 0.95
    assert "2 kernel machines" in machine.notes_[0].text
    held_out = both(lambda: machine.fit_out_of_fold(X, labels, np.arange(1200)[None] // 2 % 3)[0, :, 1], 450)
    assert stats.spearmanr(*held_out)[0] > 0.9


def test_trees_on_parts_of_the_cohort_are_smaller_and_still_learn():
    X, labels = groups(1000)
    whole, capped = (RandomForest(trees=50, part_size=most).fit(X, labels) for most in (1000, 100))
    assert len(capped.forest_.left) < len(whole.forest_.left) / 2
    assert (capped.out_of_bag_.argmax(axis=1) == labels).mean() > 0.95


@pytest.mark.parametrize("repeats", [1, 2])
def test_pls_on_the_normal_equations_is_pls(repeats):
    X, random = groups(300, 12)[0], np.random.default_rng(1)
    X[:, 5] = X[:, 4]
    y, folds = X @ random.normal(size=12) + 3 * random.normal(size=300), random.integers(5, size=(repeats, 300))
    for components in ([1], [3], [30], range(1, 7)):
        tall, plain = (
            TallPartialLeastSquares(X, [0, 2], folds, components),
            PartialLeastSquares(X, [0, 2], folds, components, [0]),
        )
        np.testing.assert_allclose(tall.fit(y), plain.fit(y), atol=1e-7)


def test_resamples_in_chunks_are_those_at_once():
    counts, values = resample_counts(30_000, 200, 0), np.arange(30_000.0)
    np.testing.assert_array_equal(in_chunks(lambda own: {"sum": own @ values}, counts)["sum"], counts @ values)


def test_a_large_study_names_its_approximations_and_predicts_alone_as_in_a_batch(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "EXACT_UP_TO", 100)
    config = quick_study(300, fusion={"method": "snf"})
    study = psn.run(config, tmp_path, progress=False)
    named, page = study.info()["approximations"], (tmp_path / "report.html").read_text("utf-8")
    for method in ("shortlist", "load", "current_flow_betweenness", "SNF", "kernel machines"):
        assert any(method in note for note in named)
    assert "approximate: load" in page
    test = study.predictions.index
    batch, alone = (study.predict(*as_new(config, who)).select_dtypes("number") for who in (test, test[7:8]))
    pd.testing.assert_frame_equal(batch.loc[alone.index], alone, atol=1e-9)
    np.testing.assert_allclose(batch["os_risk"], study.predictions["os_risk"], atol=1e-9)
    assert study.features("fused", attached=True).notna().all(axis=None)


def test_no_step_on_the_sparse_path_holds_a_square_array():
    n, peaks = 12_000, []
    values = groups(n, 10)[0]
    featurizers = (
        Centrality(),
        Diffusion(columns=8, score="z"),
        Modularity(methods=["spectral"]),
        Node2Vec(walks=1, dimensions=4, neighbors=3),
    )
    for rows in (2001, n):  # the first round compiles
        tracemalloc.start()
        fitted = network(values[:rows], neighbors=5)
        edges = fitted.attach(profiles(values[:rows]))
        for featurizer in featurizers:
            featurizer.fit(fitted.graph_).extend(edges)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * n * n  # half of one in single precision
