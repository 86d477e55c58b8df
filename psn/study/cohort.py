"""A study's input files, read and joined by patient ID."""

import logging
from dataclasses import dataclass
from functools import reduce

import pandas as pd

from psn.errors import InputError, examples
from psn.outcomes import Outcome
from psn.readers.outcomes import matches, read_labels, read_survival
from psn.readers.tables import describe, read_table
from psn.study.schema import Config

log = logging.getLogger("psn")


@dataclass
class Cohort:
    """Outcomes are kept apart from everything that a step may read freely."""

    patients: pd.Index
    layers: dict[str, pd.DataFrame]
    covariates: pd.DataFrame
    outcomes: dict[str, Outcome]
    outcome_columns: pd.DataFrame  # as they were written, to show beside neighbours
    test: pd.Index


def all_patients(*tables: pd.DataFrame) -> pd.Index:
    return reduce(pd.Index.union, (table.index for table in tables)).sort_values().rename("sample_id")


def read_cohort(config: Config) -> Cohort:
    covariates = [*(config.clinical.covariates if config.clinical else [])]
    covariates = list(
        dict.fromkeys(covariates + [name for task in config.tasks for name in config.covariates_of(task)])
    )
    outcome_columns = list(dict.fromkeys(column for task in config.tasks.values() for column in task.columns))
    layers = {
        name: read_table(
            layer.path, name, id_column=layer.id, columns=layer.columns, text=layer.similarity == "gower"
        )
        for name, layer in config.layers.items()
    }
    if config.clinical:
        wanted = [*covariates, *outcome_columns, *([config.split.column] if config.split else [])]
        where = describe(config.clinical.path, "clinical")
        clinical = read_table(
            config.clinical.path, "clinical", id_column=config.clinical.id, columns=wanted, text=True
        )
        for name, table in layers.items():
            _check_layer(table, describe(config.layers[name].path, name), clinical, where, outcome_columns)
    else:
        where, clinical = "", pd.DataFrame(index=all_patients(*layers.values()))
    patients = all_patients(clinical, *layers.values())
    outcomes: dict[str, Outcome] = {
        name: read_labels(clinical[task.label], where)
        if task.label
        else read_survival(clinical[task.time], clinical[task.event], task.event_value, where)
        for name, task in config.tasks.items()
    }
    test = patients[:0]
    if config.split:
        column = clinical[config.split.column]
        test = clinical.index[matches(column, config.split.test)]
        if not 0 < len(test) < len(clinical):
            raise InputError(
                f"{where}: column {column.name!r} holds {examples(column.dropna().unique())}, and split.test is "
                f"{config.split.test!r}. It must pick some of the patients, but not all."
            )
        if column.isna().any():
            log.warning(
                "%s: %s is blank for %s, who count as training patients.",
                where,
                column.name,
                examples(clinical.index[column.isna()]),
            )
    clinical = clinical.reindex(patients)
    return Cohort(patients, layers, clinical[covariates], outcomes, clinical[outcome_columns], test)


def _check_layer(
    table: pd.DataFrame, name: str, clinical: pd.DataFrame, where: str, outcomes: list[str]
) -> None:
    strangers = table.index.difference(clinical.index)
    if len(strangers) == len(table):
        raise InputError(
            f"{name} and {where} share no patient ID: the first has {examples(table.index, 3)}, the second "
            f"{examples(clinical.index, 3)}. Patients must be in rows, with the same IDs in every file."
        )
    if len(strangers):
        log.warning("%s: %s are not in %s, so they have no outcome.", name, examples(strangers), where)
    if len(leaked := table.columns.intersection(outcomes)):
        raise InputError(
            f"{name} holds the outcome {examples(leaked)}, which would give it away. List the features to "
            "use under the layer's `columns`."
        )
