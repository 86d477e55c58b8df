"""Reading new patients' files as the training patients' were read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from psn.errors import InputError
from psn.prepare import adaptation
from psn.prepare.depth import WHOLE_SHARE, whole_share
from psn.readers.cohort import Opened, all_patients, check_ids, choose_samples, open_file, read_layer
from psn.readers.cohort_settings import ClinicalSettings, LayerSettings
from psn.readers.layers import Layer, LayerFile
from psn.readers.settings import Source
from psn.readers.tables import describe
from psn.readers.text import TextFile, TextTable

# How tables were read for a store whose config lacks these keys. Its models know no other reading.
_BEFORE_THE_KEYS = {
    "ignored_variants": ["Silent", "Intron", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "IGR", "RNA"],
    "gene_panels": False,
    "normals": True,
    "verbatim": True,
}
_OF_ONE_FILE = ("sheet", "patients", "decimal", "encoding", "id", "modality", "sample_sheet")
Trained = Mapping[str, Any]  # a table's section of the config, as training resolved it
Arranging = Callable[[TextTable], TextTable]


@dataclass(eq=False)
class NewTables:
    """`clinical` is the whole table, if one was given. `where` is what messages call each layer's file."""

    clinical: TextTable | None
    layers: dict[str, Layer]
    where: dict[str, str]


def read_new_tables(
    layers: Mapping[str, Source],
    clinical: Source | None,
    trained_layers: Mapping[str, Trained],
    trained_clinical: Trained,
    features: Mapping[str, pd.Index],
    arranged: Arranging | None = None,
    nodes: pd.Index | None = None,
) -> NewTables:
    """`features` are the columns that each given layer had in training. The clinical table is `arranged` first.

    A precomputed layer also needs the graph's `nodes`.
    """
    text = None
    if clinical is not None:
        text = TextFile(
            ClinicalSettings(**_settings(trained_clinical, clinical)), "clinical", trained_clinical.get("id")
        )
    opened = {name: _open_layer(name, source, trained_layers[name], features[name]) for name, source in layers.items()}
    # Each ID gets its own prediction, whoever else is in the batch. Earlier stores took each table's first sample.
    chooses = all("normals" in settings for settings in trained_layers.values())
    choice = choose_samples(
        [file for _, file in opened.values() if chooses], text if chooses else None, per_donor=False
    )
    listed = text.read(choice) if text else TextTable(pd.DataFrame())
    if text and "verbatim" not in trained_clinical:  # such a store learnt from GEO's second channel
        second = listed.cells.filter(regex="_ch2$").rename(columns=lambda name: name.removesuffix("_ch2"))
        listed.cells.update(second if text.grid.header[0] == "geo_accession" else second[[]])
    listed = arranged(listed) if text and arranged else listed
    found = NewTables(listed if text else None, {}, {})
    for name in layers:
        settings, file = opened.pop(name)  # which frees the file's memory
        found.layers[name] = read_layer(settings, *file, listed, choice, features[name], nodes)
        found.where[name] = describe(settings.path, name)
        if len(listed.cells):
            check_ids(found.layers[name].values.index, found.where[name], listed.cells.index, "the clinical table")
    return found


def everyone_in(*tables: pd.DataFrame) -> pd.Index:
    if not len(patients := all_patients(*tables)):
        raise InputError("There are no patients. Give at least one layer, as in --layer NAME=FILE.")
    return patients


def check_counts(table: pd.DataFrame, where: str) -> None:
    """For a layer that was trained on whole counts."""
    if whole_share(table.to_numpy()) < WHOLE_SHARE:
        raise InputError(
            f"{where} holds fractions, and the study was trained on raw counts. Give the raw counts, or adapt a "
            "whole batch."
        )


def check_can_adapt(table: pd.DataFrame, where: str) -> None:
    if (patients := len(table.dropna(how="all"))) < adaptation.FEWEST:
        raise InputError(
            f"{where} has {patients} patients, and adapting needs {adaptation.FEWEST} or more. "
            "Add other patients from the same platform."
        )


def _settings(trained: Trained, source: Source) -> dict[str, Any]:
    """A new file is laid out in its own way, but its IDs, samples and values are treated as in training."""
    given = source if isinstance(source, dict) else {"path": source}
    inherited = {key: value for key, value in trained.items() if key not in _OF_ONE_FILE}
    return (_BEFORE_THE_KEYS if trained else {}) | inherited | given


def _open_layer(name: str, source: Source, trained: Trained, features: pd.Index) -> tuple[LayerSettings, Opened]:
    settings = LayerSettings.model_validate({"modality": trained["modality"] or name} | _settings(trained, source))
    file = open_file(name, settings, trained.get("id"))
    return settings, (file, file.orientation(features=list(features)) if isinstance(file, LayerFile) else "rows")
