"""What a patient's page says, and the page and the report's panel in Chromium. All cohorts are simulated."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import as_new, quick_study
from test_report import browser, opened, page  # noqa: F401

import psn
from psn.cli import main
from psn.explain import opening
from psn.explain.terms import flag_text
from psn.explain.wording import fact_text
from psn.report.layout import positions
from psn.tasks import summary_of
from psn.tasks.kinds import TASKS
from psn.tasks.words import Case, probability
from psn.terminal import number

TRAINING, TEST = "SIM001", "SIM003"


@pytest.fixture(scope="module")
def report(fitted, tmp_path_factory):
    """Without its figures, which are slow to draw and to print."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(re.sub(r"<img [^>]*>", "", (fitted[0].path / "report.html").read_text("utf-8")), "utf-8")
    return path


def sentences(found, section=0):
    return [block["text"] for block in found.data["wording"]["sections"][section]["blocks"]]


def test_the_opening_has_the_results_numbers(fitted):
    study, config = fitted
    found, row = study.neighbors(TEST), study.predictions.loc[TEST]
    prediction, grounds, accuracy = sentences(found)
    score = study.metrics.query("task == 'os' and model == 'vote' and measure == 'c_index'").iloc[0]
    assert f"alive is {row['os_survival_730']:.0%} at 2 years" in prediction
    assert f"beyond {row['os_time_lower']:.0f} days" in prediction
    assert "held out" in grounds
    assert f"C-index {score.value:.2f}, 95% interval {score.lower:.2f} to {score.upper:.2f}" in accuracy
    share = (config["clinical"]["path"].query("set == 'train'")["subtype"] == row["subtype_label"]).mean()
    assert f"training patients ({share:.0%})" in sentences(found, 1)[0]
    curve = study.result("survival_curves").query("task == 'os' and sample_id == @TEST")
    np.testing.assert_allclose(found.data["curves"]["os"]["survival"], curve["survival"], atol=1e-6)


def test_training_patients_and_lacking_data_read_as_such(fitted):
    study, config = fitted
    assert sentences(study.neighbors(TRAINING))[0].startswith("For this training patient")
    layers, clinical = as_new(config, [TEST])
    found = study.neighbors(
        f"new-{TEST}", layers={"expression": layers["expression"]}, clinical=clinical.assign(age=None)
    )
    rests_on, lacks = sentences(found)[1].split("lacks usable data for")
    assert "expression" in rests_on
    assert all(name in lacks and name not in rests_on for name in ("methylation", "mutations", "age"))
    assert "missing_value" not in repr(found)


@pytest.mark.parametrize(
    ("score", "lower", "said"),
    [
        (0.45, 0.3, "no better than chance"),
        (0.6, 0.5, "not clearly better than chance"),
        (0.7, np.nan, "uncertain accuracy"),
        (np.nan, np.nan, "unknown accuracy"),
    ],
)
def test_a_model_that_may_be_at_chance_says_so_first(fitted, monkeypatch, score, lower, said):
    row = {"task": "os", "model": "vote", "measure": "c_index", "value": score, "lower": lower, "upper": lower + 0.3}
    monkeypatch.setattr(opening, "load_columns", lambda *_: {name: [value] for name, value in row.items()})
    assert said in sentences(fitted[0].neighbors(TEST))[0]


def test_withheld_and_unsupported_predictions_give_no_figure():
    case = Case("os", {}, {}, {"risk": 0.0, "time_lower": None}, {}, "stacked")
    vote = {"basis": "held out", "voters": [{"share": 1}]}
    withheld = opening.Opening(summary_of("survival"), case, opening.Accuracy(""), vote, [], {"rna": 1}, {}, {}, "")
    assert withheld.sentences()[0].startswith("The prediction is withheld")
    unsupported = replace(withheld, flags=["unsupported:os"], totals={"rna": None})
    assert unsupported.sentences()[0].startswith("No prediction can be made")
    assert (withheld.is_given, unsupported.is_given) == (False, False)


def test_a_label_under_half_comes_with_its_threshold():
    case = Case("y", {"label": "y"}, {}, {"label": "Y", "prob_N": 0.56, "prob_Y": 0.44}, {"Y": 0.2}, "stacked")
    text = summary_of("label").prediction_text(case)
    assert "44%, although N is more probable (56%); Y is called above a threshold of 20%" in text
    assert "threshold of 43.8%" in summary_of("label").prediction_text(replace(case, thresholds={"Y": 0.438}))


