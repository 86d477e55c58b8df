"""All that went into one task's prediction for some patients, gathered so that it can be explained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from psn.engine.steps import Step
from psn.pipeline.parts import CLINICAL, Part, Patients
from psn.pipeline.voter import Input, Voter
from psn.prepare.layer import Profiles
from psn.tasks.scores import Scores
from psn.tasks.vote import Vote


@dataclass(eq=False)
class Evidence:
    """`voters`, `inputs` and `scores` run in parallel. `tables` has the prepared layers and covariates."""

    vote: Vote
    patients: pd.Index
    voters: Sequence[Voter]
    inputs: Sequence[Sequence[Input]]
    scores: Sequence[Scores]
    tables: dict[str, pd.DataFrame]


def evidence_step(vote: Part, tables: Sequence[Part], patients: Patients) -> Step:
    voters = [part for part in vote.inputs if isinstance(part, Part)]
    return Step(
        _evidence,
        vote.fitted,
        patients.through(CLINICAL),
        Step(_together, *(voter.fitted for voter in voters)),
        Step(_together, *(Step(_together, *map(patients.through, voter.inputs)) for voter in voters)),
        Step(_together, *map(patients.through, voters)),
        [table.name for table in tables],
        *map(patients.through, tables),
    )


def _together(*outputs: Any) -> tuple[Any, ...]:
    return outputs


def _evidence(
    vote: Vote, clinical: pd.DataFrame, voters: Any, inputs: Any, scores: Any, names: list[str], *tables: Profiles
) -> Evidence:
    by_name = {name: table.values for name, table in zip(names, tables, strict=True)}
    return Evidence(vote, clinical.index, voters, inputs, scores, by_name)
