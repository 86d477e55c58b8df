"""Hazard ratios between groups, from Cox's model with Breslow's rule for ties."""

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.cox import fit_cox


def hazard_ratios(time: np.ndarray, event: np.ndarray, labels: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
    """Of groups 1, 2, … against group 0, with Wald's 95 % interval.

    A ratio is undefined (NaN) if the data do not settle it, as when a group has no event or restates a covariate.
    """
    count, everyone = labels.max(), np.arange(len(time))
    design = np.column_stack([labels[:, None] == np.arange(1, count + 1), covariates]).astype(float)
    logs, errors = (values[:count] for values in fit_cox(design, time, event, 0 * everyone, everyone))
    margin = special.ndtri(0.975) * errors
    ratios = {"value": np.exp(logs), "lower": np.exp(logs - margin), "upper": np.exp(logs + margin)}
    return pd.DataFrame({"measure": "hazard_ratio", **ratios})
