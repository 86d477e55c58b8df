from itertools import combinations

import numpy as np
import pytest
from helpers import graph, groups, network

from psn.featurizers import Diffusion


def kernel(weights, sigma2=1.0):
    return np.linalg.inv(np.eye(len(weights)) + sigma2 * (np.diag(weights.sum(axis=1)) - weights))


@pytest.fixture
def weights():
    weights = network(groups(60, gap=3)[0], neighbors=5).graph_.adjacency.toarray()  # three components
    weights[0] = weights[:, 0] = 0
    return weights


@pytest.mark.parametrize(("is_sparse", "limit"), [(False, 100), (True, 100), (True, 0)], ids=["dense", "sparse", "cg"])
def test_columns_are_the_kernel_times_the_seeds(monkeypatch, weights, is_sparse, limit):
    monkeypatch.setattr("psn.limits.EXACT_UP_TO", limit)
    featurizer = Diffusion(sigma2=2.5)
    seeds = featurizer.seeds(60)
    assert seeds.shape == (60, 1000)
    assert (seeds.sum(axis=0) == 6).all()
    assert len(np.unique(seeds, axis=1).T) > 990
    values = featurizer.fit(graph(weights, is_sparse)).values_
    np.testing.assert_allclose(values, kernel(weights, 2.5) @ seeds, atol=1e-9 if limit else 2e-6)
    np.testing.assert_allclose(values.sum(), 6, rtol=1e-8 if limit else 1e-5)


def test_z_scores_use_the_moments_over_all_seed_sets():
    weights = network(groups(8)[0], neighbors=2).graph_.adjacency.toarray()
    every = kernel(weights) @ np.array([np.isin(range(8), chosen) for chosen in combinations(range(8), 3)]).T
    featurizer = Diffusion(columns=20, seed_share=3 / 8, score="z")
    expected = (kernel(weights) @ featurizer.seeds(8) - every.mean(axis=1)[:, None]) / every.std(axis=1)[:, None]
    np.testing.assert_allclose(featurizer.fit(graph(weights)).values_, expected, atol=1e-10)


def test_sampled_z_scores_are_close_to_the_exact_ones(monkeypatch, weights):
    exact = Diffusion(score="z").fit(graph(weights, True))
    monkeypatch.setattr("psn.limits.EXACT_UP_TO", 0)
    np.testing.assert_allclose(
        Diffusion(score="z").fit(graph(weights, True)).values_, exact.values_, rtol=0.15, atol=1e-4
    )
