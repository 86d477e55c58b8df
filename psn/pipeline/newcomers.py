"""New patients' tables, carried through a store's fitted parts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from joblib import cpu_count

from psn.engine.running import execute, value_of
from psn.engine.steps import Step
from psn.engine.workspace import Workspace
from psn.errors import InputError, suggestion
from psn.explain import sheets
from psn.explain.lookup import Sheets
from psn.pipeline import batch_check, sheet_steps
from psn.pipeline.parts import CLINICAL, Part, Patients, batches_of
from psn.pipeline.reasons import Reasons, reasons_step
from psn.prepare import adaptation
from psn.prepare.depth import WHOLE_SHARE, whole_share
from psn.readers.cohort import Opened, all_patients, check_ids, choose_samples, open_file, read_layer
from psn.readers.cohort_settings import ClinicalSettings, LayerSettings
from psn.readers.layers import LayerFile
from psn.readers.samples import SampleChoice
from psn.readers.settings import Source
from psn.readers.tables import describe
from psn.readers.text import TextFile, TextTable
from psn.store.folder import Store
from psn.store.manifest import Fit, Manifest

# How tables were read for a store whose config lacks these keys. Its models know no other reading.
_BEFORE_THE_KEYS = {
    "ignored_variants": ["Silent", "Intron", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "IGR", "RNA"],
    "gene_panels": False,
    "normals": True,
    "verbatim": True,
}
_OF_ONE_FILE = ("sheet", "patients", "decimal", "encoding", "id", "modality", "sample_sheet")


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
        self._read(layers, clinical, adapt)
        covariates = self._checked_covariates()
        patients = all_patients(*self.tables.values())
        if not len(patients):
            raise InputError("There are no patients. Give at least one layer, as in --layer NAME=FILE.")
        if only is not None:
            if only not in patients:
                raise InputError(f"The given tables have no patient {only!r}. {suggestion(only, patients)}")
            patients = patients[patients == only]
            self.tables = {name: table[table.index == only] for name, table in self.tables.items()}
        self.facts = self.tables[CLINICAL].reindex(patients)
        self.tables[CLINICAL] = covariates.reindex(patients)
        if manifest.fit:
            self.flags = {"training_patient": store.load(manifest.fit.trained_on), **self.flags}
        flags = Step.given(dict(reversed(self.flags.items())))
        self.patients = Patients({name: Step.given(table) for name, table in self.tables.items()}, flags=flags)

    def _checked_covariates(self) -> pd.DataFrame:
        training = self.store.load(self.manifest.covariates).loc[self.store.load(self.manifest.nodes)]
        codes = self.manifest.clinical_settings.get("categorical", [])
        checked = batch_check.checked_covariates(self.tables[CLINICAL], training, codes)
        self.flags |= checked.flags
        return checked.table

    def _settings(self, trained: dict[str, Any], source: Source) -> dict[str, Any]:
        """A new file is laid out in its own way, but its IDs, samples and values are treated as in training."""
        given = source if isinstance(source, dict) else {"path": source}
        inherited = {key: value for key, value in trained.items() if key not in _OF_ONE_FILE}
        return (_BEFORE_THE_KEYS if trained else {}) | inherited | given

    def _read(self, layers: Mapping[str, Source], clinical: Source | None, adapt: bool) -> None:
        text, trained = None, self.manifest.clinical_settings
        if clinical is not None:
            text = TextFile(ClinicalSettings(**self._settings(trained, clinical)), "clinical", trained.get("id"))
        known = {name: self.store.load(self.manifest.layer(name).step) for name in layers}
        opened = {name: self._open_layer(name, source, known[name].columns) for name, source in layers.items()}
        # Each ID gets its own prediction, whoever else is in the batch. Earlier stores took each table's first sample.
        chooses = all("normals" in settings for settings in self.manifest.layer_settings.values())
        choice = choose_samples(
            [file for _, file in opened.values() if chooses], text if chooses else None, per_donor=False
        )
        listed = self._read_clinical(text, choice) if text else TextTable(pd.DataFrame())
        for name in layers:
            self._read_layer(name, *opened.pop(name), known[name], listed, choice, adapt)

    def _open_layer(self, name: str, source: Source, features: pd.Index) -> tuple[LayerSettings, Opened]:
        trained = self.manifest.layer_settings[name]
        settings = LayerSettings.model_validate(
            {"modality": trained["modality"] or name} | self._settings(trained, source)
        )
        file = open_file(name, settings, trained["id"])
        return settings, (file, file.orientation(features=list(features)) if isinstance(file, LayerFile) else "rows")

    def _read_layer(
        self,
        name: str,
        settings: LayerSettings,
        opened: Opened,
        known: pd.DataFrame,
        clinical: TextTable,
        choice: SampleChoice,
        adapt: bool,
    ) -> None:
        layer = read_layer(settings, *opened, clinical, choice, known.columns)
        table, self.tables[batches_of(name)] = layer.values, layer.annotations
        self.tables[name], source = table, settings.path
        if len(clinical.cells):
            check_ids(table.index, describe(source, name), clinical.cells.index, "the clinical table")
        if settings.similarity == "gower":
            return
        training = known[known.index.isin(self.store.load(self.manifest.nodes))]
        depth, prepared, correction = (self._fitted(action, name) for action in batch_check.PREPARATION)
        if not adapt:
            if depth and whole_share(table.to_numpy()) < WHOLE_SHARE and whole_share(training.to_numpy()) > 0.9:
                raise InputError(
                    f"{describe(source, name)} holds fractions, and the study was trained on raw counts. Give the raw "
                    "counts, or adapt a whole batch."
                )
            checked = batch_check.checked_layer(table, layer.annotations, training, depth, prepared, correction)
            self.tables[name] = checked.table
            self.flags |= checked.flags
            return
        if depth:  # deeper sequencing is no other scale
            table, training = (own.div(depth.size_factors(own), axis=0) for own in (table, training))
        batch = table.dropna(how="all")
        if len(batch) < adaptation.FEWEST:
            raise InputError(
                f"{describe(source, name)} has {len(batch)} patients, and adapting needs {adaptation.FEWEST} or more. "
                "Add other patients from the same platform."
            )
        self.tables[batches_of(name)] = layer.annotations[[]]  # which leaves no batch to correct
        self.tables[name], self.flags[f"adapted:{name}"] = adaptation.adapted(table, training), batch.index

    def _fitted(self, action: str, layer: str) -> Any:
        parts = (part for network in self.manifest.networks.values() for part in network.parts)
        return next((self.store.load(part.step) for part in parts if (part.action, part.name) == (action, layer)), None)

    def _read_clinical(self, file: TextFile, choice: SampleChoice) -> TextTable:
        """Keeps the covariates, and returns the whole table, which may also name batches."""
        parts = self.manifest.fit.predictor if self.manifest.fit else []
        readers = [part.step for part in parts if part.action == "prepare" and part.inputs == [CLINICAL]]
        table = file.read(choice)
        if "verbatim" not in self.manifest.clinical_settings:  # such a store learnt from GEO's second channel
            second = table.cells.filter(regex="_ch2$").rename(columns=lambda name: name.removesuffix("_ch2"))
            table.cells.update(second if file.grid.header[0] == "geo_accession" else second[[]])
        self.tables[CLINICAL] = table.columns(column for key in readers for column in self.store.load(key).inputs_)
        return table

    def sheets(self, network: str, exact: bool) -> Sheets:
        """What a look-up shows of these patients in one network."""
        facts, entry, fit = self.facts, self.manifest.all_networks[network], self.manifest.fit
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
        subtypes = None
        if self.manifest.subtypes:
            assigning = Part.from_entries(self.manifest.subtypes.predictor, self.store).inputs[1]
            subtypes = sheets.subtype_sheet(value_of(self.patients.through(assigning)))
        return Sheets(people, value_of(edges), layers, predictions, flags, reasons, subtypes)

    def with_subtypes(self, predictions: pd.DataFrame | None) -> pd.DataFrame:
        """The tasks' `predictions` with `subtype` and `subtype_confidence`, if the store has subtypes.

        Without any predictions, the subtypes come with the layers used and the flags.
        """
        if not self.manifest.subtypes:
            return predictions
        table = value_of(self.patients.through(Part.from_entries(self.manifest.subtypes.predictor, self.store)))
        table = table.astype({"subtype": "Int64"})
        return table if predictions is None else predictions.join(table[["subtype", "subtype_confidence"]])

    def predictions(self, fit: Fit, *, explain: bool = False) -> tuple[pd.DataFrame, dict[str, Reasons]]:
        """The table of predictions and, if asked for, the reasons of each task that has any."""
        predicted = self.patients.through(Part.from_entries(fit.predictor, self.store))
        explained = {
            name: reasons_step(Part.from_entries(task.explainer, self.store), self.patients)
            for name, task in fit.tasks.items()
            if explain and task.explainer
        }
        job = execute([predicted, *explained.values()], space=Workspace(cpu_count()))
        return job[predicted], {name: job[step] for name, step in explained.items()}
