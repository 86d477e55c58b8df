"""The learnt similarity, against scikit-learn's Gaussian process and on simulations whose truth is known."""

import numpy as np
import pytest
from helpers import groups, lifetimes, network, profiles
from sklearn.gaussian_process import GaussianProcessClassifier, kernels

from psn import limits
from psn.measures.concordance import concordance
from psn.models import _laplace, similarity
from psn.models._factors import Block, slow_modes
from psn.models.similarity import LearntSimilarity
from psn.tasks.label.outcome import ClassScores
from psn.tasks.survival.outcome import RiskScores


def layers(rows=slice(None), **tables):
    return [Block(name, "layer", name, table[rows]) for name, table in tables.items()]


def total(latent):
    return sum(map(np.nan_to_num, latent.terms.values()))[:, 0]


@pytest.mark.parametrize("solver", [_laplace.AmongPatients, _laplace.AmongColumns])
def test_the_fit_is_scikit_learns_gaussian_process(solver, monkeypatch):
    monkeypatch.setattr(similarity, "solver_for", solver)
    X, y = groups(80, 20, k=2, gap=0.4)
    model = LearntSimilarity(rounds=0).fit(layers(genes=X), y, ClassScores(np.arange(2)))
    rows = model.anchor_rows_[:, 1:].astype(float) * np.sqrt(model.weights_[1])
    oracle = GaussianProcessClassifier(kernels.DotProduct(np.sqrt(10), "fixed")).fit(rows, y).base_estimator_
    expected = (rows @ rows.T + 10) @ (oracle.y_train_ - oracle.pi_)
    found = model.predict(layers(genes=X))
    np.testing.assert_allclose(total(found) + model.coefficients_[0], expected, atol=1e-3)
    inverse = np.linalg.inv(rows @ rows.T + 10 + np.diag(1 / oracle.W_sr_**2))
    variance = np.diag(rows @ rows.T - rows @ rows.T @ inverse @ rows @ rows.T)
    np.testing.assert_allclose(found.variance, variance, rtol=1e-2)
    weighted_sum = model.similarities(layers(genes=X)) @ model.residuals_[:, 0]
    np.testing.assert_allclose(weighted_sum, total(found), atol=1e-3)


def test_the_weights_find_the_useful_layer_and_the_uncertainty_holds():
    covered = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        useful, noise = random.normal(size=(700, 30)), random.normal(size=(700, 30))
        risk = useful @ random.normal(0, 0.2, 30)
        y = lifetimes(risk, seed, 0.3)
        model = LearntSimilarity().fit(layers(slice(300), useful=useful, noise=noise), y[:300], RiskScores())
        assert model.weights_[1] > 2 * model.weights_[2] >= 0
        new = model.predict(layers(slice(300, None), useful=useful, noise=noise))
        covered.append(np.mean(np.abs(total(new) - (risk[300:] - risk[:300].mean())) < 1.96 * np.sqrt(new.variance)))
        lacking = model.predict(layers(slice(300, None), useful=useful * np.nan, noise=noise))
        assert np.isnan(lacking.terms["useful"]).all()
        assert lacking.variance.mean() > 2 * new.variance.mean()
    assert 0.9 < np.mean(covered) < 0.995


def test_diffusion_finds_what_no_straight_line_can():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 2))
    y = lifetimes(1.5 * np.sign(X.prod(axis=1)), censoring=0.2)
    fitted = network(X[:300], neighbors=10)
    edges = fitted.graph_.own_edges(), fitted.attach(profiles(X[300:], 300))

    def held_out(with_network):
        train, test = (
            layers(rows, genes=X) + [Block("genes", "network", "genes", given)] * with_network
            for rows, given in zip((slice(300), slice(300, None)), edges, strict=True)
        )
        risk = total(LearntSimilarity().fit(train, y[:300], RiskScores()).predict(test))
        return concordance(y["time"][300:].copy(), y["event"][300:].copy(), risk)[0]

    assert held_out(False) < 0.58 < 0.68 < held_out(True)


def test_the_slow_modes_span_the_walks_leading_eigenvectors():
    graph = network(groups(200, 20, k=5, gap=1)[0]).graph_
    root = np.sqrt(graph.degree)
    leading = np.linalg.eigh(graph.adjacency.toarray() / np.outer(root, root))[1][:, -15:]
    assert np.linalg.svd(leading.T @ (root[:, None] * slow_modes(graph, 0)))[1].min() > 0.99


def test_one_extreme_patient_does_not_take_over():
    random = np.random.default_rng(0)
    calls = (random.random((200, 300)) < 0.03).astype(float)
    calls[0] = 1
    model = LearntSimilarity().fit(layers(calls=calls), lifetimes(np.zeros(200)), RiskScores())
    itself = model.similarities(layers(calls=calls)).diagonal()
    assert itself[0] < 3 * np.median(itself)


def test_the_low_rank_form_agrees_with_the_exact_one(monkeypatch):
    random = np.random.default_rng(0)
    hidden = random.normal(size=(1500, 10))
    X = hidden @ random.normal(size=(10, 700)) + 3 * random.normal(size=(1500, 700))
    y = lifetimes(hidden[:, 0], censoring=0.3)

    def predicted():
        model = LearntSimilarity().fit(layers(slice(1200), genes=X), y[:1200], RiskScores())
        return model, model.predict(layers(slice(1200, None), genes=X))

    exact = predicted()[1]
    monkeypatch.setattr(limits, "EXACT_UP_TO", 500)
    monkeypatch.setattr(_laplace, "_EXACT_HESSIAN_UP_TO", 0)
    model, found = predicted()
    assert (model.anchor_rows_.shape, model.notes_[0].level) == ((1000, 513), "approximate")
    assert np.corrcoef(total(exact), total(found))[0, 1] > 0.99
    assert np.mean((total(found) - hidden[1200:, 0]) ** 2) < found.variance.mean() < exact.variance.mean()
