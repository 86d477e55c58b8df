import re

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study, written

import psn
from psn.config.loading import load_config
from psn.config.presets import presets
from psn.errors import Problems

BASE = """\
clinical: {path: clinical.csv, covariates: [age]}
layers:
  genes: expression.csv
tasks:
  kind: {label: subtype}
"""


@pytest.fixture
def config(tmp_path):
    path = written(quick_study(60), tmp_path)

    def write(text):
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("sed: 1", "line 6: sed: unknown key. Did you mean 'seed'?"),
        ("network:\n  neighbours: 5", "line 7: network.neighbours: unknown key. Did you mean 'neighbors'?"),
        (
            "network: {neighbors: -3}",
            "line 6: network.neighbors: should be greater than 0 (found -3), or should be 'all'",
        ),
        (
            "features:\n  node2vec: {dimension: 8}",
            "line 7: features.node2vec.dimension: unknown option. Did you mean 'dimensions'?",
        ),
        ("features: {diffusion: {score: zed}}", "features.diffusion.score: found 'zed'"),
        ("features: [centralty]", "Did you mean 'centrality'?"),
        ("preset: tranchevent", "line 6: preset: there is no preset 'tranchevent'. Did you mean 'tranchevent2018'?"),
        (
            "voters: {mine: {models: os.system, layers: all}}",
            "line 6: voters.mine.models.0: There is no model 'os.system'",
        ),
        ("voters: {mine: {models: lda, layers: gene}}", "the study has no 'gene'. Did you mean 'genes'?"),
        ("voters: {mine: {models: lda, networks: fused}}", "lda reads columns"),
        ("prepare: {reduction: {name: wilcoxon, p: 0.1, top: 0.1}}", "Give `p` or `top`, not both"),
        ("seed: 1\nseed: 2", "line 7: not valid YAML: found duplicate key"),
        ("split: {column: set}", "line 6: split.test: this key is required"),
        ("split: {column: set, test: validation}", "holds 'train', 'test', and split.test is 'validation'"),
        ("  os: {time: days}", "line 6: tasks.os: give either `label` alone, or `time` and `event`"),
        ("  old: {label: age}", "line 6: tasks.old: its own outcome 'age' is among its covariates"),
        ("  os: {time: day, event: died}", "has no column 'day'. Did you mean 'days'"),
        ("  os: {time: days, event: sex}", "Say which of them marks an event"),
        ("vote: {folds: 30}", "too few for 30 folds"),
    ],
)
def test_faults_are_named_with_their_place(config, extra, message):
    with pytest.raises(psn.InputError, match=re.escape(message)):
        psn.run(config(BASE + extra), progress=False)


def test_the_file_wins_over_the_preset_and_a_layer_over_the_file(config):
    text = BASE.replace(
        "expression.csv", "{path: expression.csv, power: 2, scale_free: {threshold: 0.8}}\n  other: methylation.csv"
    )
    text += (
        "network: {power: 3}\nfeatures: {node2vec: false}\nsplit: {column: set, test: no}\nprepare: {max_zeros: 1e-1}"
    )
    resolved = load_config(config(text), "tranchevent2018", Problems())[0]
    genes, other = resolved.layers.values()
    assert (genes.power, other.power, genes.neighbors, other.max_zeros) == (2, 3, "all", 0.1)
    assert (genes.scale_free.threshold, genes.scale_free.negative_slope) == (0.8, False)
    assert (list(resolved.features), resolved.split.test) == (["centrality", "diffusion", "modularity"], "no")


@pytest.mark.parametrize("preset", presets())
def test_presets_load_on_any_cohort(config, preset):
    assert load_config(config(BASE), preset, Problems())[0].voters


def test_all_problems_are_reported_at_once(config):
    text = BASE.replace("[age]", "[age, smoker]").replace("expression.csv", "expression.csv\n  lost: lost.csv")
    with pytest.raises(psn.InputError) as raised:
        psn.run(config(text + "  os: {time: days, event: sex}\nfeatures: {diffusion: {score: zed}}"))
    assert str(raised.value).startswith("4 problems:")
    with pytest.raises(psn.InputError, match="3 problems"):
        psn.run(config(BASE + "sed: 1\nnetwork: {neighbours: 5, power: -1}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title: " + "[" * 5000, "nested more than 20"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "expands to"),
        ("#" * 2_000_000, "larger than a config may be"),
    ],
    ids=["deep", "aliases", "large"],
)
def test_configs_past_the_limits_are_refused(config, text, message):
    with pytest.raises(psn.InputError, match=message):
        psn.run(config(text))


def test_an_outcome_is_refused_as_an_input_under_any_name():
    study = quick_study(60)
    clinical = study["clinical"]["path"].assign(
        months=lambda own: own["days"] / 30.4, state=lambda own: own["died"].map({0: "x", 1: "y"})
    )
    for name in ("months", "state", "DIED"):
        with pytest.raises(psn.InputError, match=f"tasks.os: .*'{name}'"):
            psn.run(study | {"clinical": {"path": clinical, "covariates": [name]}})


def test_a_dense_step_that_would_not_fit_is_refused_before_it_starts():
    layer = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 3)), np.arange(300_000).astype(str))
    with pytest.raises(
        psn.InputError, match=re.escape("GB are free. Use a sparse one, with `network: {neighbors: 20}`")
    ):
        psn.build({"layers": {"a": layer}, "preset": "tranchevent2018"})


def test_a_gene_may_share_its_name_with_a_label():
    study = quick_study(60, tasks={"kind": {"label": "subtype"}}, features=[])
    genes = study["layers"]["expression"].rename(columns={"gene1": "SUBTYPE"})
    assert "SUBTYPE" in psn.build(study | {"layers": {"genes": genes}}, progress=False).layer("genes")
    leaky = genes.assign(SUBTYPE=study["clinical"]["path"]["subtype"].map(ord))
    with pytest.raises(psn.InputError, match="holds the outcome 'SUBTYPE'"):
        psn.build(study | {"layers": {"genes": leaky}})
