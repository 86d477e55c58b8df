import tracemalloc

import numpy as np
import pytest
from helpers import graph, groups, network
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from psn.featurizers import Node2Vec, _skipgram
from psn.featurizers._walks import alias_tables, random_walks

WEIGHTS = np.array([[0, 2, 1, 0, 0], [2, 0, 0.5, 3, 0], [1, 0.5, 0, 0, 0], [0, 3, 0, 0, 1], [0, 0, 0, 1, 0]])


@pytest.mark.parametrize(("p", "q"), [(1, 4), (4, 1), (0.5, 2), (3, 0.25), (200, 100)])
@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS + 0.2 * (1 - np.eye(5))], ids=["sparse", "complete"])
def test_steps_have_their_exact_frequencies(weights, p, q):
    walks = random_walks(weights, p, q, 4000, 20, np.random.default_rng(0))
    counts, first = np.zeros((5, 5, 5)), np.zeros((5, 5))
    np.add.at(counts, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    np.add.at(first, (walks[:, 0], walks[:, 1]), 1)
    cases = [(first[v], weights[v]) for v in range(5)]
    for t, v in np.argwhere(weights):
        cases.append(
            (counts[t, v], weights[v] * [1 / p if x == t else 1 if weights[t, x] else 1 / q for x in range(5)])
        )
    for seen, mass in cases:
        expected = seen.sum() * mass / mass.sum()
        assert (np.abs(seen - expected) <= 4.5 * np.sqrt(expected)).all()


def test_alias_tables_hold_the_exact_probabilities():
    random = np.random.default_rng(0)
    for weights in (random.random(50) ** 8, np.ones(7), np.array([3.0])):
        keep, alias = alias_tables(np.array([0, len(weights)], np.int32), weights)
        chance = np.minimum(keep, 1) + np.bincount(alias, 1 - np.minimum(keep, 1), len(weights))
        np.testing.assert_allclose(chance / len(weights), weights / weights.sum(), atol=1e-7)


@pytest.mark.parametrize("table_up_to", [0, 10**6], ids=["pair-by-pair", "table"])
@pytest.mark.parametrize("settings", [{"neighbors": 10}, {"neighbors": "all", "power": 6}], ids=["sparse", "dense"])
def test_planted_groups_are_recovered(monkeypatch, table_up_to, settings):
    monkeypatch.setattr("psn.limits.EXACT_UP_TO", table_up_to)
    values, labels = groups(150, gap=0.8)
    embedding = Node2Vec().fit(network(values, **settings).graph_).values_
    assert embedding.shape == (150, 256)
    assert cross_val_score(KNeighborsClassifier(metric="cosine"), embedding, labels).mean() > 0.93


def test_the_table_solver_reaches_the_objective_of_word2vec(monkeypatch):
    """Both solvers are scored by the objective written out plainly, on the same walks."""
    weights = network(groups(200, gap=0.5)[0], neighbors=10).graph_.adjacency
    walks = random_walks(weights, 1, 1, 10, 80, np.random.default_rng(0))
    pairs = np.zeros((200, 200))
    for gap in range(1, 11):
        np.add.at(pairs, (walks[:, :-gap], walks[:, gap:]), (11 - gap) / 10)
    pairs += pairs.T
    noise = np.bincount(walks.ravel()) ** 0.75
    negatives = 5 * np.outer(pairs.sum(axis=1), noise / noise.sum())
    monkeypatch.setattr(_skipgram, "_SUBSAMPLING", 1.0)
    losses = []
    for limit in (0, 10**6):
        monkeypatch.setattr("psn.limits.EXACT_UP_TO", limit)
        words, contexts = _skipgram.embed(walks.copy(), 200, 128, 10, 5, np.random.default_rng(1))
        x = words @ contexts.T
        losses.append((pairs * np.logaddexp(0, -x) + negatives * np.logaddexp(0, x)).sum() / pairs.sum())
    assert losses[0] < 0.7 * 6 * np.log(2)
    assert losses[1] <= losses[0]


def test_memory_follows_the_edges_on_a_complete_graph():
    weights = 1 - np.eye(1000)
    random_walks(WEIGHTS, 0.5, 2, 1, 3, np.random.default_rng(0))
    tracemalloc.start()
    Node2Vec(runs=[(0.5, 2)], dimensions=8).fit(graph(weights))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * weights.nbytes


def test_thinning_equals_walking_on_the_thinned_graph():
    dense = network(groups(40)[0], neighbors="all").graph_
    thinned, direct = Node2Vec(neighbors=5).fit(dense), Node2Vec().fit(dense.thinned(5))
    np.testing.assert_array_equal(thinned.values_, direct.values_)
