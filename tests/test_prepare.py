import numpy as np
import pandas as pd
import pytest
from helpers import groups, ids, lifetimes
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectPercentile

from psn import InputError
from psn.prepare.cox_screen import univariate_cox
from psn.prepare.layer import PreparedLayer
from psn.prepare.rank_test import rank_test
from psn.prepare.reduction import CoxScreen, LogVariation, PrincipalComponents, Variance, Wilcoxon


def table(values):
    return pd.DataFrame(values, ids(len(values)), dtype=float)


def flagged(profiles):
    return {flag: list(who) for flag, who in profiles.flags.items() if len(who)}


@pytest.mark.parametrize("classes", [2, 3])
def test_rank_test_matches_scipy_with_ties_and_gaps(classes):
    values, labels = groups(50, 40, classes, gap=0.4)
    values = values.round(1)
    values[::7, ::3] = np.nan
    samples = [values[labels == label] for label in range(classes)]
    expected = (
        stats.mannwhitneyu(*samples, method="asymptotic", nan_policy="omit")
        if classes == 2
        else stats.kruskal(*samples, nan_policy="omit")
    )
    np.testing.assert_allclose(rank_test(values, labels), expected.pvalue, rtol=1e-10)
    assert list(Wilcoxon().fit(table(values), labels).kept_) == list(np.flatnonzero(expected.pvalue < 0.05))
    assert set(Wilcoxon(top=0.1).fit(table(values), labels).kept_) == set(np.argsort(expected.pvalue)[:4])


def test_variance_matches_scikit_learn():
    values = groups(40, 50)[0]
    expected = SelectPercentile(lambda X, y: X.var(axis=0), percentile=10).fit(values, np.zeros(40)).get_support(True)
    assert list(Variance().fit(table(values), None).kept_) == list(expected)


@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
def test_pca_matches_scikit_learn(shape):
    values = groups(shape[0] + 5, shape[1])[0]
    actual = PrincipalComponents().fit(table(values[5:]), None).transform(table(values[:5]))
    np.testing.assert_allclose(actual, PCA(0.9, svd_solver="full").fit(values[5:]).transform(values[:5]), atol=1e-9)


def test_pca_keeps_at_least_three_components():
    values = table(groups(30, 10, 2, gap=50)[0])
    assert PrincipalComponents().fit(values, None).transform(values).shape[1] == 3


def test_constant_and_empty_features_go_and_an_empty_row_lacks_the_layer():
    values = table(groups(40, 10)[0])
    values[0], values[1], values.iloc[3], values.iloc[5, 4] = 0.1, np.nan, np.nan, np.nan
    layer = PreparedLayer("genes").fit(values)
    prepared = layer.transform(values).values
    assert (list(prepared), len(prepared)) == (list(range(2, 10)), 39)
    assert list(map(str, layer.notes_)) == [
        "dropped 2 constant or empty features",
        "1 values (0.3%) are missing and are imputed",
    ]
    assert 4 not in PreparedLayer("genes", missing="drop").fit(values).transform(values).values


def test_features_with_the_stated_share_of_zeros_go():
    values = table(np.c_[[0] * 8 + [1, 2], [0] * 7 + [1, 2, 3]])
    assert list(PreparedLayer("genes", max_zeros=0.8).fit(values).transform(values).values) == [1]


def test_counts_are_logged_and_logged_values_are_not():
    logged = table(groups(60, 20)[0] + 8)
    for values in (2**logged - 1, logged):
        np.testing.assert_allclose(PreparedLayer("genes", log="auto").fit(values).transform(values).values, logged)


def test_strange_patients_are_flagged():
    values = table(groups(60, 20)[0])
    new = values[:4].copy()
    new.iloc[0] *= 1e6
    new.iloc[1] *= 5
    new.iloc[2, :10] = np.nan
    prepared = PreparedLayer("genes").fit(values).transform(new)
    assert flagged(prepared) == {
        "out_of_range:genes": ["P00000"],
        "unlike_cohort:genes": ["P00001"],
        "many_missing_features:genes": ["P00002"],
    }
    assert list(prepared.values.index) == list(ids(3, 1))


