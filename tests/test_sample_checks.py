"""Duplicates, swaps and the presence of layers: found where they are, and not claimed where they are not."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import groups, ids, lifetimes, quick_study
from scipy import stats

import psn
from psn.config.loading import load_config
from psn.errors import Problems
from psn.explain import swaps
from psn.explain.duplicates import TOGETHER, find_duplicates
from psn.explain.swaps import find_swaps
from psn.measures.curves import cumulative_hazard
from psn.measures.score_test import score_test
from psn.readers.cohort import read_cohort
from psn.report.samples import on_duplicates, on_swaps
from psn.study.plan import StudyPlan

NOBODY = pd.Index([])
CHEAP = {"preset": "none", "features": {}, "voters": {"cox": {"models": "cox", "layers": "all"}}}


def table(values):
    return pd.DataFrame(values, ids(len(values)), dtype=float)


def linked(n=120, width=60, factors=12, noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(n, factors)) / np.sqrt(max(factors, 1))
    return {
        name: table(hidden @ random.normal(size=(factors, width)) + noise * random.normal(size=(n, width)))
        for name in "ab"
    }


def pairs(layers):
    return [(int(row.patient[1:]), int(row.copy[1:])) for row in find_duplicates(layers).pairs.itertuples()]


def real(shared, cohort, *names):
    config, _ = load_config(shared / "cohorts" / cohort / "study.yaml", None, Problems())
    layers = read_cohort(config, [], Problems()).layers
    return {name: layers[name].values for name in names}


def test_noisy_copies_triplets_and_a_copy_in_one_layer_are_found():
    layers, random = linked(), np.random.default_rng(1)
    for layer in layers.values():
        layer.iloc[[1, 4, 5]] = layer.iloc[[0, 3, 3]].to_numpy() + random.normal(0, 0.1, (3, 60))
    layers["b"].iloc[9] = layers["b"].iloc[8] + 2  # at another depth
    assert pairs(layers) == [(0, 1), (3, 4), (3, 5), (4, 5), (8, 9)]


@pytest.mark.parametrize("copies", [2, 3])
def test_a_cohort_in_which_everyone_is_repeated(copies):
    values = np.repeat(groups(50, 40)[0], copies, axis=0)
    found = pairs({"a": table(values + np.random.default_rng(0).normal(0, 0.1, values.shape))})
    assert len(found) == 50 * copies * (copies - 1) // 2
    assert all(first // copies == second // copies for first, second in found)


def test_narrow_layers_are_checked_together():
    values = groups(80, 36)[0]
    values[1] = values[0]
    found = find_duplicates({name: table(part) for name, part in zip("abc", np.hsplit(values, 3), strict=True)})
    assert found.pairs.iloc[:, :3].to_numpy().tolist() == [["P00000", "P00001", TOGETHER]]


def honest_layers(seed):
    random = np.random.default_rng(seed)
    noise, row = random.normal(size=(150, 200)), np.arange(150)[:, None]
    centre, calls = 3 * random.normal(size=200), random.random((150, 200)) < 0.005
    yield "calls", {"a": calls}
    yield "states", {"a": np.repeat(random.choice([-1, 0, 0, 0, 0, 1], (150, 8)), 25, axis=1)}
    yield "narrow", {"a": noise[:, :3]}
    yield "calls and narrow", {"a": calls, "b": noise[:, :2]}
    yield "two dimensions", {"a": noise[:, :2] @ random.normal(size=(2, 100))}
    yield "tight subtype", {"a": np.where(row < 30, centre + 0.05 * noise, noise)}
    yield "two outliers", {"a": np.where(row < 2, centre + noise, noise)}
    yield "shrunken batch", {"a": np.where(row < 60, 0.1 * noise, centre + noise)}
    yield "flat genomes", {"a": np.where(row < 3, 0.01 * noise, noise)}
    yield "filled with means", {"a": np.where(row < 3, (centre + noise).mean(axis=0), centre + noise)}
    yield "same gaps", {"a": np.where((row < 2) & (np.arange(200) >= 25), np.nan, noise)}
    yield "same layers", {"a": noise[:, :20], **{name: np.where(row < 2, np.nan, noise) for name in "bcd"}}
    yield "empty", {"a": noise * np.nan, "b": noise * 0}


@pytest.mark.parametrize("seed", range(3))
def test_honest_pairs_are_no_duplicates(seed):
    for name, layers in honest_layers(seed):
        assert pairs({key: table(values) for key, values in layers.items()}) == [], name


def test_a_large_cohort_is_covered_without_a_square_array():
    layer = linked(12_000, 80)["a"]
    layer.iloc[-20:] = layer.iloc[:20].to_numpy() + np.random.default_rng(1).normal(0, 0.15, (20, 80))
    tracemalloc.start()
    found = pairs({"a": layer})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [(row, 11_980 + row) for row in range(20)]
    assert peak < 12_000**2


def test_a_replicate_in_cll_is_found_and_a_shifted_cohort_holds_none(shared):
    layer = real(shared, "cll", "drug_viability")["drug_viability"].dropna(how="all")
    copies = layer.iloc[::20].rename(index="{}+".format)
    copies += 0.1 * copies.std(axis=1).to_numpy()[:, None] * np.random.default_rng(0).normal(size=copies.shape)
    found = find_duplicates({"drugs": pd.concat([layer, copies])}).pairs  # r = 0.995
    assert set(found["copy"]) <= set(copies.index)
    assert len(found) >= 8
    both = pd.concat([real(shared, name, "mrna")["mrna"] for name in ("seqc_panel", "nrc_panel")])
    for values in (both, both.dropna(axis=1)):
        found = find_duplicates({"mrna": values})
        assert (len(found.pairs), len(found.checked)) == (0, len(both))


def study_with_copies(**changes):
    """The last ten training patients are in the table again, as test patients."""
    config = quick_study(**CHEAP | changes)
    config["tasks"].pop("subtype")
    clinical = config["clinical"]["path"]
    originals = clinical.index[clinical["set"] != "test"][-10:]
    again = clinical.loc[originals].assign(set="test").rename(index="{}+".format)
    config["clinical"]["path"] = pd.concat([clinical, again])
    config["layers"] = {
        name: pd.concat([layer, layer[layer.index.isin(originals)].rename(index="{}+".format)])
        for name, layer in config["layers"].items()
    }
    return config, originals, again.index


def test_copies_share_their_group_and_outer_fold():
    written, originals, copies = study_with_copies(split=None)
    config, fault = load_config(written, None, Problems())
    study = StudyPlan(config, fault, read_cohort(config, [], Problems()), None)
    for test in study.test_sets():
        assert list(originals.isin(test)) == list(copies.isin(test))
    outcome = study.cohort.outcomes["os"]
    group = pd.Series(outcome.group, outcome.patients)
    assert list(group[originals]) == list(group[copies])
    assert group.nunique() == len(group) - 10


def test_a_run_scores_no_copy_and_reports_a_layer_that_was_measured_in_the_dead(tmp_path, caplog):
    config, _, copies = study_with_copies()
    clinical, (name, layer) = config["clinical"]["path"], next(iter(config["layers"].items()))
    config["layers"]["late"] = layer[layer.index.isin(clinical.index[clinical["died"] == 1])].iloc[:, :5]
    study = psn.run(config, tmp_path, progress=False)
    assert study.manifest.fitted_tasks["os"].scored_patients == (clinical["set"] == "test").sum() - 10
    assert copies.isin(study.predictions.index).all()
    tests = study.result("presence").set_index("layer")
    assert name not in tests.index
    assert list(tests.index[tests["p_holm"] < 0.05]) == ["late"]
    study.report(tmp_path / "page.html")
    for said in (caplog.text, (tmp_path / "page.html").read_text("utf-8")):
        assert "20 samples are nearly identical" in said
        assert "10 test patient(s) have a copy" in said
        assert "who have late differ in outcome" in said


def test_swaps_are_found_and_clean_layers_have_none():
    layers = linked()
    assert find_swaps(layers, NOBODY).suspects.empty
    layers["b"].iloc[[0, 7]] = layers["b"].iloc[[7, 0]].to_numpy()
    found = find_swaps(layers, NOBODY)
    assert found.suspects.to_numpy().tolist() == [["P00000", "P00007", "a and b"]]
    assert found.power["found"][0] >= 0.9 * found.power["planted"][0]


def test_false_swaps_are_rare():
    cohorts = [linked(60, 40, factors, noise, seed) for factors in (0, 2, 8) for noise in (0.2, 1) for seed in range(4)]
    assert sum(len(find_swaps(layers, NOBODY).suspects) for layers in cohorts) <= 1


def test_the_fit_without_two_patients_matches_scikit_learn(monkeypatch):
    from sklearn.linear_model import Ridge

    monkeypatch.setattr(swaps, "_PENALTIES", np.array([0.5]))
    first, second = (swaps._Side(layer.to_numpy()) for layer in linked(50, 15).values())
    X, Y = first.basis * np.sqrt(first.squares), second.targets
    link = swaps._Link(first.basis, first.squares, Y)
    predicted = Ridge(0.5 * first.squares.mean()).fit(X[2:], Y[2:]).predict(X[:2])
    expected = link._cost(Y[:2] - predicted) - link._cost(Y[[1, 0]] - predicted)
    np.testing.assert_allclose(link.gains(np.array([0]), np.array([1]))[:, 0], expected, rtol=1e-8)


def test_what_could_not_be_checked_is_not_called_clean():
    layers = linked(factors=0) | {"calls": table(np.random.default_rng(0).random((120, 40)) < 0.1)}
    for some in (layers, {"a": layers["a"]}, linked(20)):
        assert "found" not in on_swaps(0, find_swaps(some, NOBODY).power)
    assert on_swaps(0, find_swaps(linked(), NOBODY).power).startswith("No swap was found between")
    assert "found" not in on_duplicates(0, len(find_duplicates({"calls": layers["calls"]}).checked), 120, True)


@pytest.mark.parametrize("cohort", ["tcga_acc", "tcga_breast_subtypes"])
def test_swaps_planted_in_real_cohorts_are_found(shared, cohort):
    layers, random, found = real(shared, cohort, "mrna", "mirna"), np.random.default_rng(1), 0
    clean = find_swaps(layers, NOBODY)
    assert on_swaps(len(clean.suspects), clean.power).startswith("No swap was found")
    for _ in range(10):
        one, other = sorted(random.choice(layers["mrna"].index.intersection(layers["mirna"].index), 2, replace=False))
        planted = layers | {"mrna": layers["mrna"].rename(index={one: other, other: one})}
        found += [one, other] in find_swaps(planted, NOBODY).suspects.iloc[:, :2].to_numpy().tolist()
    assert found >= 6


def test_the_score_test_is_close_to_pearsons_and_the_log_rank_test():
    random, people = np.random.default_rng(0), np.arange(3000)
    has = random.random(3000) < 0.5
    labels = np.where(has & (random.random(3000) < 0.04), 0, random.integers(3, size=3000))
    expected = stats.chi2_contingency(pd.crosstab(has, labels)).pvalue
    members = np.eye(3)[labels]
    assert score_test(has, members - members.mean(axis=0), people) == pytest.approx(expected, rel=0.05)
    y = lifetimes(0.1 * has)
    sides = (stats.CensoredData.right_censored(y["time"][side], ~y["event"][side]) for side in (has, ~has))
    assert score_test(has, martingales(y["time"], y["event"]), people) == pytest.approx(
        stats.logrank(*sides).pvalue, rel=0.2
    )


def martingales(time, event):
    return (event - cumulative_hazard(time, event).at(time))[:, None]


@pytest.mark.parametrize("case", ["rare class", "longer follow-up", "specimens"])
def test_presence_is_seldom_related_to_an_outcome_by_chance(case):
    random, people, alarms = np.random.default_rng(0), np.arange(150), 0
    for _ in range(400):
        has, time = np.arange(150) < (4 if case == "rare class" else 30), random.exponential(size=150)
        if case == "longer follow-up":
            end = np.where(has, 3, 0.2)
            alarms += score_test(has, martingales(np.minimum(time, end), time < end), people) < 0.05
        else:
            person = people // 3 if case == "specimens" else people
            members = np.eye(3)[np.digitize(time, [0.04, 1])][person]
            alarms += score_test(has, members - members.mean(axis=0), person) < 0.05
    assert alarms <= 0.06 * 400
