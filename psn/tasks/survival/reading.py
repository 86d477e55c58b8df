"""A column of times and a column of events become an outcome."""

import logging
from functools import reduce

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.settings import listed
from psn.tasks.columns import matches, matches_any
from psn.tasks.survival.outcome import Survival

log = logging.getLogger("psn")

Values = str | list[str] | None

_DEATH, _RELAPSE = ["dead", "deceased", "died"], ["progressed", "relapsed", "recurred", "recurred/progressed"]
_EVENT_CODES = {
    **dict.fromkeys(["1", "1.0", "y", "yes", "true", "event", *_DEATH, *_RELAPSE], True),
    **dict.fromkeys(["0", "0.0", "n", "no", "false", "alive", "living", "censored", "diseasefree"], False),
}
_GAP_WORDS = [
    *("not reported", "not available", "not applicable", "not evaluated", "not known", "not allowed to collect"),
    *("unknown", "unk", "missing", "n/a", "nd", "?", "-"),
]
_COMPETING = "A value for an event that forestalls it, such as death from another cause, belongs under `competing`."
_LOPSIDED = 0.25  # how much larger the share without a time may be in one status than in the other
_FEWEST_LOPSIDED = 10


def first_known(times: pd.DataFrame) -> pd.Series:
    """Each patient's first cell that is not blank."""
    columns = [column for _, column in times.items()]
    return reduce(lambda first, then: first.where(first.notna(), then), columns).rename(" or ".join(times))


def read_survival(
    times: pd.Series, events: pd.Series, event_value: Values, where: str, censored_value: Values = None
) -> Survival:
    """A blank time or event means an unknown outcome, and so does a time of 0, which has no follow-up."""
    time = pd.to_numeric(times, errors="coerce").astype(float)
    if len(bad := times[times.notna() & ~(np.isfinite(time) & (time >= 0))]):
        raise InputError(
            f"{where}: column {times.name!r} must hold times of 0 or more, but holds {examples(bad)} for "
            f"{examples(bad.index)}. Correct them, or leave them empty if they are unknown."
        )
    event = decode_events(events.dropna(), event_value, where, censored_value).reindex(times.index)
    known = (time > 0) & event.notna()
    _check_not_selected(time > 0, event, f"{where}: column {times.name!r}", f"{where}: column {events.name!r}")
    if len(partial := times.index[~known & (times.notna() | events.notna())]):
        log.warning(
            "%s: %s is 0 or blank, or %s is blank, for %s. Their outcome counts as unknown.",
            *(where, times.name, events.name, examples(partial)),
        )
    patients, everyone = times.index[known], np.ones(known.sum(), np.int8)
    return Survival(patients, patients.to_numpy(str), time[known].to_numpy(), event[known].to_numpy(bool), everyone)


def _check_not_selected(timed: pd.Series, event: pd.Series, times: str, events: str) -> None:
    """Leaving out those who lack a time is fair only if lacking it has nothing to do with the event."""
    lacking = {status: ~timed[event.eq(happened)] for status, happened in (("with", True), ("without", False))}
    for (status, these), others in zip(lacking.items(), reversed(lacking.values()), strict=True):
        lopsided = these.any() and len(others) and these.mean() - others.mean() > _LOPSIDED
        if lopsided and (these.all() or these.sum() >= _FEWEST_LOPSIDED):
            raise InputError(
                f"{times} is blank or 0 for {these.sum()} of the {len(these)} patients {status} an event, and for "
                f"{others.sum()} of the {len(others)} others. Leaving them out would bias every estimate. If their "
                "time is in another column, list both, as in `time: [days_to_death, days_to_last_follow_up]`."
            )
    if len(lacking["with"]) and not len(lacking["without"]) and (timed & event.isna()).sum() > 0.1 * timed.sum():
        raise InputError(
            f"{events} marks events, and is blank for the other {(timed & event.isna()).sum()} patients with a time, "
            "so nobody would be censored. Write 0 for those without an event."
        )


def decode_events(events: pd.Series, event_value: Values, where: str, censored_value: Values = None) -> pd.Series:
    """Whether the event happened, for those whose cell is no word for a gap."""
    found = f"{where}: column {events.name!r} holds {examples(sorted(events.unique()), 10)}"
    happened, censored = (matches_any(events, listed(values) or []) for values in (event_value, censored_value))
    stated = happened | censored | ~events.astype(str).str.casefold().str.strip("[]").isin(_GAP_WORDS)
    events, happened, censored = events[stated], happened[stated], censored[stated]
    if event_value is None:
        words = events.map(_word)
        happened = words.map(_EVENT_CODES.get).astype(object)
        happened[censored] = False
        # Relapse and death in one column may be one endpoint, or two that compete.
        if happened.isna().any() or all(words[~censored].isin(kind).any() for kind in (_DEATH, _RELAPSE)):
            raise InputError(f"{found}. Say which of them marks an event with the task's `event_value`. {_COMPETING}")
        return happened
    if not happened.any():
        raise InputError(f"{found}, and never the task's event_value {event_value!r}.")
    others = events[~happened & ~censored]
    if len(others) and (censored_value is not None or not matches(others, others.iloc[0]).all()):
        raise InputError(
            f"{found}, and it is not clear which of {examples(sorted(others.unique()), 10)} mean no event. List "
            "each under the task's `event_value` or `censored_value`, or leave unknown cells empty. "
            f"{_COMPETING}"
        )
    return happened


def censoring_words(events: pd.Series) -> list[str]:
    """The values that mean no event wherever they are used."""
    return [code for code in events.dropna().unique() if _EVENT_CODES.get(_word(code)) is False]


def _word(code: str) -> str:
    return code.partition(":")[0].casefold()  # cBioPortal writes 1:DECEASED
