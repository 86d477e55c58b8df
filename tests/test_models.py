import numpy as np
import pytest
from helpers import graph, groups, lifetimes, network
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from psn import models
from psn.folds import stratified_folds
from psn.models.base import Neighbourhoods
from psn.outcomes import survival_target


@pytest.mark.parametrize(("p", "classes"), [(8, 2), (8, 3), (200, 2), (200, 4)])
def test_lda_matches_scikit_learn_also_when_singular(p, classes):
    X, y = groups(100, p, classes, gap=0.3)
    X = np.c_[X, X[:, 0], np.zeros(100)]
    expected = LinearDiscriminantAnalysis().fit(X[:61], y[:61])
    actual = models.LinearDiscriminant().fit(X[:61], y[:61])
    prior = np.log(expected.priors_)
    # scikit-learn divides the pooled scatter by n or by n − classes, depending on its version; MASS by the latter.
    ours, theirs = (
        np.diff(scores - prior, axis=1)
        for scores in (np.log(actual.predict_proba(X[61:])), expected.predict_log_proba(X[61:]))
    )
    assert any(np.allclose(ours, theirs * factor, atol=1e-7) for factor in (1, (61 - classes) / 61))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kernel", "cost", "gamma"), [("rbf", 1, 1), ("rbf", 256, 0.25), ("rbf", 2**-8, 4), ("linear", 0.25, 1)]
)
def test_svm_matches_libsvm(classes, kernel, cost, gamma):
    X, y = groups(130, 12, classes, gap=0.4)
    scores = (X - X[:91].mean(axis=0)) / X[:91].std(axis=0, ddof=1)
    expected = SVC(kernel=kernel, C=cost, gamma=gamma / 12, tol=1e-9).fit(scores[:91], y[:91])
    actual = models.SupportVectorMachine(kernel=kernel, costs=[cost], gammas=[gamma], tolerance=1e-9).fit(
        X[:91], y[:91]
    )
    np.testing.assert_allclose(actual.decision_function(X[91:]), expected.decision_function(scores[91:]), atol=2e-4)


def test_the_svm_grid_picks_what_a_grid_search_picks():
    X, y = groups(100, 10, 2, gap=0.3, seed=3)
    folds = stratified_folds(y, 5, 0)
    actual = models.SupportVectorMachine(tolerance=1e-7)
    actual.fit_out_of_fold(X, y, folds)
    grid = {"C": actual.costs, "gamma": np.array(actual.gammas) / 10}
    search = GridSearchCV(SVC(tol=1e-7), grid, scoring="balanced_accuracy", cv=PredefinedSplit(folds[0])).fit(
        stats.zscore(X, ddof=1), y
    )
    chosen = search.cv_results_["params"].index({"C": actual.cost_, "gamma": actual.gamma_})
    assert search.cv_results_["mean_test_score"][chosen] == pytest.approx(search.best_score_)


def test_on_noise_out_of_fold_scores_stay_well_below_the_winning_cells():
    found = []
    for seed in range(40):
        X, y = groups(60, 10, 2, gap=0, seed=seed)
        tuned, folds = models.SupportVectorMachine(), stratified_folds(y, 5, seed, 2)
        scores = tuned.fit_out_of_fold(X, y, folds)
        winner = models.SupportVectorMachine(costs=[tuned.cost_], gammas=[10 * tuned.gamma_])
        found.append([(own.argmax(axis=2) == y).mean() for own in (scores, winner.fit_out_of_fold(X, y, folds))])
    reported, flattered = np.mean(found, axis=0) - 0.5
    assert reported < flattered / 2


@pytest.mark.parametrize(("p", "classes"), [(10, 2), (150, 2), (150, 3)])
def test_logistic_matches_scikit_learn(p, classes):
    X, y = groups(70, p, classes, gap=0.3)
    # Shrinking the columns raises the penalty from 1 to 7. For two classes scikit-learn penalises the
    # difference of our two rows of coefficients.
    scores = stats.zscore(X, ddof=1) * np.sqrt((2 if classes == 2 else 1) / 7)
    expected = LogisticRegression(tol=1e-12, max_iter=5000).fit(scores, y)
    np.testing.assert_allclose(
        models.RidgeLogistic(penalty=7).fit(X, y).predict_proba(X), expected.predict_proba(scores), atol=1e-5
    )


@pytest.mark.parametrize("p", [6, 120])
def test_cox_matches_scikit_survival_with_ties_and_free_covariates(p):
    oracle = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis
    X = groups(90, p)[0] * 3 + 1
    y = lifetimes(X[:, 0] / 4)
    y["time"] = np.ceil(y["time"] * 5)
    expected = oracle(alpha=np.r_[0, 0, np.full(p - 2, 20.0)], tol=1e-14).fit(stats.zscore(X, ddof=1), y)
    actual = models.RidgeCox(penalty=20, unpenalized=[0, 1], covariate_penalty=0).fit(X, y)
    np.testing.assert_allclose(actual.coef_[0] * X.std(axis=0, ddof=1), expected.coef_, atol=1e-6)


