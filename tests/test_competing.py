"""Competing risks. All cohorts are simulated; oracles/competing.R wrote R's results."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, ids
from kinds import default_run, held_out_vote, of_task, plain_run, study_of
from scipy import stats
from test_report import browser, page  # noqa: F401

import psn
from psn.config.proposals import propose
from psn.measures.bootstrap import interval, resample_counts
from psn.measures.censoring import Resamples
from psn.measures.competing import CompetingResamples, censoring_weights
from psn.measures.gray import gray_test
from psn.measures.incidence import aalen_johansen, incidence_at, incidence_table
from psn.outcomes import competing_target
from psn.report.summary import verdict
from psn.tasks.base import HeldOut
from psn.tasks.competing.outcome import Competing
from psn.tasks.competing.reading import read_competing
from psn.tasks.competing.scoring import CompetingScorer
from psn.tasks.competing.stacked_vote import StackedCompetingVote
from psn.tasks.scores import Scores
from psn.tasks.stack import Stack
from psn.tasks.survival.reading import read_survival

ORACLES = json.loads((Path(__file__).parent / "oracles/competing.json").read_text("utf-8"))["cohorts"]


@pytest.fixture(params=ORACLES)
def r(request):
    return {name: np.array(values, float) for name, values in ORACLES[request.param].items()}


def first_events(log_hazards, random, rates=(0.5, 0.5), censoring=0.3):
    """Times and causes under constant hazards. `log_hazards` has a row per cause."""
    times = random.exponential(
        1 / np.vstack([0 * log_hazards[0] + censoring, np.c_[list(rates)] * np.exp(log_hazards)])
    )
    return times.min(axis=0), times.argmin(axis=0)


def true_incidence(log_hazards, horizon, rates=(0.5, 0.5)):
    hazards = np.c_[list(rates)] * np.exp(log_hazards)
    return hazards[0] / hazards.sum(axis=0) * -np.expm1(-horizon * hazards.sum(axis=0))


def test_aalen_johansen_matches_survival_and_cmprsk(r):
    table = incidence_table(r["time"], r["cause"])
    np.testing.assert_allclose(table["incidence"], r["cuminc"], atol=1e-9)
    np.testing.assert_allclose(aalen_johansen(r["time"], r["cause"], 2).values[1:], r["competing"], atol=1e-9)
    for name in ("incidence", "error", "lower", "upper"):
        np.testing.assert_allclose(table[name], np.nan_to_num(r[name]), atol=1e-7)


def test_grays_test_matches_cmprsk(r):
    np.testing.assert_allclose(gray_test(r["time"], r["cause"], r["group"]), r["gray"], rtol=1e-7)


def test_concordance_matches_survival(r):
    assert CompetingResamples(r["time"], r["cause"]).concordance(r["x"]).item() == pytest.approx(r["concordance"])


def test_censoring_weights_give_aalen_johansen_in_every_resample(r):
    time, cause, horizon = r["time"], r["cause"], np.median(r["time"])
    counts = resample_counts(len(time), 4, 0)
    expected = [incidence_at(np.repeat(time, row), np.repeat(cause, row), horizon) for row in counts]
    np.testing.assert_allclose(CompetingResamples(time, cause, counts).incidence(horizon), expected, atol=1e-12)
    assert censoring_weights(time, cause, horizon).mean() == pytest.approx(1)


def test_the_weighted_measures_match_their_definitions_pair_by_pair(r):
    time, cause, risk, horizon = r["time"], r["cause"], r["x"], np.median(r["time"])
    sample, is_case = CompetingResamples(time, cause), cause == 1
    inverse = 1 / np.array([sample.uncensored.before(own).item() for own in time])
    agreement = (np.sign(risk[:, None] - risk) + 1) / 2
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~is_case)
    pairs = np.where(outlasts, inverse[:, None], (cause == 2) * inverse)
    pairs *= (is_case * inverse * (time < np.quantile(time, 0.9)))[:, None]
    assert sample.uno(risk).item() == pytest.approx(np.average(agreement, weights=pairs))
    weights, by_then = censoring_weights(time, cause, horizon)[0], is_case & (time <= horizon)
    pairs = np.outer(weights * by_then, weights * ~by_then)
    assert sample.auc(risk, horizon).item() == pytest.approx(np.average(agreement, weights=pairs))


def test_censoring_does_not_move_them_and_without_a_competitor_they_are_those_of_survival():
    random = np.random.default_rng(0)
    log_hazards = random.normal(size=(2, 30_000))
    time, cause = first_events(log_hazards, random, censoring=1e-9)
    end, predicted = random.exponential(1.5, len(time)), true_incidence(log_hazards, 1)
    sample, is_case = CompetingResamples(np.minimum(time, end), cause * (time <= end)), (cause == 1) & (time <= 1)
    auc = stats.mannwhitneyu(predicted[is_case], predicted[~is_case]).statistic / is_case.sum() / (~is_case).sum()
    assert sample.auc(predicted, 1).item() == pytest.approx(auc, abs=0.005)
    brier = sample.brier(predicted[:, None], np.ones(1)).item()
    assert brier == pytest.approx(np.mean((is_case - predicted) ** 2), abs=0.003)
    assert abs(sample.bias(predicted, 1).item()) < 0.01
    time, event, risk = time[:300], cause[:300] == 1, predicted[:300]
    alone, survival, curves = CompetingResamples(time, event * 1), Resamples(time, event), np.tile(risk, (50, 1)).T
    assert alone.uno(risk) == pytest.approx(survival.uno(risk))
    assert alone.integrated_brier(curves) == pytest.approx(survival.integrated_brier(1 - curves))


@pytest.mark.parametrize(("share", "step"), [(0.4, 1e-9), (0.4, 0.5), (0.06, 1e-9)], ids=["plain", "ties", "rare"])
def test_grays_test_holds_its_level_where_only_the_competing_cause_and_the_follow_up_differ(share, step):
    random, group, p = np.random.default_rng(0), np.arange(180) % 3, []
    for _ in range(400):
        cause = np.where(random.random(180) < share, 1, 2)
        time = np.ceil(random.exponential(np.where(cause == 1, 1, 2 / (1 + 2 * group))) / step)
        end = np.ceil(random.exponential(1.5 + group) / step)
        p.append(gray_test(np.minimum(time, end), cause * (time <= end), group).p)
    assert 0.02 <= np.mean(np.less(p, 0.05)) <= 0.07


def test_what_cannot_be_estimated_is_undefined():
    time, cause = np.arange(1.0, 7), np.array([2, 1, 0, 2, 1, 0])
    assert np.isnan(incidence_at(time, cause, 7))
    assert np.isnan(CompetingResamples(time, cause).bias(np.zeros(6), 7)).all()
    assert incidence_at(time[:5], cause[:5], 7) == pytest.approx(0.5)
    assert gray_test(time, cause, np.zeros(6)).p == gray_test(time, 2 * (cause > 0), time > 3).p == 1


def voters_of(parts):
    """A voter for each of the layers `a` and `b`, from their parts of the log hazards (layers × causes × patients)."""
    return [Scores(ids(part.shape[1]), part.T, {name: part.T}) for name, part in zip("ab", parts, strict=True)]


def stacked(parts, time, cause, horizons=(1,)):
    return StackedCompetingVote(Stack(["a", "b"], [1, 1], 0.5), horizons).fit(
        voters_of(parts), competing_target(time, cause)
    )


@pytest.mark.parametrize("on_competing", [1, -1], ids=["raises both hazards", "raises one and lowers the other"])
def test_incidences_are_true_and_a_lacking_layer_makes_them_vaguer_but_not_biased(on_competing):
    random = np.random.default_rng(0)
    parts = np.array([0.7 * random.normal(size=(2, 6000)), np.outer([1, on_competing], random.normal(size=6000))])
    vote = stacked(parts, *first_events(parts.sum(axis=0), random))
    whole, lacking = (vote.predict(voters_of(own), 6000)[0] for own in (parts, parts * [[[1]], [[np.nan]]]))
    truth = true_incidence(parts.sum(axis=0), 1)
    assert np.abs(whole["incidence_1"] - truth).mean() < 0.015
    assert stats.spearmanr(whole["risk"], whole["incidence_1"]).statistic > 1 - 1e-9
    assert (lacking["incidence_1"] - truth).groupby(
        pd.qcut(lacking["risk"], 4), observed=True
    ).mean().abs().max() < 0.02
    assert lacking["incidence_1"].std() < whole["incidence_1"].std()
    assert (lacking["risk_sd_lacking"] > whole["risk_sd_lacking"]).all()
    curves = vote.curves(lacking[:50])
    np.testing.assert_allclose(curves[["survival", "incidence", "competing"]].sum(axis=1), 1)
    assert (curves.groupby("sample_id")[["incidence", "competing"]].diff().dropna() >= 0).all().all()


@pytest.mark.parametrize(
    ("rates", "step"),
    [((0.5, 0.5), 0.5), ((0.02, 1), 1e-9), ((1, 0.01), 1e-9), ((1, 1e-9), 1e-9)],
    ids=["ties", "a rare event", "a rare competitor", "no competitor"],
)
def test_the_mean_incidence_is_aalen_and_johansens(rates, step):
    random = np.random.default_rng(0)
    parts = 0.6 * random.normal(size=(2, 2, 600))
    time, cause = first_events(parts.sum(axis=0), random, rates)
    time = np.ceil(time / step) * step
    for own, tolerance in ((parts, 0.015), (0 * parts, 1e-3)):
        table = stacked(own, time, cause).predict(voters_of(own), 600)[0]
        for of, name in enumerate(["incidence_1", "competing_1"], 1):
            assert table[name].mean() == pytest.approx(incidence_at(time, cause, 1, of), abs=tolerance)


def test_the_risk_is_ranked_at_the_first_horizon_within_the_follow_up():
    random = np.random.default_rng(0)
    parts = random.normal(size=(2, 2, 200))
    table, flags = stacked(parts, *first_events(parts.sum(axis=0), random), [999, 1e-9, 2]).predict(
        voters_of(parts), 200
    )
    assert table["incidence_999"].isna().all()
    assert flags["horizon_beyond_follow_up"].all()
    assert (np.diff(table.sort_values("risk")["incidence_2"]) >= 0).all()


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.08, 1)], ids=["common", "rare"])
def test_intervals_hold_for_a_useless_risk_and_a_calibrated_incidence(rates):
    random, covered = np.random.default_rng(0), []
    parts = random.normal(size=(2, 2, 150))
    vote = stacked(parts, *first_events(0 * parts[0], random, rates))
    table = vote.predict(voters_of(parts), 150)[0].set_axis(ids(150))
    for seed in range(60):
        outcome = Competing(ids(150), np.arange(150), *first_events(0 * parts[0], random, rates))
        table = table.assign(risk=random.random(150), incidence_1=true_incidence(0 * parts[0], 1, rates))
        found = CompetingScorer(outcome, 150, seed, [1]).score([HeldOut(table, vote)])
        bounds = [interval(found[name] - 0.5) for name in ("c_index", "uno_c_index")] + [
            interval(found["incidence_bias_1"])
        ]
        covered.append([lower <= 0 <= upper for _, lower, upper in bounds])
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.fixture(scope="module")
def run():
    return default_run()


def test_a_run_gives_incidences_baselines_and_reasons(run):
    study, config = run
    table = study.predictions
    time, cause = config["clinical"]["path"].loc[table.index, ["days", "cause"]].to_numpy(float).T
    scores = of_task(study.metrics, "relapse").set_index(["model", "measure"])["value"]
    assert scores["vote", "c_index"] > 0.6
    bias = table["relapse_incidence_730"].mean() - incidence_at(time, cause, 730)
    assert scores["vote", "incidence_bias_730"] == pytest.approx(bias)
    assert not any("survival" in name for name in table)
    np.testing.assert_allclose(table.filter(like="_1825").sum(axis=1), 1)
    assert "the clinical model" in verdict(study.result("comparisons"), "relapse", ["age"])
    assert set(study.result("layers")["input"]) == {*config["layers"], "clinical"}
    assert study.result("incidence_by_risk")["gray_p"].notna().all()
    new, reasons = psn.open(study.path).explain(*as_new(config, table.index))
    np.testing.assert_allclose(new.filter(like="relapse"), table.filter(like="relapse"), atol=1e-5, rtol=1e-5)
    np.testing.assert_allclose(
        of_task(reasons, "relapse").groupby("sample_id")["contribution"].sum(), new["relapse_risk"], atol=1e-7
    )
    # Age raises the competing hazard alone, and so lowers the incidence.
    of_age = of_task(reasons, "relapse").query("feature == 'age'").set_index("sample_id")["contribution"]
    assert of_age.corr(as_new(config, table.index)[1]["age"]) < -0.5
    curves = study.survival_curves(new)
    np.testing.assert_allclose(curves["incidence"], study.result("survival_curves")["incidence"], atol=1e-5)


def test_a_test_patients_outcome_changes_no_prediction(run):
    config = study_of("relapse")
    clinical = config["clinical"]["path"]
    is_test = clinical["set"] == "test"
    clinical.loc[is_test, ["days", "cause"]] = clinical.loc[is_test, ["days", "cause"]].to_numpy()[::-1]
    np.testing.assert_allclose(held_out_vote(config), run[0].predictions.filter(like="relapse"), atol=1e-9)


def test_a_shifted_batch_keeps_its_ranking_alone(run):
    study, config = run
    layers, clinical = as_new(config, study.predictions.index)
    shifted = study.predict(layers | {"expression": np.exp2(layers["expression"])}, clinical)
    assert shifted.filter(regex="_730|_1825|time_lost").isna().all().all()
    assert study.survival_curves(shifted)[["survival", "incidence"]].isna().all().all()
    assert np.corrcoef(shifted["relapse_risk"], study.predictions["relapse_risk"])[0, 1] > 0.9


def test_the_report_and_the_patients_page_show_aalen_johansen(run, page, tmp_path):  # noqa: F811
    study, config = run
    study.report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "the cumulative incidence of cause = 1, with 2 as a competing risk" in page.inner_text("main")
    found, nodes = study.neighbors(study.predictions.index[0]), config["clinical"]["path"].query("set == 'train'")
    expected = incidence_at(nodes["days"].to_numpy(), nodes["cause"].to_numpy(), 1825)
    assert found.data["cohort_outcomes"]["relapse"]["at"]["1825"] == pytest.approx(expected)
    assert f"by time 1825 (cohort {expected:.0%})" in repr(found)
    found.to_html(tmp_path / "patient.html")
    page.goto((tmp_path / "patient.html").as_uri())
    assert "competing event by time 730" in page.inner_text("body")
    assert page.locator("svg[aria-label^=Aalen]").count() == 1


def test_outer_folds_the_soft_vote_one_competing_event_and_a_comparison():
    study, config = plain_run()
    assert len(of_task(study.result("weights"), "relapse")) == 1
    assert study.result("incidence_by_risk")["gray_p"].isna().all()
    new, reasons = study.explain(*as_new(config, study.predictions.index[:9]))
    np.testing.assert_allclose(
        of_task(reasons, "relapse").groupby("sample_id")["contribution"].sum(), new["relapse_risk"], atol=1e-7
    )
    grid = psn.compare(config, tasks=["relapse"], progress=False)
    assert grid.result("grid_winners")["selected_value"].item() > 0.55


def columns(*codes):
    return pd.Series(np.arange(1, 31).astype(str), ids(30), name="t"), pd.Series(codes * 10, ids(30), name="cause")


@pytest.mark.parametrize(
    ("codes", "event_value"),
    [(("0", "1", "2"), None), (("0", "1", "2"), "1"), (("censored", "relapsed", "died"), None)],
)
def test_a_third_code_never_passes_as_survival_unless_it_is_declared(codes, event_value):
    with pytest.raises(psn.InputError, match="belongs under `competing`"):
        read_survival(*columns(*codes), event_value, "clinical.csv")
    assert read_survival(*columns(*codes), codes[1], "", [codes[0], codes[2]]).event.sum() == 10
    assert read_competing(*columns(*codes), [codes[1]], [codes[2]], None, "").cause.tolist() == [0, 1, 2] * 10


@pytest.mark.parametrize(
    ("codes", "competing", "message"),
    [
        (("1", "2", "3"), ["2"], "which of '3' mean no event"),
        (("0", "1", "2"), ["3"], "which of '2' mean no event"),
        (("0", "1", "2"), ["1.0", "2"], "more than one of"),
        (("0", "2", "2"), ["2"], "never the task's event_value"),
    ],
)
def test_every_code_has_one_stated_meaning(codes, competing, message):
    with pytest.raises(psn.InputError, match=message):
        read_competing(*columns(*codes), ["1"], competing, None, "clinical.csv")


def test_a_covariate_that_restates_any_cause_or_the_time_is_refused():
    random = np.random.default_rng(0)
    time, cause = first_events(np.zeros((2, 90)), random)
    outcome = Competing(ids(90), np.arange(90), time, cause)
    for leak in (cause, cause > 0, cause == 1, cause == 2, np.log(time), np.where(cause == 2, time, np.nan)):
        assert outcome.is_restated_by(pd.Series(leak, ids(90)))
    assert not outcome.is_restated_by(pd.Series((cause == 1) ^ (random.random(90) < 0.1), ids(90)))


def test_init_proposes_a_column_of_causes():
    lines = propose(study_of(patients=60)["clinical"]["path"].drop(columns="died").astype(str)).rest
    assert lines[1].startswith('  cause: {"time": "days", "event": "cause", "event_value": 1, "competing": [2]')


def test_the_benchmarks_peer_is_fine_and_grays_regression():
    peers = runpy.run_path(Path(__file__).parents[1] / "benchmarks/outcome_peers.py")
    time, cause, x, expected = (np.array(ORACLES["plain"][name]) for name in ("time", "cause", "x", "fine_gray"))
    found = peers["fine_gray"](x[:, None], peers["subdistribution_loss"](time, cause), np.zeros(1))
    assert found.item() == pytest.approx(expected, rel=1e-4)
