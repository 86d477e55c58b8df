from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from helpers import ids, lifetimes
from scipy import stats
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import NuSVR

import psn
from psn import limits
from psn.engine.workspace import Workspace, working_in
from psn.folds import stratified_folds
from psn.measures.concordance import concordance
from psn.models import GeneticSelector, RidgeCox, SupportVectorSurvival, _ibcga
from psn.models._ibcga import Evolution, Individual, crossover, frequency_scores, main_effects, orthogonal_array
from psn.models._nu_svr import CrossValidation, Parameters, fit_dual, radial_kernel
from psn.models.genetic import COSTS, GAMMAS, NUS
from psn.models.svr_vote import SupportVectorVote, _sample
from psn.outcomes import survival_target

TINY = {"sizes": (3, 5), "population": 8, "generations": 2, "runs": 3}
QUICK_VOTE = {"models": {"name": "svr_vote", "runs": 4, "size": 8}}


def regression(n=60, p=12, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n, p))
    return X, 4 + X[:, 0] + np.sin(2 * X[:, 1]) + np.random.default_rng(seed + 1).normal(0, 0.3, n)


def test_predictions_match_libsvm_across_the_grid():
    X, y = regression(70)
    train = np.arange(70) < 53
    for cell in map(Parameters._make, product(COSTS[::3], GAMMAS[::3], NUS[::5])):
        gram = radial_kernel(X, X, cell.gamma)
        weights = fit_dual(gram, y, train, cell, 1e-7)
        expected = NuSVR(C=cell.cost, gamma=cell.gamma, nu=cell.nu, tol=1e-7).fit(X[train], y[train]).predict(X)
        rounding = 1e-5 + 4e-6 * cell.cost  # LIBSVM keeps its kernel in single precision
        np.testing.assert_allclose(weights[0] + gram @ weights[1:], expected, atol=rounding, err_msg=str(cell))


@pytest.mark.parametrize("cell", [(1, 0.1, 0.5), (256, 0.01, 0.25), (2048, 1, 1), (0.0625, 2, 0.0625)])
def test_warm_started_folds_match_folds_fitted_from_scratch(cell):
    X, y = regression(63)
    folds = stratified_folds(np.zeros(63), 10, 0)
    expected = cross_val_predict(
        NuSVR(C=cell[0], gamma=cell[1], nu=cell[2], tol=1e-7), X, y, cv=PredefinedSplit(folds[0])
    )
    validation = CrossValidation(y, folds)
    np.testing.assert_allclose(validation.predict(X, Parameters(*cell)), expected, atol=0.01)
    correlation = np.corrcoef(expected, y)[0, 1]
    assert validation.fitness(X, Parameters(*cell)) == pytest.approx(correlation * abs(correlation), abs=2e-3)


def test_on_events_the_voter_is_nusvr_on_years():
    X, years = regression(80)
    event = np.arange(80) % 3 > 0
    model = SupportVectorSurvival(costs=[2], gammas=[1], year=365).fit(X * 5, survival_target(365 * years, event))
    expected = (
        make_pipeline(MinMaxScaler((-1, 1)), NuSVR(C=2, gamma=model.gamma_)).fit(X[event], years[event]).predict(X)
    )
    np.testing.assert_allclose(model.predict(X * 5) / 365, expected, atol=5e-3)


def test_imputation_uses_the_censored():
    X = regression(600)[0]
    y = lifetimes(2 * X[:, 0], censoring=1.5)
    events, everyone = (SupportVectorSurvival(train_on=how).fit(X, y) for how in ("events", "all"))
    truth = np.log(np.log(2)) - 2 * X[:, 0]
    errors = [np.abs(np.log(model.predict(X)) - truth).mean() for model in (events, everyone)]
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.parametrize("factors", [1, 3, 8, 15, 35])
def test_the_array_is_balanced_and_orthogonal_and_measures_main_effects(factors):
    signs = 2 * orthogonal_array(factors).astype(int) - 1
    assert len(signs) == 2 ** np.ceil(np.log2(factors + 1))
    assert not signs.sum(axis=0).any()
    np.testing.assert_array_equal(signs.T @ signs, len(signs) * np.eye(factors))
    effects = np.random.default_rng(0).normal(size=factors)
    np.testing.assert_allclose(main_effects(factors, lambda levels: effects @ levels), len(signs) / 2 * effects)


