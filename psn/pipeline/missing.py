"""The features of a layer that each patient lacks, counted by their weight in the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.prepare.layer import MANY_MISSING, Profiles


@dataclass(eq=False)
class Missing:
    """`counts` says how many, for the patients who lack any. `many` lack more weight than the cohort's patients do."""

    counts: pd.Series
    many: pd.Index


def fit_weights(layer: str, training: Profiles, *importances: pd.Series) -> dict[str, np.ndarray]:
    """Each feature's (rows) share of the layer's importance in each task, and the share that patients usually lack.

    Where no task weighs the features themselves, as after a PCA, all count the same.
    """
    features = training.values.columns
    of_layer = (own[own.index.get_level_values(0) == layer].droplevel(0) for own in importances)
    weights = [own.reindex(features, fill_value=0).to_numpy(float) for own in of_layer]
    shares = np.column_stack(
        [own / own.sum() for own in [own for own in weights if own.any()] or [np.ones(len(features))]]
    )
    return {"shares": shares, "usual": training.values.isna().to_numpy().mean(axis=0) @ shares}


def count_missing(weights: dict[str, np.ndarray], profiles: Profiles) -> Missing:
    gaps = profiles.values.isna().to_numpy()
    lacking = gaps.any(axis=1)
    gaps, patients = gaps[lacking], profiles.values.index[lacking]
    shares = gaps @ weights["shares"]
    pairs = zip(gaps.sum(axis=1), shares.max(axis=1), strict=True)
    counts = [f"{count} of {gaps.shape[1]} ({share:.0%} of the weight)" for count, share in pairs]
    many = (shares > weights["usual"] + MANY_MISSING).any(axis=1)
    return Missing(pd.Series(counts, patients, object), patients[many])
