"""The report's figures as matplotlib figures. Each takes a study, as `psn.run` or `psn.open` returns it."""

from matplotlib.figure import Figure

from psn.report.grid_figures import grid
from psn.report.kinds import renderer_of
from psn.report.kinds.competing import cumulative_incidence
from psn.report.kinds.label import confusion, roc
from psn.report.kinds.survival import kaplan_meier, module_survival, predicted_time
from psn.report.kinds.value import predicted_value
from psn.report.network_figures import degrees, heat_map
from psn.report.review_figures import decision_curves
from psn.report.subtype_figures import subtype_curves, subtype_evidence, subtype_markers, subtype_nesting
from psn.report.task_figures import fitted_task, importance, layer_worth, models, vote_weights
from psn.results.contents import Contents

__all__ = [
    "calibration",
    "confusion",
    "cumulative_incidence",
    "decision_curves",
    "degrees",
    "grid",
    "heat_map",
    "importance",
    "kaplan_meier",
    "layer_worth",
    "models",
    "module_survival",
    "predicted_time",
    "predicted_value",
    "roc",
    "subtype_curves",
    "subtype_evidence",
    "subtype_markers",
    "subtype_nesting",
    "vote_weights",
]


def calibration(study: Contents, task: str) -> Figure:
    """Predicted against observed shares: per class, or at each horizon."""
    fitted_task(study, task)
    return renderer_of(study, task).calibration(study, task)