def test_the_first_child_is_the_best_mix_of_segments():
    value = np.array([5, 1, 0, 2, 1, 1, 1.2, 1, 9])

    def fitness(one):
        return value[list(one.features)].sum() - one.genes[0]

    first, second = Individual((0, 2, 4, 5, 8), (3, 1)), Individual((1, 3, 6, 7, 8), (0, 1))
    children = crossover(first, second, fitness, np.random.default_rng(0))
    assert children == (((0, 3, 6, 7, 8), (0, 1)), ((0, 3, 4, 5, 8), (0, 1)))
    assert crossover(first, first, None, None) == (first, first)


def test_evolution_keeps_the_size_and_its_best():
    value, tried = np.random.default_rng(0).normal(size=300), set()

    def fitness(one):
        tried.add(len(set(one.features)))
        return value[list(one.features)].sum()

    evolution = Evolution(300, [16] * 3, 0.8, 0.5, fitness, np.random.default_rng(0))
    population, best = evolution.founders(12, 40), []
    for _ in range(8):
        population = evolution.generation(population)
        best.append(max(map(fitness, population)))
    assert (tried, len(population), best) == ({40}, 12, sorted(best))
    assert best[-1] > best[0] + 5
    assert set(population[0].features) < set(evolution.grown(population[0]).features)


def test_frequency_scores_by_hand():
    np.testing.assert_allclose(frequency_scores([[0, 1], [0, 1, 2], [0, 5]]), [2.5, 2, 2])


def test_planted_features_among_783_are_recovered():
    random = np.random.default_rng(0)
    X, planted = random.normal(size=(104, 783)), [7, 150, 333, 600, 782]
    y = X[:, planted] @ [1, -1, 1, 1, -1] + random.normal(0, 0.5, 104)
    selector = GeneticSelector(sizes=(10, 35), generations=3, runs=2, n_jobs=2).fit(X, y)
    assert set(selector.signature_[np.argsort(-selector.main_effects_)[:5]]) == set(planted)
    np.testing.assert_array_equal(selector.transform(X), X[:, selector.signature_])


def test_an_interrupted_search_resumes_and_threads_change_nothing(tmp_path, monkeypatch):
    X, y = regression()
    expected, original, calls = GeneticSelector(**TINY, n_jobs=3).fit(X, y), _ibcga.Evolution.generation, []

    def generation(*arguments):
        calls.append(1)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(_ibcga.Evolution, "generation", generation)
    with pytest.raises(KeyboardInterrupt):
        GeneticSelector(**TINY, checkpoints=tmp_path).fit(X, y)
    resumed = GeneticSelector(**TINY, checkpoints=tmp_path).fit(X, y)
    assert len(calls) == 3 * 3 * 2 + 2  # only the interrupted size is repeated
    assert (resumed.run_signatures_, list(resumed.run_fitness_)) == (
        expected.run_signatures_,
        list(expected.run_fitness_),
    )
    assert GeneticSelector(**TINY, checkpoints=tmp_path).fit(X, y[::-1]).run_signatures_ != expected.run_signatures_


def sparse_signal(n, p=60):
    X = np.random.default_rng(0).normal(size=(n, p))
    return X, lifetimes(0.7 * X[:, :3].sum(axis=1))


