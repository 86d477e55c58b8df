"""A layer's frozen preparation: encoding, dropped features, logarithm and the range seen in training."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.notes import Note
from psn.prepare.encoding import Encoder
from psn.prepare.scales import ColumnScales, LayerScale
from psn.scaling import Scaler, z_scores
from psn.stored import Stored

MANY_MISSING = 0.2  # more of its features missing than the cohort's patients have on average
_UNLIKE, _UNUSABLE = 2, 10  # times the greatest distance from the mean that a training patient has
_FEW_CLIPPED = 0.25  # of a row's values
_HEAVY, _KEPT = 6, 3  # robust standard deviations: a feature that reaches the first is clipped at the second


@dataclass(eq=False)
class Profiles:
    """The prepared rows of the patients who have a layer. Gaps are NaN, for each reader to fill."""

    values: pd.DataFrame
    levels: pd.Series | None = None  # where the layer holds categories: see Encoder.level_counts
    flags: dict[str, pd.Index] = field(default_factory=dict)
    rows: np.ndarray | None = None  # which rows of the layer as read these are


class PreparedLayer(Stored):
    """Learns from the graph's patients how to prepare anyone's row. It reads no outcome.

    Parameters
    ----------
    name
        What messages and flags call the layer.
    missing
        ``impute`` keeps features with gaps; ``drop`` removes them.
    log
        Take log2(1 + x). ``auto`` does so for skewed, non-negative values such as counts.
    clip
        Pull in the extreme values of graded features, once a patient's row has been judged as it came.
    max_zeros
        Drop features with this share of zeros or more.
    mixed
        The cells are text and may be categories.
    """

    def __init__(
        self,
        name: str,
        *,
        missing: Literal["impute", "drop"] = "impute",
        log: bool | Literal["auto"] = False,
        clip: bool = False,
        max_zeros: float | None = None,
        mixed: bool = False,
    ) -> None:
        self.name = name
        self.missing = missing
        self.log = log
        self.clip = clip
        self.max_zeros = max_zeros
        self.mixed = mixed

    def fit(self, table: pd.DataFrame, categorical: Collection[str] = ()) -> Self:
        """`categorical` names the columns of a mixed table whose numbers are codes."""
        table = table.dropna(how="all")
        if len(table) < 3:
            raise InputError(f"{self.name}: only {len(table)} training patients have values; 3 are the least.")
        self.inputs_ = table.columns
        self.encoder_ = Encoder().fit(table, self.name, categorical) if self.mixed else None
        numbers = self.encoder_.transform(table)[0] if self.encoder_ else table
        values = numbers.to_numpy()
        gaps = np.isnan(values)
        reasons = {"constant or empty": ~Scaler().fit(values).varies_}
        if self.missing == "drop":
            reasons["incomplete"] = gaps.any(axis=0)
        if self.max_zeros is not None:
            reasons["mostly zero"] = (values == 0).sum(axis=0) >= self.max_zeros * (~gaps).sum(axis=0) - 1e-9
        self.kept_ = ~np.any(list(reasons.values()), axis=0)
        self.notes_ = [Note(f"dropped {found.sum()} {why} features") for why, found in reasons.items() if found.any()]
        values, gaps = values[:, self.kept_], gaps[:, self.kept_]
        self.gap_share_ = gaps.sum() / max(gaps.size, 1)
        if gaps.any():
            self.notes_.append(Note(f"{gaps.sum()} values ({self.gap_share_:.1%}) are missing and are imputed"))
        self.logged_ = self._to_log(values)
        if (negative := (values[:, self.logged_] < 0).any(axis=1)).any():
            raise InputError(
                f"{self.name}: `log: true` needs values of 0 or more, but those of "
                f"{examples(table.index[negative])} are negative. Is the layer logged already?"
            )
        if self.logged_.any():
            what = ", ".join(numbers.columns[self.kept_][self.logged_]) if self.mixed else "all values"
            self.notes_.append(Note(f"log2(1 + x) is taken of {what}"))
        self.column_scales_ = ColumnScales().fit(values) if self.mixed else None
        values = self._logged(values)
        self.layer_scale_ = None if self.mixed else LayerScale().fit(values)
        self.scaler_ = Scaler().fit(values)
        self.reach_ = self._distance(values).max()
        self.bounds_ = _bounds(values) if self.clip and not self.mixed else None
        if self.bounds_ is not None and (beyond := ((values < self.bounds_[0]) | (values > self.bounds_[1])).sum()):
            self.notes_.append(Note(f"{beyond} extreme values ({beyond / values.size:.1%}) are clipped"))
        return self

    def transform(self, table: pd.DataFrame) -> Profiles:
        """Patients with no value, or with values on another scale or far outside the training range, lack this layer.

        In a mixed table each column is judged alone, and such a value is a gap.
        """
        table = table.reindex(columns=self.inputs_)
        flags, levels = {}, None
        if self.encoder_:
            flags = {f"missing_value:{column}": table.index[cells.isna()] for column, cells in table.items()}
            table, unseen = self.encoder_.transform(table)
            flags |= {f"unseen_category:{column}": patients for column, patients in unseen.items()}
            levels = pd.Series(self.encoder_.level_counts, table.columns)
        values = table.to_numpy(float)[:, self.kept_]
        if self.column_scales_:
            off = self.column_scales_.is_off(values) | ((values < 0) & self.logged_)
            columns = zip(table.columns[self.kept_], off.T, strict=True)
            flags |= {f"other_scale:{column}": table.index[rows] for column, rows in columns if rows.any()}
            values = np.where(off, np.nan, values)
        gaps = np.isnan(values)
        present = ~gaps.all(axis=1)
        impossible = ((values < 0) & self.logged_).any(axis=1)
        values = self._logged(values)
        distance = np.where(impossible, np.inf, self._distance(values))
        usable = (distance <= _UNUSABLE * self.reach_) | bool(self.column_scales_)
        far = ~usable & ~impossible
        usable[far] = self._is_mended_by_clipping(values[far])
        flags[f"out_of_range:{self.name}"] = table.index[~usable]
        if not self.mixed:
            off = usable & (self.layer_scale_.is_off(values) if self.layer_scale_ else False)
            flags[f"other_scale:{self.name}"], usable = table.index[off], usable & ~off
        flags[f"unlike_cohort:{self.name}"] = table.index[usable & (distance > _UNLIKE * self.reach_)]
        if not self.encoder_:
            sparse = gaps.sum(axis=1) > (self.gap_share_ + MANY_MISSING) * gaps.shape[1]
            flags[f"many_missing_features:{self.name}"] = table.index[present & sparse]
        rows = present & usable
        values = values[rows]
        if self.bounds_ is not None:
            np.clip(values, *self.bounds_, out=values)
        prepared = pd.DataFrame(values, table.index[rows], table.columns[self.kept_], copy=False)
        return Profiles(prepared, levels, flags, rows)

    def _is_mended_by_clipping(self, values: np.ndarray) -> np.ndarray:
        """Which rows are out of range by a few wild values alone, such as an amplified gene's."""
        if self.bounds_ is None or self.layer_scale_ is None:
            return np.zeros(len(values), bool)
        clipped = np.clip(values, *self.bounds_)
        are_few = (np.abs(values - clipped) > 0).sum(axis=1) <= _FEW_CLIPPED * (~np.isnan(values)).sum(axis=1)
        return are_few & (self._distance(clipped) <= _UNUSABLE * self.reach_)

    def _to_log(self, values: np.ndarray) -> np.ndarray:
        """A layer's features share a scale and are judged together; the columns of a mixed table one by one."""
        if self.log != "auto" or not values.size:
            return np.full(values.shape[1], self.log is True)
        if self.mixed:
            graded = np.array([pd.Series(column).nunique() > 5 for column in values.T])
            return graded & (np.nanmin(values, axis=0) >= 0) & (_skewness(values) > 1)
        # Beyond the reach of any log scale, and skewed as counts are.
        like_counts = np.nanmin(values) >= 0 and np.nanmax(values) > 100 and np.median(_skewness(values)) > 1
        return np.full(values.shape[1], like_counts)

    def _logged(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.logged_, np.log2(1 + np.maximum(values, 0)), values) if self.logged_.any() else values

    def _distance(self, values: np.ndarray) -> np.ndarray:
        """Root mean square z-score of the values that are present."""
        scores = self.scaler_.transform(values)
        return np.sqrt(np.einsum("ij,ij->i", scores, scores) / np.maximum((~np.isnan(values)).sum(axis=1), 1))


def _bounds(values: np.ndarray) -> np.ndarray:
    """The lowest and highest value to keep of each column. Calls and states, which have few values, are left alone."""
    ordered, last = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0) - 1
    # Rounded inwards, so that even in a small cohort the most extreme patient sets no bound.
    ranks = np.array([np.ceil(0.02 * last), np.ceil(last / 4), last // 2, 3 * last // 4, np.floor(0.98 * last)], int)
    low, lower_quartile, median, upper_quartile, high = np.take_along_axis(ordered, ranks, axis=0)
    spread = (upper_quartile - lower_quartile) / 1.349
    farthest = np.maximum(np.fmax.reduce(values) - median, median - ordered[0])
    margin = np.where(farthest > _HEAVY * spread, _KEPT, _HEAVY) * spread
    low, high = np.minimum(low, median - margin), np.maximum(high, median + margin)
    is_graded = (np.count_nonzero(ordered[1:] > ordered[:-1], axis=0) >= 5) & (low < high)
    return np.where(is_graded, [low, high], [[-np.inf], [np.inf]])


def _skewness(values: np.ndarray) -> np.ndarray:
    scores = z_scores(values)
    return np.einsum("ij,ij,ij->j", scores, scores, scores) / len(scores)
