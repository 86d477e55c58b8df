"""The hazard ratio of the held-out risk, alone and adjusted for the covariates."""

import numpy as np
import pandas as pd
from scipy import special

from psn.errors import InputError
from psn.measures.cox import fit_cox
from psn.prepare.encoding import Encoder
from psn.tasks.survival.outcome import Survival

RISK = "risk, per standard deviation"
_EVENTS_PER_TERM = 3


def hazard_ratios(
    outcome: Survival, risk: np.ndarray, folds: np.ndarray, covariates: pd.DataFrame, categorical: list[str]
) -> pd.DataFrame:
    """Each fold is a stratum, since its risks come from a model of its own. Adjusting takes the complete cases."""
    spread = np.sqrt(np.mean((risk - pd.Series(risk).groupby(folds).transform("mean").to_numpy()) ** 2))
    alone = pd.DataFrame({RISK: risk / spread if spread > 1e-12 else 0.0}, outcome.patients)
    encoded = {name: _encoded(column, categorical) for name, column in covariates.loc[outcome.patients].items()}
    encoded = {name: columns for name, columns in encoded.items() if columns.shape[1]}
    designs = {"": alone} | ({", ".join(encoded): pd.concat([alone, *encoded.values()], axis=1)} if encoded else {})
    return pd.concat([_fitted(outcome, folds, *item) for item in designs.items()], ignore_index=True)


def _encoded(column: pd.Series, categorical: list[str]) -> pd.DataFrame:
    """Against the commonest level. There are no columns if it is constant, unreadable or mostly blank."""
    table = column.to_frame()
    try:
        columns = Encoder().fit(table, "covariates", categorical).transform(table)[0]
    except InputError:
        return table[[]]
    if column.count() < len(column) / 2 or columns.nunique().max() < 2:
        return table[[]]
    return columns.drop(columns=columns.sum().idxmax()) if columns.shape[1] > 1 else columns


def _fitted(outcome: Survival, folds: np.ndarray, adjusted_for: str, design: pd.DataFrame) -> pd.DataFrame:
    rows = design.notna().all(axis=1).to_numpy()
    time, event, estimate = outcome.time[rows], outcome.event[rows], np.full(design.shape[1], np.nan)
    error = estimate.copy()
    if event.sum() >= _EVENTS_PER_TERM * design.shape[1]:
        estimate, error = fit_cox(design.to_numpy()[rows], time, event, folds[rows], outcome.group[rows])
    # Each of two patients in different folds trains the model that scores the other, which can double the variance.
    error[0] *= np.sqrt(2) if len(set(folds)) > 1 else 1
    margin = special.ndtri(0.975) * error
    with np.errstate(over="ignore"):  # per unit of a covariate with tiny values
        ratios = {
            "hazard_ratio": np.exp(estimate),
            "lower": np.exp(estimate - margin),
            "upper": np.exp(estimate + margin),
        }
    about = {"adjusted_for": adjusted_for, "term": design.columns, "patients": rows.sum(), "events": event.sum()}
    return pd.DataFrame(about | ratios | {"p": 2 * special.ndtr(-np.abs(estimate / error))})
