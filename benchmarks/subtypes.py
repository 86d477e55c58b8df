"""Subtypes in simulated cohorts, and their time beside snfpy. Usage: subtypes.py [null] [planted] [speed] [large]"""

from timing import header, layer, report, row, timed  # isort: skip

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from psn.demo import simulate
from psn.pipeline.subtype_steps import markers
from psn.subtypes.discovery import GAP, LEVEL
from psn.subtypes.relevance import presence_columns, relevance_tables
from psn.tasks.survival.reading import read_survival

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from subtype_cohorts import MISTAKEN, PLANTED, WITHOUT_SUBTYPES, Simulation, built, subtypes_of, tables


def null(cohorts=20):
    row("No subtypes, but", f"One subtype, of {cohorts}", "A gap is claimed")
    for name, make in (WITHOUT_SUBTYPES | MISTAKEN).items():
        found = [subtypes_of(*built(tables(make(Simulation(seed)))), max_clusters=2) for seed in range(cohorts)]
        gaps = [own.tables["subtype_evidence"]["separation"].max() >= GAP for own in found if own.p <= LEVEL]
        row(name, sum(own.p > LEVEL for own in found), sum(gaps))


def planted(cohorts=5):
    row("Planted", f"Right number, of {cohorts}", "Adjusted Rand index")
    for name, make in PLANTED.items():
        scores = []
        for simulation in map(Simulation, range(100, 100 + cohorts)):
            found = subtypes_of(*built(tables(make(simulation)))).members["subtype"].sort_index()
            scores.append([found.max() == simulation.truth.max() + 1, adjusted_rand_score(simulation.truth, found)])
        row(name, int(np.sum(scores, axis=0)[0]), f"{np.mean(scores, axis=0)[1]:.2f}")


def speed():
    """Ours starts from the networks, which a study has anyway. snfpy runs with its defaults."""
    import snf
    from sklearn.cluster import spectral_clustering
    from sklearn.utils import check_array

    snf.compute.check_array = lambda array, force_all_finite=True, **rest: check_array(array, **rest)
    clinical, simulated = simulate(500, 200)
    outcomes = {"os": read_survival(clinical["days"].astype(str), clinical["died"].astype(str), None, "", None)}
    real = {name: layer(name).set_axis(clinical.index[:498]) for name in ("genes", "transcripts", "introns")}
    header()
    for name, layers in {"SEQC, 498 × 6,000": real, "simulated, 500 × 450": simulated}.items():
        inputs = built({key: table.astype(float) for key, table in layers.items()})
        filled = [
            table.reindex(inputs[1].graph_.patients).fillna(table.mean()).to_numpy(float) for table in layers.values()
        ]
        columns = pd.concat([clinical[["age", "sex"]], presence_columns(layers, clinical.index)], axis=1)

        def theirs():
            fused = snf.snf(snf.make_affinity(filled))
            return spectral_clustering(fused, n_clusters=snf.get_n_clusters(fused)[0])

        def ours():
            found = subtypes_of(*inputs)
            markers(found, inputs[0], *inputs[3])
            relevance_tables(found.members["subtype"], outcomes, columns, adjust_for={"os": ["age", "sex"]})

        report(name, "snfpy", timed(theirs, 2)[0], timed(ours, 3)[0], 2)


def large():
    """All the steps that subtypes need, with the preparation of the layers."""
    from psn.config.loading import load_config
    from psn.engine.running import value_of
    from psn.engine.steps import Step
    from psn.errors import Problems
    from psn.readers.cohort import read_cohort
    from psn.study.outputs import Outputs
    from psn.study.plan import StudyPlan
    from psn.study.subtype_plan import subtype_entry

    clinical, layers = simulate(50_000)
    tasks = {"os": {"time": "days", "event": "died"}, "label": {"label": "subtype"}}
    written = {"clinical": {"path": clinical, "covariates": ["age", "sex"]}, "layers": layers, "tasks": tasks}
    config, fault = load_config(written, None, Problems())
    study = StudyPlan(config, fault, read_cohort(config, [], Problems()), None)

    def work():
        outputs = Outputs()
        subtype_entry(study, outputs)
        return value_of(Step(_first, *outputs._steps))

    seconds, results = timed(work, 1)
    found = results["subtypes"]["subtype"]
    row("50,000 simulated patients", f"{seconds:.0f} s", f"{adjusted_rand_score(clinical['subtype'], found):.2f}")


def _first(*outputs):
    return outputs[0]


if __name__ == "__main__":
    for part in [null, planted, speed, large]:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
