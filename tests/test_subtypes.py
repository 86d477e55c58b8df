"""Finding and assigning subtypes, on simulated cohorts."""

import html
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, ids, quick_study, written
from sklearn.metrics import adjusted_rand_score
from subtype_cohorts import PLANTED, WITHOUT_SUBTYPES, Simulation, built, subtypes_of, tables

import psn
from psn.cli import main
from psn.study import subtype_plan


def build(layers, store=None, **changes):
    config = {"layers": layers, "features": [], "subtypes": {"max_clusters": 4}} | changes
    return psn.build(config, store, progress=False, jobs=1)


def said(study):
    return ". ".join(note.text for note in study.manifest.subtypes.notes)


@pytest.fixture(scope="module")
def cohort():
    """Three subtypes in two layers beside one of noise; the truth; and a fourth kind of patient, from row 300 on."""
    simulation = Simulation(0, 330)
    truth = np.r_[simulation.random.choice(3, 300, p=[0.5, 0.3, 0.2]), np.full(30, 3)]
    layers = tables([*simulation.two(np.eye(4)[truth]), simulation.normal(40)])
    return layers, pd.Series(truth, ids(330))


def rows(layers, start, end):
    return {name: table[start:end] for name, table in layers.items()}


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    """Of the first 150, without tasks. A batch and who has a layer both follow a subtype."""
    (layers, truth), folder = cohort, tmp_path_factory.mktemp("subtypes")
    layers, truth = rows(layers, 0, 150), truth[:150]
    layers["layer2"] = layers["layer2"][truth != 1]
    clinical = pd.DataFrame({"<b>site": np.where(truth == 2, "<i>B", "A"), "coin": np.arange(150) % 2}, truth.index)
    high = layers["layer0"][truth == 0].mean().sub(layers["layer0"][truth != 0].mean()).nlargest(10).index
    (folder / "sets.gmt").write_text(
        "\n".join(["\t".join(["up", "", *high]), "\t".join(["all", "", *layers["layer0"]])])
    )
    described = {"path": clinical, "describe": list(clinical)}
    return build(layers, folder / "store", clinical=described, enrichment={"gene_sets": str(folder / "sets.gmt")})


@pytest.mark.parametrize("name", PLANTED)
def test_planted_subtypes_are_recovered(name):
    simulation = Simulation(0, 150)
    layers = tables(PLANTED[name](simulation))
    found = subtypes_of(*built(layers), max_clusters=simulation.truth.max() + 2).members["subtype"].sort_index()
    assert found.max() == simulation.truth.max() + 1
    assert adjusted_rand_score(simulation.truth, found) > 0.9
    assert found.value_counts().sort_index().is_monotonic_decreasing


@pytest.mark.parametrize("name", WITHOUT_SUBTYPES)
def test_one_cloud_is_one_subtype(name):
    found = subtypes_of(*built(tables(WITHOUT_SUBTYPES[name](Simulation(0, 120)))), max_clusters=2)
    assert (found.members == 1).all(axis=None)


def test_subtypes_that_the_user_forces_on_a_gradient_come_with_warnings():
    study = build(tables(WITHOUT_SUBTYPES["a flat gradient"](Simulation(0, 120))), subtypes={"clusters": 3})
    assert set(study.subtypes["subtype"]) == {1, 2, 3}
    assert "may be arbitrary" in said(study)
    assert "continuum" in said(study)


def test_subtypes_that_are_not_round_follow_the_network():
    angle, ring = np.random.default_rng(0).uniform(0, 2 * np.pi, 240), np.arange(240) % 3 > 0
    points = (1 + 5 * ring)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    assert adjusted_rand_score(ring, subtypes_of(*built(tables([points])), clusters=2).members["subtype"]) == 1


