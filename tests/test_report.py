"""The pages in a real Chromium, and the figures' numbers."""

import os
import shutil

import numpy as np
import pytest
from helpers import quick_study
from sklearn import metrics

import psn

NASTY = "</script><img src=x onerror=console.error(1)>$^$"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("PSN_REQUIRE_BROWSER") else pytest.skip)("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 1000}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request",
        lambda request: (
            request.is_navigation_request() or request.url.startswith(("data:", "blob:")) or trouble.append(request.url)
        ),
    )
    yield page
    page.close()
    assert trouble == []


def opened(page, path, address=""):
    page.goto(path.as_uri() + address)
    page.evaluate("explorer.then((graph) => { window.network = graph; })")


def test_search_click_recolour_and_link(page, fitted):
    study, config = fitted
    opened(page, study.path / "report.html")
    assert (
        page.evaluate("[...document.images].every((image) => image.naturalWidth > 0) && document.images.length") == 35
    )
    page.get_by_label("Patient", exact=True).fill("SIM003")
    page.keyboard.press("Enter")
    nearest = list(study.neighbors("SIM003").table["sample_id"])
    listed = page.locator("#panel section", has_text="Most similar patients, in").locator("button")
    assert listed.all_inner_texts() == nearest
    listed.first.press("Enter")
    assert page.inner_text("#patient") == f"Patient {nearest[0]}"

    page.locator("#graph").scroll_into_view_if_needed()
    at, point = page.evaluate(
        "(node => [node.data('at'), node.renderedPosition()])(network.nodes().max((n) => n.position().x).ele)"
    )
    page.locator("#graph").click(position=point)
    clicked = f"Patient {config['clinical']['path'].index[at]}"
    assert page.inner_text("#patient") == clicked

    page.select_option("#colour", "clinical: subtype")
    colours = page.evaluate("network.nodes().map((node) => node.style('background-color'))")
    assert len(set(colours)) == len(set(zip(colours, config["clinical"]["path"]["subtype"], strict=True))) == 3
    assert page.locator("#legend span").all_inner_texts() == ["A", "B", "C"]
    page.select_option("#network", "expression")
    address = page.get_attribute("#panel a", "href")
    page.goto("about:blank")
    opened(page, study.path / "report.html", address)
    assert (page.inner_text("#patient"), page.input_value("#network")) == (clicked, "expression")
    for option in page.locator("#colour option").all_inner_texts():
        page.select_option("#colour", option)
    page.select_option("#network", "methylation")
    assert page.evaluate("network.nodes().length") == len(config["layers"]["methylation"])


def test_users_text_stays_text(page, tmp_path):
    config = quick_study(60, title=NASTY)
    layers = {name: table.rename(index={"SIM01": NASTY}).add_prefix(NASTY) for name, table in config["layers"].items()}
    clinical = config["clinical"]["path"].rename(index={"SIM01": NASTY}, columns={"sex": NASTY}).replace({"A": NASTY})
    study = psn.run(
        config | {"layers": layers, "clinical": {"path": clinical, "covariates": [NASTY]}},
        tmp_path / "store",
        progress=False,
    )
    opened(page, study.path / "report.html")
    page.fill("#search", NASTY)
    page.keyboard.press("Enter")
    assert (page.inner_text("h1"), page.inner_text("#patient")) == (NASTY, f"Patient {NASTY}")
    study.neighbors(NASTY).to_html(tmp_path / "one.html")
    page.goto((tmp_path / "one.html").as_uri())
    assert (page.inner_text("#patient"), page.locator("img").count()) == (f"Patient {NASTY}", 0)
    assert page.pdf().startswith(b"%PDF")


def test_figures_show_the_results_numbers(fitted):
    study, config = fitted
    truth, predicted = config["clinical"]["path"].loc[study.predictions.index], study.predictions
    counts = [int(text.get_text()) for text in psn.plot.confusion(study, "subtype").axes[0].texts]
    assert counts == list(metrics.confusion_matrix(truth["subtype"], predicted["subtype_label"]).ravel())
    areas = [metrics.auc(*line.get_data()) for line in psn.plot.roc(study, "subtype").axes[0].lines[1:]]
    assert np.mean(areas) == pytest.approx(study.metrics.query("model == 'vote' and measure == 'auc'")["value"].item())
    at_start = [text.get_text() for text in psn.plot.kaplan_meier(study, "os").axes[0].texts if text.xy[0] == 0]
    assert sum(int(text) for text in at_start if text.isdigit()) == len(truth)
    with pytest.raises(psn.InputError, match="no fitted label task 'os'"):
        psn.plot.roc(study, "os")


@pytest.mark.parametrize(
    "changes",
    [{"evaluation": {"mode": "none"}}, {"features": [], "split": None}, {"preset": "grimes2018", "features": []}],
)
def test_sparser_studies_have_reports_too(page, tmp_path, changes):
    study = psn.run(
        quick_study(60, tasks={"os": {"time": "days", "event": "died"}}, **changes), tmp_path, progress=False
    )
    opened(page, study.path / "report.html", "#patient=SIM01")
    assert page.inner_text("#patient") == "Patient SIM01"
