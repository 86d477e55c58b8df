"""A column of times and a column of events become an outcome."""

import logging

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.tasks.columns import matches
from psn.tasks.survival.outcome import Survival

log = logging.getLogger("psn")

_EVENT_CODES = {
    **dict.fromkeys(
        ["1", "1.0", "y", "yes", "true", "dead", "deceased", "event", "died", "progressed", "relapsed"], True
    ),
    **dict.fromkeys(["0", "0.0", "n", "no", "false", "alive", "living", "censored"], False),
}


def read_survival(times: pd.Series, events: pd.Series, event_value: str | None, where: str) -> Survival:
    """A blank time or event means an unknown outcome, and so does a time of 0, which has no follow-up."""
    time = pd.to_numeric(times, errors="coerce").astype(float)
    if len(bad := times[times.notna() & ~(np.isfinite(time) & (time >= 0))]):
        raise InputError(
            f"{where}: column {times.name!r} must hold times of 0 or more, but holds {examples(bad)} for "
            f"{examples(bad.index)}. Correct them, or leave them empty if they are unknown."
        )
    event = decode_events(events.dropna(), event_value, where).reindex(times.index)
    known = (time > 0) & event.notna()
    if len(partial := times.index[~known & (times.notna() | events.notna())]):
        log.warning(
            "%s: %s is 0 or blank, or %s is blank, for %s. Their outcome counts as unknown.",
            *(where, times.name, events.name, examples(partial)),
        )
    patients, everyone = times.index[known], np.ones(known.sum(), np.int8)
    return Survival(patients, patients.to_numpy(str), time[known].to_numpy(), event[known].to_numpy(bool), everyone)


def decode_events(events: pd.Series, event_value: str | None, where: str) -> pd.Series:
    found = f"{where}: column {events.name!r} holds {examples(sorted(events.unique()))}"
    if event_value is not None:
        happened = matches(events, event_value)
        if not happened.any():
            raise InputError(f"{found}, and never the task's event_value {event_value!r}.")
        return happened
    # cBioPortal writes 1:DECEASED.
    happened = events.map(lambda code: _EVENT_CODES.get(code.partition(":")[0].casefold()))
    if happened.isna().any():
        raise InputError(f"{found}. Say which of them marks an event with the task's `event_value`.")
    return happened
