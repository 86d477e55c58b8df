"""ComBat (Johnson et al., 2007) as the R package sva has it, frozen so that it applies to new patients."""

from typing import Self

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.scaling import Scaler, reciprocal
from psn.stored import Stored


class ComBat(Stored):
    """Parametric empirical Bayes adjustment of one batch factor. Gaps stay gaps.

    A patient whose batch is unknown or new passes unchanged, and so does a feature that is constant in a batch. So does
    the only patient of a batch, whose own profile cannot be told from the batch's effect.
    """

    def fit(self, values: np.ndarray, batches: pd.Series, covariates: np.ndarray) -> Self:
        known = (batches.notna() & batches.duplicated(False)).to_numpy()
        if not known.any():
            raise InputError(f"no two patients share their {batches.name!r}, so it cannot be corrected.")
        values, (codes, self.batches_) = values[known], pd.factorize(batches[known], sort=True)
        members, present = np.eye(len(self.batches_))[codes], ~np.isnan(values)
        self.covariates_ = Scaler().fit(covariates[known])
        own = self.covariates_.transform(covariates[known])
        design = np.c_[members, own]
        if own.any() and np.linalg.matrix_rank(design) < len(self.batches_) + np.linalg.matrix_rank(own):
            raise InputError(
                f"a batch covariate is confounded with {batches.name!r}. Leave it out of `batch_covariates`."
            )
        sizes = members.T @ present
        means = members.T @ np.nan_to_num(values) * reciprocal(sizes)
        coefficients = np.linalg.lstsq(design, np.where(present, values, means[codes]))[0]
        self.mean_ = (sizes * coefficients[: len(sizes)]).sum(axis=0) * reciprocal(sizes.sum(axis=0))
        self.effects_ = coefficients[len(sizes) :]
        self.scale_ = np.sqrt(np.nansum((values - design @ coefficients) ** 2, axis=0) * reciprocal(sizes.sum(axis=0)))
        self.adjusted_ = self.scale_ > 1e-12 * np.abs(self.mean_)
        for rows in members.T > 0:
            self.adjusted_ &= Scaler().fit(values[rows]).varies_ | ~present[rows].any(axis=0)
        if self.adjusted_.sum() < 2:
            raise InputError(f"fewer than two features vary within every {batches.name!r}, so it cannot be corrected.")
        scores = ((values - self._expected(covariates[known])) * reciprocal(self.scale_))[:, self.adjusted_]
        self.shift_, self.spread_ = np.array([_shrunk(scores[rows]) for rows in members.T > 0]).swapaxes(0, 1)
        return self

    def _expected(self, covariates: np.ndarray) -> np.ndarray:
        return self.mean_ + self.covariates_.transform(covariates) @ self.effects_

    def transform(self, values: np.ndarray, batches: pd.Series, covariates: np.ndarray) -> np.ndarray:
        codes, corrected = self.batches_.get_indexer(batches), values.copy()
        cells, codes = np.ix_(codes >= 0, self.adjusted_), codes[codes >= 0]
        expected = self._expected(covariates)[cells]
        corrected[cells] = (values[cells] - expected - self.scale_[self.adjusted_] * self.shift_[codes]) / self.spread_[
            codes
        ] + expected
        return corrected


def _shrunk(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One batch's shift and spread per feature, drawn towards those of all features."""
    n, moments = (~np.isnan(scores)).sum(axis=0), Scaler().fit(scores)
    mean, variance, seen = moments.mean_, moments.scale_**2, n > 0
    if seen.sum() < 2:
        return np.zeros(len(n)), np.ones(len(n))
    centre, tau2 = mean[seen].mean(), mean[seen].var(ddof=1)
    typical, scatter = variance[seen].mean(), max(variance[seen].var(ddof=1), 1e-12)
    a, b = 2 + typical**2 / scatter, typical + typical**3 / scatter
    shift, spread = mean, variance
    for _ in range(1000):
        before = np.r_[shift, spread]
        shift = (n * tau2 * mean + spread * centre) / (n * tau2 + spread)
        spread = (b + np.nansum((scores - shift) ** 2, axis=0) / 2) / (n / 2 + a - 1)
        if np.allclose(np.r_[shift, spread], before, rtol=1e-4, atol=0):
            break
    return shift, np.sqrt(spread)
