"""A layer's values as the checks on samples compare them: on an even scale, and few enough to be quick."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.prepare.batches import averaged
from psn.scaling import Scaler, z_scores

_MOST_VALUES, _MOST_FEATURES, _FEATURES_AT_ANY_SIZE = 10_000_000, 2000, 200
_SAMPLED_PATIENTS = 500
_FEW = 20
_WIDE = 20  # features, from which a sample's overall level is taken for depth or loading


@dataclass
class SampleValues:
    """Of the patients who have enough of a layer.

    Attributes
    ----------
    values
        Deviations from each feature's median, in units that give the layer a variance of 1. Gaps are 0.
    graded
        For each patient, how many of its values are measurements and not calls, states or a floor.
    """

    patients: pd.Index
    values: np.ndarray
    graded: np.ndarray


def sample_values(table: pd.DataFrame, unscaled: float) -> SampleValues:
    """From a layer as it was read, for all patients at once. So no model may be fitted on the result.

    `unscaled` is the share of features, the narrowest, that keep their spread. The others are scaled down to it.
    """
    patients, values = _informative_features(table)
    known = np.isfinite(values).sum(axis=1)
    has_enough = known >= np.clip(known.max(initial=0) / 2, 1, _WIDE)
    patients, values, known = patients[has_enough], values[has_enough], known[has_enough]
    if len(values) < 3:
        return SampleValues(patients[:0], values[:0], known[:0])
    sample = np.sort(_some_rows(values), axis=0)
    medians = sample[np.isfinite(sample).sum(axis=0) // 2, np.arange(sample.shape[1])]
    is_graded = (sample[1:] > sample[:-1]).sum(axis=0) >= max(5, min(10, len(sample) // 2))
    is_measured = is_graded & np.isfinite(values) & (values != sample[0]) & (values != 0) & (values != medians)
    graded, deviations = is_measured.sum(axis=1), np.nan_to_num(values - medians)
    deviations *= np.sqrt(values.shape[1] / known)[:, None]  # or rows with many gaps would all lie near the middle
    if is_graded.sum() >= _WIDE:
        # Rows filled with the cohort's average are alike but no twins, and so are a few flat genomes. Many flat rows
        # are a batch or a subtype, within which neighbours can be judged.
        is_average, is_flat = (v < 0.1 * np.median(v) for v in (deviations.var(axis=1), np.nanvar(values, axis=1)))
        graded[is_average | (is_flat & (is_flat.sum() <= _FEW))] = 0
    spread = deviations.std(axis=0)
    # No feature may dominate, but scaling up the narrow ones would blow up noise.
    deviations /= np.maximum(spread, np.quantile(spread[spread > 0], unscaled) if spread.any() else 1)
    if is_graded.sum() >= _WIDE:
        counted = is_graded & np.isfinite(values)
        deviations -= counted * ((deviations * counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1))[:, None]
    np.clip(deviations, -5, 5, out=deviations)
    return SampleValues(patients, (deviations / (deviations.std() or 1)).astype(np.float32), graded)


def _informative_features(table: pd.DataFrame) -> tuple[pd.Index, np.ndarray]:
    """The numeric features that vary most, logged if they are skewed as counts are."""
    if not all(map(pd.api.types.is_numeric_dtype, set(table.dtypes))):
        table = table.apply(pd.to_numeric, errors="coerce")
    table = averaged(table)
    values = table.to_numpy()
    sample = _some_rows(values).astype(float)
    if not np.isfinite(sample).any():
        return table.index, np.empty((len(table), 0))
    is_skewed = np.nanmin(sample) >= 0 and np.nanmax(sample) > 100 and np.median((z_scores(sample) ** 3).mean(0)) > 0.5
    scaler = Scaler().fit(np.log1p(sample) if is_skewed else sample)
    most = np.clip(_MOST_VALUES // len(values), _FEATURES_AT_ANY_SIZE, _MOST_FEATURES)
    varied = np.flatnonzero(scaler.varies_)
    values = values[:, np.sort(varied[np.argsort(-scaler.scale_[varied], kind="stable")[:most]])].astype(float)
    return table.index, np.log1p(np.maximum(values, 0)) if is_skewed else values


def _some_rows(values: np.ndarray) -> np.ndarray:
    """Evenly spread over the patients who have any value."""
    rows = np.flatnonzero(np.isfinite(np.fmax.reduce(values, axis=1, initial=-np.inf, dtype=float)))
    return values[rows[:: max(len(rows) // _SAMPLED_PATIENTS, 1)]]
