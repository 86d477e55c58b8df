"""The report's figures as matplotlib figures. Each takes a study, as `psn.run` or `psn.open` returns it."""

from psn.report.grid_figures import grid
from psn.report.network_figures import degrees, heat_map, module_survival
from psn.report.task_figures import calibration, confusion, kaplan_meier, models, predicted_time, roc, vote_weights

__all__ = [
    "calibration",
    "confusion",
    "degrees",
    "grid",
    "heat_map",
    "kaplan_meier",
    "models",
    "module_survival",
    "predicted_time",
    "roc",
    "vote_weights",
]
