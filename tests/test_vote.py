import numpy as np
import pytest
from helpers import lifetimes
from scipy import special

from psn.measures.curves import kaplan_meier
from psn.outcomes import survival_target
from psn.tasks.label.vote import HardVote, SoftVote
from psn.tasks.survival.vote import SurvivalVote
from psn.tasks.vote import shrunk_weights


def test_weights_follow_skill_and_shrink_towards_equal():
    np.testing.assert_allclose(shrunk_weights(np.array([0.3, 0.1, -0.2, np.nan]), 0.5), [0.625, 0.375, 0, 0])


def test_the_hard_vote_by_hand():
    y = np.array(list("aabb"))
    perfect, partly = np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 1, 1, 0]]
    vote = HardVote(shrinkage=0).fit([perfect, partly, partly], y)
    np.testing.assert_allclose(vote.weights_, [0.5, 0.25, 0.25])
    np.testing.assert_allclose(HardVote(shrinkage=1).fit([perfect, partly, partly], y).weights_, 1 / 3)
    gap = [np.nan, np.nan]
    table, flags = vote.predict(
        [[[0.4, 0.6], [0.1, 0.9], gap, gap], [[0.3, 0.7], [1, 0], [0.2, 0.8], gap], [[0.9, 0.1], [1, 0], gap, gap]], 4
    )
    np.testing.assert_allclose(table["prob_b"], [0.75, 0.5, 1, 0.5])
    assert list(table["label"]) == ["b", "a", "b", "a"]
    assert (flags["tie"][:3].tolist(), flags["unsupported"].tolist()) == (
        [False, True, False],
        [False, False, False, True],
    )


def test_the_soft_vote_is_calibrated_and_labels_by_prevalence():
    random = np.random.default_rng(0)
    odds = random.normal(-2, 1.5, 6000)
    y = (random.random(6000) < special.expit(odds)).astype(int)
    timid, noise = (special.expit(np.c_[-score, score]) for score in (odds / 3 + 1, random.normal(size=6000)))
    vote = SoftVote().fit([timid[:3000], noise[:3000]], y[:3000])
    table = vote.predict([timid[3000:], noise[3000:]], 3000)[0]
    assert vote.weights_[0] > 0.7
    assert np.abs(table["prob_1"] - special.expit(odds[3000:])).mean() < 0.02
    assert (table["label"] == (table["prob_1"] > y[:3000].mean())).all()


@pytest.mark.parametrize("censoring", [0.3, 1.5])
def test_survival_curves_and_the_lower_bound_hold_in_simulation(censoring):
    risk = np.random.default_rng(1).normal(size=8000)
    vote = SurvivalVote(horizons=[0.5]).fit([10 * risk[:3000] + 3], lifetimes(risk[:3000], censoring=censoring))
    table = vote.predict([10 * risk[3000:] + 3], 5000)[0]
    assert 0.88 < (lifetimes(risk[3000:], 2, 1e-9)["time"] >= table["time_lower"]).mean() < 0.92
    assert np.abs(table["survival_0.5"] - np.exp(-0.5 * np.exp(risk[3000:]))).mean() < 0.02
    assert np.nanmedian(table["time"] / (np.log(2) * np.exp(-risk[3000:]))) == pytest.approx(1, abs=0.1)


def test_the_survival_vote_renormalises_over_the_voters_that_apply():
    risk = np.random.default_rng(0).normal(size=300)
    vote = SurvivalVote().fit([risk, 5 * risk, -risk], lifetimes(risk))
    np.testing.assert_allclose(vote.weights_, [0.5, 0.5, 0])
    table, flags = vote.predict([[1, 1, np.nan], [5, np.nan, np.nan], [9, 9, 9]], 3)
    np.testing.assert_allclose(table["risk"], [(1 - risk.mean()) / risk.std(ddof=1)] * 2 + [0])
    assert flags["unsupported"].tolist() == [False, False, True]


def test_without_skill_the_curve_is_kaplan_meiers_and_an_unreached_median_is_empty():
    risk = np.random.default_rng(0).normal(size=200)
    y = lifetimes(risk - 3)
    table, flags = SurvivalVote(horizons=[1, 1000]).fit([-risk], y).predict([[2.0]], 1)
    assert table["survival_1"][0] == pytest.approx(kaplan_meier(y["time"], y["event"]).at(1))
    assert table[["time", "survival_1000"]].isna().all(axis=None)
    assert all(mask[0] for mask in flags.values())


def test_where_the_median_is_not_reached_the_restricted_mean_is_given():
    y = survival_target(np.r_[1:6, [100] * 45], np.arange(50) < 5)
    table = SurvivalVote().fit([], y).predict([], 1)[0]
    assert np.isnan(table["time"][0])
    assert table["restricted_mean"][0] == pytest.approx(y["time"].mean())
