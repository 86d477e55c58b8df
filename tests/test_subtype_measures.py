"""The statistics behind subtypes, against other libraries and on simulations in which nothing is to be found."""

import numpy as np
import pandas as pd
import pytest
from helpers import ids
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import KMeans
from sksurv.compare import compare_survival
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator

from psn.measures.agreement import adjusted_rand, kappa, silhouettes
from psn.measures.hazard_ratios import hazard_ratios
from psn.measures.likelihoods import cox_loss
from psn.measures.logrank_groups import logrank_test
from psn.measures.permutation import independence_test, mean_test
from psn.outcomes import survival_target
from psn.subtypes._kernels import between_squares
from psn.subtypes.markers import marker_table
from psn.subtypes.relevance import relevance_tables
from psn.subtypes.structure import normal_scores
from psn.subtypes.verdicts import relevance_notes
from psn.tasks.survival.outcome import Survival


def lifetimes(random, risk, follow_up=2.0):
    time, end = random.exponential(np.exp(-risk)), random.exponential(follow_up, len(risk))
    return np.minimum(time, end).round(1) + 0.1, time <= end


def survival(time, event):
    return Survival(ids(len(time)), ids(len(time)).to_numpy(str), time, event, np.zeros(len(time), np.int8))


def test_agreement_matches_scikit_learn():
    random = np.random.default_rng(0)
    points, first = random.normal(size=(60, 3)), np.r_[3, random.integers(3, size=59)]
    second = np.where(random.random(60) < 0.3, 1, first)
    assert adjusted_rand(first, second) == pytest.approx(metrics.adjusted_rand_score(first, second))
    assert kappa(first, second) == pytest.approx(metrics.cohen_kappa_score(first, second))
    np.testing.assert_allclose(silhouettes(cdist(points, points), first), metrics.silhouette_samples(points, first))


def test_the_kernels_match_scipy_and_scikit_learn():
    random = np.random.default_rng(0)
    values = random.normal(size=(40, 5))
    values[:5, 1] = np.nan
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    np.testing.assert_allclose(normal_scores(values), stats.norm.ppf(ranks / (np.nanmax(ranks, 0) + 1)), atol=1e-6)
    assert len(np.unique(normal_scores(np.array([[0.0], [2], [0], [1], [0]])))) == 3
    points = random.normal(size=(90, 3)) + 5 * np.eye(3)[np.arange(90) % 3]
    points -= points.mean(axis=0)
    between = between_squares(np.ascontiguousarray(points.T, np.float32), random.integers(90, size=(20, 3)))
    expected = [np.square(points).sum() - KMeans(k, n_init=10, random_state=0).fit(points).inertia_ for k in (2, 3)]
    np.testing.assert_allclose(between, expected, rtol=1e-4)


def test_the_logrank_test_matches_scikit_survival_in_large_groups():
    random, labels = np.random.default_rng(1), np.arange(200) % 4
    time, event = lifetimes(random, 0.12 * labels)
    statistic, p = compare_survival(survival_target(time, event), labels)
    found = logrank_test(time, event, labels, 0)
    assert found.statistic == pytest.approx(statistic)
    assert found.p == pytest.approx(p, rel=0.3)


def test_a_lone_early_death_is_as_likely_as_it_is_and_not_as_chi_square_has_it():
    time, event, labels = np.arange(1.0, 51), np.ones(50, bool), np.r_[1, np.zeros(49, int)]
    assert compare_survival(survival_target(time, event), labels)[1] < 1e-10
    assert logrank_test(time, event, labels, 0).p == pytest.approx(1 / 50, rel=0.25)


@pytest.mark.parametrize("follow_up", [[2, 2, 2], [5, 0.5, 2]], ids=["equal follow-up", "unequal"])
def test_the_logrank_test_holds_its_level(follow_up):
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [150, 60, 4])
    cohorts = (lifetimes(random, np.zeros(214), np.array(follow_up)[labels]) for _ in range(100))
    assert np.mean([logrank_test(*cohort, labels, 0).p < 0.05 for cohort in cohorts]) <= 0.09


