"""The Kaplan–Meier estimate as a table, with its uncertainty."""

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.bootstrap import ratio
from psn.measures.curves import kaplan_meier, risk_table


def kaplan_meier_table(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """The estimate at each distinct time, with Greenwood's standard error and the 95 % log-scale interval."""
    times, events, at_risk = risk_table(time, event)
    survival = kaplan_meier(time, event).values[1:]
    relative = np.sqrt(np.cumsum(ratio(events, at_risk * (at_risk - events))))
    margin = np.exp(special.ndtri(0.975) * relative)
    columns = {"time": times, "at_risk": at_risk.astype(int), "events": events.astype(int), "survival": survival}
    bounds = {"error": survival * relative, "lower": survival / margin, "upper": np.minimum(survival * margin, 1)}
    return pd.DataFrame(columns | bounds)
