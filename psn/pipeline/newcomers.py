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
from psn.networks.pairs import Similarities
from psn.pipeline import batch_check, sheet_steps
from psn.pipeline.new_tables import check_can_adapt, check_counts, everyone_in, read_new_tables
from psn.pipeline.parts import CLINICAL, Part, Patients, batches_of, similarities_of
from psn.pipeline.reasons import Reasons, reasons_step
from psn.prepare import adaptation
from psn.prepare.depth import are_whole
from psn.readers.settings import Source
from psn.readers.text import TextTable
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
        self.tables |= dict.fromkeys(map(similarities_of, manifest.layers), Similarities.of_nobody())
        self.flags: dict[str, pd.Index] = {}
        self.as_read: dict[str, pd.DataFrame] = {}
        self._read(layers, clinical, adapt)
        covariates = self._checked_covariates()
        patients = everyone_in(*self.tables.values())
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

    def _read(self, layers: Mapping[str, Source], clinical: Source | None, adapt: bool) -> None:
        known = {name: self.store.load(self.manifest.layer(name).step) for name in layers}
        trained = self.manifest.layer_settings, self.manifest.clinical_settings
        features = {name: table.columns for name, table in known.items()}
        nodes = self.store.load(self.manifest.nodes)
        new = read_new_tables(layers, clinical, *trained, features, self.take_covariates, nodes)
        for name, layer in new.layers.items():
            self.tables[name] = self.as_read[name] = layer.values
            self.tables[batches_of(name)] = layer.annotations
            if layer.similarities:  # which have no features to shift or adapt
                self.tables[similarities_of(name)] = layer.similarities
            elif self.manifest.layer_settings[name]["similarity"] != "gower":
                training = known[name][known[name].index.isin(nodes)]
                (self._adapt if adapt else self._check)(name, training, new.where[name])

    def _check(self, name: str, training: pd.DataFrame, where: str) -> None:
        depth, prepared, correction = (self._fitted(action, name) for action in batch_check.PREPARATION)
        table, annotations = self.tables[name], self.tables[batches_of(name)]
        if depth and are_whole(training):
            check_counts(table, where)
        checked = batch_check.checked_layer(table, annotations, training, depth, prepared, correction)
        self.tables[name] = checked.table
        self.flags |= checked.flags

    def _adapt(self, name: str, training: pd.DataFrame, where: str) -> None:
        table = self.tables[name]
        if depth := self._fitted("normalize", name):  # deeper sequencing is no other scale
            table, training = (own.div(depth.size_factors(own), axis=0) for own in (table, training))
        check_can_adapt(table, where)
        self.tables[batches_of(name)] = self.tables[batches_of(name)][[]]  # which leaves no batch to correct
        self.tables[name], self.flags[f"adapted:{name}"] = (
            adaptation.adapted(table, training),
            table.dropna(how="all").index,
        )

    def _fitted(self, action: str, layer: str) -> Any:
        parts = [part for network in self.manifest.networks.values() for part in network.parts]
        parts += self.manifest.fit.predictor if self.manifest.fit else []
        return next((self.store.load(part.step) for part in parts if (part.action, part.name) == (action, layer)), None)

    def take_covariates(self, table: TextTable) -> TextTable:
        """Keeps the covariates, and returns the whole table, which may also name batches."""
        parts = self.manifest.fit.predictor if self.manifest.fit else []
        readers = [part.step for part in parts if part.action == "prepare" and part.inputs == [CLINICAL]]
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
