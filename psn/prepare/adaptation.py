"""A whole batch on another scale: noticing it, and mapping it onto the training distribution."""

import numpy as np
import pandas as pd

from psn.prepare.scales import ColumnScales, is_graded
from psn.scaling import Scaler

FEWEST = 10  # patients; a smaller batch says too little about its own distribution
_ANOTHER_UNIT = 10  # a factor; months against years are 12


def is_shifted(batch: pd.DataFrame, training: pd.DataFrame) -> bool:
    """Whether the typical feature's mean is off by a standard deviation, or its spread by a factor of two."""
    batch = batch.dropna(how="all").dropna(axis=1, how="all")
    columns = _measured(training[batch.columns])
    if len(batch) < FEWEST or not len(columns):
        return False
    ours, theirs = (Scaler().fit(table[columns].to_numpy()) for table in (training, batch))
    shift = np.median(np.abs(theirs.mean_ - ours.mean_) / ours.scale_)
    # Skewed features have a small spread in most small samples, so the bar is higher for those.
    stretch, slack = np.median(theirs.scale_ * theirs.varies_ / ours.scale_), 2 + 20 / len(batch)
    return bool(shift > 1 or not 1 / slack < stretch < slack)


def is_in_another_unit(batch: np.ndarray, training: np.ndarray) -> bool:
    """Of one covariate: most of its values are impossible, or its median and upper decile are both off tenfold.

    Patients who are merely older or sicker are on the same scale, and a model is there to tell so.
    """
    batch, training = (values[np.isfinite(values) & (values != 0)] for values in (batch, training))
    if min(len(batch), len(training)) < FEWEST or not is_graded(training[:, None]).item():
        return False
    ratios = np.percentile(np.abs(batch), [50, 90]) / np.percentile(np.abs(training), [50, 90])
    is_off = ColumnScales().fit(training[:, None]).is_off(batch[:, None])
    return bool(is_off.mean() > 0.5 or ratios.min() > _ANOTHER_UNIT or ratios.max() < 1 / _ANOTHER_UNIT)


def adapted(batch: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """Each feature's values replaced by the training quantiles of the same rank."""
    columns = _measured(training[batch.columns])
    levels = ((batch[columns].rank() - 0.5) / batch[columns].count()).to_numpy()
    ordered, count = np.sort(training[columns].to_numpy(), axis=0), training[columns].count().to_numpy()
    place = np.clip(np.nan_to_num(levels) * count - 0.5, 0, count - 1)
    below, above = (np.take_along_axis(ordered, side(place).astype(int), axis=0) for side in (np.floor, np.ceil))
    values = batch.to_numpy(float, copy=True)
    values[:, batch.columns.get_indexer(columns)] = np.where(
        np.isnan(levels), np.nan, below + place % 1 * (above - below)
    )
    return pd.DataFrame(values, batch.index, batch.columns)


def _measured(training: pd.DataFrame) -> pd.Index:
    return training.columns[is_graded(training.to_numpy())]
