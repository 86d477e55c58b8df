"""The report's figures as matplotlib figures. Each takes a study, as `psn.run` or `psn.open` returns it.

A figure also has its `caption`, and as `data` the table that it shows.
"""

from psn.report.drawing import Chart
from psn.report.grid_figures import best_pipelines, grid
from psn.report.kinds import renderer_of
from psn.report.kinds.competing import cumulative_incidence
from psn.report.kinds.label import confusion, roc
from psn.report.kinds.survival import kaplan_meier, module_survival, predicted_time
from psn.report.kinds.value import predicted_value
from psn.report.network_figures import degrees, heat_map
from psn.report.review_figures import decision_curves
from psn.report.scored import fitted_task
from psn.report.subtype_figures import subtype_curves, subtype_evidence, subtype_markers, subtype_nesting
from psn.report.task_figures import importance, layer_worth, main_comparison, models, vote_weights
from psn.results.contents import Contents

__all__ = [
    "best_pipelines",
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
    "main_comparison",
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


def calibration(study: Contents, task: str) -> Chart:
    """Predicted against observed shares: per class, or at each horizon."""
    fitted_task(study, task)
    return renderer_of(study, task).calibration(study, task)