def test_a_build_writes_subtypes_and_a_report_that_says_what_they_follow(study, cohort):
    found = pd.read_csv(study.path / "results/subtypes.csv", index_col=0)
    assert [found.index.name, *found] == ["sample_id", "subtype", "confidence"]
    assert adjusted_rand_score(cohort[1][:150], found["subtype"]) == 1
    assert study.result("subtype_layers")["support"].round().tolist() == [1, 1, 0]
    assert set(study.result("subtype_markers")["layer"]) == {"layer0", "layer1"}
    assert study.result("subtype_enrichment").nsmallest(1, "p_fisher").iloc[0].tolist()[:4] == [
        1,
        "layer0",
        "high",
        "up",
    ]
    nesting = study.result("subtype_nesting")
    assert (nesting.groupby("clusters")["patients"].sum() == 150).all()
    assert len(nesting.query("clusters == 3")) == 3
    assert [note.text[:32] for _, note in study.manifest.notes() if note.level == "warning"] == [
        "the subtypes follow “has layer2”"
    ]
    page = (study.path / "report.html").read_text("utf-8")
    assert html.escape("follow “<b>site”: it is “<i>B” for 100% of subtype 3") in page
    assert "No tie was shown to “coin”" in page
    assert not [words for words in ("<b>site", "Scored on", "cross-validation", "continuum") if words in page]


def test_new_patients_get_their_subtype_from_any_layers_alone_or_in_a_batch(study, cohort):
    layers, truth = rows(cohort[0], 150, 300), cohort[1][150:300]
    for names in (["layer0"], ["layer1", "layer2"], list(layers)):
        found = study.predict({name: layers[name] for name in names})
        assert found["subtype"].eq(truth + 1).fillna(False).mean() > 0.97
    assert list(found) == ["subtype", "subtype_confidence", "layers_used", "flags"]
    pd.testing.assert_frame_equal(study.predict(rows(layers, 7, 8)), found[7:8])
    assert study.predict({"layer2": layers["layer2"]})["subtype_confidence"].mean() < 0.6
    half = study.predict({"layer0": layers["layer0"].iloc[:, ::2]})
    assert half["subtype"].eq(truth + 1).fillna(False).mean() > 0.95


def test_a_batch_of_one_subtype_gets_it(study, cohort):
    layers, truth = rows(cohort[0], 150, 300), cohort[1][150:300]
    found = study.predict({name: table[truth == 1] for name, table in layers.items()})
    assert found["subtype"].eq(2).fillna(False).mean() > 0.95


def test_patients_who_are_like_no_subtype_get_none(study, cohort):
    noise = tables(WITHOUT_SUBTYPES["independent features"](Simulation(1, 10)))
    for layers in (rows(cohort[0], 300, 310), noise):
        assert study.predict(layers)[["subtype", "subtype_confidence"]].isna().all(axis=1).mean() >= 0.8


def test_confidence_is_about_the_chance_of_being_right():
    simulation = Simulation(0, 1200)
    layers = tables(simulation.two(simulation.members(3) + 0.3 * simulation.normal(3)))
    found = subtypes_of(*built(rows(layers, 0, 200)), clusters=3, max_clusters=3)
    truth = pd.Series(simulation.truth, ids(1200))
    new = found.assigner.assign(rows(layers, 200, 1200), truth.index[200:], may_refuse=False)
    is_right = new["subtype"].map(truth[:200].groupby(found.members["subtype"]).median()) == truth[200:]
    assert new["confidence"].mean() == pytest.approx(is_right.mean(), abs=0.03)
    assert is_right[new["confidence"] < 0.8].mean() < 0.8


def test_the_assigner_holds_no_patient(study):
    key = study.manifest.subtypes.assigner
    assert b"P00" not in b"".join(file.read_bytes() for file in (study.path / "steps" / key).iterdir())
    assert study.store.load(key).centroids_["layer0"].shape == (3, 100)


def test_the_patients_page_has_the_subtype_and_needs_no_pandas(study, cohort):
    script = "import sys; from psn.cli import main; main(sys.argv[1:]); assert 'pandas' not in sys.modules"
    command = [sys.executable, "-c", script, "neighbors", study.path, "P00003", "--json"]
    page = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert page["subtype"] == page["neighbors"][0]["subtype"] == cohort[1]["P00003"] + 1
    assert "coin" in page["facts"]
    new = study.neighbors("P00200", layers=rows(cohort[0], 200, 201))
    assert f"subtype {cohort[1]['P00200'] + 1} (confidence over 99%)" in repr(new)


