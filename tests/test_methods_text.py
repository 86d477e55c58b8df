"""The Methods text tells what ran, and nothing else. The studies are simulated."""

import re

import numpy as np
import pandas as pd
from helpers import quick_study

import psn
from psn import registry
from psn.report import model_texts, summary
from psn.report.methods import study_methods
from psn.report.references import REFERENCES
from psn.report.steps_run import StepsRun

BARE = {"preset": "none", "subtypes": False, "features": {"diffusion": {"columns": 5}}, "vote": {"folds": 2}}
OS = {"os": {"time": "days", "event": "died"}}


def text_of(study):
    return " ".join(study_methods(StepsRun(study)).paragraphs.values())


def test_a_run_is_told_in_words_with_endpoints_covariates_measures_and_references(fitted):
    study, config = fitted
    methods, text = study_methods(StepsRun(study)), text_of(study)
    for words in (
        f"{config['clinical']['path']['died'].sum()} events",
        "The covariates were age and sex",
        "random forest of 300 trees",
        "ν-SVR",
        "40 diffusion scores",
        "integrated Brier score",
        "balanced accuracy",
    ):
        assert words in text
    assert not [voter for voter in study.manifest.fitted_tasks["os"].voters if "." in voter and voter in text]
    cited = set(re.findall(r"[A-Z][\w-]+(?: et al\.| and [A-Z]\w+)?, \d{4}(?=\))", text))
    assert {REFERENCES[citation] for citation in cited} == set(methods.references)


def test_every_built_in_model_has_words():
    ours = [name for name, cls in registry.registered("model").items() if cls.__module__.startswith("psn.")]
    assert not [name for name in ours if re.search("“|None|{", model_texts.model_text(name, {}))]


def test_networks_that_no_result_used_are_not_told():
    voters = {"cox": {"models": "cox", "layers": "expression"}}
    grid = {"sources": "expression", "features": "classical", "models": "cox"}
    config = quick_study(60, **BARE, tasks=OS, voters=voters, compare=grid)
    for command in (psn.run, psn.compare):
        text = text_of(command(config, progress=False))
        assert "Cox regression" in text
        assert not re.search("similarity network|diffusion|neighbours", text)


def test_a_build_tells_that_jaccard_fills_no_gap():
    config = quick_study(60, **BARE, tasks={})
    genes = config["layers"]["expression"]
    calls = pd.DataFrame(np.random.default_rng(0).random(genes.shape) < 0.3, genes.index, genes.columns, float)
    calls.iloc[::4, 0] = np.nan
    study = psn.build(config | {"layers": {"calls": calls}}, progress=False)
    text = " ".join([text_of(study), *(note.text for _, note in summary.data_notes(study.manifest))])
    assert "Jaccard index over the features known for both" in text
    assert "5 diffusion scores" in text
    assert not re.search("imputed|training mean|fused|bootstrap", text)
