"""Which of a study's patients another cohort's model has seen."""

import numpy as np
import pandas as pd

from psn.scaling import Scaler
from psn.sharing.tables import SharedTable

_FEWEST_FEATURES, _MOST_FEATURES = 20, 2000
_DRAWS = 1000


def means_are_too_close(table: pd.DataFrame, shared: SharedTable) -> bool:
    """Whether a layer's means lie closer to a model's than those of two separate samples of one population could.

    That is all that a model file can show of an overlap, and only of a large one. Another population or platform
    moves the means apart, so the test errs towards no.
    """
    values = shared.prepared("", table).values
    usable = values.notna().any().to_numpy()
    if len(values) < 10 or usable.sum() < _FEWEST_FEATURES:
        return False
    columns = np.flatnonzero(usable)[:: usable.sum() // _MOST_FEATURES + 1]
    means, deviations = shared.scaler.mean_[columns], shared.scaler.scale_[columns]
    if np.median(np.abs(means - np.median(means)) / deviations) < 0.5 / np.sqrt(shared.patients):
        return False  # every cohort that centres its features has the same means
    scores = (values.to_numpy()[:, columns] - means) / deviations
    ours, patients = Scaler().fit(scores), len(scores)
    centred = ours.centre(scores)
    # Random signs give differences of means with this cohort's own correlations between features.
    signs = np.random.default_rng(0).normal(size=(_DRAWS, patients))
    by_chance = signs @ centred * np.sqrt((1 / patients + 1 / shared.patients) / patients)
    return bool(np.median(np.abs(ours.mean_)) < 0.9 * np.median(np.abs(by_chance), axis=1).min())
