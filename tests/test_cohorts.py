"""The presets on the papers' cohort. The floors are the best peer's score less 0.02, and the paper's range."""

import pandas as pd
import pytest

import psn
from psn.measures.concordance import concordance

FLOORS = {
    "seqc_os": {"os": 0.849, "death": 0.767, "high_risk": 0.903},
    "seqc_efs": {"efs": 0.746, "progression": 0.787},
}


def headline(study):
    rows = study.metrics.query("model == 'vote' and measure in ('c_index', 'balanced_accuracy')")
    return rows.set_index("task")["value"]


@pytest.mark.parametrize("cohort", FLOORS)
def test_the_default_keeps_up_with_the_best_peer(shared, cohort):
    scores = headline(psn.run(shared / "cohorts" / cohort / "study.yaml", progress=False))
    assert {task: floor for task, floor in FLOORS[cohort].items() if not scores[task] >= floor} == {}


def test_tranchevent2018_reaches_the_published_range(shared):
    study = psn.run(shared / "cohorts/seqc_efs/study.yaml", preset="tranchevent2018", progress=False)
    assert headline(study)["progression"] >= 0.69
    assert len(study.neighbors("SEQC_NB002").table) == 10


def test_a_model_carries_over_to_another_platform_with_adapt(shared):
    def read(cohort, name):
        return pd.read_csv(shared / "cohorts" / cohort / name, index_col=0)

    genes, clinical = read("nrc_panel", "mrna.csv.gz"), read("nrc_panel", "clinical.csv")
    config = {
        "clinical": read("seqc_panel", "clinical.csv"),
        "layers": {"mrna": read("seqc_panel", "mrna.csv.gz")[genes.columns]},
        "tasks": {"efs": {"time": "efs_days", "event": "efs_event"}},
        "evaluation": {"mode": "none"},
    }
    study = psn.run(config, progress=False)
    as_given = study.predict({"mrna": genes})
    assert as_given["flags"].str.contains("batch_shift:mrna").all()
    assert as_given["efs_restricted_mean"].isna().all()
    assert as_given["efs_risk"].nunique() == len(genes)
    risk = study.predict({"mrna": genes}, adapt=True).loc[clinical.index, "efs_risk"]
    assert concordance(clinical["pfs_days"].to_numpy(), clinical["pfs_event"].to_numpy(bool), risk.to_numpy())[0] > 0.7