def test_the_ridge_penalty_follows_the_signal():
    X = groups(200, 30, gap=0)[0]
    strong, none = (models.RidgeCox().fit(X, lifetimes(slope * X.sum(axis=1))) for slope in (0.5, 0))
    assert strong.penalty_ * 50 < none.penalty_
    assert strong.score(X, lifetimes(0.5 * X.sum(axis=1), seed=1)) > 0.8


@pytest.mark.parametrize(("classes", "min_leaf"), [(2, 1), (3, 5)])
def test_the_forest_agrees_with_scikit_learn(classes, min_leaf):
    X, y = groups(400, 16, classes, gap=0.4)
    X[:, :4] = X[:, :4].round()
    expected = RandomForestClassifier(1000, min_samples_leaf=min_leaf, oob_score=True, random_state=0).fit(
        X[:200], y[:200]
    )
    actual = models.RandomForest(trees=4000, min_leaf=min_leaf).fit(X[:200], y[:200])
    # Two forests of 1,000 and 4,000 trees differ by about 0.013 through chance alone.
    assert np.abs(actual.predict_proba(X[200:]) - expected.predict_proba(X[200:])).mean() < 0.016
    assert np.abs(actual.out_of_bag_ - expected.oob_decision_function_).mean() < 0.026


def test_a_large_forest_fits_its_bags_exactly():
    X, y = groups(3000, 4, 2, gap=0)
    forest = models.RandomForest(trees=1).fit(X, y)
    assert 0.79 < (forest.predict(X) == y).mean() < 0.84  # all of the 63 % in the bag, half of the rest


def neighbourhoods(fitted, covariates=None):
    return Neighbourhoods(fitted.own_edges(), np.empty((len(fitted), 0)) if covariates is None else covariates)


def test_propagation_solves_the_harmonic_equation_and_gives_the_prior_beyond_reach():
    weights = np.zeros((8, 8))
    weights[[0, 1, 2, 3, 6], [1, 2, 3, 4, 7]] = 1
    weights[0, 5] = 1
    X = neighbourhoods(graph(weights + weights.T, True))
    model = models.LabelPropagation().fit(X[np.array([0, 4, 5])], np.array(["a", "b", "a"]))
    np.testing.assert_allclose(model.predict_proba(X[np.array([1, 2, 3, 6])])[:, 1], [0.25, 0.5, 0.75, 1 / 3])


def test_neighbourhood_risk_by_hand():
    X = neighbourhoods(graph(np.array([[0, 1, 0.5], [1, 0, 0], [0.5, 0, 0]])))
    model = models.NeighbourhoodHazard().fit(X, survival_target([1, 2, 3], [True, False, True]))
    first = (0.5 + 0.5) / (1 / 3 + 0.5 * 4 / 3 + 0.5)
    np.testing.assert_allclose(model.predict(X), np.log([first, 1.5 / (1 / 3 + 0.5), 1 / (1 / 6 + 0.5)]))
    nearest_only = models.NeighbourhoodHazard(neighbors=1).fit(X, survival_target([1, 2, 3], [True, False, True]))
    assert nearest_only.predict(X)[0] == pytest.approx(np.log(0.5 / (1 / 3 + 0.5)))


def test_the_neighbourhood_voter_adds_covariates():
    values, labels = groups(400)
    age = np.random.default_rng(5).normal(size=(400, 1))
    y, fitted, train = lifetimes(labels + age[:, 0]), network(values).graph_, np.arange(400) < 250
    alone, both = (
        models.NeighbourhoodHazard().fit(X[train], y[train]).score(X[~train], y[~train])
        for X in (neighbourhoods(fitted), neighbourhoods(fitted, age))
    )
    assert 0.6 < alone < both - 0.05


@pytest.mark.parametrize("cuts", ["best", "random"])
def test_the_survival_forest_ranks_as_scikit_survivals_does(cuts):
    oracle = pytest.importorskip("sksurv.ensemble").RandomSurvivalForest(200, min_samples_leaf=8, random_state=0)
    X = groups(600, 9, gap=0)[0]
    y = lifetimes(np.abs(X[:, 0]) * 1.5 + X[:, 1], censoring=2)
    ours, theirs = (model.fit(X[:300], y[:300]) for model in (models.SurvivalForest(cuts=cuts), oracle))
    assert stats.spearmanr(ours.predict(X[300:]), theirs.predict(X[300:])).statistic > 0.9
    assert ours.score(X[300:], y[300:]) > theirs.score(X[300:], y[300:]) - 0.015
