"""Every estimator under scikit-learn's own checks, and in its grid search."""

import numpy as np
import pytest
from helpers import groups, lifetimes, network
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import NuSVR
from sklearn.utils import estimator_checks

import psn
from psn import models
from psn.models.base import Neighbourhoods
from psn.outcomes import survival_target
from psn.tasks.label.task import LabelTask

SEARCH = {"sizes": (1, 2), "population": 4, "generations": 1, "runs": 1, "folds": 2}
CLASSIFIERS = [
    models.LinearDiscriminant(),
    models.RandomForest(trees=20),
    models.RidgeLogistic(),
    models.SupportVectorMachine(costs=[1, 4], gammas=[1]),
]
SURVIVAL = [
    models.AcceleratedFailureTime("lasso", iterations=1, imputations=1, folds=3),
    models.BaggedAFT(learners=["pls"], bags=2),
    models.RidgeCox(),
    models.SupportVectorSurvival(),
    models.SupportVectorVote(runs=2, size=2, population=4, generations=1),
    models.SurvivalForest(trees=20),
]
REGRESSORS = [
    models.LinearRegression(folds=3),
    models.RegressionForest(trees=20),
    models.RidgeRegression(),
    models.SupportVectorRegression(costs=[1, 4], gammas=[1]),
]
ON_NETWORKS = [models.LabelPropagation(), models.NeighbourhoodHazard(), models.NeighbourMean()]


def as_survival(y):
    """The checks hand out plain numbers. These become the ranks of uncensored times."""
    y = np.ravel(y)
    return survival_target(1.0 + np.unique(y, return_inverse=True)[1], np.ones(len(y), bool))


def test_every_estimator_is_listed_here():
    listed = {type(own).__name__ for own in [*CLASSIFIERS, *REGRESSORS, *SURVIVAL, *ON_NETWORKS]}
    assert listed | {"GeneticSelector"} == set(models.__all__)


@estimator_checks.parametrize_with_checks([*CLASSIFIERS, *REGRESSORS, models.GeneticSelector(**SEARCH)])
def test_estimators_of_plain_targets_pass_the_checks(estimator, check):
    check(estimator)


@estimator_checks.parametrize_with_checks(SURVIVAL)
def test_survival_models_pass_the_checks(estimator, check, monkeypatch):
    cls, fit, score = type(estimator), type(estimator).fit, type(estimator).score

    def converted(y):
        return y if y is None or np.asarray(y).dtype.names else as_survival(y)

    monkeypatch.setattr(cls, "fit", lambda self, X, y, *rest: fit(self, X, converted(y), *rest))
    monkeypatch.setattr(cls, "score", lambda self, X, y: score(self, X, converted(y)))
    check(estimator)


@pytest.mark.parametrize("estimator", ON_NETWORKS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "get_params_invariance",
        "set_params",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
    ],
)
def test_network_models_pass_the_checks_that_need_no_table(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, *SURVIVAL, *ON_NETWORKS], ids=lambda own: type(own).__name__)
def test_every_model_learns_in_a_grid_search(estimator):
    X, labels = groups(150, 8, gap=2)
    y = lifetimes(2.0 * labels, censoring=0.5) if hasattr(estimator, "outputs") else labels
    if estimator.tags.reads == "network":
        X = Neighbourhoods(network(X, neighbors=10).graph_.own_edges(), X[:, :0])
    options = {"random_state": [0, 1], "alpha": [0.5, 0.9], "neighbors": [5, 10]}
    grid = {name: values for name, values in options.items() if name in estimator.get_params()}
    search = GridSearchCV(clone(estimator), grid, cv=KFold(3, shuffle=True, random_state=0), error_score="raise")
    assert search.fit(X, y).best_score_ > 0.7


def test_the_selector_works_in_a_pipeline_and_a_grid_search():
    X = np.random.default_rng(0).normal(size=(60, 4))
    pipeline = make_pipeline(models.GeneticSelector(**SEARCH | {"generations": 5}), NuSVR())
    assert GridSearchCV(pipeline, {"geneticselector__mutation": [0.05, 0.5]}, cv=3).fit(X, X[:, 2]).best_score_ > 0.5


@pytest.mark.parametrize("estimator", SURVIVAL, ids=lambda own: type(own).__name__)
def test_an_unknown_time_is_refused(estimator):
    X, y = groups(30)[0], lifetimes(np.zeros(30))
    y["time"][4] = np.nan
    with pytest.raises(ValueError, match=r"rows .*4"):
        clone(estimator).fit(X, y)


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (models.RandomForest(cuts="bset"), "cuts"),
        (models.RandomForest(trees=0), "trees"),
        (models.RidgeLogistic(penalty="1"), "penalty"),
        (models.SupportVectorMachine(costs=[]), "costs"),
        (models.RidgeCox().set_params(covariate_penalty=-1), "covariate_penalty"),
        (models.AcceleratedFailureTime(scale="logs"), "scale"),
        (models.SupportVectorSurvival(search={"runs": 0}), "runs"),
        (models.NeighbourhoodHazard(neighbors=2.5), "neighbors"),
        (models.LabelPropagation(form="clamp"), "form"),
    ],
)
def test_a_bad_parameter_is_refused(model, parameter):
    X, labels = groups(40, 5)
    with pytest.raises(psn.InputError, match=f"the parameter `{parameter}` is"):
        model.fit(X, labels if LabelTask.suits(type(model)) else lifetimes(X[:, 0]))


def test_numpy_values_are_good_parameters_and_featurizers_check_theirs_too():
    X, labels = groups(40, 5)
    assert models.SupportVectorMachine(costs=np.logspace(0, 1, 2), gammas=range(1, 3)).fit(X, labels).cost_ >= 1
    assert len(models.RandomForest(trees=np.int64(3)).fit(X, labels).forest_.roots) == 3
    with pytest.raises(psn.InputError, match="the parameter `score` is 'zed'"):
        psn.featurizers.Diffusion(score="zed").fit(network(X).graph_)
