import numpy as np
import pandas as pd
import pytest
from helpers import groups, ids, quick_study

import psn
from psn.prepare.combat import ComBat


def corrected(values, batches, covariates=None):
    inputs = values, pd.Series(batches, name="lab"), np.empty((len(values), 0)) if covariates is None else covariates
    return ComBat().fit(*inputs).transform(*inputs)


def test_combat_matches_sva(reference):
    actual = corrected(reference("input_genes").to_numpy()[:, :40], np.repeat(list("abc"), [15, 20, 25]))
    np.testing.assert_allclose(actual, reference("combat").iloc[:, -40:], atol=1e-4)


def test_planted_batch_effects_go_and_a_covariates_effect_stays():
    clean, lab = groups(400, 60, gap=0)[0], np.arange(400) % 2
    treated = (np.random.default_rng(1).random(400) < 0.2 + 0.6 * lab)[:, None].astype(float)
    values = clean * (1 + lab[:, None]) + 3 * lab[:, None] + 2 * treated
    values[::9, 5], values[lab == 0, 0] = np.nan, 7
    found = corrected(values, lab, treated)
    np.testing.assert_array_equal(found[:, 0], values[:, 0])
    np.testing.assert_array_equal(np.isnan(found), np.isnan(values))
    rest = found[:, 6:] - 2 * treated
    assert rest[lab == 1].mean() == pytest.approx(rest[lab == 0].mean(), abs=0.05)
    assert rest[lab == 1].std() == pytest.approx(rest[lab == 0].std(), rel=0.05)
    with pytest.raises(psn.InputError, match="confounded with 'lab'"):
        corrected(values, lab, lab[:, None].astype(float))


def test_a_batch_of_one_is_left_alone_and_the_full_ones_are_corrected():
    lab = np.r_[np.arange(40) % 2, 2]
    values = groups(41, 30)[0] + np.outer(lab, np.random.default_rng(0).normal(0, 3, 30))
    np.testing.assert_allclose(corrected(values, lab), np.r_[corrected(values[:40], lab[:40]), values[40:]])
    layer = {"path": pd.DataFrame(values, ids(41)).add_prefix("g").assign(lab=lab), "batch": "lab"}
    notes = psn.build({"preset": "none", "layers": {"genes": layer}}, progress=False).manifest.notes()
    assert any("corrects lab (2 batches), but not 1 samples" in note.text for _, note in notes)


def test_replicates_are_corrected_then_averaged_and_new_patients_get_the_frozen_correction():
    config = quick_study(90, tasks={"subtype": {"label": "subtype"}})
    clean = config["layers"]["expression"]
    offset, lab = np.random.default_rng(0).normal(0, 3, 60), np.arange(90) % 2
    measured = pd.concat([(clean + np.outer(lab, offset)).assign(lab=lab), (clean[:30] + offset).assign(lab=1)])
    plain = psn.run(config | {"layers": {"genes": clean}}, progress=False)
    study = psn.run(
        config | {"layers": {"genes": {"path": measured, "batch": "lab", "duplicates": "mean"}}}, progress=False
    )
    assert study.predictions["subtype_prob_A"].corr(plain.predictions["subtype_prob_A"]) > 0.9
    clinical = config["clinical"]["path"]
    alone = study.predict({"genes": measured.loc[["SIM03"]]}, clinical.loc[["SIM03"]])
    pd.testing.assert_frame_equal(alone[study.predictions.columns], study.predictions.loc[["SIM03"]], rtol=1e-9)
    stranger = clean[:1].set_axis(ids(1))
    for table, listed in [
        (stranger.assign(lab=9), None),
        (stranger, None),
        (stranger, clinical[:1].set_axis(ids(1)).assign(lab=9)),
    ]:
        assert "unseen_batch:genes" in study.predict({"genes": table}, listed)["flags"].item()
    assert "unseen_batch" not in study.predict({"genes": stranger}, listed.assign(lab=0))["flags"].item()
