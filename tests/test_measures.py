import numpy as np
import pytest
from helpers import lifetimes
from scipy import stats
from sklearn import metrics

from psn.measures.bootstrap import interval, resample_counts
from psn.measures.censoring import Resamples
from psn.measures.classification import label_scores
from psn.measures.concordance import concordance
from psn.measures.curves import cumulative_hazard, kaplan_meier
from psn.measures.greenwood import kaplan_meier_table
from psn.measures.logrank import logrank
from psn.measures.multiplicity import holm


def endpoint(reference, name, unit):
    clinical = reference("input_clinical")
    time = clinical[f"{name}_days"].to_numpy(float)
    return (time if unit == "days" else np.ceil(time / 365)), clinical[f"{name}_event"].to_numpy(bool)


def test_concordance_matches_r(reference):
    scores = reference("input_genes").join(reference("input_clinical"))
    for row in reference("survival_concordance").itertuples():
        found = concordance(*endpoint(reference, row.endpoint, row.time_unit), -scores[row.score].to_numpy())
        assert found[0] == pytest.approx(row.c_index, abs=1e-10)


def test_resampled_concordance_matches_scikit_survival():
    oracle = pytest.importorskip("sksurv.metrics").concordance_index_censored
    risk = np.random.default_rng(0).normal(size=80).round(1)
    y = lifetimes(risk)
    time, counts = np.ceil(y["time"] * 4), resample_counts(80, 10, 0)
    rows = [np.repeat(np.arange(80), count.astype(int)) for count in counts]
    expected = [oracle(y["event"][drawn], time[drawn], risk[drawn])[0] for drawn in rows]
    np.testing.assert_allclose(concordance(time, y["event"], risk, counts), expected, rtol=1e-12)


def test_concordance_without_a_comparable_pair_is_undefined():
    scores = concordance(np.arange(1.0, 31), np.arange(30) == 29, np.arange(30.0), resample_counts(30, 5, 0))
    assert np.isnan(interval(scores)).all()


def test_curves_match_scikit_survival():
    oracle = pytest.importorskip("sksurv.nonparametric")
    y = lifetimes(np.zeros(60))
    time, event = np.ceil(y["time"] * 5), y["event"]
    for ours, theirs in (
        (kaplan_meier, oracle.kaplan_meier_estimator),
        (cumulative_hazard, oracle.nelson_aalen_estimator),
    ):
        times, values = theirs(event, time)
        np.testing.assert_allclose(ours(time, event).at(times), values, rtol=1e-12)


@pytest.mark.parametrize("classes", [2, 4])
def test_label_scores_match_scikit_learn(classes):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=120)
    probabilities = (random.random((120, classes)) + 0.5 * np.eye(classes)[truth]).round(1) + 0.1
    probabilities = (
        np.c_[1 - probabilities[:, 1] / 2, probabilities[:, 1] / 2]
        if classes == 2
        else probabilities / probabilities.sum(axis=1, keepdims=True)
    )
    predicted, counts = probabilities.argmax(axis=1), resample_counts(120, 5, 0)
    found = label_scores(truth, predicted, probabilities, counts)
    for at, weight in enumerate(counts):
        expected = {
            "accuracy": metrics.accuracy_score(truth, predicted, sample_weight=weight),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, sample_weight=weight),
            "mcc": metrics.matthews_corrcoef(truth, predicted, sample_weight=weight),
            "auc": metrics.roc_auc_score(
                truth, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr", sample_weight=weight
            ),
        }
        assert {name: values[at] for name, values in found.items()} == pytest.approx(expected, rel=1e-10)


def test_one_true_class_leaves_balanced_scores_undefined():
    found = label_scores(np.zeros(5, int), np.zeros(5, int), np.full((5, 2), 0.5), np.ones((1, 5)))
    np.testing.assert_array_equal(np.concatenate(list(found.values())), [1, np.nan, 0, np.nan])


def test_the_interval_of_a_proportion_is_the_binomial_one():
    counts = resample_counts(400, 4000, 0)
    assert interval(counts[:, :100].sum(axis=1) / 400) == pytest.approx((0.25, 0.25 - 0.0424, 0.25 + 0.0424), abs=0.004)


def test_kaplan_meier_and_logrank_match_r(reference):
    for (name, unit), expected in reference("survival_km").groupby(["endpoint", "time_unit"]):
        actual = kaplan_meier_table(*endpoint(reference, name, unit))
        np.testing.assert_allclose(actual, expected.iloc[:, 2:].drop(columns="n_censor"), rtol=1e-9)
    for row in reference("survival_logrank").itertuples(index=False):
        test = logrank(*endpoint(reference, *row[:2]), reference("input_clinical")[row.group].to_numpy(bool))
        np.testing.assert_allclose(np.concatenate([*test, 10**test.log10_p]), row[3:], rtol=1e-9)


def test_resampled_logrank_matches_scipy():
    group = np.arange(70) % 2 == 0
    y, counts = lifetimes(group * 0.7), resample_counts(70, 3, 0)
    time = np.ceil(y["time"] * 6)
    for count, log10_p in zip(counts.astype(int), logrank(time, y["event"], group, counts).log10_p, strict=True):
        rows = [np.repeat(np.arange(70), count * side) for side in (group, ~group)]
        samples = (stats.CensoredData.right_censored(time[drawn], ~y["event"][drawn]) for drawn in rows)
        assert 10**log10_p == pytest.approx(stats.logrank(*samples).pvalue)
    assert logrank(time, y["event"], np.zeros(70, bool)).log10_p == pytest.approx(0)


def test_weighted_measures_match_scikit_survival_in_every_resample():
    oracle = pytest.importorskip("sksurv.metrics")
    risk = np.random.default_rng(3).normal(size=150)
    y, counts = lifetimes(risk), resample_counts(150, 3, 0)
    sample = Resamples(y["time"], y["event"], counts)
    sample.brier_times = np.linspace(0.1, sample.limit, 50)
    survival = np.exp(-np.outer(np.exp(risk), sample.brier_times))
    for at, count in enumerate(counts.astype(int)):
        rows = np.repeat(np.arange(150), count)
        both = y[rows], y[rows]
        assert sample.uno(risk)[at] == pytest.approx(oracle.concordance_index_ipcw(*both, risk[rows], sample.limit)[0])
        assert sample.auc(risk, 0.6)[at] == pytest.approx(oracle.cumulative_dynamic_auc(*both, risk[rows], [0.6])[0][0])
        brier = oracle.integrated_brier_score(*both, survival[rows], sample.brier_times)
        assert sample.integrated_brier(survival)[at] == pytest.approx(brier)
    assert np.isnan(sample.auc(risk, 1e9)).all()


def test_errors_of_predicted_times_by_hand():
    sample = Resamples(np.array([1.0, 2, 3, 4, 5]), np.array([True, False, True, True, False]))
    predicted = np.array([2.0, 9, 1, 1, 3])
    assert sample.rmse(predicted) == pytest.approx(np.sqrt((1 + 4 / 0.75 + 9 / 0.75) / 5))
    assert (sample.mean_absolute_error(predicted), sample.shortfall(predicted)) == (2, 1)
    assert sample.squared_correlation(predicted) == pytest.approx(-(np.corrcoef([1, 3, 4], [2, 1, 1])[0, 1] ** 2))
    assert np.isnan(sample.squared_correlation(np.full(5, 0.1)))
    assert np.isnan(Resamples(sample.time, np.zeros(5, bool)).rmse(predicted))


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])
