"""A task's shared model as its store keeps it, and the model that a store gives."""

import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from psn.errors import InputError
from psn.pipeline.parts import CLINICAL
from psn.results.contents import Contents
from psn.sharing.card import card
from psn.sharing.file import FORMAT, upgraded
from psn.sharing.model import SharedModel, SharedTask
from psn.sharing.stand_in import StandIn
from psn.sharing.subtypes import SharedSubtypes
from psn.sharing.tables import SharedTable
from psn.tasks.base import Task

# The keys of a layer that say what its values mean. Others, such as paths and the spelling of IDs, stay at home.
_READING = ("similarity", "modality", "layer", "value_column", "absent", "ignored_variants", "normals", "verbatim")
_CLINICAL_READING = ("normals", "verbatim", "categorical")


def packed(task: Task, patients: int, tables: dict[str, SharedTable], vote: StandIn, clinical: StandIn) -> np.ndarray:
    """A model of one task, as the compressed JSON of a model file."""
    shared = SharedTask.model_construct(
        kind=task.kind,
        settings=task.model_dump(mode="json"),
        patients=patients,
        covariates=tables.get(CLINICAL),
        vote=vote,
        clinical=clinical,
    )
    layers = {name: table for name, table in tables.items() if name != CLINICAL}
    return np.frombuffer(zlib.compress(to_json({"format": FORMAT, "layers": layers, "task": shared}), 1), np.uint8)


def shared_model(study: Contents) -> SharedModel:
    manifest, layers, tasks = study.manifest, dict[str, Any](), {}
    if not manifest.fit:
        raise InputError(f"{study.path} holds networks but no fitted tasks. Fit them with `psn run`.")
    for name, entry in manifest.fit.tasks.items():
        if entry.shared is None:
            raise InputError(f"{study.path} was written by a psn that kept no model to share. Run the study again.")
        kept = json.loads(zlib.decompress(study.store.load(entry.shared).tobytes()))
        kept = upgraded({"format": kept["format"], "layers": kept["layers"], "tasks": {name: kept["task"]}})
        layers |= kept["layers"]
        tasks[name] = kept["tasks"][name] | {"held_out": _held_out(study, name)}
    if not layers:
        raise InputError(
            f"All layers of {study.path} are precomputed. Their columns are patients, whom no model file may hold."
        )
    reading: dict[str, dict[str, Any]] = {
        name: {key: manifest.layer_settings[name][key] for key in _READING} | {"gene_panels": {}} for name in layers
    }
    clinical = {key: value for key, value in manifest.clinical_settings.items() if key in _CLINICAL_READING}
    model = SharedModel(card={}, reading=reading, clinical_reading=clinical, layers=layers, tasks=tasks)
    model.subtypes = SharedSubtypes.of(study, model.layers)
    model.card = card(model, manifest)
    return model


def _held_out(study: Contents, task: str) -> dict[str, Any] | None:
    table = study.results.get("shared_model", pd.DataFrame({"task": [], "loss": []})).dropna(subset="loss")
    rows = table[table["task"] == task].drop(columns="task").round(4)
    return json.loads(rows.iloc[0].to_json()) if len(rows) else None
