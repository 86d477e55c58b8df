import numpy as np
import pytest
from helpers import lifetimes
from sklearn import metrics

from psn.measures.bootstrap import interval, resample_counts
from psn.measures.classification import label_scores
from psn.measures.concordance import concordance
from psn.measures.curves import cumulative_hazard, kaplan_meier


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
                truth,
                probabilities[:, 1] if classes == 2 else probabilities,
                multi_class="ovr",
                sample_weight=weight,
            ),
        }
        assert {name: values[at] for name, values in found.items()} == pytest.approx(expected, rel=1e-10)


def test_one_true_class_leaves_balanced_scores_undefined():
    found = label_scores(np.zeros(5, int), np.zeros(5, int), np.full((5, 2), 0.5), np.ones((1, 5)))
    np.testing.assert_array_equal(np.concatenate(list(found.values())), [1, np.nan, 0, np.nan])


def test_the_interval_of_a_proportion_is_the_binomial_one():
    counts = resample_counts(400, 4000, 0)
    assert interval(counts[:, :100].sum(axis=1) / 400) == pytest.approx(
        (0.25, 0.25 - 0.0424, 0.25 + 0.0424), abs=0.004
    )
