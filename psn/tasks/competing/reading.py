"""A column of times and a column of causes become an outcome."""

import logging

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.tasks.columns import matches_any
from psn.tasks.competing.outcome import Competing
from psn.tasks.survival.reading import censoring_words, read_survival

log = logging.getLogger("psn")


def read_competing(
    times: pd.Series, causes: pd.Series, event: list[str], competing: list[str], censored: list[str] | None, where: str
) -> Competing:
    """Times and gaps are read as for survival. No code is taken for censoring just because it is left over."""
    found = f"{where}: column {causes.name!r} holds {examples(sorted(causes.dropna().unique()), 10)}"
    is_event, is_competing, is_censored = (matches_any(causes, codes or []) for codes in (event, competing, censored))
    if len(twice := causes[is_event & is_competing | is_censored & (is_event | is_competing)]):
        raise InputError(
            f"{where}: the task lists {examples(twice.unique())} of column {causes.name!r} under more than one of "
            "`event_value`, `competing` and `censored_value`. Keep each value in one of them."
        )
    if not is_event.any():
        raise InputError(f"{found}, and never the task's event_value {examples(event)}.")
    if censored is None:
        censored = censoring_words(causes[~is_event & ~is_competing])
    any_event = read_survival(times, causes, [*event, *competing], where, censored)
    if not is_competing.any():
        log.warning("%s, and never the competing value %s.", found, examples(competing))
    cause = (any_event.event * np.where(is_event[any_event.patients], 1, 2)).astype(np.int8)
    return Competing(any_event.patients, any_event.group, any_event.time, cause)