def test_the_tests_of_classes_match_scipy():
    counts = np.array([[30, 20, 12], [18, 28, 20]])
    labels, classes = np.divmod(np.repeat(np.arange(6), counts.ravel()), 3)
    expected = stats.chi2_contingency(counts)
    for found in (independence_test(counts, 0), mean_test(np.eye(3)[classes], labels, 0)):
        assert found.statistic == pytest.approx(expected.statistic)
        assert found.p == pytest.approx(expected.pvalue, rel=0.3)


def test_hazard_ratios_match_scikit_survival_and_the_likelihoods_curvature():
    random, labels = np.random.default_rng(0), np.arange(150) % 3
    age = random.normal(60, 10, 150) + 5 * labels
    time, event = lifetimes(random, 0.4 * labels + (age - 60) / 20)
    design = np.c_[labels == 1, labels == 2, age]
    fitted = CoxPHSurvivalAnalysis().fit(design, survival_target(time, event)).coef_
    slopes = [
        design.T @ cox_loss(time, event)(design @ (fitted + step)[:, None])[1][:, 0] for step in 1e-6 * np.eye(4, 3)
    ]
    errors = np.sqrt(np.linalg.inv((np.array(slopes[:3]) - slopes[3]) / 1e-6).diagonal())
    found = hazard_ratios(time, event, labels, age[:, None])
    np.testing.assert_allclose(found["value"], np.exp(fitted[:2]), rtol=1e-4)
    np.testing.assert_allclose(found["upper"], np.exp(fitted + 1.96 * errors)[:2], rtol=1e-3)


def test_a_hazard_ratio_that_the_data_do_not_settle_is_blank():
    labels = np.arange(90) % 3
    time, event = lifetimes(np.random.default_rng(0), np.zeros(90))
    assert hazard_ratios(time, event & (labels != 2), labels, np.empty((90, 0)))["value"].isna().tolist() == [0, 1]
    assert hazard_ratios(time, event, labels, (labels == 1)[:, None] * 1.0)["value"].isna().tolist() == [1, 0]
    assert hazard_ratios(time, event & False, labels, np.empty((90, 0)))["value"].isna().all()


def test_adjusting_removes_what_a_covariate_explains_and_curves_are_kaplan_meiers():
    random, subtypes = np.random.default_rng(0), pd.Series(np.arange(600) % 2 + 1, ids(600))
    age = random.normal(size=600) + subtypes
    time, event = lifetimes(random, age.to_numpy() - 1.5)
    found = relevance_tables(subtypes, {"os": survival(time, event)}, age.to_frame("age"), adjust_for={"os": ["age"]})
    alone, adjusted = found["subtype_effects"].itertuples()
    assert alone.lower > 1.3
    assert adjusted.lower < 1 < adjusted.upper
    curve = found["subtype_curves"].query("subtype == 2 and time > 0")
    np.testing.assert_allclose(curve["value"], kaplan_meier_estimator(event[1::2], time[1::2])[1])


def test_no_tie_is_claimed_of_unrelated_columns_even_with_three_specimens_a_person():
    random, claimed = np.random.default_rng(0), 0
    people = pd.Series(np.arange(180) // 3, ids(180))
    for _ in range(30):
        columns = {"age": random.normal(size=60), "site": random.integers(7, size=60), "rare": random.random(60) < 0.05}
        subtypes = pd.Series(random.choice([1, 2, 3], 60, p=[0.6, 0.3, 0.1])[people], people.index)
        found = relevance_tables(subtypes, {}, pd.DataFrame(columns).iloc[people].set_axis(people.index), groups=people)
        claimed += any("strength" in note.text for note in relevance_notes(found))
    assert claimed <= 3


def test_a_markers_effect_is_cohens_d_and_noise_has_no_markers():
    random, subtypes = np.random.default_rng(0), pd.Series(np.repeat([1, 2], [30, 10]), ids(40))
    table = pd.DataFrame(random.normal(size=(40, 500)), ids(40)).rename(columns=str)
    table["0"] += 3 * subtypes
    table.iloc[::7, 0] = np.nan
    found = marker_table({"genes": table}, subtypes)
    inside, outside = (table["0"][subtypes == number].dropna() for number in (2, 1))
    expected = stats.ttest_ind(inside, outside).statistic * np.sqrt(1 / len(inside) + 1 / len(outside))
    assert found["feature"].tolist() == ["0", "0"]
    np.testing.assert_allclose(found["effect"], [-expected, expected])
    np.testing.assert_allclose(found["mean"], [outside.mean(), inside.mean()])