def test_the_vote_is_steady_over_seeds_and_as_good_as_ridge():
    X, y = sparse_signal(1200)
    votes = [SupportVectorVote(random_state=seed).fit(X[:200], y[:200]) for seed in range(3)]
    scores = [vote.score(X[200:], y[200:]) for vote in votes]
    ridge, single = (
        model.fit(X[:200], y[:200]).score(X[200:], y[200:])
        for model in (RidgeCox(), SupportVectorSurvival(search=TINY))
    )
    assert 0 < np.ptp(scores) < 0.03
    assert min(scores) > max(ridge - 0.01, single + 0.05)
    assert set(np.argsort(-np.bincount(np.ravel([vote.signatures_ for vote in votes])))[:3]) == {0, 1, 2}


def test_the_votes_searches_learn_from_the_censored():
    """Column 0 decides who has an event at all, and says nothing about the times of the events."""
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 20))
    event = X[:, 0] > 0.5
    y = survival_target(np.where(event, random.uniform(1, 2, 150), 5), event)
    vote = SupportVectorVote(runs=5, size=4).fit(X, y)
    assert (vote.signatures_[:, 0] == 0).all()
    assert vote.score(X, y) > 0.85


def test_the_vote_is_the_geometric_mean_of_its_machines_whatever_the_threads():
    X, y = sparse_signal(80)
    vote = SupportVectorVote(runs=3, size=5).fit(X, y)
    times = [machine.predict(X[:, own]) for machine, own in zip(vote.machines_, vote.signatures_, strict=True)]
    assert len(np.unique(vote.signatures_, axis=0)) == 3
    np.testing.assert_allclose(vote.predict(X), stats.gmean(times), rtol=1e-12)
    with working_in(Workspace(2)):
        np.testing.assert_array_equal(SupportVectorVote(runs=3, size=5).fit(X, y).predict(X), vote.predict(X))


@pytest.mark.parametrize(("events", "drawn"), [(5, 5), (100, 50), (1000, 100)])
def test_a_searchs_sample_keeps_rare_events(events, drawn):
    event = np.arange(1000) < events
    rows = _sample(event, 100, np.random.default_rng(0))
    assert (len(set(rows)), event[rows].sum()) == (100, drawn)
    assert list(_sample(event[:60], 100, np.random.default_rng(0))) == list(range(60))


def test_the_vote_on_narrow_constant_tiny_and_divided_cohorts(monkeypatch):
    X, y = sparse_signal(80)
    assert SupportVectorVote().fit(X[:, :20], y).signatures_.tolist() == [list(range(20))]
    assert np.ptp(SupportVectorVote(runs=2).fit(np.ones_like(X), y).predict(X)) == 0
    with pytest.raises(psn.InputError, match="needs at least 10 patients, and has 9"):
        SupportVectorVote().fit(X[:9], survival_target(y["time"][:9], np.ones(9, bool)))
    monkeypatch.setattr(limits, "EXACT_UP_TO", 40)
    (note,) = SupportVectorVote(runs=2).fit(X, y).notes_
    assert note.level == "approximate"


def study(X, time, event, **changes):
    clinical = pd.DataFrame(
        {"time": time, "event": event, "set": np.arange(len(X)) % 2, "risk": X[:, 0] < 0}, ids(len(X))
    )
    task = {"time": "time", "event": "event", "unit": "years", "subgroup": {"column": "risk", "value": True}}
    search = {"sizes": [6, 8], "population": 16, "generations": 4, "runs": 2}
    config = {
        "clinical": clinical,
        "layers": {"genes": pd.DataFrame(X, ids(len(X)))},
        "tasks": {"os": task},
        "split": {"column": "set", "test": 1},
        "preset": "svr_nb",
        "prepare": {"reduction": "none"},
        "voters": {"svr": {"models": {"name": "svr", "search": search}}, "svr_vote": QUICK_VOTE},
        "vote": {"folds": 2},
    }
    return psn.run(config | changes, progress=False), clinical


