"""From the voters' scores to one task's prediction, and from those to the table that users get."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn.graph import Edges
from psn.pipeline.batch_check import shifted_in
from psn.pipeline.missing import Missing
from psn.prepare.layer import Profiles
from psn.tasks.scores import Scores


@dataclass(eq=False)
class Prediction:
    """One task's, for some patients."""

    columns: pd.DataFrame
    flags: dict[str, pd.Index]
    shares: np.ndarray  # patients × voters
    opinions: np.ndarray
    vote: Any = None  # that made it, unless a model file did


def predicted(
    vote: Any, patients: pd.Index, scores: Sequence[Scores], shifted: pd.Index | None = None
) -> tuple[list[Scores], pd.DataFrame, dict[str, np.ndarray]]:
    """The scores that count for these patients, the vote's columns, and a mask for each flag.

    Where no path in any network leads from a patient to a known outcome, its layers are not heard.
    Patients of a `shifted` batch get their ranking alone.
    """
    voters = [voter.of(patients) for voter in scores]
    reach = np.array([np.zeros(len(patients)), *(voter.reach for voter in voters if voter.reach is not None)])
    cut_off = (reach.min(axis=0) < 0) & (reach.max(axis=0) == 0)
    if cut_off.any():
        voters = [voter.without_layers(cut_off) for voter in voters]
    columns, flags = vote.predict(list(map(vote.reads, voters)), len(patients))
    if shifted is not None and (withheld := patients.isin(shifted)).any():
        columns = vote.ranking_only(list(map(vote.reads, voters)), columns, withheld)
        flags = {flag: rows if flag == "unsupported" else rows & ~withheld for flag, rows in flags.items()}
    return voters, columns.set_axis(patients), flags | {"unsupported": flags["unsupported"] | cut_off}


def vote_on(vote: Any, shifted: pd.Index | None, clinical: pd.DataFrame, *scores: Scores) -> Prediction:
    """For every row of the clinical table, which lists all patients."""
    voters, columns, flags = predicted(vote, clinical.index, scores, shifted)
    flagged = {flag: clinical.index[rows] for flag, rows in flags.items()}
    shares, opinions = vote.explain(list(map(vote.reads, voters)), columns)
    return Prediction(columns, flagged, shares, opinions, vote)


def assign_subtypes(
    assigner: Any, names: list[str], of_batch: dict[str, pd.Index], clinical: pd.DataFrame, *layers: Profiles
) -> pd.DataFrame:
    """For every row of the clinical table. A layer of a shifted batch is not heard: the centroids are not shifted."""
    tables, unlike = {}, clinical.index[:0]
    for name, profiles in zip(names, layers, strict=True):
        tables[name] = profiles.values[~profiles.values.index.isin(shifted_in([name], of_batch))]
        unlike = unlike.append(tables[name].index.intersection(profiles.flags.get(f"unlike_cohort:{name}", [])))
    assigned = assigner.assign(tables, clinical.index)
    assigned[clinical.index.isin(unlike)] = np.nan
    return assigned


def tabulate(
    names: list[str],
    of_batch: dict[str, pd.Index],
    clinical: pd.DataFrame,
    *outputs: Prediction | pd.DataFrame | Profiles | Edges | Missing,
) -> pd.DataFrame:
    """The table that users get, from each task's prediction or the subtypes, and the layers and networks behind it.

    `of_batch` has the flags that were given before the patients went through any part.
    """
    patients, tables = clinical.index, []
    used: dict[str, pd.Index] = {}
    flags, missing = dict(of_batch), []
    for name, output in zip(names, outputs, strict=True):
        if isinstance(output, Prediction):
            tables.append(output.columns.add_prefix(f"{name}_"))
            flags |= {f"{flag}:{name}": who for flag, who in output.flags.items()}
        elif isinstance(output, pd.DataFrame):
            tables.append(output.rename(columns={"confidence": "subtype_confidence"}))
        elif isinstance(output, Edges):
            flags[f"no_neighbours:{name}"] = output.patients[~output.linked]
        elif isinstance(output, Missing):  # it comes after its layer, whose count knows no weights
            flags[f"many_missing_features:{name}"] = output.many
            missing.append((f"{name}: " + output.counts + ";").reindex(patients, fill_value=""))
        else:
            flags |= output.flags
            used |= {name: output.values.index} if name else {}
    layers_used = _listed(used, patients)
    flags["no_layers"] = patients[(layers_used == "") & bool(used)]
    for flag, who in of_batch.items():
        flags[flag] = who.union(flags[flag])
        if (blanked := flag.replace("other_scale:", "missing_value:")) != flag and blanked in flags:
            flags[blanked] = flags[blanked].difference(who)
    table = pd.concat(tables, axis=1).assign(layers_used=layers_used)
    if missing:
        table["missing_features"] = np.array(["".join(row)[:-1] for row in zip(*missing, strict=True)], object)
    return table.assign(flags=_listed(flags, patients))


def _listed(members: dict[str, pd.Index], patients: pd.Index) -> np.ndarray:
    """For each patient the names that hold it, joined by semicolons."""
    names = np.array(list(members), object)
    holds = np.array([patients.isin(who) for who in members.values()], bool).reshape(len(names), len(patients))
    return np.array([";".join(names[column]) for column in holds.T], object)


def joined(*tables: pd.DataFrame) -> pd.DataFrame:
    """The predictions of several test sets."""
    return pd.concat(tables).sort_index() if tables else pd.DataFrame(index=pd.Index([], name="sample_id"))


def blank_known(table: pd.DataFrame, trained_on: dict[str, pd.Index], *predictions: Prediction) -> pd.DataFrame:
    """Of the training patients' predictions, only those for a task in which their outcome is unknown."""
    table = table.copy()
    wanted = np.zeros(len(table), bool)
    for (task, known), prediction in zip(trained_on.items(), predictions, strict=True):
        trained = table.index.isin(known)
        for column in prediction.columns:
            table[f"{task}_{column}"] = table[f"{task}_{column}"].mask(trained)
        of_task = {f"{flag}:{task}" for flag in prediction.flags}
        table["flags"] = [
            ";".join(flag for flag in flags.split(";") if not (blanked and flag in of_task))
            for flags, blanked in zip(table["flags"], trained, strict=True)
        ]
        wanted |= ~trained
    return table[wanted]