def test_the_encoding_is_frozen_and_unseen_levels_are_flagged():
    layer = PreparedLayer("covariates", mixed=True).fit(
        pd.DataFrame({"stage": ["1", "2", "3"], "sex": ["F", "M", "f"]}, ids(3))
    )
    prepared = layer.transform(pd.DataFrame({"stage": ["1.0", "4S", "1"], "sex": ["m", "F", "x"]}, ids(3)))
    np.testing.assert_array_equal(prepared.values, [[1, 0, 1], [np.nan, 1, 0], [1, np.nan, np.nan]])
    assert flagged(prepared) == {"unseen_category:stage": ["P00001"], "unseen_category:sex": ["P00002"]}


@pytest.mark.parametrize("cells", [[*map(str, range(30)), "unknown"], ["1,5", "2,5", "3"]])
def test_numbers_never_turn_into_categories_silently(cells):
    with pytest.raises(InputError, match="column 'age' holds numbers, but"):
        PreparedLayer("covariates", mixed=True).fit(pd.DataFrame({"age": cells}, ids(len(cells))))


def test_the_cox_screen_matches_r(reference):
    genes, clinical = reference("input_genes"), reference("input_clinical")
    for (name, unit), expected in reference("survival_cox").groupby(["endpoint", "time_unit"]):
        time = clinical[f"{name}_days"].to_numpy(float)
        time = time if unit == "days" else np.ceil(time / 365)
        coefficient, z = univariate_cox(genes.to_numpy(), time, clinical[f"{name}_event"].to_numpy(bool))
        np.testing.assert_allclose([coefficient, z], [expected["coef"], expected["coef"] / expected["se"]], atol=1e-6)


def test_the_cox_screen_matches_scikit_survival_and_survives_awkward_columns():
    oracle = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(ties="efron", tol=1e-14)
    values = groups(80, 200, gap=0)[0]
    y = lifetimes(values[:, 150] - values[:, 3])
    y["time"] = np.ceil(y["time"] * 8)
    values[:, 0], values[:, 1], values[:, 2] = 7, ~y["event"], np.exp(3 * values[:, 2])
    coefficient, z = univariate_cox(values, y["time"], y["event"])
    np.testing.assert_allclose(
        coefficient[2:8], [oracle.fit(values[:, [j]], y).coef_[0] for j in range(2, 8)], atol=1e-6
    )
    assert np.abs(z[:2]).max() < 0.01  # constant, and with an infinite coefficient
    assert list(CoxScreen(top=2).fit(table(values), y).kept_) == [3, 150]


def test_log_variation_matches_the_chi_square_rule_and_skips_z_scores():
    values = groups(40, 300)[0] * np.linspace(0.5, 2, 300) + 8
    variance = values.var(axis=0, ddof=1)
    expected = np.flatnonzero(stats.chi2.sf(39 * variance / np.median(variance), 39) < 0.01)
    assert list(LogVariation().fit(table(values), None).kept_) == list(expected)
    assert set(LogVariation(top=7).fit(table(values), None).kept_) == set(np.argsort(variance)[-7:])
    skipped = LogVariation().fit(table(stats.zscore(values)[:30]), None)
    assert (len(skipped.kept_), "skipped" in skipped.notes_[0].text) == (300, True)


def test_only_skewed_covariates_are_logged():
    cells = pd.DataFrame(
        {"nodes": [0, 0, 1, 1, 2, 3, 4, 7, 63], "age": range(40, 49), "rare": [0] * 8 + [1]}, ids(9)
    ).astype(str)
    prepared = PreparedLayer("covariates", log="auto", mixed=True).fit(cells).transform(cells).values
    assert prepared.iloc[-1].tolist() == [6, 48, 1]
