"""The Kaplan–Meier estimate as a table, with its uncertainty."""

import numpy as np
import pandas as pd
from scipy import special

from psn.measures.bootstrap import ratio
from psn.measures.curves import StepFunction, kaplan_meier, risk_table, survival_at
from psn.measures.incidence import incidence_table


def kaplan_meier_table(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """The estimate at each distinct time, with Greenwood's standard error and the 95 % log-scale interval."""
    times, events, at_risk = risk_table(time, event)
    survival = kaplan_meier(time, event).values[1:]
    relative = np.sqrt(np.cumsum(ratio(events, at_risk * (at_risk - events))))
    margin = np.exp(special.ndtri(0.975) * relative)
    columns = {"time": times, "at_risk": at_risk.astype(int), "events": events.astype(int), "survival": survival}
    bounds = {"error": survival * relative, "lower": survival / margin, "upper": np.minimum(survival * margin, 1)}
    return pd.DataFrame(columns | bounds)


def kaplan_meier_curve(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """As `Outcome.curve` has it, from time 0 on."""
    table = kaplan_meier_table(time, event).rename(columns={"survival": "value"})
    start = pd.DataFrame({"time": [0.0], "at_risk": len(time), "value": 1.0, "lower": 1.0, "upper": 1.0})
    return pd.concat([start, table[start.columns]], ignore_index=True).assign(measure="event-free share")


def survival_with_error(time: np.ndarray, event: np.ndarray, horizon: float) -> tuple[float, float]:
    """The estimate at one time, and its standard error. Both are undefined for an empty group."""
    if not len(time) or np.isnan(survival := survival_at(kaplan_meier(time, event), horizon)):
        return np.nan, np.nan
    table = kaplan_meier_table(time, event)
    return survival, float(StepFunction(table["time"].to_numpy(), np.r_[0, table["error"]]).at(horizon))


def incidence_curve(time: np.ndarray, cause: np.ndarray) -> pd.DataFrame:
    """Aalen and Johansen's, as `Outcome.curve` has it."""
    table = pd.DataFrame(incidence_table(time, cause)).rename(columns={"incidence": "value"})
    start = pd.DataFrame({"time": [0.0], "at_risk": len(time), "value": 0.0, "lower": 0.0, "upper": 0.0})
    return pd.concat([start, table[start.columns]], ignore_index=True).assign(measure="cumulative incidence")
