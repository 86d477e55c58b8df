"""New patients' tables, carried through a store's fitted parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from psn.engine.running import execute, value_of
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.errors import InputError, suggestion
from psn.explain import sheets
from psn.explain.lookup import Sheets
from psn.pipeline import sheet_steps
from psn.pipeline.parts import CLINICAL, Part, Patients, batches_of
from psn.pipeline.reasons import Reasons, reasons_step
from psn.prepare import adaptation
from psn.readers.cohort import all_patients, check_ids, read_layer
from psn.readers.cohort_settings import ClinicalSettings, LayerSettings
from psn.readers.layers import LayerFile
from psn.readers.settings import Source
from psn.readers.tables import describe, find_columns, read_text_table
from psn.store.folder import Store
from psn.store.manifest import Fit, Manifest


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
        manifest: Manifest,
        layers: Mapping[str, Source],
        clinical: Source | None,
        *,
        adapt: bool = False,
        only: str | None = None,
    ) -> None:
        self.store, self.manifest = store, manifest
        nobody = pd.DataFrame(index=pd.Index([], name="sample_id"))
        self.tables = dict.fromkeys([CLINICAL, *manifest.layers, *map(batches_of, manifest.layers)], nobody)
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

    def _settings(self, trained: dict[str, Any], source: Source) -> dict[str, Any]:
        """A new file is laid out in its own way, but its IDs and replicates are treated as in training."""
        given = source if isinstance(source, dict) else {"path": source}
        inherited = {
            key: value
            for key, value in trained.items()
            if key not in ("sheet", "patients", "decimal", "encoding", "id", "modality")
        }
        return inherited | given

    def _read_layer(self, name: str, source: Source, clinical: pd.DataFrame, adapt: bool) -> None:
        known, trained = self.store.load(self.manifest.layer(name).step), self.manifest.layer_settings[name]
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
        batch, training = table.dropna(how="all"), known[known.index.isin(self.store.load(self.manifest.nodes))]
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
        parts, trained = self.manifest.fit.predictor if self.manifest.fit else [], self.manifest.clinical_settings
        readers = [part.step for part in parts if part.action == "prepare" and part.inputs == [CLINICAL]]
        needed = list(dict.fromkeys(column for key in readers for column in self.store.load(key).inputs_))
        settings = ClinicalSettings(**self._settings(trained, source))
        table = read_text_table(settings, "clinical", likely_id=trained.get("id"))
        at = find_columns(table.columns, needed, describe(settings.path, "clinical"))
        self.tables[CLINICAL] = table.iloc[:, at].set_axis(needed, axis=1)
        return table

    def sheets(self, network: str, exact: bool) -> Sheets:
        """What a look-up shows of these patients in one network."""
        facts, entry, fit = self.tables[CLINICAL], self.manifest.all_networks[network], self.manifest.fit
        ids, cohort = Step.given(facts.index), Step.given(self.store.load(self.manifest.covariates).index)

        def attaching(name: str) -> Part:
            return Part.from_entries(self.manifest.all_networks[name].parts, self.store)

        features = {name: Step.stored(self.store, key) for name, key in entry.features.items()}
        edges = sheet_steps.network_sheet(ids, cohort, attaching(network), features, [self.patients], exact=exact)
        layers = {
            layer: value_of(sheet_steps.layer_sheet(ids, attaching(name), [self.patients]))
            for layer, name in entry.layers.items()
        }
        predictions, flags, reasons = {}, None, {}
        if fit:
            votes = Part.from_entries(fit.predictor, self.store).inputs[1:]
            for (name, task), vote in zip(fit.tasks.items(), votes, strict=False):
                found = value_of(self.patients.through(vote))
                predictions[name] = sheets.prediction_sheet(
                    facts.index, task.voters, [("attached", facts.index)], found
                )
            table, explained = self.predictions(fit, explain=True)
            flags = sheets.flag_sheet(facts.index, table)
            reasons = {name: sheets.reasons_sheet(facts.index, found) for name, found in explained.items()}
        people = sheets.people_sheet(facts, facts.index.to_numpy(str), facts.index[:0], {})
        return Sheets(people, value_of(edges), layers, predictions, flags, reasons)

    def predictions(self, fit: Fit, *, explain: bool = False) -> tuple[pd.DataFrame, dict[str, Reasons]]:
        """The table of predictions and, if asked for, the reasons of each task that has any."""
        predicted = self.patients.through(Part.from_entries(fit.predictor, self.store))
        explained = {
            name: reasons_step(Part.from_entries(task.explainer, self.store), self.patients)
            for name, task in fit.tasks.items()
            if explain and task.explainer
        }
        job = execute([predicted, *explained.values()], space=Workspace(cpu_count()))
        table = job[predicted]
        for flag, who in {"training_patient": self.store.load(fit.trained_on), **self.flags}.items():
            table["flags"] = np.where(
                table.index.isin(who), (f"{flag};" + table["flags"]).str.rstrip(";"), table["flags"]
            )
        return table, {name: job[step] for name, step in explained.items()}
