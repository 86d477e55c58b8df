import numpy as np
import pandas as pd
import pytest
from helpers import quick_study, written
from ruamel.yaml import YAML
from scipy import stats
from sklearn.linear_model import RidgeClassifier

import psn
from psn.cli import main
from psn.config.presets import presets
from psn.measures.groups import anova, t_test, tukey
from psn.pipeline import fitting, voting

GRID = {
    "sources": ["each", "all"],
    "reduction": ["none", {"name": "wilcoxon", "top": 0.5}],
    "fusion": ["vote", "snf"],
    "features": ["classical", "diffusion", "centrality.degree", "integrated"],
    "models": ["lda", "cox", "neighbourhood"],
}
SMALL = {"sources": "expression", "features": ["classical", "diffusion"], "models": ["lda", "logistic"]}
AXES = ["sources", "reduction", "network", "fusion", "features", "model"]


def study_with(grid, **changes):
    features = {"centrality": {"metrics": ["degree", "katz"]}, "diffusion": {"columns": 20}}
    return quick_study(compare=grid, features=features | {"node2vec": False, "modularity": False}, **changes)


def compare(grid, store=None, **changes):
    return psn.compare(study_with(grid, **changes), store, tasks="subtype", progress=False)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    return psn.compare(study_with(GRID), tmp_path_factory.mktemp("grid"), progress=False)


def headline(study, task="subtype"):
    return study.result("grid").query("task == @task and measure in ['balanced_accuracy', 'c_index']")


def test_each_distinct_pipeline_that_suits_its_task_is_one_cell(compared):
    # Per reduction: three layers × 4 feature sets, and all layers as classical or 3 sets × 2 fusions.
    assert len(headline(compared)) == 2 * (3 * 4 + 1 + 3 * 2)
    survival = headline(compared, "os")
    assert set(survival["reduction"]) == {"none"}
    assert survival["model"].value_counts().to_dict() == {"cox": 19, "neighbourhood": 5}
    assert not compared.result("grid").duplicated(["task", *AXES, "measure"]).any()
    assert not compared.result("grid")["error"].any()


@pytest.mark.parametrize("split", [{"column": "set", "test": "test"}, None])
def test_a_cell_scores_what_the_same_pipeline_scores_in_a_run(split):
    reduction, fusion = {"name": "wilcoxon", "top": 0.5}, {"method": "snf"}
    grid = {"sources": "all", "reduction": reduction, "fusion": "snf", "features": "integrated", "models": "lda"}
    voters = dict.fromkeys(YAML(typ="safe").load(presets()["default"].read_bytes())["voters"], False)
    voters |= {
        "raw": {"models": "lda", "layers": "each"},
        "net": {"models": "lda", "networks": "fused", "features": "each"},
    }
    config = study_with(
        grid, split=split, vote={"rule": "soft"}, voters=voters, evaluation={"folds": 2, "bootstrap": 20}
    )
    cell = psn.compare(config, tasks="subtype", progress=False).result("grid")
    run = psn.run(config | {"prepare": {"reduction": reduction}, "fusion": fusion}, tasks="subtype", progress=False)
    columns = ["value", "lower", "upper"]
    np.testing.assert_allclose(cell[columns], run.metrics.query("model == 'vote'")[columns], atol=1e-9)


def test_a_supervised_reduction_finds_nothing_in_noise():
    config = study_with(
        {"reduction": {"name": "wilcoxon", "top": 10}, "features": ["classical", "diffusion"], "models": "lda"}
    )
    ids = config["clinical"]["path"].index
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(ids), 3000)), ids).add_prefix("g")
    found = psn.compare(config | {"layers": {"noise": noise}, "split": None}, tasks="subtype", progress=False)
    assert headline(found)["value"].max() < 0.45


def test_the_winner_is_marked_and_differences_are_between_matched_cells(compared):
    cells = headline(compared).set_index(AXES)
    assert cells["selected"].sum() == 1
    np.testing.assert_allclose(cells["minus_best"], cells["value"] - cells.loc[cells["selected"], "value"].item())
    assert cells["minus_best"].max() == 0
    assert (compared.result("grid_winners")["optimism"] > 0).all()
    row = compared.result("grid_differences").query("task == 'subtype' and axis == 'fusion'").iloc[0]
    voted, fused = (cells.xs(level, level="fusion")["value"] for level in ("vote", "snf"))
    assert (row["first"], row["second"], row["pairs"]) == ("vote", "snf", 6)
    assert row["lower"] < row["difference"] == pytest.approx((voted - fused).mean())
    test = compared.result("grid_tests").query("task == 'subtype' and axis == 'fusion'").iloc[0]
    assert test["p"] == pytest.approx(stats.ttest_ind(voted, fused, equal_var=False).pvalue)
    assert test["note"].startswith("descriptive")


