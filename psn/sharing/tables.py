"""How a shared model prepares a layer or the covariates, from rounded averages alone.

A store's preparation holds extremes and ranks, and each of those is one patient's value.
"""

import math
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator
from scipy import special

from psn.pipeline.batch_check import Checked
from psn.prepare import adaptation
from psn.prepare.batches import averaged
from psn.prepare.bends import CLIPPED_AT
from psn.prepare.depth import DepthNormalization, are_whole
from psn.prepare.encoding import Encoder
from psn.prepare.layer import PreparedLayer, Profiles
from psn.prepare.scales import ColumnScales, LayerScale, is_graded
from psn.scaling import Scaler
from psn.settings import Settings, key
from psn.sharing.factors import loadings_of
from psn.tasks.calibration import FEWEST_BEHIND, rounded

_NORMAL_SCORES = special.ndtri((np.arange(41) + 0.5) / 41)[:, None]
Pair = tuple[float, float]


class Moments(NamedTuple):
    mean: float
    deviation: PositiveFloat


class Depth(Settings):
    whole: bool
    positive_only: bool
    log_means: dict[str, float]


class ScaleCheck(Settings):
    """The fields of `LayerScale`, for the level and the contrast of a row. A layer may have neither."""

    usual: tuple[Pair | None, Pair | None]
    margins: Pair


