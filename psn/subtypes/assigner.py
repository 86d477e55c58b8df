"""Giving patients a subtype from any subset of the layers, one by one."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, special

from psn.scaling import reciprocal
from psn.stored import Stored
from psn.subtypes.space import LayerSpace

FEWEST = 3  # patients behind a centroid, so that none is a patient's row
_RARE = 1e-3  # the share of the cohort's own kind of patients who may be called like no subtype
_SHRINKAGE = 0.02


class SubtypeAssigner(Stored):
    """Compares a patient with each layer's centroids, and weighs the comparisons by linear discriminants.

    The discriminants are learnt from the cohort's patients, each compared with centroids that leave it out. So a layer
    that does not tell the subtypes apart gives no confidence, and layers that say the same are not counted twice.
    The assigner holds no patient's row or ID.

    Parameters
    ----------
    spaces
        By layer, fitted to its prepared features.

    Attributes
    ----------
    centroids_
        By layer, a table of subtypes × prepared features, in the layer's space.
    shares_, means_, covariance_
        The subtypes' sizes, and the distribution of the comparisons within them.
    stretch_
        How much heavier the cohort's tails are than a normal distribution's.
    """

    def __init__(self, spaces: dict[str, LayerSpace]) -> None:
        self.spaces = spaces

    def fit(self, layers: Mapping[str, pd.DataFrame], subtypes: pd.Series) -> Self:
        """`subtypes` count from 1. `layers` are prepared, and hold those of their patients who have them."""
        self.shares_ = np.bincount(subtypes - 1) / len(subtypes)
        self.centroids_: dict[str, pd.DataFrame] = {}
        members = np.eye(len(self.shares_))[subtypes - 1]
        self._left_out = np.full((len(subtypes), len(self.spaces), len(self.shares_) - 1), np.nan)
        for at, (name, space) in enumerate(self.spaces.items()):
            table, place = layers[name], subtypes.index.get_indexer(layers[name].index)
            rows, own = space.transform(table.to_numpy()), members[place]
            sizes = own.sum(axis=0)
            is_known = sizes >= FEWEST
            centroids = np.where(is_known[:, None], own.T @ rows * reciprocal(sizes)[:, None], rows.mean(axis=0))
            self.centroids_[name] = pd.DataFrame(centroids, pd.RangeIndex(1, len(sizes) + 1), table.columns)
            products, squares = rows @ centroids.T, np.einsum("ij,ij->i", rows, rows)[:, None]
            products += own * is_known * (products - squares) * reciprocal(sizes - 1)
            self._left_out[place, at] = self._contrasts(products)
        if len(self.shares_) > 1:
            self._fit_discriminants(members)
        else:
            self.means_, self.covariance_, self.stretch_ = np.zeros((1, 0)), np.zeros((0, 0)), 1.0
        return self

    def _contrasts(self, products: np.ndarray) -> np.ndarray:
        return products @ linalg.helmert(len(self.shares_)).T if len(self.shares_) > 1 else products[:, :0]

    def _fit_discriminants(self, members: np.ndarray) -> None:
        n, layers, width = self._left_out.shape
        known, values = ~np.isnan(self._left_out).reshape(n, -1), np.nan_to_num(self._left_out).reshape(n, -1)
        counts, overall = members.T @ known, values.sum(axis=0) / known.sum(axis=0)
        self.means_ = np.where(counts >= FEWEST, members.T @ values * reciprocal(counts), overall)
        freedom = np.maximum(known.sum(axis=0) - len(self.shares_), 1)
        residuals = (values - members @ self.means_) * known / np.sqrt(freedom)
        within = residuals.T @ residuals
        total = np.square((values - overall) * known).sum(axis=0) / freedom
        ridge = (_SHRINKAGE * within.diagonal() + 1e-4 * total).reshape(layers, width).mean(axis=1)
        self.covariance_ = within + np.diag(np.repeat(np.where(ridge > 0, ridge, 1), width))
        distances, dimensions = self._distances(self._left_out)
        ratios = distances.min(axis=1)[dimensions > 0] / special.chdtri(dimensions[dimensions > 0], 0.01)
        self.stretch_ = max(float(np.quantile(ratios, 0.99)), 1.0)

    def _distances(self, compared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Squared Mahalanobis distances to the subtypes over the layers that each patient has, and their dimension."""
        compared = compared.reshape(len(compared), len(self.covariance_))
        known, distances = ~np.isnan(compared), np.zeros((len(compared), len(self.shares_)))
        patterns, pattern = np.unique(known, axis=0, return_inverse=True)
        for number, columns in enumerate(patterns):
            whitening = np.linalg.inv(np.linalg.cholesky(self.covariance_[np.ix_(columns, columns)])).T
            points, means = compared[pattern == number][:, columns] @ whitening, self.means_[:, columns] @ whitening
            distances[pattern == number] = np.column_stack([np.square(points - mean).sum(axis=1) for mean in means])
        return distances, known.sum(axis=1)

    def _probabilities(self, distances: np.ndarray) -> np.ndarray:
        return special.softmax(np.log(self.shares_) - distances / 2, axis=1)

    def left_out(self, only: str | None = None) -> np.ndarray:
        """Straight after `fit`: the cohort's probability of each subtype, from all layers or from `only` one."""
        is_used = np.array([only in (None, name) for name in self.spaces])
        return self._probabilities(self._distances(np.where(is_used[:, None], self._left_out, np.nan))[0])

    def assign(
        self, layers: Mapping[str, pd.DataFrame], patients: pd.Index, *, may_refuse: bool = True
    ) -> pd.DataFrame:
        """The columns `subtype` and `confidence`, from any of the prepared `layers`.

        Both are empty for a patient who has none of them or, with `may_refuse`, who is like no subtype.
        """
        compared = np.full((len(patients), len(self.spaces), len(self.shares_) - 1), np.nan)
        complete = np.zeros((len(patients), len(self.spaces)))
        for at, (name, space) in enumerate(self.spaces.items()):
            if name in layers and len(table := layers[name][layers[name].index.isin(patients)]):
                values = table.reindex(columns=self.centroids_[name].columns).to_numpy(float)
                place = patients.get_indexer(table.index)
                compared[place, at] = self._contrasts(space.transform(values) @ self.centroids_[name].to_numpy().T)
                complete[place, at] = np.minimum(np.mean(~np.isnan(values), axis=1) / space.known_share_, 1)
        compared[complete == 0] = np.nan
        distances, dimensions = self._distances(compared)
        # Fewer features than the cohort had give noisier comparisons.
        distances *= np.where(complete > 0, complete, 1).min(axis=1, keepdims=True, initial=1)
        probabilities, is_given = self._probabilities(distances), complete.any(axis=1)
        if may_refuse:
            is_given &= distances.min(axis=1) <= self.stretch_ * special.chdtri(np.maximum(dimensions, 1), _RARE)
        found = {"subtype": probabilities.argmax(axis=1) + 1.0, "confidence": probabilities.max(axis=1)}
        return pd.DataFrame({name: np.where(is_given, column, np.nan) for name, column in found.items()}, patients)