def test_group_tests_match_scipy_and_are_undefined_without_spread():
    groups = [np.random.default_rng(size).normal(size / 10, size=size) for size in (4, 9, 15)]
    np.testing.assert_allclose(tukey(groups)[1], stats.tukey_hsd(*groups).pvalue[np.triu_indices(3, 1)], rtol=1e-8)
    flat = [np.ones(3), np.zeros(1), np.ones(2)]
    assert np.isnan([*t_test(flat[0], flat[2]), *anova(flat), *tukey(flat)[1]]).all()


def counting(monkeypatch, module, name, stop_after=None):
    calls, real = [], getattr(module, name)

    def counted(*arguments):
        if len(calls) == stop_after:
            raise KeyboardInterrupt
        calls.append(arguments)
        return real(*arguments)

    counted.__qualname__ = real.__qualname__
    monkeypatch.setattr(module, name, counted)
    return calls


def test_common_steps_run_once(monkeypatch):
    networks, voters = counting(monkeypatch, fitting, "fit_network"), counting(monkeypatch, voting, "fit_voter")
    compare(
        {
            "sources": ["each", "all"],
            "features": ["diffusion", "topological", "integrated"],
            "models": ["lda", "logistic"],
        }
    )
    assert len(networks) == 3
    assert len(voters) == 2 * (3 * 3 + 2)


def test_a_stopped_grid_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        counting(patch, voting, "fit_voter", stop_after=3)
        with pytest.raises(KeyboardInterrupt):
            psn.compare(study_with(SMALL), tmp_path, tasks="subtype", jobs=1, progress=False)
    voters = counting(monkeypatch, voting, "fit_voter")
    resumed = compare(SMALL, tmp_path)
    assert len(voters) == 1
    pd.testing.assert_frame_equal(resumed.result("grid"), compare(SMALL).result("grid"))


@psn.register_model("fragile")
class Fragile(RidgeClassifier):
    def fit(self, X, y):
        if X.shape[1] == 20:
            raise ZeroDivisionError("twenty columns")
        return super().fit(X, y)


def test_a_failed_cell_is_recorded_and_the_rest_goes_on(caplog):
    cells = headline(compare(SMALL | {"models": ["lda", "fragile"]})).set_index(["features", "model"])
    assert "ZeroDivisionError: twenty columns" in cells.loc[("diffusion", "fragile"), "error"]
    assert cells["value"].notna().sum() == 3
    assert "1 of 4 cells failed" in caplog.text
    with pytest.raises(psn.InputError, match="Every cell of the grid failed"):
        compare(SMALL | {"models": "fragile", "features": "diffusion"})


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"source": "all"}, "compare.source: unknown key.*sources"),
        ({"sources": ["expresion"]}, "compare.sources: the study has no 'expresion'.*expression"),
        ({"features": ["centrality.load"]}, "has no 'centrality.load'"),
        ({"network": [{"neighbours": 5}]}, "unknown key.*neighbors"),
        ({"network": {"few": {"neighbours": 5}}}, "few.neighbours: unknown key.*neighbors"),
        ({"network": {"neighbors": [5, 10]}}, "compare.network.neighbors: should be a mapping"),
        ({"fusion": [{"metod": "snf"}]}, "unknown key.*method"),
        ({"reduction": ["pcaa"]}, "no reduction 'pcaa'"),
        ({"models": ["lda", "lda"]}, "two values are alike"),
        ({"models": []}, "at least one"),
        ({"models": "cox"}, "no model.* suits the task"),
    ],
)
def test_a_bad_grid_is_named(grid, message):
    with pytest.raises(psn.InputError, match=message):
        compare(grid)


def test_the_command_adds_to_a_run_and_never_drops_one(tmp_path, capsys):
    store, config = str(tmp_path / "store"), study_with(SMALL)
    options = [str(written(config, tmp_path)), "--store", store, "--task", "subtype"]
    assert main(["run", *options]) == main(["compare", *options]) == 0
    assert "was selected among 4 cells" in capsys.readouterr().out
    assert {"grid", "grid_tests", "metrics"} <= {file.stem for file in (tmp_path / "store/results").iterdir()}
    page = (tmp_path / "store/report.html").read_text("utf-8")
    assert 'alt="subtype by features"' in page
    assert "Task subtype" in page
    written(config | {"seed": 1}, tmp_path)
    assert main(["compare", *options]) == 2
    assert "holds the results of another config" in capsys.readouterr().err


def test_a_comparison_alone_has_a_report_figures_and_neighbours(compared):
    assert 'alt="os by model"' in (compared.path / "report.html").read_text("utf-8")
    labels = psn.plot.grid(compared, "subtype", "fusion").axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["vote", "snf"]
    assert len(compared.neighbors("SIM001", 3).table) == 3
