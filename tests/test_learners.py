"""The AFT model's linear learners."""

import numpy as np
import pytest
from helpers import groups
from scipy import stats
from sklearn import linear_model
from sklearn.cross_decomposition import PLSRegression

from psn.models._elastic_net import ElasticNet
from psn.models._linear import LeastSquares
from psn.models._pls import PartialLeastSquares


def tenths(n):
    return np.arange(n)[None] % 10


def regression(n=80, p=120, seed=0):
    X = stats.zscore(groups(n, p, gap=0.6, seed=seed)[0])
    return X, 3 + X[:, :6] @ [1, -1, 0.8, 0.5, -0.5, 0.3] + np.random.default_rng(seed).normal(size=n)


@pytest.fixture
def seqc(reference):
    clinical = reference("input_clinical")
    return np.c_[clinical.iloc[:, :3], reference("input_genes")], np.log(clinical["os_days"].to_numpy())


@pytest.mark.parametrize(("components", "eta"), [(1, 0.5), (3, 0.7), (5, 0.9), (3, 0)])
def test_sparse_pls_matches_spls(reference, seqc, components, eta):
    X, name = stats.zscore(seqc[0][:, 3:], ddof=1), f"K{components}_eta{eta}"
    weights = PartialLeastSquares(X, [], tenths(60), [components], [eta]).fit(seqc[1])
    np.testing.assert_allclose(weights[1:], reference("spls_coefficients")[name], atol=1e-8)
    np.testing.assert_allclose(weights[0] + X @ weights[1:], reference("spls_fitted")[name], atol=1e-8)


@pytest.mark.parametrize("p", [20, 120])
def test_tuned_pls_matches_scikit_learn(p):
    X, y = regression(83, p)

    def error(k, test):
        return np.mean((PLSRegression(k, scale=False).fit(X[~test], y[~test]).predict(X[test]) - y[test]) ** 2)

    best = 1 + np.argmin([np.mean([error(k, tenths(83)[0] == fold) for fold in range(10)]) for k in range(1, 11)])
    learner = PartialLeastSquares(X, [], tenths(83), range(1, 11), [0])
    np.testing.assert_allclose(learner.fit(y)[1:], PLSRegression(best, scale=False).fit(X, y).coef_[0], atol=1e-9)


def test_sparse_pls_is_tuned_on_fits_that_never_saw_the_fold():
    X, y = regression(60, 40)
    errors = {}
    for cell in [(k, eta) for k in (1, 2, 4) for eta in (0.8, 0.4)]:
        errors[cell] = 0
        for fold in range(10):
            test = tenths(60)[0] == fold
            weights = PartialLeastSquares(X[~test], [0], tenths(54), cell[:1], cell[1:]).fit(y[~test])
            errors[cell] += np.mean((weights[0] + X[test] @ weights[1:] - y[test]) ** 2)
    learner = PartialLeastSquares(X, [0], tenths(60), [1, 2, 4], [0.4, 0.8])
    learner.fit(y)
    assert tuple(learner.chosen.values()) == min(errors, key=errors.get)


def test_least_squares_and_full_pls_match_scikit_learn():
    X, y = regression(50, 7)
    expected = linear_model.LinearRegression().fit(X, y)
    for learner in (LeastSquares(X, [2], tenths(50)), PartialLeastSquares(X, [0, 3], tenths(50), [10], [0])):
        np.testing.assert_allclose(learner.fit(y), np.r_[expected.intercept_, expected.coef_], atol=1e-9)


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_elastic_net_matches_glmnet(reference, seqc, alpha):
    X, y = seqc
    learner = ElasticNet(stats.zscore(X), [0, 1, 2], tenths(60), [alpha], None, 1e-20)
    penalties, expected = np.array([0.1, 0.05, 0.02]), reference("glmnet_coefficients")
    for penalty, (_, _, beta) in zip(penalties, learner.walk(y, alpha, penalties), strict=True):
        free = np.linalg.lstsq(np.c_[np.ones(60), X[:, :3]], y - X[:, 3:] @ (beta / X[:, 3:].std(axis=0)))[0]
        np.testing.assert_allclose(
            np.r_[free, beta / X[:, 3:].std(axis=0)], expected[f"alpha{alpha}_lambda{penalty}"], atol=1e-5
        )
    path, cv = (reference(name).query(f"alpha == {alpha}") for name in ("glmnet_path", "glmnet_cv"))
    np.testing.assert_allclose(learner.penalties(y, alpha), path["lambda"], rtol=1e-6)
    learner.tolerance = 1e-14
    error, r2, _ = zip(*learner.walk(y, alpha, learner.penalties(y, alpha)), strict=True)
    np.testing.assert_allclose(error, cv["cv_mse"], rtol=1e-3)
    np.testing.assert_allclose(r2, path["dev_ratio"], atol=5e-3)
    usual = ElasticNet(stats.zscore(X), [0, 1, 2], tenths(60), [alpha])
    usual.fit(y)
    assert usual.chosen["step"] == cv["is_min"].argmax()


@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize("p", [15, 200])
def test_the_tuned_fit_matches_scikit_learn(alpha, p):
    X, y = regression(p=p)
    learner = ElasticNet(X, [], tenths(80), [alpha])
    weights = learner.fit(y)

    def oracle(X, y, penalty):
        l1, l2 = penalty * alpha, penalty * (1 - alpha) / y.std()
        model = (
            linear_model.ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-9, max_iter=10**5)
            if l1
            else linear_model.Ridge(l2 * len(y))
        )
        model.fit(stats.zscore(X), y)
        return lambda rows: model.predict((rows - X.mean(axis=0)) / X.std(axis=0))

    def error(penalty):
        tests = [tenths(80)[0] == fold for fold in range(10)]
        return sum(((oracle(X[~test], y[~test], penalty)(X[test]) - y[test]) ** 2).sum() for test in tests)

    np.testing.assert_allclose(weights[0] + X @ weights[1:], oracle(X, y, learner.chosen["penalty"])(X), atol=0.01)
    nearby = learner.penalties(y, alpha)[max(learner.chosen["step"] - 3, 0) :][:7]
    assert error(learner.chosen["penalty"]) < min(map(error, nearby)) * 1.001


def test_stopping_early_chooses_what_the_whole_path_chooses():
    for seed in range(10):
        X, y = regression(seed=seed)
        early, whole = (ElasticNet(X, [0], tenths(80), [0.5, 1], patience) for patience in (15, None))
        np.testing.assert_array_equal(early.fit(y), whole.fit(y))
