"""The steps that make the sheets behind `psn neighbors` and the report."""

from typing import Any

import numpy as np
import pandas as pd

from psn.explain import sheets
from psn.outcomes import Outcome
from psn.study.parts import MOVES, Part, Patients, Prediction
from psn.study.steps import Step


def network_sheets(
    ids: Step, cohort: Step, network: Part, features: dict[str, Step], groups: list[Patients], *, exact: bool = False
) -> dict[str, Step]:
    """For the patients in `groups`, whose IDs are `ids`. A layer's own network also has a sheet of its rows."""
    shown = features.get("centrality"), features.get("modularity"), exact
    steps = {
        "sheet": Step(sheets.network_sheet, ids, cohort, *shown, *(own.through(network) for own in groups), keep=True)
    }
    (layer, *_) = network.inputs
    if isinstance(layer, Part) and layer.name == network.name:
        steps["layer_sheet"] = Step(
            sheets.layer_sheet, ids, network.fitted, *(own.through(layer) for own in groups), keep=True
        )
    return steps


def out_of_fold_prediction(vote: Any, outcome: Outcome, *out_of_fold: np.ndarray) -> Prediction:
    """For training patients: the vote over scores from models that were fitted without them."""
    from psn.study.voter import Scores

    return MOVES["vote"](
        vote, pd.DataFrame(index=outcome.patients), *(Scores(outcome.patients, own[0]) for own in out_of_fold)
    )