def test_no_outcome_changes_the_subtypes_even_through_a_reduction():
    config = quick_study(90, features=[], subtypes={"clusters": 3, "max_clusters": 3})
    config["tasks"].pop("subtype")
    plain = psn.build(config, progress=False, jobs=1)
    clinical = config["clinical"]["path"]
    config["clinical"]["path"] = clinical.assign(days=clinical["days"].to_numpy()[::-1])
    screened = psn.build(config | {"prepare": {"reduction": {"name": "cox", "top": 0.2}}}, progress=False, jobs=1)
    pd.testing.assert_frame_equal(plain.subtypes, screened.subtypes)
    assert plain.result("subtype_outcomes")["p"][0] < 0.05 < screened.result("subtype_outcomes")["p"][0]


def test_no_voter_reads_a_described_column_and_test_patients_are_assigned_like_new_ones(tmp_path):
    voters = {"cox": {"models": "cox", "layers": "all", "covariates": True}}
    config = quick_study(90, preset="none", features={}, voters=voters, subtypes={"clusters": 3, "max_clusters": 3})
    config["tasks"].pop("subtype")
    plain = psn.run(config | {"subtypes": False}, progress=False, jobs=1)
    config["clinical"]["describe"] = ["subtype", "days"]
    study = psn.run(config, progress=False, jobs=1)
    pd.testing.assert_frame_equal(plain.predictions, study.predictions)
    test = study.predictions.index
    new = study.predict(*as_new(config, test))
    pd.testing.assert_frame_equal(new.iloc[:, :-2], plain.predict(*as_new(config, test)))
    np.testing.assert_allclose(new.iloc[:, -2:].astype(float), study.subtypes.loc[test].astype(float))
    with pytest.raises(psn.InputError, match="has no subtypes"):
        plain.subtypes  # noqa: B018


def test_a_reduction_to_components_hides_no_subtypes(cohort):
    assert build(rows(cohort[0], 0, 60), prepare={"reduction": "pca"}).subtypes["subtype"].max() == 3


def test_a_large_cohort_is_sampled_and_everyone_gets_a_subtype(cohort, monkeypatch):
    monkeypatch.setattr(subtype_plan, "EXACT_UP_TO", 100)
    layers = rows(cohort[0], 0, 300)
    study = build(layers | {"layer2": layers["layer2"][:8]})
    assert study.subtypes["subtype"].tolist() == (cohort[1][:300] + 1).tolist()
    assert "100 sampled patients" in study.manifest.approximations[0]


def test_the_chosen_network_is_divided_and_those_outside_it_are_assigned():
    simulation = Simulation(0, 120)
    first, second = np.arange(120) % 2, np.arange(120) % 3
    layers = tables([simulation.layer(np.eye(2)[first]), simulation.layer(np.c_[2 * np.eye(3)[second], first])])
    study = build(layers | {"layer0": layers["layer0"][20:]}, subtypes={"network": "layer0", "max_clusters": 3})
    assert adjusted_rand_score(first, study.subtypes["subtype"]) > 0.9


@pytest.mark.parametrize("patients", [4, 9, 22])
def test_tiny_cohorts_give_what_is_asked_or_one_subtype(patients):
    layers = tables([Simulation(0, patients).normal(3)])
    assert set(build(layers).subtypes["subtype"]) == {1}
    assert build(layers, subtypes=patients // 3).subtypes["subtype"].nunique() == patients // 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"subtypes": {"clusters": 11}}, "subtypes.clusters: 11 subtypes need 33 patients or more"),
        ({"subtypes": {"clusters": 0}}, "subtypes.clusters"),
        ({"subtypes": {"network": "expresion"}}, "Did you mean 'expression'"),
        ({"clinical": {"describe": ["stge"]}}, "stge"),
    ],
)
def test_a_bad_request_is_a_clear_error(changes, message, tmp_path, capsys):
    config = quick_study(45)
    changes = changes | {"clinical": config["clinical"] | changes.get("clinical", {})}
    assert main(["build", str(written(config | changes, tmp_path)), "--store", str(tmp_path / "store")]) != 0
    assert message in capsys.readouterr().err
