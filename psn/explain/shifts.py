"""Feature by feature, what a new cohort lacks of a model's inputs, and how far the rest lies from training."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from psn.prepare.adaptation import FEWEST
from psn.prepare.encoding import Encoder
from psn.scaling import Scaler

MISSING, SHIFTED = "missing", "shifted"
_SHIFT, _ERRORS = 1, 4  # training standard deviations, and standard errors of the mean


def input_shifts(
    name: str,
    table: pd.DataFrame,
    training: pd.DataFrame,
    categorical: Collection[str] = (),
    weights: pd.Series | None = None,
    *,
    all_rows: bool = False,
) -> pd.DataFrame:
    """A row for each column of `training`, which may hold text. A category that training lacked counts as a gap.

    `weights` are the features' shares of the layer's importance, by default equal. Patients without any value are
    taken to lack the layer and are not counted, but for `all_rows`.
    """
    table, features = table.reindex(columns=training.columns), training.columns
    table, owners = table if all_rows else table.dropna(how="all"), features
    if not all(map(pd.api.types.is_numeric_dtype, set(training.dtypes))):
        encoder = Encoder().fit(training, name, categorical)
        owners = features.repeat([len(levels or [None]) for levels in encoder.levels_.values()])
        table, training = (encoder.transform(cells)[0] for cells in (table, training))
    found = shifts_from(table.to_numpy(float), Scaler().fit(training.to_numpy(float)), training.count().to_numpy())
    return by_feature(name, found, owners, features, weights)


def by_feature(
    name: str, found: pd.DataFrame, owners: pd.Index, features: pd.Index, weights: pd.Series | None
) -> pd.DataFrame:
    """The rows of `shifts_from` under their features. A column of categories gets the level that has moved most."""
    found = found.set_axis(owners).sort_values("shift", key=np.abs, ascending=False, kind="stable")
    found = found[~found.index.duplicated()].reindex(features)
    found.insert(0, "weight", 1 / max(len(features), 1) if weights is None else weights.reindex(features, fill_value=0))
    return found.rename_axis("feature").reset_index().assign(input=name)[["input", "feature", *found]]


def shifts_from(values: np.ndarray, training: Scaler, training_counts: np.ndarray | int) -> pd.DataFrame:
    """By column: the share of patients who lack it, its mean's `shift` in training standard deviations, a `status`.

    It is missing if most patients lack it, and shifted if its mean is off by more than chance and than one such unit.
    """
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    lacking = 1 - counts / max(len(values), 1)
    shift = np.where(
        counts * training.varies_ > 0, training.transform(values).sum(axis=0) / np.maximum(counts, 1), np.nan
    )
    error = np.sqrt(1 / np.maximum(counts, 1) + 1 / np.maximum(training_counts, 1))
    is_shifted = (counts >= FEWEST) & (np.abs(shift) > np.maximum(_SHIFT, _ERRORS * error))
    status = np.select([lacking > 0.5, is_shifted], [MISSING, SHIFTED], "")
    return pd.DataFrame({"share_missing": lacking, "shift": shift, "status": status.astype(object)})
