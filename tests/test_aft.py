from itertools import permutations

import numpy as np
import pytest
from helpers import groups
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

from psn import InputError
from psn.measures.concordance import concordance
from psn.models import AcceleratedFailureTime, BaggedAFT
from psn.models.imputation import impute
from psn.models.rank_aggregation import aggregate_ranks
from psn.outcomes import survival_target

BETA = np.array([1, -0.7, 0.5])


def simulated(n, p, seed=0, censored_at=1.55):
    X, random = groups(n, p, gap=0, seed=seed)[0], np.random.default_rng(seed + 1)
    time, follow_up = np.exp(2 + X[:, :3] @ BETA + random.normal(0, 0.5, n)), np.exp(random.normal(censored_at, 1, n))
    return X, survival_target(np.minimum(time, follow_up), time <= follow_up)


@pytest.mark.parametrize("learner", ["least_squares", "pls", "sparse_pls", "lasso", "elastic_net"])
def test_a_simulated_beta_is_recovered_under_60_percent_censoring(learner):
    X, y = simulated(1500, 12)
    assert 0.58 < 1 - y["event"].mean() < 0.63
    model = AcceleratedFailureTime(learner).fit(X, y)
    np.testing.assert_allclose(model.coef_, np.r_[BETA, np.zeros(9)], atol=0.07)
    assert model.intercept_ == pytest.approx(2, abs=0.1)
    assert (
        AcceleratedFailureTime(learner, iterations=0).fit(X, y).intercept_ < 1.85
    )  # without the censored it is biased


def test_without_censoring_it_is_the_learner():
    X, y = simulated(60, 5, censored_at=50)
    expected = LinearRegression().fit(X, np.log(y["time"])).predict(X)
    np.testing.assert_allclose(AcceleratedFailureTime("least_squares").fit(X, y).predict(X), np.exp(expected))


def test_named_columns_are_not_penalised():
    X, y = simulated(150, 60)
    model = AcceleratedFailureTime("lasso", unpenalized=[50, 51]).fit(X, y)
    assert model.coef_[[0, 1, 2, 50, 51]].all()
    assert list(model.selection_["column"][:3]) == [0, 1, 2]
    assert not model.coef_.all()


def test_the_published_frozen_intercept_predicts_shorter_times():
    X, y = simulated(200, 20)
    fitted, frozen = (
        np.log(AcceleratedFailureTime("pls", intercept=how).fit(X, y).predict(X)) for how in ("fitted", "frozen")
    )
    assert frozen.mean() == pytest.approx(np.log(y["time"]).mean())
    assert fitted.mean() > frozen.mean() + 0.5


def test_imputed_residuals_follow_the_kaplan_meier_jumps():
    residual, event = np.arange(1.0, 7), np.array([False, True, False, True, True, False])
    # The jumps at 2, 4 and 5 are 1/5, 4/15 and 4/15; another 4/15 lies beyond the last event.
    for tail, first, last in [("own", [3, 4, 4, 0], 6), ("efron", [3, 4, 4, 4], 6), ("last_event", [3, 4, 4, 0], 5)]:
        completed = impute(residual + 10, event, np.full(6, 10.0), 20000, tail, np.random.default_rng(0)) - 10
        np.testing.assert_allclose(
            (completed[:, [0]] == [2, 4, 5, 6]).mean(axis=0), np.divide(first, sum(first)), atol=0.012
        )
        assert (completed[:, 5] == last).all()
        assert (completed[:, event] == residual[event]).all()
        assert (completed >= residual).all() == (tail != "last_event")


def test_it_takes_scikit_survivals_arrays_and_works_in_a_grid_search():
    X, y = simulated(120, 8)
    theirs = pytest.importorskip("sksurv.util").Surv.from_arrays(y["event"], y["time"], "dead", "days")
    search = GridSearchCV(AcceleratedFailureTime(), {"learner": ["pls", "lasso"]}, cv=3).fit(X, theirs)
    assert search.best_score_ > 0.8


def test_bad_outcomes_are_named():
    X, y = simulated(30, 4)
    with pytest.raises(InputError, match="at least 2 events"):
        AcceleratedFailureTime().fit(X, survival_target(y["time"], np.zeros(30, bool)))
    y["time"][[3, 7]] = 0, np.nan
    with pytest.raises(InputError, match="rows '3', '7'"):
        AcceleratedFailureTime().fit(X, y)


def test_rank_aggregation_matches_rankaggreg(reference):
    losses = reference("rank_aggregation_input").iloc[:, 1:].to_numpy()
    found = [aggregate_ranks(losses, weighted=weighted)[1] for weighted in (False, True)]
    np.testing.assert_allclose(found, reference("rank_aggregation_result")["optimum"], rtol=1e-10)


def test_rank_aggregation_is_the_exhaustive_optimum_with_its_tie_rule():
    for seed in range(30):
        losses = np.random.default_rng(seed).random((2 + seed % 2, 5))
        ranks = losses.argsort().argsort()
        best = min(
            (np.abs(ranks[:, order] - range(5)).sum(), ranks[:, order[0]].sum(), order[0])
            for order in permutations(range(5))
        )
        order, distance = aggregate_ranks(np.r_[losses, np.ones((1, 5))])
        assert (distance * len(losses), order[0]) == pytest.approx((best[0], best[2]))


def test_bagging_finds_the_informative_block():
    X, y = simulated(500, 41)
    blocks = [range(20, 40), range(20)]
    model = BaggedAFT(learners=["pls", "lasso"], bags=10, blocks=blocks, unpenalized=[40], horizons=[4, 10]).fit(
        X[:300], y[:300]
    )
    assert [block for _, block in model.winners_] == [1] * 10
    assert model.score(X[300:], y[300:]) > 0.85


def test_out_of_bag_scores_of_noise_are_at_chance():
    X, y = groups(200, 300, gap=0, seed=9)[0], simulated(200, 3)[1]
    (risk,) = BaggedAFT(learners=["pls"]).fit_out_of_fold(X, y, np.zeros((1, 200)))
    assert abs(concordance(y["time"], y["event"], risk)[0] - 0.5) < 0.08