def test_on_noise_the_search_fitness_is_high_and_the_held_out_score_is_chance():
    random = np.random.default_rng(0)
    X, time = random.normal(size=(600, 783)), random.gamma(3, size=600)
    search = {
        "name": "svr",
        "most_events": 50,
        "search": {"sizes": [10, 25], "population": 30, "generations": 4, "runs": 1},
    }
    found = study(
        X,
        time,
        np.ones(600, int),
        evaluation={"permutations": 1},
        voters={"svr": {"models": search}, "svr_vote": QUICK_VOTE, "baseline": False},
    )[0]
    scores = found.metrics.query("model == 'svr'").set_index("measure")["value"]
    assert min(scores["search_fitness"], scores["search_fitness_permuted"]) > 0.55
    assert abs(scores["c_index"] - 0.5) < 0.05
    assert abs(scores["squared_correlation"]) < 0.02
    assert abs(found.metrics.set_index(["model", "measure"])["value"]["vote", "c_index"] - 0.5) < 0.05


def test_the_preset_reports_baselines_the_signature_and_the_risk_classifier(tmp_path):
    X, time = regression(200, 30)
    X[:, 29] = X[:, 0] + np.random.default_rng(5).normal(0, 0.6, 200)
    (tmp_path / "sets.gmt").write_text("".join(f"s{a}{b}\t\t{a}\t{b}\n" for a, b in combinations(range(6), 2)))
    found, clinical = study(X, time, np.arange(200) % 5 > 0, enrichment={"gene_sets": tmp_path / "sets.gmt"})
    scores = found.metrics.set_index(["model", "measure"])["value"]
    assert (
        scores[:, "squared_correlation"][["svr", "baseline.ridge", "baseline.lasso", "baseline.elastic_net"]] > 0.6
    ).all()
    assert scores["svr.naive_bayes", "auc"] > 0.9
    assert set(found.result("selected_features").query("model == 'svr'")["feature"][:2]) == {"0", "1"}
    row, test = found.result("signature").set_index("feature").loc["0"], clinical["set"] == 1
    high = X[:, 0] > np.median(X[test, 0])
    halves = (
        stats.CensoredData.right_censored(time[rows], ~clinical["event"][rows]) for rows in (test & high, test & ~high)
    )
    assert (row["patients"], row["logrank_p"]) == ("test", pytest.approx(stats.logrank(*halves).pvalue))
    assert row["subgroup_p"] == pytest.approx(
        stats.mannwhitneyu(X[test & clinical["risk"], 0], X[test & ~clinical["risk"], 0]).pvalue
    )
    partner = found.result("coexpression").query("feature == '0'").iloc[0]
    assert (partner["partner"], partner["correlation"]) == (
        "29",
        pytest.approx(np.corrcoef(X[~test, 0], X[~test, 29])[0, 1]),
    )
    assert "coexpressed with 0" in set(found.result("enrichment")["list"])
    assert set(found.result("signature_curves")["group"]) == {"high", "low"}


def test_the_preset_predicts_by_the_vote_alone_and_without_test_outcomes():
    X, y = sparse_signal(200, 30)
    voters = {"svr": {"models": {"name": "svr", "search": TINY}}, "svr_vote": QUICK_VOTE, "baseline": False}
    found = study(X, y["time"], y["event"], voters=voters)[0]
    scores = found.metrics.set_index(["model", "measure"])["value"]
    assert scores["vote", "c_index"] == scores["svr_vote", "c_index"] > scores["svr", "c_index"]
    assert list(scores[:, "search_fitness"].index) == ["svr"]
    new = {"genes": pd.DataFrame(X[1::2], ids(100, 1000))}
    predicted = psn.open(found.path).predict(new)
    assert concordance(y["time"][1::2], y["event"][1::2], predicted["os_risk"].to_numpy())[0] == pytest.approx(
        scores["vote", "c_index"]
    )
    y[1::2] = y[1::2][::-1].copy()
    without_the_signature = study(X, y["time"], y["event"], voters=voters | {"svr": False})[0]
    pd.testing.assert_frame_equal(without_the_signature.predict(new), predicted)


def test_too_few_events_for_the_search_is_a_clear_error():
    X, time = regression(60)
    with pytest.raises(psn.InputError, match="voter svr: the genetic search needs at least 20 events"):
        study(X, time, np.arange(60) < 30)