class SharedTable(Settings):
    patients: int
    features: Annotated[dict[str, Moments], Field(min_length=1)]
    calls: list[str] = key("Features with few values, such as mutations. They are never clipped or adapted.")
    logged: bool | list[str] = key("The features of which log2(1 + x) is taken.")
    levels: dict[str, list[str] | None] | None = key("Of a table of text: each column's categories, if it has any.")
    plausible: dict[str, tuple[float, float, float]] = key("Of a table of text: the fields of `ColumnScales`.")
    factors: list[list[float]] = key("Of a layer: its main patterns, each with a loading for every feature.")
    depth: Depth | None
    scale_check: ScaleCheck | None
    reach: float = key("A generous root mean square z-score.")
    gap_share: float

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.levels is not None and not self.features.keys() <= set(self._encoded_columns):
            raise ValueError("it lists features that its columns cannot give")
        if any(len(factor) != len(self.features) for factor in self.factors):
            raise ValueError("its factors and features differ in size")
        return self

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index(list(self.features))

    @cached_property
    def is_graded(self) -> np.ndarray:
        return ~self.names.isin(self.calls)

    @cached_property
    def is_logged(self) -> np.ndarray:
        return np.full(len(self.names), self.logged) if isinstance(self.logged, bool) else self.names.isin(self.logged)

    @cached_property
    def scaler(self) -> Scaler:
        scaler = Scaler()
        scaler.mean_, scaler.scale_ = np.array(list(self.features.values())).T
        scaler.varies_ = np.ones(len(self.features), bool)
        return scaler

    @cached_property
    def loadings(self) -> np.ndarray:
        return np.reshape(self.factors, (-1, len(self.features))).T

    @property
    def columns(self) -> pd.Index:
        """Those to read from a file."""
        if self.levels is not None:
            return pd.Index(list(self.levels))
        return self.names.union(list(self.depth.log_means), sort=False) if self.depth else self.names

    @property
    def _encoded_columns(self) -> list[str]:
        return [
            name
            for column, levels in (self.levels or {}).items()
            for name in ([column] if levels is None else [f"{column}={level}" for level in levels])
        ]

    def typical(self) -> pd.DataFrame:
        """Made-up rows with normal columns, on the scale after any logarithm. They stand in for training patients."""
        values = self.scaler.mean_ + _NORMAL_SCORES * self.scaler.scale_ * self.is_graded
        return pd.DataFrame(values, columns=self.names)

    def normalized(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.depth:
            return table
        depth = DepthNormalization("", list(self.names))
        depth.positive_only_, depth.reference_ = self.depth.positive_only, pd.Series(self.depth.log_means)
        return depth.transform(table)

    def preparation(self, name: str) -> PreparedLayer:
        """What a store would do, with its flags, but by this table's numbers. It takes `normalized` values."""
        layer = PreparedLayer(name, mixed=self.levels is not None)
        layer.inputs_, layer.kept_ = self.names, np.ones(len(self.names), bool)
        layer.encoder_ = layer.column_scales_ = layer.layer_scale_ = None
        layer.logged_, layer.scaler_ = self.is_logged, self.scaler
        layer.reach_, layer.gap_share_ = self.reach, self.gap_share
        margins = np.where(self.is_graded, CLIPPED_AT * self.scaler.scale_, np.inf)
        layer.bounds_ = np.array([self.scaler.mean_ - margins, self.scaler.mean_ + margins])
        if self.levels is not None:
            layer.encoder_, layer.column_scales_ = Encoder(), ColumnScales()
            layer.encoder_.levels_, layer.inputs_ = self.levels, self.columns
            layer.kept_ = np.isin(self._encoded_columns, self.names)
            limits = np.array([self.plausible.get(feature, (-np.inf, np.inf, 0)) for feature in self.names]).T
            layer.column_scales_.limits_, layer.column_scales_.whole_below_ = limits[:2], limits[2]
        elif self.scale_check:
            layer.layer_scale_ = LayerScale().fit(self.typical().to_numpy())
            layer.layer_scale_.usual_ = np.array([pair or (np.nan, np.nan) for pair in self.scale_check.usual]).T
            layer.layer_scale_.margins_ = np.array(self.scale_check.margins)
        return layer

    def prepared(self, name: str, table: pd.DataFrame) -> Profiles:
        """From a table as it was read."""
        return self.preparation(name).transform(self.normalized(table if self.levels else averaged(table)))

    def measured(self, table: pd.DataFrame) -> np.ndarray:
        """A table as it was read, on the scale of the means. Nothing is clipped or left out."""
        table, encoder = self.normalized(table), self.preparation("").encoder_
        table = encoder.transform(table.reindex(columns=self.columns))[0] if encoder else table
        values = table.reindex(columns=self.names).to_numpy(float)
        return np.where(self.is_logged, np.log2(1 + np.maximum(values, 0)), values)

    def adapted(self, table: pd.DataFrame) -> pd.DataFrame:
        """A batch of `normalized` values, with each feature's ranks placed on the model's scale."""
        mapped = adaptation.adapted(table.reindex(columns=self.names), self.typical())
        return mapped.mask(
            np.broadcast_to(self.is_logged & self.is_graded, mapped.shape), np.exp2(mapped.clip(0, 64)) - 1
        )

    def checked(self, name: str, table: pd.DataFrame) -> Checked:
        """A layer's `normalized` values as a batch, by the rules of `psn.pipeline.batch_check`."""
        batch = table.dropna(how="all")
        if len(batch) < adaptation.FEWEST:
            return Checked(table, {})
        usable = self.preparation(name).transform(batch).values
        lost = len(batch) - len(usable)
        can_tell = len(usable) >= adaptation.FEWEST
        if not (adaptation.is_shifted(usable, self.typical()) if can_tell else lost > len(batch) / 2):
            return Checked(table, {})
        flags = {f"batch_shift:{name}": batch.index}
        if not lost:
            return Checked(table, flags)
        return Checked(self.adapted(batch), flags | {f"ranked_in_batch:{name}": batch.index})

    def typical_as_read(self) -> pd.DataFrame:
        """Of a table of text: made-up values of its graded columns, in their own units."""
        typical = self.typical()
        typical.loc[:, self.is_logged] = np.exp2(typical.loc[:, self.is_logged]) - 1
        return typical.loc[:, self.is_graded]


def shared_table(
    table: pd.DataFrame, layer: PreparedLayer, depth: DepthNormalization | None = None
) -> SharedTable | None:
    """From the training patients' table as it was read, and its fitted preparation. None if nothing is left of it.

    A feature or category is left out unless enough patients differ from the rest.
    """
    normalized = depth.transform(table) if depth else table
    prepared = layer.transform(normalized if layer.mixed else averaged(normalized)).values
    values = prepared.to_numpy()
    if len(values) < 2 * FEWEST_BEHIND:
        return None
    ordered, measured = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.take_along_axis(ordered, measured[None] // 2, axis=0)
    kept = (np.count_nonzero(np.abs(values - middle) > 0, axis=0) >= FEWEST_BEHIND) & (measured >= 2 * FEWEST_BEHIND)
    if not kept.any():
        return None
    names, values, logged = prepared.columns[kept], values[:, kept], layer.logged_[kept]
    scaler, graded = Scaler().fit(values), is_graded(values)
    shared = SharedTable.model_construct(
        patients=len(values),
        features=dict(zip(names, map(_moments, scaler.mean_.tolist(), scaler.scale_.tolist()), strict=True)),
        calls=list(names[~graded]),
        logged=list(names[logged]) if layer.mixed else bool(logged.all()),
        levels=_common_levels(layer.encoder_, names) if layer.encoder_ else None,
        plausible=_plausible(values[:, graded], names[graded], logged[graded]) if layer.mixed else {},
        factors=[] if layer.mixed else loadings_of(scaler.transform(values)).T.round(2).tolist(),
        depth=_depth(depth, table) if depth else None,
        scale_check=None,
        reach=np.inf,
        gap_share=round(float(layer.gap_share_), 2),
    )
    if not layer.mixed:
        shared.scale_check = _scale_check(shared, values)
        values = shared.measured(averaged(table).loc[prepared.index])  # a row is judged before it is clipped
    distances = np.sqrt(np.nanmean(np.square(shared.scaler.transform(values)), axis=1))
    shared.reach = rounded(max(np.sort(distances)[-FEWEST_BEHIND:].mean(), 2), 1)
    return shared


def _moments(mean: float, deviation: float) -> Moments:
    decimals = 2 - math.floor(math.log10(deviation))
    return Moments(round(mean, decimals), round(deviation, decimals))


def _common_levels(encoder: Encoder, features: pd.Index) -> dict[str, list[str] | None]:
    found: dict[str, list[str] | None] = {}
    for column, levels in encoder.levels_.items():
        if levels is None and column in features:
            found[column] = None
        elif common := [level for level in levels or [] if f"{column}={level}" in features]:
            found[column] = common
    return found


def _plausible(values: np.ndarray, names: pd.Index, logged: np.ndarray) -> dict[str, tuple[float, float, float]]:
    """Several times beyond the mean of the lowest and of the highest few values, to one digit."""
    found = {}
    for name, column, is_logged in zip(names, values.T, logged, strict=True):
        column = np.sort(column[~np.isnan(column)])
        column = (np.exp2(column) - 1).round(9) if is_logged else column
        inner = np.clip(column, column[:FEWEST_BEHIND].mean(), column[-FEWEST_BEHIND:].mean())
        (low,), (high,) = ColumnScales().fit(inner[:, None]).limits_
        has_whole_numbers = ColumnScales().fit(column[:, None]).whole_below_.item() > 0
        if np.isfinite(high):
            step = 10.0 ** math.floor(math.log10(high - low) - 1)
            found[name] = (
                rounded(low / 2 if low > 0 else math.floor(low / step) * step, 2 if low < 0 else 1),
                rounded(math.ceil(high / step) * step),
                rounded(inner[-1] / 100, 1) if has_whole_numbers else 0.0,
            )
    return found


def _depth(depth: DepthNormalization, counts: pd.DataFrame) -> Depth:
    is_common = (counts[depth.reference_.index] > 0).sum() >= FEWEST_BEHIND
    return Depth(
        whole=are_whole(counts),
        positive_only=depth.positive_only_,
        log_means=depth.reference_[is_common].round(3).to_dict(),
    )


def _scale_check(shared: SharedTable, values: np.ndarray) -> ScaleCheck:
    """The usual range is three standard deviations about the mean, where a store has the extremes."""
    scale = LayerScale().fit(shared.typical().to_numpy())
    summaries = pd.DataFrame(scale.summaries(values)[0])
    mean, spread = summaries.mean(), summaries.std()
    level, contrast = (
        None if pd.isna(s) else (round(m - 3 * s, 1), round(m + 3 * s, 1)) for m, s in zip(mean, spread, strict=True)
    )
    first, second = np.fmax(LayerScale.LEAST_MARGINS, (3 + 30 / len(values)) * spread).round(1)
    return ScaleCheck(usual=(level, contrast), margins=(first, second))
