"""Tasks, covariates and a split, guessed from a clinical table's column names.

Covariates come from a list of what is known at diagnosis. Anything else may give the outcome away, so
it is only mentioned in a comment.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from psn.errors import InputError
from psn.outcomes import Outcome
from psn.prepare.encoding import Encoder
from psn.tasks.label.outcome import read_labels
from psn.tasks.survival.reading import decode_events, read_survival

_BASELINE = {
    "age",
    "sex",
    "gender",
    "stage",
    "grade",
    "smoker",
    "smoking",
    "histology",
    "ecog",
    "karnofsky",
    "mycn",
    "bmi",
}
_TIMES = {"time", "day", "days", "month", "months", "year", "years", "survival", "futime", "followup"}
_EVENTS = {"event", "status", "bin", "ind", "death", "dead", "died", "vital", "fustat", "progression", "relapse"}
_ENDPOINTS = {"os", "pfs", "dfs", "efs", "dss", "pfi", "dfi", "rfs", "dmfs", "ttt"}
_LATER = (
    _EVENTS - {"status"}
    | _ENDPOINTS
    | {
        "last",
        "follow",
        "followup",
        "recurrence",
        "response",
        "benefit",
        "outcome",
        "survival",
        "new",
        "post",
        "after",
        "end",
    }
)
_LABELS = {"label", "class", "subtype", "group", "diagnosis", "response", "disease", "tissue"}


@dataclass
class Proposal:
    """Lines of YAML."""

    clinical: list[str] = field(default_factory=list)
    rest: list[str] = field(default_factory=list)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def clinical_words(columns: Iterable[str]) -> int:
    """How many of the columns are named like clinical ones."""
    return sum(bool(_words(name) & (_BASELINE | _TIMES | _EVENTS | _ENDPOINTS | _LABELS)) for name in columns)


def _yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def propose(table: pd.DataFrame) -> Proposal:
    table = table.loc[:, (table.nunique() > 1) & ~table.columns.duplicated(False)]
    tasks, outcomes, used = _survival_tasks(table)
    proposal, split = Proposal(), _split(table)
    labels = [
        name
        for name, own in table.items()
        if name not in used and own.nunique() <= 10 and own.value_counts().min() >= 5
    ]
    labels = sorted(
        (name for name in labels if name != split.get("column")), key=lambda name: not _words(name) & _LABELS
    )
    if not tasks and labels and _words(labels[0]) & _LABELS:
        used.add(name := labels.pop(0))
        tasks["_".join(re.findall(r"[^\W_]+", name.lower()))], outcomes = (
            {"label": name},
            [read_labels(table[name], "")],
        )
    chosen: dict[str, str] = {}  # one column per kind: the first, which is usually the plainest
    for name, column in table.items():
        kinds = _words(name) & _BASELINE
        later = name in used or _words(name) & _LATER or any(known.is_restated_by(column) for known in outcomes)
        if kinds and not later and column.count() > len(column) / 2 and _is_encodable(column):
            chosen.setdefault(min(kinds), name)
    covariates = list(chosen.values())
    proposal.clinical.append(f"  covariates: {_yaml(covariates)}")
    if others := [name for name in table if name not in [*used, *covariates, split.get("column")]]:
        proposal.clinical += [
            "  # Add one of the other columns only if it is known before the outcome:",
            f"  # {_yaml(others[:40])}",
        ]
    for name, column in table.items():
        if (
            _words(name) & {"patient", "individual", "subject", "donor"}
            and len(table) / 10 < column.nunique() < column.count()
        ):
            proposal.clinical.append(f"  group: {_yaml(name)}  # specimens of one person stay together")
            break
    proposal.rest = ["tasks:" if tasks else "# No outcome was recognised. To predict one:\n# tasks:"]
    proposal.rest += [f"  {name}: {_yaml(task)}" for name, task in tasks.items()]
    proposal.rest += [f"#   label{at}: {_yaml({'label': name})}" for at, name in enumerate(labels[:5], 1)]
    proposal.rest.append(
        f"split: {_yaml(split)}" if split else "# Without a `split`, scores come from cross-validation."
    )
    return proposal


def _is_encodable(column: pd.Series) -> bool:
    try:
        Encoder().fit(column.to_frame(), "")
    except InputError:
        return False
    return True


def _survival_tasks(table: pd.DataFrame) -> tuple[dict[str, dict[str, str]], list[Outcome], set[str]]:
    """A time and an event pair up if they name the same endpoint, or if neither names one."""
    times: dict[str, str] = {}
    events: dict[str, str] = {}
    for name, column in table.items():
        words, numbers = _words(name), pd.to_numeric(column, errors="coerce")
        endpoint = min(words & _ENDPOINTS, default="")
        if words & (_BASELINE | {"birth", "diagnosis", "censor", "censored", "cens", "of"}):
            continue
        if column.nunique() > 5 and numbers.count() == column.count() and numbers.min() >= 0:
            if words & _TIMES or words <= _ENDPOINTS:
                times.setdefault(endpoint, name)
        elif words & (_EVENTS | _ENDPOINTS) and (endpoint or words <= _EVENTS | {"from", "disease", "overall"}):
            try:
                decode_events(column.dropna(), None, "")
            except InputError:
                continue
            events.setdefault(endpoint, name)
    tasks, outcomes = {}, list[Outcome]()
    for endpoint in (own for own in times if own in events):
        time, event = times[endpoint], events[endpoint]
        known = table[(pd.to_numeric(table[time]) > 0) & table[event].notna()]
        outcome = read_survival(known[time], known[event], None, "")
        # A time that is known only for the dead is no follow-up time.
        if (
            outcome.event.sum() >= 5
            and len(outcome.patients) > 0.5 * table[event].count()
            and (endpoint or not outcome.event.all())
        ):
            units = [f"{unit}s" for unit in ("day", "month", "year") if _words(time) & {unit, f"{unit}s"}]
            tasks[endpoint or "survival"] = {"time": time, "event": event} | ({"unit": units[0]} if units else {})
            outcomes.append(outcome)
    return tasks, outcomes, {*times.values(), *events.values()}


def _split(table: pd.DataFrame) -> dict[str, str]:
    for name, column in table.items():
        values = {value.lower(): value for value in column.dropna().unique()}
        if (
            len(values) == 2
            and values.keys() & {"train", "training"}
            and (test := values.keys() & {"test", "testing", "validation"})
        ):
            return {"column": name, "test": values[test.pop()]}
    return {}
