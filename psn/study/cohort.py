"""A study's input files, read and joined by patient ID."""

import logging
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.outcomes import Outcome
from psn.readers.genes import genes_of, read_gene_list, read_gmt
from psn.readers.outcomes import matches, read_labels, read_survival
from psn.readers.tables import describe, read_table
from psn.study.schema import Config, LayerSettings, SplitSettings, TaskSettings

log = logging.getLogger("psn")


@dataclass
class Cohort:
    """Outcomes are kept apart from everything that a step may read freely."""

    patients: pd.Index
    groups: np.ndarray
    layers: dict[str, pd.DataFrame]
    covariates: pd.DataFrame
    outcomes: dict[str, Outcome]
    outcome_columns: pd.DataFrame  # as they were written, to show beside neighbours
    test: pd.Index
    gene_sets: dict[str, list[str]]  # for enrichment
    pathways: dict[str, dict[str, list[str]]]  # by layer


def all_patients(*tables: pd.DataFrame) -> pd.Index:
    return reduce(pd.Index.union, (table.index for table in tables)).sort_values().rename("sample_id")


def read_cohort(config: Config) -> Cohort:
    own = (name for task in config.tasks for name in config.covariates_of(task))
    covariates = list(dict.fromkeys([*(config.clinical.covariates if config.clinical else []), *own]))
    outcome_columns = list(dict.fromkeys(column for task in config.tasks.values() for column in task.columns))
    layers = {name: _read_layer(name, layer) for name, layer in config.layers.items()}
    group = config.clinical.group if config.clinical else None
    if config.clinical:
        markers = [config.split, *(task.subgroup for task in config.tasks.values())]
        wanted = [
            *covariates,
            *outcome_columns,
            *(marker.column for marker in markers if marker),
            *filter(None, [group]),
        ]
        where = describe(config.clinical.path, "clinical")
        clinical = read_table(config.clinical.path, "clinical", id_column=config.clinical.id, columns=wanted, text=True)
        for name, table in layers.items():
            _check_layer(table, describe(config.layers[name].path, name), clinical, where, outcome_columns)
    else:
        where, clinical = "", pd.DataFrame(index=all_patients(*layers.values()))
    test = _test_patients(config.split, clinical, where) if config.split else clinical.index[:0]
    patients = all_patients(clinical, *layers.values())
    clinical = clinical.reindex(patients)
    groups = (clinical[group].fillna(patients.to_series()) if group else patients).to_numpy(str)
    if len(shared := np.intersect1d(groups[patients.isin(test)], groups[~patients.isin(test)])):
        raise InputError(
            f"{where}: {group} {examples(shared)} has specimens among both the training and the test patients. "
            "Put each one's specimens on one side of the split."
        )
    outcomes = {name: _read_outcome(task, clinical, groups, where) for name, task in config.tasks.items()}
    gene_sets = {name: genes for file in config.enrichment.gene_sets for name, genes in read_gmt(file).items()}
    pathways = {name: read_gmt(layer.pathways) for name, layer in config.layers.items() if layer.pathways}
    return Cohort(
        patients, groups, layers, clinical[covariates], outcomes, clinical[outcome_columns], test, gene_sets, pathways
    )


def _read_layer(name: str, layer: LayerSettings) -> pd.DataFrame:
    table = read_table(layer.path, name, id_column=layer.id, columns=layer.columns, text=layer.similarity == "gower")
    if layer.keep is None:
        return table
    listed = read_gene_list(layer.keep)
    kept = pd.Index(genes_of(table, layer.gene_pattern)).isin(listed) | pd.Index(genes_of(table, None)).isin(listed)
    if not kept.any():
        raise InputError(
            f"{layer.keep} names no feature of {name}: it has {examples(listed, 3)}, the layer {examples(table, 3)}. "
            "If a feature's name holds its gene, say where with `gene_pattern`."
        )
    return table.loc[:, kept]


def _read_outcome(task: TaskSettings, clinical: pd.DataFrame, groups: np.ndarray, where: str) -> Outcome:
    outcome: Outcome
    if task.label:
        outcome = read_labels(clinical[task.label], where)
    else:
        outcome = read_survival(clinical[task.time], clinical[task.event], task.event_value, where)
        if task.subgroup:
            column = clinical.loc[outcome.patients, task.subgroup.column]
            outcome.subgroup = np.where(column.isna(), -1, matches(column, task.subgroup.value)).astype(np.int8)
            if not (outcome.subgroup == 1).any():
                raise InputError(
                    f"{where}: column {column.name!r} holds {examples(column.dropna().unique())}, and never the "
                    f"subgroup's value {task.subgroup.value!r}."
                )
    outcome.group = groups[clinical.index.get_indexer(outcome.patients)]
    return outcome


def _test_patients(split: SplitSettings, clinical: pd.DataFrame, where: str) -> pd.Index:
    column = clinical[split.column]
    test = clinical.index[matches(column, split.test)]
    if not 0 < len(test) < len(clinical):
        raise InputError(
            f"{where}: column {column.name!r} holds {examples(column.dropna().unique())}, and split.test is "
            f"{split.test!r}. It must pick some of the patients, but not all."
        )
    if len(blank := clinical.index[column.isna()]):
        log.warning("%s: %s is blank for %s, who count as training patients.", where, column.name, examples(blank))
    return test


def _check_layer(table: pd.DataFrame, name: str, clinical: pd.DataFrame, where: str, outcomes: list[str]) -> None:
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
