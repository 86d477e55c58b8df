"""Hazard ratios between groups, from Cox's model with Breslow's rule for ties."""

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.curves import cumulative_hazard, risk_table
from psn.measures.likelihoods import cox_loss, minimise
from psn.scaling import z_scores

_RIDGE = 1e-6  # keeps what the data do not settle finite, with a huge standard error
_UNSETTLED = 10


def hazard_ratios(time: np.ndarray, event: np.ndarray, labels: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
    """Of groups 1, 2, … against group 0, with Wald's 95 % interval.

    A ratio is undefined (NaN) if the data do not settle it, as when a group has no event or restates a covariate.
    """
    count = labels.max()
    design = np.column_stack([labels[:, None] == np.arange(1, count + 1), z_scores(covariates)]).astype(float)
    width = design.shape[1]
    fitted = minimise(cox_loss(time, event), design, np.full(width, _RIDGE), np.zeros((width, 1)))[:, 0]
    risk = design @ fitted
    hazard = np.exp(np.maximum(risk - risk.max(), -300))
    _, events, sums = risk_table(time, event, np.vstack([hazard, design.T * hazard]))
    means, expected = sums[1:] / sums[0], hazard * cumulative_hazard(time, event, hazard).at(time)
    information = (design.T * expected) @ design - (means * events) @ means.T + _RIDGE * np.eye(width)
    error = np.sqrt(np.abs(np.linalg.inv(information).diagonal()))[:count]
    logs, margin = np.where(error < _UNSETTLED, fitted[:count], np.nan), special.ndtri(0.975) * error
    ratios = {"value": np.exp(logs), "lower": np.exp(logs - margin), "upper": np.exp(logs + margin)}
    return pd.DataFrame({"measure": "hazard_ratio", **ratios})
