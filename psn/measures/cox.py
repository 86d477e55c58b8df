"""An unpenalised Cox model of a few columns, with standard errors. Ties follow Breslow's rule."""

import numpy as np

from psn.measures.curves import risk_table

_RIDGE = 1e-8  # keeps the steps finite where a column has no estimate
_WIDEST = 30  # a standard error, per standard deviation of the column, that only such a column reaches


def fit_cox(
    design: np.ndarray, time: np.ndarray, event: np.ndarray, strata: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Log hazard ratios and their standard errors.

    Both are NaN for a column that the others determine, or that marks patients without any event. If some rows
    share a value in `groups`, the errors are the sandwich estimate over the groups.
    """
    scale = np.where(design.std(axis=0) > 0, design.std(axis=0), 1)
    design, width = (design - design.mean(axis=0)) / scale, design.shape[1]
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]

    def terms(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        likelihood, residuals, information = 0.0, np.zeros(design.shape), _RIDGE * np.eye(width)
        for rows in members:
            value, residuals[rows], curvature = _stratum(design[rows], time[rows], event[rows], coefficients)
            likelihood, information = likelihood + value, information + curvature
        return likelihood, residuals, information

    coefficients = np.zeros(width)
    likelihood, residuals, information = terms(coefficients)
    for _ in range(50):
        step, before = np.linalg.solve(information, residuals.sum(axis=0)), likelihood
        while (found := terms(coefficients + step))[0] < before - 1e-9:
            step /= 2
        coefficients, (likelihood, residuals, information) = coefficients + step, found
        if likelihood - before < 1e-10:
            break
    covariance = np.linalg.inv(information)
    is_defined = np.abs(np.diag(covariance)) < _WIDEST**2
    distinct, group = np.unique(groups, return_inverse=True)
    if len(distinct) < len(groups):
        sums = np.column_stack([np.bincount(group, column) for column in residuals.T]) @ covariance
        covariance = sums.T @ sums
    errors = np.sqrt(np.abs(np.diag(covariance)))
    return np.where(is_defined, coefficients / scale, np.nan), np.where(is_defined, errors / scale, np.nan)


def _stratum(
    design: np.ndarray, time: np.ndarray, event: np.ndarray, coefficients: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The partial log-likelihood, each patient's score residuals, and the information."""
    predictor = design @ coefficients
    predictor = np.maximum(predictor - predictor.max(), -500)
    hazard = np.exp(predictor)
    times, events, at_risk = risk_table(time, event, hazard)
    means = (risk_table(time, event, hazard * design.T)[2] / at_risk).T
    at, jumps = np.searchsorted(times, time), events / at_risk
    expected = hazard * np.cumsum(jumps)[at]
    residuals = event[:, None] * (design - means[at]) - expected[:, None] * design
    residuals += hazard[:, None] * np.cumsum(jumps[:, None] * means, axis=0)[at]
    information = design.T @ (expected[:, None] * design) - means.T @ (events[:, None] * means)
    return predictor @ event - events @ np.log(at_risk), residuals, information
