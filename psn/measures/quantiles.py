"""Patients in groups of equal size."""

import pandas as pd


def equal_groups(values: pd.Series, count: int) -> pd.Series:
    """Groups of about equal size by value. Equal values stay together."""
    return ((values.rank() - 0.5) * count // len(values)).astype(int)
