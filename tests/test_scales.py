"""Codes, inputs on another scale, shifted batches and missing features, on simulated patients."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, ids, quick_study

import psn
from psn.cli import main, show
from psn.config.proposals import propose
from psn.errors import InputError
from psn.pipeline.batch_check import checked_covariates, checked_layer
from psn.prepare.depth import DepthNormalization
from psn.prepare.layer import PreparedLayer

LINEAR = {"models": ["cox", "logistic"]}
SMALL = {
    "preset": "none",
    "features": {},
    "voters": {"genes": LINEAR | {"layers": "each"}, "clinical": LINEAR | {"covariates": True}},
    "vote": {"rule": "stacked", "repeats": 1, "folds": 3},
}


def expression(n, seed=0, features=60):
    """Logged values with a mean for each gene, and a factor that moves all genes of a patient together."""
    random, means = np.random.default_rng(seed), np.linspace(3, 12, features)
    return pd.DataFrame(means + random.normal(size=(n, features)) + random.normal(size=(n, 1)) / 2, ids(n)).abs()


def flagged(found):
    return {flag: len(who) for flag, who in found.flags.items() if len(who)}


def test_declared_codes_are_categories_and_init_proposes_them():
    table = pd.DataFrame({"histology": list("1234") * 10, "age": list("5678") * 10, "sex": list("01") * 20}, ids(40))
    prepared = PreparedLayer("covariates", mixed=True).fit(table, ["histology"]).transform(table.replace("4", "99"))
    assert list(prepared.values) == [*(f"histology={code}" for code in "1234"), "age", "sex"]
    assert flagged(prepared) == {"unseen_category:histology": 10}
    assert propose(table).clinical[1].startswith('  categorical: ["histology"]')


def test_a_code_that_is_no_covariate_is_refused():
    config = quick_study(40)
    config["clinical"]["categorical"] = ["sexx"]
    with pytest.raises(InputError, match=r"'sexx' is no covariate.*'sex'"):
        psn.run(config, progress=False)


@pytest.mark.parametrize(
    ("trained", "given"),
    [(np.exp2, np.abs), (np.abs, np.exp2), (np.abs, np.log1p), (np.abs, lambda values: values - values.mean())],
    ids=["logged", "not-logged", "logged-twice", "centred"],
)
def test_a_layer_on_another_scale_is_not_used_and_honest_patients_keep_it(trained, given):
    layer, new = PreparedLayer("genes", log="auto", clip=True).fit(trained(expression(80))), expression(500, 1)
    assert not len(layer.transform(given(new)).values)
    for honest in (new, new.iloc[:, :8], new.iloc[:, -20:], new.iloc[:, ::10], new + 0.5):
        assert len(layer.transform(trained(honest)).values) >= 499


def test_a_few_wild_values_or_a_quiet_genome_cost_nobody_the_layer():
    ratios = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 100)), ids(60))
    new = ratios[:3].mul([1, 0.01, 1e4], axis=0)
    new.iloc[0, :3] = 5000
    prepared = PreparedLayer("genes", clip=True).fit(ratios).transform(new)
    assert list(prepared.values.index) == list(ids(2))
    assert prepared.values.max().max() < 10


def covariates(n, seed):
    random = np.random.default_rng(seed)
    columns = {
        "days": (365 * random.uniform(25, 85, n)).round(),
        "infant_days": random.lognormal(5.5, 1.5, n).round(),
        "marker": random.lognormal(5, 1, n),
        "celsius": random.normal(37, 0.6, n),
        "nodes": random.poisson(1, n),
        "z": random.normal(size=n),
    }
    return pd.DataFrame(columns, ids(n))


@pytest.mark.parametrize(
    ("name", "value"), [("days", 61), ("infant_days", 2.4), ("marker", -999), ("celsius", 98.6), ("z", 1e6)]
)
def test_one_covariate_in_another_unit_drops_no_other(name, value):
    layer, new = PreparedLayer("covariates", mixed=True, log="auto").fit(covariates(100, 0)), covariates(2000, 1)
    assert layer.transform(new).values.isna().to_numpy().mean() < 1e-3
    prepared = layer.transform(new[:1].assign(**{name: value}))
    assert flagged(prepared) == {f"other_scale:{name}": 1}
    pd.testing.assert_frame_equal(prepared.values, layer.transform(new[:1].assign(**{name: np.nan})).values)


def test_a_batch_shows_a_unit_that_no_single_value_does_and_older_patients_show_none():
    training, new = covariates(200, 0), covariates(30, 1)
    assert not checked_covariates(new.assign(days=new["days"] + 9000, marker=3 * new["marker"]), training, []).flags
    checked = checked_covariates(new.assign(infant_days=new["infant_days"] // 365 + 1), training, [])
    assert flagged(checked) == {"other_scale:infant_days": 30}
    assert checked.table["infant_days"].isna().all()


@pytest.mark.parametrize(("patients", "wild"), [(10, 1), (40, 1), (40, 25)])
def test_patients_on_another_scale_do_not_shift_the_honest_ones_beside_them(patients, wild):
    training, new = expression(80), expression(patients, 1)
    new[:wild] = 2 ** new[:wild]
    assert not checked_layer(new, None, training, None, PreparedLayer("genes").fit(training), None).flags


def test_a_shifted_batch_of_counts_keeps_every_patient():
    counts = (2 ** expression(80)).round().rename(columns=str)
    depth = DepthNormalization("genes", list(counts)[::2]).fit(counts)
    layer = PreparedLayer("genes", log=True).fit(depth.transform(counts))
    checked = checked_layer(np.log2(1 + counts[:20]).round(), None, counts, depth, layer, None)
    assert flagged(checked) == {"batch_shift:genes": 20, "ranked_in_batch:genes": 20}
    assert len(layer.transform(depth.transform(checked.table)).values) == 20


def with_test_set(change):
    config = quick_study(150, **SMALL)
    genes, clinical = config["layers"]["expression"], config["clinical"]["path"]
    is_test = genes.index.isin(clinical.index[clinical["set"] == "test"])
    return config | {"layers": {"expression": pd.concat([genes[~is_test], change(genes[is_test])])}}


@pytest.fixture(scope="module")
def honest():
    config = with_test_set(lambda genes: genes)
    return psn.run(config, progress=False), config


def test_a_shifted_split_keeps_its_ranking_and_says_that_the_rest_is_withheld(honest, tmp_path, caplog):
    config = with_test_set(np.exp2)
    study = psn.run(config, tmp_path / "store", progress=False)
    table, expected = study.predictions.query("`flags`.str.contains('batch_shift')", engine="python"), honest[0]
    assert len(table) == study.manifest.test_patients
    assert table.filter(regex="time|survival|mean|prob|label").isna().all().all()
    assert not table["flags"].str.contains("median_not_reached").any()
    assert table["os_risk"].corr(expected.predictions["os_risk"]) > 0.95
    scores, before = (own.metrics.set_index(["model", "measure"])["value"] for own in (study, expected))
    assert set(scores["vote"].dropna().index) == {"c_index", "uno_c_index", "auc_730", "auc"}
    assert scores["vote", "auc"] == pytest.approx(before["vote", "auc"], abs=0.05)
    assert scores["clinical", "integrated_brier"] == before["clinical", "integrated_brier"]
    assert "survival_curves" not in study.results
    report, page = (study.path / "report.html").read_text("utf-8"), repr(study.neighbors(table.index[0]))
    assert all("Only their ranking is given" in text for text in (caplog.text, report))
    assert not any(f'alt="{title}' in report for title in ("Calibration", "Confusion", "Median reached"))
    assert "The prediction is withheld" in page
    show.results(study)

    new, reasons = study.explain(*as_new(config, table.index))
    np.testing.assert_allclose(new[["os_risk", "subtype_score"]], table[["os_risk", "subtype_score"]])
    totals = reasons.query("task == 'subtype'").groupby("sample_id")["contribution"].sum()
    np.testing.assert_allclose(totals, new["subtype_score"], atol=1e-6)
    assert study.survival_curves(new)["survival"].isna().all()
    assert study.predict(*as_new(config, table.index), adapt=True)["os_survival_730"].notna().all()


def test_a_transductive_split_is_checked_too():
    config = with_test_set(np.exp2) | {"evaluation": {"mode": "transductive", "bootstrap": 10}}
    table = psn.run(config, progress=False, tasks=["os"]).predictions
    assert table["os_risk"].notna().all()
    assert table["os_survival_730"].isna().all()


def test_a_mild_shift_leaves_each_risk_as_it_is_alone(honest):
    study, config = honest
    assert not any("ranking" in note.text for _, note in study.manifest.notes())
    layers, clinical = as_new(config, study.predictions.index)
    genes = layers["expression"]
    genes = genes + 1.5 * genes.std() * (-1) ** np.arange(genes.shape[1])
    batch, alone = (study.predict({"expression": own}, clinical.loc[own.index]) for own in (genes, genes[:1]))
    assert batch["os_survival_730"].isna().all()
    assert batch["os_risk"].iloc[0] == pytest.approx(alone["os_risk"].item())


def test_a_comparison_on_a_shifted_split_withholds_too(caplog):
    config = with_test_set(np.exp2) | {"compare": {"models": ["cox", "logistic"]}}
    grid = psn.compare(config, progress=False).result("grid")
    assert set(grid.dropna(subset="value")["measure"]) == {"c_index", "uno_c_index", "auc_730", "auc"}
    assert "Only their ranking is given" in caplog.text


def test_missing_features_count_by_their_weight(tmp_path, capsys):
    genes = expression(150, features=20).add_prefix("g")
    genes = genes.sub(genes.mean(axis=1), axis=0)
    clinical = pd.DataFrame({"kind": np.where(genes["g0"] > genes["g0"].median(), "a", "b")}, genes.index)
    config = SMALL | {"clinical": clinical, "layers": {"genes": genes}, "tasks": {"kind": {"label": "kind"}}}
    config |= {"voters": {"genes": {"models": "logistic", "layers": "each"}}, "evaluation": {"mode": "none"}}
    study, new = psn.run(config, progress=False), genes[:3].rename(index="new{}".format)
    new.loc["newP00000", "g0"] = new.loc["newP00001", study.result("importance")["feature"][-7:]] = np.nan
    new.to_csv(tmp_path / "new.csv")
    table = study.predict({"genes": new})
    assert table["flags"].str.contains("many_missing_features:genes").tolist() == [True, False, False]
    assert table["missing_features"].str[:14].tolist() == ["genes: 1 of 20", "genes: 7 of 20", ""]
    main(["predict", str(study.path), "--layer", f"genes={tmp_path / 'new.csv'}", "--output", str(tmp_path / "o.csv")])
    assert "2 of them lack features" in capsys.readouterr().out
