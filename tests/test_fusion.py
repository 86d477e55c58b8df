import numpy as np
import pytest
from helpers import graph, groups, ids, network, profiles

from psn.graph import PatientGraph, as_dense
from psn.models.propagation import propagate
from psn.networks.fusion import MeanFusion, SimilarityNetworkFusion

LAYERS = ["genes", "transcripts", "introns"]


def snf(graphs, **options):
    return SimilarityNetworkFusion(**options).fit(graphs)


@pytest.mark.parametrize(
    ("inputs", "power", "expected"),
    [
        ("snf_affinity", 1, "snf_fused_affinity"),
        ("network_correl", 1, "snf_fused_correl"),
        ("network_correl", 6, "snf_fused_correl_beta6"),
    ],
)
def test_snf_matches_snftool(reference, inputs, power, expected):
    off = 1 - np.eye(60)
    fused = snf([graph(reference(f"{inputs}_{layer}", square=True) ** power * off) for layer in LAYERS])
    np.testing.assert_allclose(fused.graph_.adjacency, reference(expected, square=True) * off, rtol=1e-7, atol=1e-10)


def test_label_propagation_matches_group_predict(reference):
    views = [
        network(reference(f"input_{layer}"), similarity="affinity", affinity={"squared": True}, neighbors="all").graph_
        for layer in LAYERS
    ]
    weights = snf(views).graph_.adjacency + np.eye(60) / 2
    known = np.eye(2)[reference("input_clinical")["high_risk"]] * (np.arange(60) < 40)[:, None]
    expected = reference("snf_group_predict")
    np.testing.assert_allclose(propagate(weights, known, 0.9), expected.filter(like="spread_score"), atol=1e-8)
    np.testing.assert_allclose(propagate(weights, known), expected.filter(like="clamped_score"), atol=1e-8)


def plain_snf(views, members, n, k, iterations):
    """The definition with dense products, each view on its own patients."""

    def normalise(matrix):
        matrix = matrix * (1 - np.eye(len(matrix)))
        matrix = matrix / (2 * matrix.sum(axis=1, keepdims=True)) + np.eye(len(matrix)) / 2
        return (matrix + matrix.T) / 2

    def mean(states, which):
        total, count = np.zeros((2, n, n))
        for v in which:
            total[np.ix_(members[v], members[v])] += states[v]
            count[np.ix_(members[v], members[v])] += 1
        return total / np.maximum(count, 1), count

    states = [normalise(view) for view in views]
    local = [state * (state >= np.sort(state, axis=1)[:, [-k]]) for state in states]
    local = [kernel / kernel.sum(axis=1, keepdims=True) for kernel in local]
    for _ in range(iterations):
        following = []
        for v, own in enumerate(members):
            others, count = (part[np.ix_(own, own)] for part in mean(states, set(range(len(views))) - {v}))
            following.append(normalise(local[v] @ np.where(count > 0, others, states[v]) @ local[v].T))
        states = following
    return normalise(mean(states, range(len(views)))[0]) * (1 - np.eye(n))


@pytest.mark.parametrize("spans", [[(0, 70)] * 3, [(0, 50), (20, 70), (10, 60)]], ids=["complete", "missing-layers"])
def test_snf_matches_its_definition(spans):
    values = np.hsplit(groups(70, 60)[0], 3)
    graphs = [
        network(part[a:b], a, neighbors="all", power=4).graph_ for part, (a, b) in zip(values, spans, strict=True)
    ]
    expected = plain_snf([view.adjacency for view in graphs], [np.arange(*span) for span in spans], 70, 8, 7)
    fused = snf(graphs, neighbors=8, iterations=7).graph_
    assert fused.patients.equals(ids(70))
    np.testing.assert_allclose(fused.adjacency, expected, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_mean_runs_over_the_views_that_hold_both_patients(is_sparse):
    first = graph(np.array([[0, 0.2, 0.4], [0.2, 0, 0.6], [0.4, 0.6, 0]]), is_sparse)
    second = PatientGraph(ids(3, 1), graph(np.array([[0, 1.0, 0.3], [1, 0, 0], [0.3, 0, 0]]), is_sparse).adjacency)
    fused = MeanFusion().fit([first, second])
    expected = [[0, 0.2, 0.4, 0], [0.2, 0, 0.8, 0.3], [0.4, 0.8, 0, 0], [0, 0.3, 0, 0]]
    np.testing.assert_allclose(as_dense(fused.graph_.adjacency), expected)
    np.testing.assert_allclose(as_dense(fused.attach(first.own_edges(), second.own_edges()).weights), expected)


@pytest.mark.parametrize("lacks_a_layer", [False, True])
@pytest.mark.parametrize("method", [MeanFusion, SimilarityNetworkFusion])
def test_an_attached_patient_gets_the_neighbours_that_a_refit_would_give(method, lacks_a_layer):
    random = np.random.default_rng(0)
    hidden = random.normal(size=(130, 4))
    layers = [hidden @ random.normal(size=(4, 40)) + random.normal(size=(130, 40)) for _ in range(3)]
    settings = {"neighbors": "all", "power": 6}
    views = [network(layer[:120], **settings) for layer in layers]
    fused = method().fit([view.graph_ for view in views])
    overlaps = []
    for patient in range(120, 130):
        rows = [layer[[patient]][: 0 if lacks_a_layer and at == 2 else 1] for at, layer in enumerate(layers)]
        attached = fused.attach(
            *(view.attach(profiles(row, 120)) for view, row in zip(views, rows, strict=True))
        ).weights[0]
        refit = method().fit(
            [network(np.r_[layer[:120], row], **settings).graph_ for layer, row in zip(layers, rows, strict=True)]
        )
        overlaps.append(len(set(np.argsort(-attached)[:10]) & set(np.argsort(-refit.graph_.adjacency[120])[:10])) / 10)
    assert np.mean(overlaps) >= 0.8
