"""The steps that make a network's sheets, for the cohort and for new patients alike."""

from psn.engine.steps import Step
from psn.explain import sheets
from psn.pipeline.parts import Part, Patients


def network_sheet(
    ids: Step, cohort: Step, network: Part, features: dict[str, Step], groups: list[Patients], *, exact: bool = False
) -> Step:
    """For the patients in `groups`, whose IDs are `ids`. Their edges lead to positions in the `cohort`."""
    shown = features.get("centrality"), features.get("modularity"), exact
    return Step(sheets.network_sheet, ids, cohort, *shown, *(group.through(network) for group in groups), keep=True)


def layer_sheet(ids: Step, network: Part, groups: list[Patients]) -> Step:
    """Of one layer's own network: the rows that it compares."""
    (layer,) = network.inputs
    return Step(sheets.layer_sheet, ids, network.fitted, *(group.through(layer) for group in groups), keep=True)
