"""Tasks, covariates and a split, guessed from a clinical table's column names.

Covariates come from a list of what is known at diagnosis. Anything else may give the outcome away, so
it is only mentioned in a comment.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.outcomes import Outcome
from psn.prepare.encoding import Encoder
from psn.readers.cells import fold
from psn.readers.text import TextFile, disagreements
from psn.settings import listed
from psn.tasks.competing.reading import read_competing
from psn.tasks.label.outcome import read_labels
from psn.tasks.survival.reading import decode_events, first_known, read_survival
from psn.tasks.value.outcome import Values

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
_AMOUNTS = {"age", "bmi", "karnofsky", "count", "number", "size", "score"}
_TIMES = {"time", "day", "days", "month", "months", "year", "years", "survival", "futime", "followup"}
_EVENTS = {"event", "status", "bin", "ind", "death", "dead", "died", "vital", "fustat", "progression", "relapse"}
_ENDPOINTS = {"os", "pfs", "dfs", "efs", "dss", "pfi", "dfi", "rfs", "dmfs", "mfs", "ttt"}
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
_VALUES = {"ic50", "ec50", "gi50", "auc", "aac", "viability", "sensitivity", "response"}
_MOST_GUESSED = 3  # tasks; a drug screen has hundreds
# Folded, as the GDC and TCGA's own tables name them.
_DEATH, _FOLLOW_UP = ("daystodeath", "deathdaysto"), ("daystolastfollowup", "lastcontactdaysto")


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


def visit_times(file: TextFile) -> str | None:
    """If a patient's rows disagree on an outcome, the column of times whose greatest value settles it."""
    rows = file.rows().cells
    rows = rows.loc[:, ~rows.columns.duplicated(False)]
    conflicts = disagreements(rows)
    tasks = [
        task for task in _survival_tasks(rows.reset_index(drop=True))[0].values() if _columns(task) & set(conflicts)
    ]
    if not tasks:
        return None
    if len(tasks) == 1 and isinstance(time := tasks[0]["time"], str):
        times, happened = pd.to_numeric(rows[time]), rows[tasks[0]["event"]].reset_index(drop=True).dropna()
        happened = decode_events(happened, None, "").reindex(range(len(rows))).eq(True).to_numpy()
        # An event before the last row is no table of visits, or its time would be lost.
        if (times == times.groupby(level=0).transform("max"))[happened].all():
            return time
    column = min(_columns(tasks[0]) & set(conflicts))
    raise InputError(
        f"{file.where}: the rows of one patient disagree on the outcome: {conflicts[column]}. Keep one row for each."
    )


def _columns(task: dict[str, Any]) -> set[str]:
    return {*listed(task["time"]), task["event"]}


def propose(table: pd.DataFrame, changing: Sequence[str] = ()) -> Proposal:
    """`changing` columns differ between a patient's visits, and so are no covariates."""
    table = table.loc[:, (table.nunique() > 1) & ~table.columns.duplicated(False)]
    tasks, outcomes, used = _survival_tasks(table)
    proposal, split = Proposal(), _split(table)
    # Which code is the event, and which number an outcome, is more of a guess. So these only stand in for other tasks.
    guessed = {
        name: found for name, found in (_competing_tasks(table) | _value_tasks(table)).items() if name not in tasks
    }
    for name in [] if tasks else list(guessed)[:_MOST_GUESSED]:
        tasks[name], outcome = guessed.pop(name)
        outcomes.append(outcome)
        used |= {tasks[name][key] for key in ("time", "event", "value") if key in tasks[name]}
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
        tasks[_task_name(name)], outcomes = {"label": name}, [read_labels(table[name], "")]
    chosen: dict[str, str] = {}  # one column per kind: the first, which is usually the plainest
    for name, column in table.items():
        kinds = _words(name) & _BASELINE
        later = name in [*used, *changing] or bool(_words(name) & _LATER)
        later = later or any(known.is_restated_by(column) for known in outcomes)
        if kinds and not later and column.count() > len(column) / 2 and _is_encodable(column):
            chosen.setdefault(min(kinds), name)
    covariates = list(chosen.values())
    proposal.clinical.append(f"  covariates: {_yaml(covariates)}")
    if codes := [name for name in covariates if _holds_codes(table[name])]:
        proposal.clinical.append(f"  categorical: {_yaml(codes)}  # numbers that look like codes, not amounts")
    if others := [name for name in table if name not in [*used, *covariates, split.get("column")]]:
        proposal.clinical += [
            "  # Add one of the other columns only if it is known before the outcome:",
            f"  # {_yaml(others[:40])}",
        ]
        if codes := [name for name in others[:40] if _holds_codes(table[name])]:
            proposal.clinical.append(f"  # Of those, these would also belong under `categorical`: {_yaml(codes)}")
    for name, column in table.items():
        if (
            _words(name) & {"patient", "individual", "subject", "donor"}
            and len(table) / 10 < column.nunique() < column.count()
        ):
            proposal.clinical.append(f"  group: {_yaml(name)}  # specimens of one person stay together")
            break
    proposal.rest = ["tasks:" if tasks else "# No outcome was recognised. To predict one:\n# tasks:"]
    proposal.rest += [f"  {name}: {_task_line(task)}" for name, task in tasks.items()]
    proposal.rest += [f"#   {name}: {_task_line(task)}" for name, (task, _) in list(guessed.items())[:5]]
    proposal.rest += [f"#   label{at}: {_yaml({'label': name})}" for at, name in enumerate(labels[:5], 1)]
    proposal.rest.append(
        f"split: {_yaml(split)}" if split else "# Without a `split`, scores come from cross-validation."
    )
    return proposal


