"""New patients' tables, carried through a store's fitted parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, suggestion
from psn.explain import sheets
from psn.explain.lookup import Sheets
from psn.prepare import adaptation
from psn.readers.layers import LayerFile
from psn.readers.settings import Source
from psn.readers.tables import describe, find_columns, read_text_table
from psn.store.folder import Store
from psn.study.cohort import all_patients, check_ids, read_layer
from psn.study.engine import execute
from psn.study.parts import CLINICAL, Part, Patients, batches_of
from psn.study.schema import ClinicalSettings, LayerSettings
from psn.study.sheet_plan import network_sheets
from psn.study.steps import Step


class Newcomers:
    """Reads and checks the tables once. The store is only read.

    Parameters
    ----------
    adapt
        Map each layer's features onto their training distribution. Then a patient's result depends on its batch.
    only
        Keep this patient alone.
    """

    def __init__(
        self,
        store: Store,
        manifest: dict[str, Any],
        layers: Mapping[str, Source],
        clinical: Source | None,
        *,
        adapt: bool = False,
        only: str | None = None,
    ) -> None:
        self.store, self.manifest = store, manifest
        nobody = pd.DataFrame(index=pd.Index([], name="sample_id"))
        self.tables = dict.fromkeys([CLINICAL, *manifest["layers"], *map(batches_of, manifest["layers"])], nobody)
        self.flags: dict[str, pd.Index] = {}
        listed = nobody if clinical is None else self._read_clinical(clinical)
        for name, source in layers.items():
            self._read_layer(name, source, listed, adapt)
        patients = all_patients(*self.tables.values())
        if not len(patients):
            raise InputError("There are no patients. Give at least one layer, as in --layer NAME=FILE.")
        if only is not None:
            if only not in patients:
                raise InputError(f"The given tables have no patient {only!r}. {suggestion(only, patients)}")
            patients = patients[patients == only]
            self.tables = {name: table[table.index == only] for name, table in self.tables.items()}
        self.tables[CLINICAL] = self.tables[CLINICAL].reindex(patients)
        self.patients = Patients({name: Step.given(table) for name, table in self.tables.items()})

    def _settings(self, trained: dict[str, Any] | None, source: Source) -> dict[str, Any]:
        """A new file is laid out in its own way, but its IDs and replicates are treated as in training."""
        given = source if isinstance(source, dict) else {"path": source}
        own = {
            key: value
            for key, value in (trained or {}).items()
            if key not in ("sheet", "patients", "decimal", "encoding", "id", "modality")
        }
        return own | given

    def _read_layer(self, name: str, source: Source, clinical: pd.DataFrame, adapt: bool) -> None:
        if name not in self.manifest["layers"]:
            raise InputError(f"The study has no layer {name!r}. {suggestion(name, self.manifest['layers'])}")
        trained, known = self.manifest["config"]["layers"][name], self.store.load(self.manifest["layers"][name]["step"])
        settings = LayerSettings.model_validate(
            {"modality": trained["modality"] or name} | self._settings(trained, source)
        )
        file = None if settings.similarity == "gower" else LayerFile(settings, name, trained["id"])
        layer = read_layer(
            name,
            settings,
            file,
            file.orientation(features=list(known.columns)) if file else "",
            clinical,
            known.columns,
        )
        table, self.tables[batches_of(name)] = layer.values, layer.annotations
        self.tables[name], source = table, settings.path
        if len(clinical):
            check_ids(table.index, describe(source, name), clinical.index, "the clinical table")
        if not file:
            return
        batch, training = table.dropna(how="all"), known[known.index.isin(self.store.load(self.manifest["nodes"]))]
        if adapt and len(batch) < adaptation.FEWEST:
            raise InputError(
                f"{describe(source, name)} has {len(batch)} patients, and adapting needs {adaptation.FEWEST} or more. "
                "Add other patients from the same platform."
            )
        if adapt:
            self.tables[batches_of(name)] = layer.annotations[[]]  # which leaves no batch to correct
            self.tables[name], self.flags[f"adapted:{name}"] = adaptation.adapted(table, training), batch.index
        elif len(batch) >= adaptation.FEWEST and not settings.batch and adaptation.is_shifted(batch, training):
            self.flags[f"batch_shift:{name}"] = batch.index

    def _read_clinical(self, source: Source) -> pd.DataFrame:
        """Keeps the covariates, and returns the whole table, which may also name batches."""
        parts, trained = self.manifest.get("predictor", []), self.manifest["config"]["clinical"]
        readers = [part["step"] for part in parts if part["move"] == "prepare" and part["inputs"] == [CLINICAL]]
        needed = list(dict.fromkeys(column for key in readers for column in self.store.load(key).inputs_))
        settings = ClinicalSettings(**self._settings(trained, source))
        table = read_text_table(settings, "clinical", likely_id=trained and trained["id"])
        at = find_columns(table.columns, needed, describe(settings.path, "clinical"))
        self.tables[CLINICAL] = table.iloc[:, at].set_axis(needed, axis=1)
        return table

    def sheets(self, network: str, exact: bool) -> Sheets:
        """What a look-up shows of these patients in one network."""
        facts, entries = self.tables[CLINICAL], self.manifest["networks"]
        ids, cohort = Step.given(facts.index), Step.given(self.store.load(self.manifest["covariates"]).index)

        def made(name: str, sheet: str) -> Any:
            features = {key: Step.stored(self.store, step) for key, step in entries[name]["features"].items()}
            part = Part.from_json(entries[name]["parts"], self.store)
            return _value(network_sheets(ids, cohort, part, features, [self.patients], exact=exact)[sheet])

        predictions, flags = {}, None
        if "predictor" in self.manifest:
            votes = Part.from_json(self.manifest["predictor"], self.store).inputs[1:]
            for (task, entry), vote in zip(self.manifest["tasks"].items(), votes, strict=False):
                found = _value(self.patients.through(vote))
                predictions[task] = sheets.prediction_sheet(
                    facts.index, entry["voters"], [("attached", facts.index)], found
                )
            flags = sheets.flag_sheet(facts.index, self.predictions())
        people = sheets.people_sheet(facts, facts.index.to_numpy(str), facts.index[:0], {})
        layers = {layer: made(own, "layer_sheet") for layer, own in entries[network]["layers"].items()}
        return Sheets(people, made(network, "sheet"), layers, predictions, flags)

    def predictions(self) -> pd.DataFrame:
        table = _value(self.patients.through(Part.from_json(self.manifest["predictor"], self.store)))
        for flag, who in {"training_patient": self.store.load(self.manifest["trained_on"]), **self.flags}.items():
            table["flags"] = np.where(
                table.index.isin(who), (f"{flag};" + table["flags"]).str.rstrip(";"), table["flags"]
            )
        return table


def _value(step: Step) -> Any:
    return execute([step])[step]
