"""The presets on the papers' cohort. The floors are the best peer's score less 0.02, and the paper's range."""

import pytest

import psn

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
    assert len(study.neighbors("SEQC_NB002")) == 10
