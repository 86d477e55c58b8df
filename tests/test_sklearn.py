"""psn inside scikit-learn: the whole method as an estimator, survival curves, and the transformer."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import groups, ids, lifetimes
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored, integrated_brier_score
from sksurv.nonparametric import kaplan_meier_estimator

import psn
from psn import GraphFeatures, PatientNetworkModel
from psn.models import AcceleratedFailureTime, RidgeCox, SurvivalForest
from psn.outcomes import competing_target

N, TRAINING = 90, 70
LIGHT = {"features": [], "voters": dict.fromkeys(["trees", "kernel", "graph_features", "linear", "lasso"], False)}
LIGHT["voters"] |= {"clinical": {"models": "similarity"}}
POINTS, GROUP = groups(N, 24, gap=0.8)
RANDOM = np.random.default_rng(3)
X = pd.DataFrame(POINTS.copy(), ids(N), [f"{layer}_{at}" for layer in ("rna", "protein") for at in range(12)])
X.iloc[::9, 12:] = np.nan
X = X.assign(age=RANDOM.normal(60, 9, N), sex=RANDOM.choice(["f", "m"], N)).iloc[RANDOM.permutation(N)]
GROUP = pd.Series(GROUP, ids(N))[X.index].to_numpy()
LIVES = lifetimes(2.5 * GROUP, censoring=4)
CAUSE = LIVES["event"] * np.where(RANDOM.uniform(size=N) < 0.3, 2, 1)
TARGETS = {
    "label": np.array([10, 2, 33])[GROUP],
    "value": GROUP + RANDOM.normal(0, 0.3, N),
    "survival": LIVES,
    "competing": competing_target(LIVES["time"], CAUSE),
}
TASKS = {
    "label": {"label": "class"},
    "value": {"value": "amount"},
    "survival": {"time": "time", "event": "event"},
    "competing": {"time": "time", "event": "cause", "event_value": 1, "competing": [2]},
}
MODEL = PatientNetworkModel({"rna": "^rna_", "protein": list(X.filter(like="protein"))}, covariates=["age", "sex"])
MODEL.set_params(config=LIGHT)


@pytest.fixture(scope="module")
def from_a_store():
    """All four tasks through `psn.run` and `predict`."""
    outcomes = {"class": TARGETS["label"], "amount": TARGETS["value"], "cause": CAUSE}
    clinical = X[["age", "sex"]].assign(time=LIVES["time"], event=LIVES["event"], **outcomes)
    layers = {name: X.filter(like=name) for name in ("rna", "protein")}
    config = {
        "clinical": {"path": clinical[:TRAINING], "covariates": ["age", "sex"]},
        "layers": {name: table[:TRAINING] for name, table in layers.items()},
        "tasks": TASKS,
        "evaluation": {"mode": "none"},
        "subtypes": False,
    }
    study = psn.run(LIGHT | config, progress=False, jobs=1)
    return study, study.predict({name: table[TRAINING:] for name, table in layers.items()}, clinical[TRAINING:])


@pytest.mark.parametrize("kind", TARGETS)
def test_it_predicts_what_a_store_does(kind, from_a_store):
    (study, expected), y, new = from_a_store, TARGETS[kind], X[TRAINING:]
    model = pickle.loads(pickle.dumps(clone(MODEL).fit(X[:TRAINING], y[:TRAINING])))
    assert (model.kind_, is_classifier(model), is_regressor(model)) == (kind, kind == "label", kind == "value")
    theirs = expected.loc[new.index].filter(regex=f"^{kind}_").rename(columns=lambda name: name.partition("_")[2])
    pd.testing.assert_frame_equal(model.predict_table(new)[theirs.columns], theirs, check_exact=True)
    assert hasattr(model, "predict_proba") == (kind == "label")
    if kind == "label":
        np.testing.assert_array_equal(model.predict_proba(new), theirs[["prob_2", "prob_10", "prob_33"]])
        np.testing.assert_array_equal(model.predict(new), theirs["label"].astype(int))
    elif kind != "value":
        curve = study.survival_curves(expected).query("task == @kind and sample_id == @new.index[0]")
        np.testing.assert_allclose(model.predict_survival_function(new)[0](curve["time"]), curve["survival"])
    if kind == "competing":
        np.testing.assert_allclose(model.predict_cumulative_incidence(new)[0](curve["time"]), curve["incidence"])
    if kind == "survival":
        oracle = concordance_index_censored(y["event"][TRAINING:], y["time"][TRAINING:], model.predict(new))[0]
        assert model.score(new, y[TRAINING:]) == pytest.approx(oracle)


@pytest.mark.parametrize(("kind", "least"), [("label", 0.8), ("value", 0.5), ("survival", 0.65), ("competing", 0.6)])
def test_it_works_in_a_pipeline_in_a_grid(kind, least):
    pipeline, grid = (
        make_pipeline(FunctionTransformer(), MODEL),
        {"patientnetworkmodel__config__network__neighbors": [8]},
    )
    search = GridSearchCV(pipeline, grid, cv=2, refit=False, error_score="raise").fit(X, TARGETS[kind])
    assert search.best_score_ > least
    assert MODEL.config == LIGHT


def test_an_array_of_noise_scores_as_chance():
    noise, y = RANDOM.normal(size=(60, 300)), np.arange(60) % 2
    config = LIGHT | {"prepare": {"reduction": {"name": "wilcoxon", "top": 10}}, "vote": {"folds": 2}}
    model = PatientNetworkModel(kind="label", config=config)
    assert cross_val_score(model, noise, y, cv=2, scoring="roc_auc", error_score="raise").mean() < 0.7


def test_a_precomputed_layer_reads_no_held_out_column():
    points = POINTS[ids(N).get_indexer(X.index)]
    similarities = pd.DataFrame(1 / (1 + cdist(points, points)), X.index, X.index)
    hidden = similarities.copy()
    hidden.iloc[:, TRAINING:] = np.nan
    found = []
    for table, layer in [(hidden, {"columns": list(X.index)}), (X, {"path": nx.from_pandas_adjacency(similarities)})]:
        model = PatientNetworkModel({"scans": layer | {"similarity": "precomputed"}}, config=LIGHT)
        found.append(model.fit(table[:TRAINING], TARGETS["value"][:TRAINING]).predict(table[TRAINING:]))
    np.testing.assert_allclose(*found)
    assert np.corrcoef(found[0], GROUP[TRAINING:])[0, 1] > 0.8


@pytest.mark.parametrize(
    ("changes", "table", "message"),
    [
        ({}, X.to_numpy(), "has no column.*set_output"),
        ({}, X.drop(columns="age"), "lacks the columns 'age'"),
        ({}, X[1:], "89 rows"),
        ({"layers": None, "covariates": ()}, X, "hold no numbers, such as 'sex'"),
        ({"kind": "label"}, X, "must be 'survival' or 'competing'"),
        ({"kind": "survivl"}, X, "Did you mean 'survival'"),
        ({"config": {"split": {}}}, X, "cannot hold 'split'"),
        ({"config__network__neighbors": 0}, X, "neighbors"),
        ({"covariates": ["died"]}, X.assign(died=LIVES["event"]), "its outcome under another name"),
    ],
)
def test_bad_input_is_refused(changes, table, message):
    with pytest.raises(psn.InputError, match=message):
        clone(MODEL).set_params(**changes).fit(table, LIVES)


def test_cox_curves_are_scikit_survivals():
    table = pd.DataFrame(POINTS[:, :3], columns=list("abc"))
    y = lifetimes(POINTS[:, 0])
    ours, theirs = RidgeCox(unpenalized=[0, 1, 2]).fit(table, y), CoxPHSurvivalAnalysis(alpha=1e-6).fit(table, y)
    theirs.coef_ = ours.coef_[0]  # the baseline is what is compared
    theirs._baseline_model.fit(table.to_numpy() @ theirs.coef_, y["event"], y["time"])
    np.testing.assert_array_equal(ours.unique_times_, theirs.unique_times_)
    np.testing.assert_allclose(*(own.predict_survival_function(table, return_array=True) for own in (ours, theirs)))
    first, second = (own.predict_survival_function(table)[4] for own in (ours, theirs))
    np.testing.assert_allclose([first(0.5), *first.x, *first.y], [second(0.5), *second.x, *second.y])
    with pytest.raises(psn.InputError, match="follow-up ends"):
        first(1e3)


@pytest.mark.parametrize("model", [AcceleratedFailureTime(iterations=1, folds=3), SurvivalForest(trees=30)], ids=type)
def test_other_models_curves_beat_kaplan_meier_and_do_not_trust_noise(model):
    values, times = np.random.default_rng(0).normal(size=(240, 20)), np.linspace(0.05, 0.8, 9)
    for signal, most in [(1.5, 0.9), (0, 1.03)]:
        y = lifetimes(signal * values[:, 0], censoring=0.5)
        curves = [curve(times) for curve in model.fit(values[:120], y[:120]).predict_survival_function(values[120:])]
        average = np.interp(times, *kaplan_meier_estimator(y["event"][:120], y["time"][:120]))
        ours, plain = (integrated_brier_score(y, y[120:], own, times) for own in (curves, np.tile(average, (120, 1))))
        assert ours < most * plain


def test_graph_features_are_neighbours_means_of_networkx_values():
    graph = kneighbors_graph(POINTS, 6)
    links = nx.from_scipy_sparse_array(graph)
    features = {"centrality": {"metrics": ["degree"], "standardize": False}}
    transformer = GraphFeatures(features, similarity="precomputed", neighbors="all").set_output(transform="pandas")
    expected = nx.average_neighbor_degree(links)
    np.testing.assert_allclose(
        transformer.fit_transform(graph)["centrality.degree"], [expected[node] for node in links]
    )
    new = sparse.csr_array(([1.0, 1.0], ([0, 0], [3, 5])), (1, N))
    assert transformer.transform(new).iloc[0, 0] == pytest.approx((links.degree[3] + links.degree[5]) / 2)


@pytest.mark.parametrize("similarity", ["auto", "precomputed"])
def test_graph_features_serve_any_pipeline(similarity):
    table = POINTS if similarity == "auto" else 1 / (1 + cdist(POINTS, POINTS))
    pipeline = make_pipeline(GraphFeatures(["diffusion"], similarity=similarity, neighbors=8), LogisticRegression())
    assert cross_val_score(pipeline, table, np.arange(N) % 3, cv=2, error_score="raise").mean() > 0.8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_graph_features_keep_scikit_learns_contract():
    differing = dict.fromkeys(["check_transformer_general", "check_transformer_data_not_an_array"], "own edges")
    transformer = GraphFeatures({"centrality": {"metrics": ["degree"]}}, neighbors=3)
    check_estimator(transformer, expected_failed_checks=differing)
