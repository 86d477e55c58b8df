"""What holds for every featurizer."""

import numpy as np
import pandas as pd
import pytest
from helpers import graph, groups, network, profiles
from sklearn.linear_model import Ridge

from psn.featurizers import Centrality, Diffusion, Modularity, Node2Vec
from psn.networks.fusion import MeanFusion, SimilarityNetworkFusion

FEATURIZERS = [Centrality, Node2Vec, Diffusion, Modularity]


@pytest.fixture(scope="module", params=["sparse", "dense", "mean", "snf", "sparse-snf"])
def attached(request):
    values, labels = groups(500, 80, gap=0.45)
    settings = {"neighbors": "all", "power": 6} if request.param in ("dense", "snf") else {}
    halves = np.hsplit(values, 1 if request.param in ("sparse", "dense") else 2)
    views = [network(half[:250], **settings) for half in halves]
    edges = [view.attach(profiles(half[250:], 250)) for view, half in zip(views, halves, strict=True)]
    if len(views) == 1:
        return edges[0], labels
    fusion = MeanFusion() if request.param == "mean" else SimilarityNetworkFusion(thin_to=None if settings else 20)
    return fusion.fit([view.graph_ for view in views]).attach(*edges), labels


@pytest.mark.parametrize("featurizer", FEATURIZERS)
def test_training_and_attached_patients_have_the_same_spread(featurizer, attached):
    edges, labels = attached
    fitted = featurizer().fit(edges.graph)
    train, new = fitted.extend(edges.graph.own_edges()), fitted.extend(edges)
    assert 0.8 < np.sqrt(new.var().sum() / train.var().sum()) < 1.25
    train, new = ((table - train.mean()) / (train.std() + 1e-12) for table in (train, new))
    model = Ridge(alpha=10 * train.shape[1]).fit(train, labels[:250] == 0)
    assert 0.8 < model.predict(new).std() / model.predict(train).std() < 1.25


@pytest.mark.parametrize("featurizer", FEATURIZERS)
def test_dense_and_sparse_storage_give_the_same_features(featurizer):
    weights = network(groups(60, gap=0.4)[0], neighbors=6).graph_.adjacency.toarray()
    weights[5] = weights[:, 5] = 0
    dense, sparse = (featurizer().fit(graph(weights, is_sparse)) for is_sparse in (False, True))
    pd.testing.assert_frame_equal(dense.values_, sparse.values_, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(dense.extend(graph(weights).own_edges()).iloc[5], dense.values_.mean(), atol=1e-12)


@pytest.mark.parametrize("featurizer", FEATURIZERS)
@pytest.mark.parametrize("weights", [np.zeros((4, 4)), 1 - np.eye(2), 1 - np.eye(3)], ids=["empty", "pair", "triangle"])
def test_the_smallest_graphs_give_finite_features(featurizer, weights):
    values = featurizer().fit(graph(weights)).values_
    assert len(values) == len(weights)
    assert np.isfinite(values.to_numpy()).all()
