"""A study's input files, read and joined by patient ID. Every file is read, so that all problems show at once."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from psn.errors import InputError, Problems, examples
from psn.outcomes import Outcome
from psn.prepare.batches import averaged
from psn.readers import sample_files
from psn.readers.cells import fold
from psn.readers.cohort_settings import CohortSettings, LayerSettings, SplitSettings
from psn.readers.genes import genes_of, read_gene_list, read_gmt
from psn.readers.layers import Layer, LayerFile
from psn.readers.samples import SampleChoice
from psn.readers.settings import is_path
from psn.readers.similarities import SimilarityFile
from psn.readers.tables import describe
from psn.readers.text import TextFile, TextTable
from psn.tasks.columns import matches

log = logging.getLogger("psn")


@dataclass
class Cohort:
    """Outcomes are kept apart from everything that a step may read freely."""

    patients: pd.Index
    groups: np.ndarray
    layers: dict[str, Layer]
    covariates: pd.DataFrame
    outcomes: dict[str, Outcome]
    outcome_columns: pd.DataFrame  # as they were written, to show beside neighbours
    described: pd.DataFrame  # shown and tested against subtypes, and no source of any voter
    test: pd.Index
    gene_sets: dict[str, list[str]]  # for enrichment
    pathways: dict[str, dict[str, list[str]]]  # by layer
    notes: list[str] = field(default_factory=list)  # on the clinical table
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # all that the config names; for scoring, never to fit


def all_patients(*tables: pd.DataFrame) -> pd.Index:
    return reduce(pd.Index.union, (table.index.unique() for table in tables)).sort_values().rename("sample_id")


def read_cohort(config: CohortSettings, gene_set_files: list[Path], problems: Problems) -> Cohort:
    """Faults are added to `problems`, and raised here only if they leave no cohort to go on with.

    What the files settle, such as whether a layer holds counts, is written into the layers' settings. So the store
    keeps it, and new patients' files are read alike.
    """
    covariates = config.all_covariates
    outcome_columns = list(dict.fromkeys(column for task in config.tasks.values() for column in task.outcome_columns))
    text, table, where, group, before = None, TextTable(pd.DataFrame()), "", None, len(problems)
    if config.clinical:
        where, group = describe(config.clinical.path, "clinical"), config.clinical.group
        with problems:
            text = TextFile(config.clinical, "clinical")
    files = _open_layers(config, text.ids if text else [], problems)
    # Specimens that the config groups, or that include normal tissue, are meant to be several.
    several = group or any(own.normals for own in filter(None, [config.clinical, *config.layers.values()]))
    choice = choose_samples(files.values(), text, per_donor=not several)
    with problems:
        table = text.read(choice) if text else table
    clinical, layers = table.cells, _read_layers(config, files, table, choice, outcome_columns, problems)
    gene_sets, pathways = {}, {}
    with problems:
        gene_sets = {name: genes for file in gene_set_files for name, genes in read_gmt(file).items()}
        pathways = {name: read_gmt(layer.pathways) for name, layer in config.layers.items() if layer.pathways}
    wanted = [*covariates, *config.described, *(column for task in config.tasks.values() for column in task.columns)]
    wanted += filter(None, [config.split.column if config.split else None, group, config.evaluation.fold_column])
    wanted += [column for task in config.tasks.values() for column in task.review_columns]
    named = {}
    for name in dict.fromkeys(wanted) if len(clinical) else ():
        with problems:
            named[name] = table.column(name, is_outcome=name in outcome_columns)
    if not len(clinical) and not layers:
        problems.check()
    patients = all_patients(*([clinical] if len(clinical) else []), *(layer.values for layer in layers.values()))
    listed, clinical = clinical.index, pd.DataFrame(named, patients, dtype=object)
    groups = (clinical[group].where(clinical[group].notna(), patients) if group in named else patients).to_numpy(str)
    test, outcomes = patients[:0], {}
    if config.split and config.split.column in named:
        with problems:
            test = _test_patients(config.split, clinical.loc[listed], where)
    if len(shared := np.intersect1d(groups[patients.isin(test)], groups[~patients.isin(test)])):
        problems.add(
            f"{where}: {group} {examples(shared)} has specimens among both the training and the test patients. "
            "Put each one's specimens on one side of the split."
        )
    for name, task in config.tasks.items():
        if all(column in named for column in task.columns):
            with problems:
                outcomes[name] = outcome = task.read(clinical, where)
                outcome.group = groups[patients.get_indexer(outcome.patients)]
    if len(problems) > before:
        problems.check()
    tables = clinical[covariates], outcomes, clinical[outcome_columns], clinical[config.described]
    notes = [f"in the clinical table, {note}" for note in table.notes]
    return Cohort(patients, groups, layers, *tables, test, gene_sets, pathways, notes, clinical)


File = LayerFile | TextFile | SimilarityFile
Opened = tuple[File, str]  # a layer's file, and the axis of its patients


def open_file(name: str, settings: LayerSettings, likely_id: str | None = None) -> File:
    if settings.is_precomputed:
        return SimilarityFile(settings, name)
    return (TextFile if settings.similarity == "gower" else LayerFile)(settings, name, likely_id)


def choose_samples(files: Iterable[Opened], clinical: TextFile | None, *, per_donor: bool) -> SampleChoice:
    layers = (file.samples(axis) if isinstance(file, LayerFile) else file.samples for file, axis in files)
    return SampleChoice(layers, clinical.samples if clinical else [], per_donor=per_donor)


def _open_layers(config: CohortSettings, patients: list[str], problems: Problems) -> dict[str, Opened]:
    files, opened = {}, dict[str, Opened]()
    for name, settings in config.layers.items():
        with problems:
            if is_path(settings.path) and Path(settings.path).is_file() and sample_files.is_one_sample(settings):
                raise InputError(
                    f"{settings.path} is one sample's file. Give the folder of all of them, or a pattern such as "
                    "'star/*.tsv'."
                )
            files[name] = open_file(name, settings)
    # Without a clinical table, the patients are the labels that layers share.
    labels = Counter(
        label
        for file in files.values()
        if not (isinstance(file, TextFile) or patients)
        for label in (file.ids("rows") | file.ids("columns") if isinstance(file, LayerFile) else set(file.ids))
    )
    known = patients or [label for label, count in labels.items() if count > 1]
    for name, file in files.items():
        with problems:
            opened[name] = file, file.orientation(known) if isinstance(file, LayerFile) else "rows"
    return opened


def _read_layers(
    config: CohortSettings,
    files: dict[str, Opened],
    clinical: TextTable,
    choice: SampleChoice,
    outcomes: list[str],
    problems: Problems,
) -> dict[str, Layer]:
    layers = {}
    for name in list(files):
        settings = config.layers[name]
        with problems:
            layer = _training_layer(name, settings, files.pop(name), clinical, choice)  # which frees the file's memory
            if len(clinical.cells):
                check_ids(layer.values.index, describe(settings.path, name), clinical.cells.index, clinical.where)
            if leaked := _outcomes_among(layer.values, clinical.cells, outcomes):
                raise InputError(
                    f"{describe(settings.path, name)} holds the outcome {examples(leaked)}, which would give it away. "
                    "List the features to use under the layer's `columns`."
                )
            layers[name], config.layers[name] = layer, settings.model_copy(update=layer.learnt)
    return layers


def _training_layer(
    name: str, settings: LayerSettings, opened: Opened, clinical: TextTable, choice: SampleChoice
) -> Layer:
    """Counts keep the genes that the config leaves out, since these help to measure the depth."""
    if isinstance(opened[0], SimilarityFile):
        return opened[0].read(choice, clinical.cells.index)
    layer = whole = read_layer(settings, *opened, clinical, choice)
    if settings.columns and opened[1] == "columns" and settings.counts is not False:
        with suppress(InputError):  # the other rows need not be numbers
            whole = read_layer(settings.model_copy(update={"columns": None}), *opened, clinical, choice)
    if settings.keep:
        layer = replace(layer, values=_listed_genes(layer.values, name, settings))
    is_numeric = settings.similarity != "gower"
    if is_numeric and (whole.learnt["counts"] if settings.counts == "auto" else settings.counts):
        whole.learnt |= {"counts": True, "columns": list(layer.values) if settings.keep or settings.columns else None}
        if layer.values.shape[1] < whole.values.shape[1]:
            whole.notes.append(f"the {layer.values.shape[1]} listed features are kept once the depth is known")
        return whole
    layer.learnt["counts"] = False
    values = layer.values.to_numpy()
    if (
        is_numeric
        and settings.counts == "auto"
        and np.fmin.reduce(values, None) >= 0
        and np.fmax.reduce(values, None) > 1
    ):
        layer.notes.append("the values do not look like raw counts, and are not normalised for depth")
    return layer


def _outcomes_among(table: pd.DataFrame, clinical: pd.DataFrame, outcomes: list[str]) -> list[str]:
    """Features named like an outcome and fixed by it. The gene MYCN is no leak of a label called MYCN."""
    wanted = set(map(fold, outcomes))
    truths = {
        fold(name): column.reindex(table.index).to_numpy() for name, column in clinical.items() if fold(name) in wanted
    }
    named = [name for name in table if fold(name) in truths]
    return [name for name in named if table[name].groupby(truths[fold(name)]).nunique().max() == 1]


def read_layer(
    settings: LayerSettings,
    file: File,
    axis: str,
    clinical: TextTable,
    choice: SampleChoice,
    among: pd.Index | None = None,
    nodes: pd.Index | None = None,
) -> Layer:
    """With its batch columns, from the layer itself or else from the clinical table.

    `among` are a study's columns: its features or, in a precomputed layer, its patients, of whom `nodes` count.
    """
    if isinstance(file, SimilarityFile):
        assert among is not None
        return file.read_new(choice, among, among.intersection(nodes))
    if isinstance(file, TextFile):
        text = file.read(choice)
        table = text.columns(sorted(settings.columns or text.cells))
        return Layer(table, table[[]], text.notes)
    columns = [*settings.batch, *settings.batch_covariates]
    layer = file.read(axis, settings.columns if among is None else None, among, columns, choice)
    for column in columns:
        if column not in layer.annotations and (among is None or fold(column) in clinical.cells.columns.map(fold)):
            cells = replace(clinical, where=f"{file.where}, like the clinical table,").column(column)
            layer.annotations[column] = cells.reindex(layer.annotations.index).to_numpy()
    if not settings.batch:
        layer.values = averaged(layer.values)
    return layer


def _listed_genes(table: pd.DataFrame, name: str, layer: LayerSettings) -> pd.DataFrame:
    listed = read_gene_list(layer.keep or Path())
    kept = pd.Index(genes_of(table, layer.gene_pattern)).isin(listed) | pd.Index(genes_of(table, None)).isin(listed)
    if not kept.any():
        raise InputError(
            f"{layer.keep} names no feature of {name}: it has {examples(listed, 3)}, the layer {examples(table, 3)}. "
            "If a feature's name holds its gene, say where with `gene_pattern`."
        )
    return table.loc[:, kept]


def check_ids(ids: pd.Index, name: str, clinical: pd.Index, where: str) -> None:
    strangers, remedy = ids.unique().difference(clinical), "Spell them alike, or map them with the table's `ids`."
    if len(strangers) == ids.nunique():
        if re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-", ids[0]):
            remedy = "If these are the GDC's files, put the cart's sample sheet into their folder."
        raise InputError(
            f"{name} and {where} share no patient ID: the first has {examples(ids, 3)}, the second "
            f"{examples(clinical, 3)}. {remedy}"
        )
    unmatched = {fold(patient).lstrip("0"): patient for patient in clinical.difference(ids)} if len(strangers) else {}
    if near := [patient for patient in strangers if fold(patient).lstrip("0") in unmatched]:
        raise InputError(f"{name} has {near[0]!r} where {where} has {unmatched[fold(near[0]).lstrip('0')]!r}. {remedy}")
    if len(strangers):
        log.warning("%s: %s are not in %s, so they have no clinical data.", name, examples(strangers), where)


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
