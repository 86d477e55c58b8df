"""Continuous tasks. All cohorts are simulated."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, groups, ids, network, written
from kinds import FEW_FEATURES, default_run, held_out_vote, of_task, plain_run, scores_of, study_of
from scipy import stats
from sklearn import linear_model, metrics, svm
from sklearn.cross_decomposition import PLSRegression
from sklearn.preprocessing import MinMaxScaler
from test_report import browser, page  # noqa: F401

import psn
from psn import models
from psn.config.proposals import propose
from psn.measures.bootstrap import interval, resample_counts, widened
from psn.measures.regression import r_squared, spearman
from psn.models.base import Neighbourhoods
from psn.report.summary import verdict
from psn.scaling import z_scores
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.value.outcome import Values, read_values
from psn.tasks.value.scoring import ValueScorer
from psn.tasks.value.stacked_vote import StackedValueVote

REGRESSORS = [
    models.RidgeRegression(),
    models.LinearRegression(folds=3),
    models.RegressionForest(trees=20),
    models.SupportVectorRegression(costs=[1, 4], gammas=[1]),
]
# From a standard normal signal and a random generator to values.
LAWS = {
    "normal": lambda signal, random: signal + random.normal(size=len(signal)),
    "skewed": lambda signal, random: np.exp(0.7 * (signal + random.normal(size=len(signal)))),
    "heavy tails": lambda signal, random: signal + random.standard_t(3, len(signal)),
    "ties": lambda signal, random: np.maximum(signal + random.normal(size=len(signal)), 0).round(),
}


def outcome_of(values):
    return Values(ids(len(values)), ids(len(values)).to_numpy(str), values)


@pytest.fixture(scope="module")
def run():
    return default_run()


def test_the_measures_match_scikit_learn_and_scipy_in_every_resample():
    random = np.random.default_rng(0)
    truth = random.poisson(2, 50) + 1e6
    predicted, counts = (truth + random.normal(size=50)).round(1), resample_counts(50, 5, 0)
    for r2, rho, row in zip(
        *(own(truth, predicted, counts * 1.0) for own in (r_squared, spearman)), counts, strict=True
    ):
        drawn = np.repeat(truth, row), np.repeat(predicted, row)
        assert (r2, rho) == pytest.approx((metrics.r2_score(*drawn), stats.spearmanr(*drawn).statistic), rel=1e-9)
    folds = np.arange(50) % 5
    assert np.isnan(spearman(truth, -1.0 * folds, counts * 1.0, folds)).all()
    assert np.isnan(r_squared(np.full(50, 0.1), predicted)).all()


def test_the_models_match_scikit_learn():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 8)) * np.arange(1, 9)
    y, scores = 100 + 7 * (X[:, 0] + X[:, 1] + random.normal(size=60)), z_scores(X)
    scaled, spread = MinMaxScaler((-1, 1)).fit_transform(X), y.std(ddof=1)
    machine = svm.NuSVR(C=spread, gamma=1 / (2 * scaled.var(axis=0).sum()))
    for ours, theirs, inputs, tolerance in [
        (models.RidgeRegression(penalty=5), linear_model.Ridge(5), scores, 1e-4),
        (models.LinearRegression("pls", components=[2]), PLSRegression(2), scores, 1e-8),
        (models.SupportVectorRegression(costs=[1], gammas=[1]), machine, scaled, 0.05),
    ]:
        np.testing.assert_allclose(ours.fit(X, y).predict(X), theirs.fit(inputs, y).predict(inputs), atol=tolerance)
    assert set(models.LinearRegression().fit(X, y).selection_["column"][:2]) == {0, 1}


@pytest.mark.parametrize("model", REGRESSORS, ids=lambda own: type(own).__name__)
def test_a_models_contributions_add_up_and_no_unit_matters(model):
    X, labels = groups(60, 6)
    y = labels + X[:, 0]
    predicted = model.fit(X, y).predict(X)
    assert np.ptp(predicted - model.contributions(X, X.mean(axis=0), np.ones((60, 1))).sum(axis=1)) < 1e-9
    np.testing.assert_allclose(model.fit(X, 2.0**-40 * y).predict(X), 2.0**-40 * predicted, rtol=1e-6)


def test_a_patient_is_not_its_own_neighbour():
    X = groups(60, 6)[0]
    inputs = Neighbourhoods(network(X, neighbors=8).graph_.own_edges(), X[:, :0])
    y = np.r_[60.0, np.zeros(59)]
    assert models.NeighbourMean().fit(inputs, y).predict(inputs)[0] < y.mean()


def voters_of(parts, has=None):
    """A voter for each of the layers `a` and `b`, which some patients may lack."""
    parts = parts if has is None else np.where(has, parts, np.nan)
    return [Scores(ids(len(part)), part, {name: part[:, None]}) for name, part in zip("ab", parts, strict=True)]


def stacked(voters, y, shares=(1, 1)):
    return StackedValueVote(Stack(["a", "b"], shares, 0.5)).fit(voters, y)


@pytest.mark.parametrize("law", LAWS)
def test_intervals_cover_and_widen_where_a_layer_is_lacking(law):
    random, found = np.random.default_rng(0), []
    for _ in range(30):
        parts = random.normal(size=(2, 1150)) * [[0.4], [0.9]]
        y = LAWS[law](parts.sum(axis=0), random)
        vote = stacked(voters_of(parts[:, :150], random.random((2, 150)) > 0.2), y[:150])
        for has in ([[True], [True]], [[True], [False]], [[False], [False]]):
            table = vote.predict(voters_of(parts[:, 150:], np.array(has)), 1000)[0]
            covered = (table["lower"] <= y[150:]) & (y[150:] <= table["upper"])
            found.append([covered.mean(), (table["upper"] - table["lower"]).mean(), (table["value"] - y[150:]).mean()])
    coverage, width, bias = np.reshape(found, (30, 3, 3)).mean(axis=0).T
    assert ((coverage > 0.87) & (coverage < 0.96)).all()  # a lacking layer errs on the wide side
    assert (np.diff(width) > 0).all()
    assert np.abs(bias).max() < 0.06


def test_too_few_patients_get_no_interval():
    parts = np.random.default_rng(0).normal(size=(2, 18))
    table, flags = stacked(voters_of(parts), parts.sum(axis=0) ** 3).predict(voters_of(parts), 18)
    assert table[["lower", "upper"]].isna().all().all()
    assert flags["no_interval"].all()


def test_a_rare_decisive_alteration_overrules_the_shares():
    random = np.random.default_rng(0)
    parts = np.array([0.5 * random.normal(size=400), -7.0 * (np.arange(400) < 6)])
    y = parts.sum(axis=0) + random.normal(size=400)
    value = stacked(voters_of(parts), y, (20, 1)).predict(voters_of(parts), 400)[0]["value"]
    assert value[:6].mean() < -6


@pytest.mark.parametrize("law", LAWS)
def test_of_two_equally_good_models_neither_is_called_better_and_intervals_hold(law):
    random, found = np.random.default_rng(0), []

    def drawn(patients):
        parts = random.normal(size=(2, patients)) * 0.5**0.5
        return LAWS[law](parts.sum(axis=0), random), parts

    y, parts = drawn(300_000)
    line = np.polyfit(parts[0], y, 1)
    true_r2 = metrics.r2_score(y, np.polyval(line, parts[0]))
    counts = resample_counts(100, 200, 0).astype(float)
    for seed in range(300):
        y, parts = drawn(100)
        fewest, options = ValueScorer(outcome_of(y), 0, seed).fewest, {"is_share": False, "is_cross_validated": False}
        first, second = (widened(r_squared(y, np.polyval(line, own), counts), fewest, seed, **options) for own in parts)
        _, lower, upper = interval(first)
        found.append([interval(first - second).lower > 0, lower <= true_r2 <= upper])
    called_better, covered = np.mean(found, axis=0)
    assert called_better <= 0.045
    assert covered >= 0.92


def test_a_curved_effect_of_age_is_not_credited_to_noise():
    random = np.random.default_rng(0)
    age = random.normal(size=200)
    clinical = pd.DataFrame({"age": age, "y": LAWS["skewed"](np.minimum(age**2, 3), random)}, ids(200))
    config = {
        "clinical": {"path": clinical, "covariates": ["age"]},
        "layers": {"noise": pd.DataFrame(random.normal(size=(200, 30)), ids(200))},
        "tasks": {"y": {"value": "y"}},
        "evaluation": {"folds": 2, "bootstrap": 200},
        "features": FEW_FEATURES,
    }
    found = scores_of(config)
    assert found["metrics"].query("model == 'clinical' and measure == 'r2'")["value"].item() > 0.05
    assert "improved" not in verdict(found["comparisons"], "y", ["age"])


def test_a_run_gives_scores_baselines_and_reasons(run):
    study, config = run
    table, truth = study.predictions, config["clinical"]["path"]["ic50"][study.predictions.index]
    scores = of_task(study.metrics, "ic50").set_index(["model", "measure"])["value"]
    assert scores["vote", "r2"] == pytest.approx(metrics.r2_score(truth, table["ic50_value"]))
    assert scores["vote", "mean_absolute_error"] == pytest.approx((truth - table["ic50_value"]).abs().mean())
    assert scores["vote", "coverage"] == truth.between(table["ic50_lower"], table["ic50_upper"]).mean()
    assert "Omics data improved on the clinical model" in verdict(study.result("comparisons"), "ic50", ["age"])
    assert set(study.result("layers")["input"]) == {*config["layers"], "clinical"}
    new, reasons = psn.open(study.path).explain(*as_new(config, table.index))
    np.testing.assert_allclose(new.filter(like="ic50"), table.filter(like="ic50"), atol=1e-5)
    np.testing.assert_allclose(
        of_task(reasons, "ic50").groupby("sample_id")["contribution"].sum(), new["ic50_score"], atol=1e-9
    )
    assert np.ptp(new["ic50_value"] - new["ic50_score"]) < 1e-9
    assert "middle half" in repr(study.neighbors(table.index[0]))


def test_neither_a_test_patients_value_nor_the_unit_changes_a_prediction(run):
    config, expected = study_of("ic50"), run[0].predictions.filter(like="ic50")
    clinical = config["clinical"]["path"]
    clinical.loc[clinical["set"] == "test", "ic50"] *= -3
    np.testing.assert_allclose(held_out_vote(config), expected, atol=1e-9)
    # Without trees, whose ties between splits are broken by rounding.
    config["voters"] = {"trees": False, "clinical": {"models": "similarity"}}
    before = held_out_vote(config)
    clinical["ic50"] *= 1e-12
    np.testing.assert_allclose(held_out_vote(config) * 1e12, before, atol=1e-4)


def test_lacking_layers_widen_the_interval_and_a_shifted_batch_keeps_its_ranking_alone(run):
    study, config = run
    layers, clinical = as_new(config, study.predictions.index)
    whole, lacking = (study.predict(own, clinical) for own in (layers, {"mutations": layers["mutations"]}))
    assert (lacking["ic50_upper"] - lacking["ic50_lower"] > whole["ic50_upper"] - whole["ic50_lower"]).all()
    shifted = study.predict(layers | {"expression": np.exp2(layers["expression"])}, clinical)
    assert shifted[["ic50_value", "ic50_lower", "ic50_upper"]].isna().all().all()
    assert shifted["ic50_score"].corr(whole["ic50_score"]) > 0.9


def test_the_report_and_the_patients_page(run, page, tmp_path):  # noqa: F811
    study = run[0]
    study.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "of the variance (R² " in page.inner_text("main")
    study.neighbors(study.predictions.index[0]).to_html(tmp_path / "patient.html")
    page.goto((tmp_path / "patient.html").as_uri())
    assert "90% interval from" in page.inner_text("body")


def test_the_soft_vote_a_foreign_regressor_and_a_comparison():
    study, config = plain_run()
    assert len(of_task(study.result("weights"), "ic50")) == 2
    new, reasons = study.explain(*as_new(config, study.predictions.index))
    np.testing.assert_allclose(
        of_task(reasons, "ic50").groupby("sample_id")["contribution"].sum(), new["ic50_score"], atol=1e-9
    )
    grid = psn.compare(config, tasks=["ic50"], progress=False)
    assert grid.result("grid_winners")["measure"].item() == "r2"


@pytest.mark.parametrize(
    "derived",
    [np.exp, np.round, np.negative, lambda y: y > 0.5, lambda y: pd.cut(y, [-9, -1, 1, 9], labels=["z", "a", "m"])],
    ids=["exp", "rounded", "negated", "a cut", "named ranges"],
)
def test_a_function_of_the_value_is_no_covariate(derived):
    y = np.random.default_rng(0).normal(size=80)
    assert outcome_of(y).is_restated_by(pd.Series(np.asarray(derived(y)), ids(80)).astype(str))


def test_a_strong_rare_or_unique_covariate_is_not_mistaken_for_one():
    random = np.random.default_rng(0)
    y = random.normal(size=80)
    for column in (y + random.normal(0, 0.1, 80), y == y.max(), random.normal(size=80), ids(80), [None] * 80):
        assert not outcome_of(y).is_restated_by(pd.Series(np.asarray(column), ids(80)))


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"label": "ic50"}, "looks continuous. To predict the number, write `value`"),
        ({"value": "subtype"}, "give the column as the task's `label`"),
        ({"value": "died"}, "no values but '0.0', '1.0'"),
        ({"value": "ic50", "label": "subtype"}, "give either"),
    ],
)
def test_a_column_of_another_kind_is_named(task, message):
    with pytest.raises(psn.InputError, match=message):
        psn.run(study_of(patients=60, tasks={"mine": task}), progress=False)


def test_a_bound_is_refused_and_a_code_for_a_gap_is_pointed_out(caplog):
    column = pd.Series(np.arange(40).astype(str), ids(40), name="ic50")
    with pytest.raises(psn.InputError, match="'>10' for 'P00003'"):
        read_values(column.replace("3", ">10"), "clinical.csv")
    read_values(column, "clinical.csv")
    assert not caplog.text
    read_values(column.replace("3", "-999"), "clinical.csv")
    assert "-999" in caplog.text


def test_init_proposes_a_drug_response(tmp_path):
    config = study_of(patients=60)
    assert '#   ic50: {"value": "ic50"}' in propose(config["clinical"]["path"].astype(str)).rest
    config["clinical"]["path"] = config["clinical"]["path"][["age", "ic50"]]
    written(config, tmp_path).unlink()
    assert '\n  ic50: {"value": "ic50"}' in psn.init(tmp_path, output=tmp_path / "study.yaml")
