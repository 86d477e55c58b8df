"""Calibration, decision curves and hazard ratios: against oracles, and on simulations made to fool them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ids
from scipy import special
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator

from psn.analyses.calibration import calibration_tables
from psn.analyses.recalibration import recalibrated
from psn.analyses.subgroups import subgroups_of
from psn.errors import InputError
from psn.measures.bootstrap import resample_counts
from psn.measures.cox import fit_cox
from psn.measures.forecasts import Forecast, net_benefit
from psn.outcomes import survival_target
from psn.report.summary import review_sentences
from psn.tasks.horizons import assessed_horizons, horizon_text
from psn.tasks.label.outcome import Labels
from psn.tasks.label.scoring import LabelScorer
from psn.tasks.survival.hazard_ratios import hazard_ratios
from psn.tasks.survival.outcome import Survival

ORACLE = json.loads((Path(__file__).parent / "oracles/review.json").read_bytes())
KNOWN = {name: np.array(values) for name, values in ORACLE["patients"].items()}


def by_horizon(probability, time, event, horizon):
    return Forecast("event", probability, (event == 1) & (time <= horizon), horizon, time, event == 0)


def calibrated(forecast, resamples=200, folds=None):
    n = len(forecast.happened)
    folds = np.zeros(n, int) if folds is None else folds
    tables = calibration_tables(forecast, resample_counts(n, resamples, 0), folds, 0)
    return tables["calibration"].set_index("measure"), tables.get("calibration_curves")


def simulated(n, seed, distort=lambda odds: odds, lost_with_risk=0.0):
    """True probabilities of the event by time 1, distorted on the scale of log odds."""
    random = np.random.default_rng(seed)
    risk = random.normal(0, 0.8, n)
    lifetime = random.exponential(2 * np.exp(-risk))
    follow_up = random.exponential(2 * np.exp(-lost_with_risk * risk))
    probability = special.expit(distort(special.logit(-np.expm1(-np.exp(risk) / 2))))
    return by_horizon(probability, np.minimum(lifetime, follow_up), lifetime <= follow_up, 1)


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_net_benefit_matches_dcurves(kind):
    for model, probability in {"probability": KNOWN["probability"], "all": np.ones(150), "none": np.zeros(150)}.items():
        forecast = Forecast("event", probability, KNOWN["label"] == 1)
        if kind == "survival":
            forecast = by_horizon(probability, KNOWN["months"], KNOWN["event"], ORACLE["horizon"])
        found = net_benefit(forecast, np.array(ORACLE["thresholds"]))
        np.testing.assert_allclose(found, ORACLE[kind][model], atol=1e-10)


def test_the_observed_share_is_kaplan_meier_or_aalen_johansen_under_ties():
    time, event, everyone = KNOWN["months"], KNOWN["event"], np.ones((1, 150))
    times, survival = kaplan_meier_estimator(event == 1, time)
    found = by_horizon(KNOWN["probability"], time, event, 12).observed(everyone)
    assert found[0] == pytest.approx(1 - survival[times == 12][0])
    cause = event * (1 + (KNOWN["age"] > 0.5))
    times, incidence = cumulative_incidence_competing_risks(cause, time)
    found = by_horizon(KNOWN["probability"], time, cause, 12).observed(everyone)
    assert found[0] == pytest.approx(incidence[1, times == 12][0])
    assert np.isnan(by_horizon(KNOWN["probability"], time, event * (time < 30), 100).observed(everyone))


def test_the_slope_and_its_interval_match_statsmodels():
    slope = calibrated(Forecast("event", KNOWN["probability"], KNOWN["label"] == 1), 4000)[0].loc["slope"]
    assert slope["value"] == pytest.approx(ORACLE["slope"][0])
    assert slope["upper"] - slope["lower"] == pytest.approx(2 * 1.96 * ORACLE["slope"][1], rel=0.1)


def test_intervals_cover_the_truth_and_expose_overconfidence():
    covered, exposed = [], []
    for seed in range(40):
        found = calibrated(simulated(200, seed), 100)[0].loc[["slope", "observed_over_expected"]]
        covered.append((found["lower"] <= 1) & (found["upper"] >= 1))
        exposed.append(calibrated(simulated(200, seed, lambda odds: 2 * odds), 100)[0].loc["slope", "upper"] < 1)
    assert np.mean(covered, axis=0).min() >= 0.85
    assert np.mean(exposed) >= 0.85


def test_losing_the_sickest_first_does_not_bend_the_curve():
    summary, curve = calibrated(simulated(20_000, 0, lost_with_risk=1.0), 0)
    assert summary.loc["slope", "value"] == pytest.approx(1, abs=0.08)
    assert summary.loc["observed_over_expected", "value"] < 0.93  # Kaplan–Meier's bias
    assert summary.loc["observed_over_expected_stratified", "value"] == pytest.approx(1, abs=0.03)
    table = summary.reset_index().assign(task="os")
    assert "follow-up that differs by risk" in review_sentences({"calibration": table}, "os")[1]
    assert (curve["observed"] - curve["predicted"]).abs().max() < 0.04


def test_the_curve_shows_a_bend_that_slope_and_ratio_miss():
    random = np.random.default_rng(0)
    probability = random.uniform(0.1, 0.9, 6000)
    truth = probability + 0.12 - 0.36 * ((probability - 0.5) / 0.4) ** 2
    curve = calibrated(Forecast("event", probability, random.random(6000) < truth))[1].set_index("predicted")
    assert curve["lower"].iloc[15] > curve.index[15] + 0.05
    assert curve["upper"].iloc[-1] < curve.index[-1] - 0.05


def test_what_cannot_be_estimated_is_undefined():
    happened, folds = np.arange(60) % 2 == 0, np.arange(60) // 12
    for probability, of_folds in [(np.full(60, 0.4), None), (0.2 + 0.6 * happened, None), (0.4 + folds / 50, folds)]:
        summary, curve = calibrated(Forecast("event", probability, happened), folds=of_folds)
        assert np.isnan(summary.loc["slope", "value"])
        assert curve is None
    nobody = calibrated(Forecast("event", np.linspace(0.005, 0.02, 60), np.zeros(60, bool)))[0]
    assert nobody.loc["observed_over_expected", "upper"] > 1  # no event, where under one was expected


def test_recalibration_is_scored_on_patients_it_has_not_seen():
    def run(probability, happened):
        patients = ids(len(happened))
        scorer = LabelScorer(Labels(patients, patients.to_numpy(str), happened.astype(str)), 50, 0)
        return recalibrated(Forecast("event", probability, happened), scorer)["recalibration"].set_index("measure")

    changes = []
    for seed in range(15):
        random = np.random.default_rng(seed)
        odds = random.normal(size=80)
        changes.append(run(special.expit(odds), random.logistic(size=80) < odds).loc["brier_change", "value"])
    assert np.mean(changes) > 0  # in sample, refitting true probabilities would seem to gain
    odds = random.normal(size=2000)
    found = run(special.expit(2 * odds + 2), random.logistic(size=2000) < odds)
    assert found.loc[["intercept", "slope"], "value"].tolist() == pytest.approx([-1, 0.5], abs=0.15)
    assert found.loc["brier_change", "upper"] < 0


def test_cox_matches_lifelines_and_scikit_survival():
    design, event, alone = np.c_[KNOWN["risk"], KNOWN["age"]], KNOWN["event"] == 1, np.arange(150)
    found = fit_cox(design, KNOWN["time"], event, KNOWN["fold"], alone)
    np.testing.assert_allclose(found, ORACLE["stratified_cox"], rtol=1e-4)
    found = fit_cox(design, KNOWN["time"], event, 0 * alone, KNOWN["person"])
    np.testing.assert_allclose(found, ORACLE["clustered_cox"], rtol=1e-4)
    tied = CoxPHSurvivalAnalysis(ties="breslow").fit(design, survival_target(KNOWN["months"], event))
    np.testing.assert_allclose(fit_cox(design, KNOWN["months"], event, 0 * alone, alone)[0], tied.coef_, rtol=1e-5)


def test_adjusting_takes_the_credit_from_a_risk_that_only_repeats_a_covariate():
    random, patients = np.random.default_rng(0), ids(600)
    age, time = random.normal(size=600), random.exponential(size=600)
    outcome = Survival(patients, patients.to_numpy(str), time * np.exp(-age), np.arange(600) >= 3, np.ones(600))
    covariates = pd.DataFrame({"age": age, "site": ["rare"] * 3 + ["usual"] * 597, "blank": None}, patients)
    covariates = covariates.astype(str).mask(covariates.isna())

    def ratios(risk):
        return hazard_ratios(outcome, risk, np.zeros(600, int), covariates, [])

    alone, adjusted, _, rare = ratios(age + random.normal(0, 0.5, 600)).itertuples()
    assert (alone.lower > 2, adjusted.lower < 1 < adjusted.upper, adjusted.adjusted_for) == (True, True, "age, site")
    assert np.isnan(rare.hazard_ratio)  # nobody there has an event
    assert ratios(2 * age)["hazard_ratio"].isna().tolist() == [False, True, True, True]
    assert np.isnan(ratios(np.zeros(600))["hazard_ratio"][0])


@pytest.mark.parametrize(
    ("stated", "longest", "unit", "expected"),
    [
        ([], 4000, "days", ["3 years", "5 years"]),
        ([], 30, "months", ["1 year", "2 years"]),
        ([], 200, "days", ["1 month", "3 months"]),
        ([], 20, "days", ["5 days", "10 days"]),
        ([], 4000, None, ["time 1000", "time 2000"]),
        ([650, 9000], 4000, "days", ["650 days"]),
        ([9000], 4000, "days", ["3 years", "5 years"]),
    ],
)
def test_horizons_are_round_and_within_follow_up(stated, longest, unit, expected):
    time, event = np.linspace(0, longest, 201)[1:], np.arange(200) % 2 == 0
    assert [horizon_text(at, unit) for at in assessed_horizons(stated, time, event, unit, np.inf)] == expected


def test_subgroups_are_levels_or_thirds_and_keep_the_unknown():
    def sizes(cells):
        return {level: len(who) for level, who in subgroups_of(pd.Series(cells, dtype=object, name="x")).items()}

    assert sizes(["Male", "male", "F", None]) == {"F": 1, "Male": 2, "(unknown)": 1}
    assert sizes(["10", "2", "2.0"]) == {"2": 2, "10": 1}
    assert sizes(list(map(str, range(30)))) == {"0 to 9": 10, "10 to 19": 10, "20 to 29": 10}
    with pytest.raises(InputError, match="too many to score by"):
        sizes(ids(60))