def test_values_are_rounded_and_ids_are_not():
    given = ["0.0057", "12.345678", "0.005789123456", "75.66666667"]
    assert list(map(fact_text, given)) == ["0.0057", "12.345678", "0.005789", "75.67"]
    assert (number(999.7), probability(0.997), probability(0.002)) == ("1000", "over 99%", "under 1%")
    assert flag_text("new_flag:rna") == "The patient is flagged new flag in rna."
    assert all(task.headline == summary_of(kind).HEADLINE for kind, task in TASKS.items())


def test_a_study_without_tasks_has_a_page():
    study = psn.build(quick_study(40, tasks={}, features=[], split=None, subtypes=False), progress=False)
    assert "there is no prediction" in sentences(study.neighbors("SIM01"))[0]


def test_isolated_patients_do_not_shrink_the_picture():
    ring = [(at, (at + step) % 60) for at in range(60) for step in (1, 7)]
    with_others = np.array(positions(70, [*ring, (60, 61)]))
    assert np.ptp(with_others[:60], axis=0).max() > 0.7 * np.ptp(with_others, axis=0).max()
    assert len(np.unique(with_others, axis=0)) == 70
    assert len(np.unique(positions(5, []), axis=0)) == 5


def test_terminal_page_panel_and_saved_page_agree(page, fitted, report, tmp_path, capsys):  # noqa: F811
    study = fitted[0]
    assert main(["neighbors", str(study.path), TEST, "--json", "--html", str(tmp_path / "one.html")]) == 0
    assert json.loads(capsys.readouterr().out) == (found := study.neighbors(TEST)).data
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "one.html").as_uri())
    text = page.text_content(".patient-page")
    assert all(sentence in text and sentence in repr(found) for sentence in sentences(found))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("figure path.patient").count() == 1
    opened(page, report, f"#patient={TEST}")
    assert page.text_content(".patient-page") == text
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this patient").press("Enter")
    download.value.save_as(tmp_path / "saved.html")
    page.goto((tmp_path / "saved.html").as_uri())
    assert (page.text_content(".patient-page"), page.locator("script").count()) == (text, 0)


def test_the_printed_panel_is_whole(page, report):  # noqa: F811
    pypdf = pytest.importorskip("pypdf")
    opened(page, report, f"#patient={TEST}")
    texts = page.locator(".patient-page :is(p, td)").all_text_contents()
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(sheet.extract_text() for sheet in sheets).split()).replace("ﬁ", "fi").replace("ﬀ", "ff")
    assert [text for text in texts if "".join(text.split()) not in printed] == []


def test_search_back_links_wheel_and_reset(page, fitted, report):  # noqa: F811
    opened(page, report)

    def shows(patient):
        page.locator("#patient", has_text=patient).wait_for(timeout=5000)

    page.fill("#search", "sím003")
    page.keyboard.press("Enter")
    shows(TEST)
    other = page.locator("#panel button").first.inner_text()
    page.locator("#panel button").first.press("Enter")
    assert page.evaluate("document.activeElement.textContent") == f"Patient {other}"
    page.click("nav a[href='#methods']")
    page.wait_for_url(f"**/*patient={other}&section=methods")
    page.go_back()
    shows(other)
    page.go_back()
    shows(TEST)

    page.locator("#graph").hover()
    zoom, top = page.evaluate("[network.zoom(), scrollY]")
    page.mouse.wheel(0, 100)
    page.wait_for_function("(top) => scrollY > top", arg=top)
    assert page.evaluate("network.zoom()") == zoom
    page.evaluate("void network.panBy({x: 5000, y: 0})")
    page.fill("#search", TRAINING)
    page.keyboard.press("Enter")
    assert page.evaluate("network.$('.chosen').renderedPosition().x < network.width()")

    page.select_option("#colour", "clinical: days")
    censored = (fitted[1]["clinical"]["path"]["died"] == 0).sum()
    assert (
        page.evaluate("network.nodes().filter((n) => n.style('background-color') == 'rgb(255,255,255)').length")
        == censored
    )
    assert page.evaluate("new Set(palette([...'abcdefghijklmnopqrstuvwxyz']).legend.map((e) => e[1])).size") == 26
    page.click("#reset")
    assert (page.locator("#patient").count(), page.input_value("#search")) == (0, "")
    page.go_back()
    shows(TRAINING)
