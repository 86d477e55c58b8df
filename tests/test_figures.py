"""The report's figures and summary, on simulated studies, and the page in a real Chromium."""

import io
import re
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study
from jinja2 import ChoiceLoader, DictLoader, PackageLoader
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sklearn.metrics import roc_auc_score
from test_report import browser, page  # noqa: F401

import psn
from psn.report import findings, sections, summary
from psn.report.grid_summary import winner
from psn.report.page import write_page
from psn.report.scored import held_out

FORMULA = "=1+1 </script><img src=x>$^$"
CLASSES = [FORMULA, *(f"_Invasive carcinoma of a rare and rather long-named type {at}" for at in range(10))]
PLAIN = {
    "preset": "none",
    "features": [],
    "subtypes": False,
    "voters": {"linear": {"models": ["cox", "lda", "ridge"], "layers": "expression"}},
    "vote": {"folds": 2},
}


@cache
def with_copy(folds):
    """All four kinds, eleven classes, and one patient who is a copy of one on the other side."""
    config = quick_study(132, **PLAIN)
    clinical, genes = config["clinical"]["path"], config["layers"]["expression"]
    clinical["class"], clinical["fold"] = np.resize(CLASSES, 132), np.resize([1, 2], 132)
    clinical["set"] = np.where(clinical["fold"] == 1, "train", "test")
    clinical["cause"] = clinical["died"] * np.resize([1, 1, 2], 132)
    genes.iloc[1] = genes.iloc[0]
    config["layers"], config["clinical"]["covariates"] = {"expression": genes}, []
    config["tasks"] = {
        "os": config["tasks"]["os"],
        "class": {"label": "class"},
        "age": {"value": "age"},
        "relapse": {"time": "days", "event": "cause", "event_value": 1, "competing": [2]},
    }
    config |= {"split": None, "evaluation": {"folds": "fold", "bootstrap": 20}} if folds else {}
    return psn.run(config, progress=False), clinical


@pytest.mark.parametrize("folds", [False, True])
def test_figures_show_the_scored_patients_only(folds):
    study, clinical = with_copy(folds)
    scored = clinical.index[2:] if folds else clinical.index[3::2]
    for task, entry in study.manifest.fitted_tasks.items():
        assert (list(held_out(study, task).index), entry.scored_patients) == (list(scored), len(scored))
    assert psn.plot.confusion(study, "class").data["patients"].sum() == len(scored)
    assert psn.plot.kaplan_meier(study, "os").data.groupby("group")["at_risk"].max().sum() == len(scored)


def test_cross_validated_risk_groups_get_no_p_value():
    study, _ = with_copy(True)
    for figure in (psn.plot.kaplan_meier(study, "os"), psn.plot.cumulative_incidence(study, "relapse")):
        said = " ".join([figure.caption, *(text.get_text() for text in figure.axes[0].texts)])
        assert not re.search("p [=<]", said)
        assert "no p-value, since under cross-validation" in said
        assert "HR per SD" in said
    assert "p" not in sections._table(study, "os", "low_survival")["rows"]
    assert not findings.named_scores(study, "os").filter(like="log10").size


def test_survival_curves_have_their_test_marks_names_and_colours(fitted):
    study, config = fitted
    figure, table = psn.plot.kaplan_meier(study, "os"), held_out(study, "os")
    axes, censored = figure.axes[0], config["clinical"]["path"].loc[table.index].query("died == 0")
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("overall survival", "time (days)")
    assert {time for line in axes.lines if line.get_marker() == "|" for time in line.get_xdata()} == {*censored["days"]}
    assert next(line.get_color() for line in axes.lines if line.get_label() == "high risk") == "#D55E00"
    assert re.search("log-rank test \\(p [=<] 0", figure.caption)


def test_grays_p_is_that_of_the_results():
    study, _ = with_copy(False)
    p = study.result("incidence_by_risk")["gray_p"].iloc[0]
    printed = re.search(r"p = ([\d.]+)\)", psn.plot.cumulative_incidence(study, "relapse").caption)[1]
    assert float(printed) == pytest.approx(p, abs=0.005)


@pytest.mark.parametrize("folds", [False, True])
def test_the_areas_on_the_roc_are_those_of_the_score(folds):
    study, _ = with_copy(folds)
    areas = psn.plot.roc(study, "class").data.groupby("class")["auc"].first()
    score = study.metrics.query("task == 'class' and model == 'vote' and measure == 'auc'")["value"].item()
    assert areas.mean() == pytest.approx(score)
    if not folds:
        table = held_out(study, "class")
        assert areas[FORMULA] == pytest.approx(roc_auc_score(table["true_label"] == FORMULA, table[f"prob_{FORMULA}"]))


