"""From a predicted value to the columns of a continuous task, with a conformal 90 % interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from psn.stored import Stored

_ONE_IN = 20  # patients falls below the interval, and as many above it


@dataclass(eq=False)
class Intervals(Stored):
    """The last step of a vote. It holds no patient's data.

    An interval is ``value + [below, above] · √(noise + lacking variance)``. Its ends are order statistics of the
    training patients' out-of-fold errors, each divided by its own root (Lei et al., 2018).

    Attributes
    ----------
    centre
        The value of the average patient.
    noise
        The variance of the errors of patients who lack no input.
    below, above
        NaN with fewer than 19 training patients.
    """

    centre: float
    noise: float
    below: float
    above: float

    @classmethod
    def fitted(cls, centre: float, errors: np.ndarray, lacking_variance: np.ndarray) -> Self:
        total = float(np.mean(errors**2))
        # If most patients lack something, the difference is too uncertain to be taken down to 0.
        noise = max(total - float(lacking_variance.mean()), total / 10, np.finfo(float).tiny)
        ordered, rank = np.sort(errors / np.sqrt(noise + lacking_variance)), (len(errors) + 1) // _ONE_IN
        if not rank:
            return cls(centre, noise, np.nan, np.nan)
        return cls(centre, noise, min(float(ordered[rank - 1]), 0), max(float(ordered[-rank]), 0))

    def columns(self, score: np.ndarray, lacking_variance: np.ndarray) -> pd.DataFrame:
        """`score` is the value less that of the average patient."""
        value, spread = self.centre + score, np.sqrt(self.noise + lacking_variance)
        bounds = {"lower": value + self.below * spread, "upper": value + self.above * spread}
        return pd.DataFrame({"value": value, **bounds, "score": score})
