"""The quartiles of a group of patients' values. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.terminal import cell

_QUANTILES = {"least": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "greatest": 1}


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    values = columns["value"][~np.isnan(columns["value"])]
    found = np.quantile(values, list(_QUANTILES.values())).tolist() if len(values) else [None] * len(_QUANTILES)
    return {"patients": len(values), **dict(zip(_QUANTILES, found, strict=True))}


def outcome_text(summary: dict[str, Any]) -> str:
    middle = f"{cell(summary['lower_quartile'])} to {cell(summary['upper_quartile'])}"
    return f"median {cell(summary['median'])} among {summary['patients']}, middle half {middle}"


def prediction_remark(prediction: dict[str, Any]) -> str:
    return ", value and interval withheld" if prediction["value"] is None else ""