@pytest.mark.parametrize("draw", [psn.plot.roc, psn.plot.confusion, psn.plot.calibration])
def test_eleven_long_names_fit_and_are_told_apart(draw):
    figure = draw(with_copy(False)[0], "class")
    renderer, axes = FigureCanvasAgg(figure).get_renderer(), figure.axes[0]
    drawn, (width, height) = figure.get_tightbbox(renderer), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0
    if legend := axes.get_legend():
        styles = {(line.get_color(), line.get_linestyle()) for line in legend.get_lines()}
        assert len(styles) == len(legend.get_texts()) >= 11
        assert legend.get_window_extent(renderer).y1 < axes.xaxis.label.get_window_extent(renderer).y0


def test_the_summary_gives_chance_and_errors_their_unit():
    study, _ = with_copy(False)
    assert "where chance gives 9%" in findings.plain_summary(study, "class")
    assert "chance (0.09)" in psn.plot.main_comparison(study, "class").caption
    assert "mean absolute error (the unit of age)" in findings.named_scores(study, "age")
    assert findings.brief_scores(study, "age")[1].endswith("Errors are in the unit of age.")


def test_a_withheld_score_says_so():
    config = quick_study(90, **PLAIN)
    genes, clinical = config["layers"]["expression"], config["clinical"]["path"]
    genes.loc[clinical.index[clinical["set"] == "test"]] += np.resize([2, -2], genes.shape[1]) * genes.std()
    config |= {"layers": {"expression": genes}, "tasks": {"subtype": {"label": "subtype"}}}
    study = psn.run(config, progress=False)
    scores = summary.score_table(study, "subtype").set_index("model").loc["vote"]
    assert set(scores.drop("auc")) == {"withheld"}
    assert re.search("withheld.*AUC .*chance gives 0.50", findings.plain_summary(study, "subtype"))
    assert set(psn.plot.main_comparison(study, "subtype").data["measure"]) == {"auc"}


def test_a_comparison_names_its_winner_and_ties():
    grid = {"sources": ["expression", "methylation"], "features": "classical", "models": ["lda", "logistic"]}
    config = quick_study(60, **PLAIN, tasks={"subtype": {"label": "subtype"}}, compare=grid)
    study = psn.compare(config, progress=False)
    cells, said = study.result("grid").query("measure == 'balanced_accuracy'"), winner(study, "subtype")
    names = "“" + cells["model"] + ", sources: " + cells["sources"] + "”"
    assert said.startswith(f"The winner is {names[cells['selected']].item()}.")
    assert [name in said for name in names] == list(cells["minus_best_upper"] >= 0)
    assert said.endswith("Chance gives 0.33.")
    assert len(psn.plot.best_pipelines(study, "subtype").data) == 4


def test_a_figure_and_its_data_are_saved_by_keyboard_and_text_stays_text(page, tmp_path, monkeypatch):  # noqa: F811
    one = '{% from "macros.html" import figure %}{{ figure(chart) }}<script>{{ asset("figures.js") }}</script>'
    loader = ChoiceLoader([DictLoader({"one.html": one}), PackageLoader("psn.report", "assets")])
    monkeypatch.setattr("psn.report.page.PackageLoader", lambda *_: loader)
    write_page("one.html", tmp_path / "one.html", chart=psn.plot.confusion(with_copy(False)[0], "class"))
    page.goto((tmp_path / "one.html").as_uri())
    saved = {}
    for kind in ("SVG", "CSV"):
        with page.expect_download() as download:
            page.get_by_label(f"Save figure 1 as {kind}").press("Enter")
        assert download.value.suggested_filename == f"figure-1-confusion-matrix.{kind.lower()}"
        saved[kind] = download.value.path()
    assert "=1+1 </script>" in "".join(ElementTree.parse(saved["SVG"]).getroot().itertext())
    assert set(pd.read_csv(saved["CSV"])["true"]) == {f"'{FORMULA}", *CLASSES[1:]}


def test_the_report_fits_a_phone_and_a_printed_page(page, fitted):  # noqa: F811
    study, _ = fitted
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((study.path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("figure").count() == page.locator("figcaption").count() == page.locator("main img").count()
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    edges = page.evaluate("[...document.querySelectorAll('td')].map((cell) => cell.getBoundingClientRect().right)")
    assert 0 < max(edges) <= 700
    pdf = pytest.importorskip("pypdf").PdfReader(io.BytesIO(page.pdf(page_ranges="1-6")))
    text = re.sub(r"\s", "", "".join(sheet.extract_text() for sheet in pdf.pages))
    assert findings.named_scores(study, "os")["integrated Brier score"].iloc[0].replace(" ", "") in text