def _task_name(column: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", column.lower()))


def _task_line(task: dict[str, Any]) -> str:
    return _yaml(task) + ("  # check which code is the event" if "competing" in task else "")


def _holds_codes(column: pd.Series) -> bool:
    """A few whole numbers that recur. Two values, or any text, give the same model whether declared or not."""
    numbers = pd.to_numeric(column.dropna(), errors="coerce")
    is_amount = _words(str(column.name)) & (_AMOUNTS | _TIMES)
    return not is_amount and (numbers % 1 == 0).all() and 2 < numbers.nunique() <= min(12, len(numbers) / 3)


def _is_encodable(column: pd.Series) -> bool:
    try:
        Encoder().fit(column.to_frame(), "")
    except InputError:
        return False
    return True


def _survival_tasks(table: pd.DataFrame) -> tuple[dict[str, dict[str, Any]], list[Outcome], set[str]]:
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
    pairs: dict[str, dict[str, Any]] = {
        endpoint or "survival": {"time": time, "event": events[endpoint]}
        for endpoint, time in times.items()
        if endpoint in events
    }
    named = {fold(name): name for name in reversed(table.columns)}
    both = [named[name] for names in (_DEATH, _FOLLOW_UP) for name in names if name in named]
    if "os" not in pairs and "vitalstatus" in named and len(both) > 1:
        pairs.pop("survival", None)
        pairs["os"] = {"time": both, "event": named["vitalstatus"]}
    tasks, outcomes = {}, list[Outcome]()
    for name, task in pairs.items():
        columns, status = listed(task["time"]), table[task["event"]]
        try:
            outcome = read_survival(first_known(table[columns]), status, None, "")
        except InputError:  # such as a time that is known only for the dead
            continue
        if (
            outcome.event.sum() >= 5
            and len(outcome.patients) > 0.5 * status.count()
            and (name != "survival" or not outcome.event.all())
        ):
            tasks[name] = task | _unit(columns[0])
            outcomes.append(outcome)
    return tasks, outcomes, {*times.values(), *events.values(), *both, *filter(None, [named.get("vitalstatus")])}


def _unit(times: str) -> dict[str, str]:
    units = [f"{unit}s" for unit in ("day", "month", "year") if _words(times) & {unit, f"{unit}s"}]
    return {"unit": units[0]} if units else {}


def _competing_tasks(table: pd.DataFrame) -> dict[str, tuple[dict[str, Any], Outcome]]:
    """A cause or status with the codes 0, 1, 2 and perhaps 3, and the time that is named after the same endpoint."""
    generic, found = _TIMES | {"to", "cause", "status", "event"}, dict[str, tuple[dict[str, Any], Outcome]]()
    times = [name for name, column in table.items() if _words(name) & _TIMES and column.nunique() > 5]
    for name, column in table.items():
        words, codes = _words(name), sorted(pd.to_numeric(column.dropna(), errors="coerce").unique())
        if not words & {"cause", "status", "event"} or words & _BASELINE or codes not in ([0, 1, 2], [0, 1, 2, 3]):
            continue
        endpoints = [words - generic, *([{"dss"}, {"os"}] if words - generic == {"death"} else [])]
        competing = list(map(int, codes[2:]))
        for time in [time for endpoint in endpoints for time in times if _words(time) - generic == endpoint][:1]:
            with suppress(InputError):
                outcome = read_competing(table[time], column, ["1"], list(map(str, competing)), None, "")
                task = {"time": time, "event": name, "event_value": 1, "competing": competing}
                found[_task_name(name)] = task | _unit(time), outcome
    return found


def _value_tasks(table: pd.DataFrame) -> dict[str, tuple[dict[str, Any], Outcome]]:
    """Columns of many numbers that are named like a response to a drug."""
    found: dict[str, tuple[dict[str, Any], Outcome]] = {}
    for name, column in table.items():
        numbers = pd.to_numeric(column.dropna(), errors="coerce").astype(float)
        is_named = _words(name) & _VALUES and not _words(name) & (_TIMES | _BASELINE | {"duration"})
        if is_named and np.isfinite(numbers).all() and numbers.nunique() > 10:
            outcome = Values(numbers.index, numbers.index.to_numpy(str), numbers.to_numpy())
            found[_task_name(name)] = {"value": name}, outcome
    return found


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
