"""New patients' tables, carried through a store's fitted parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples, suggestion
from psn.explain import sheets
from psn.explain.lookup import Sheets
from psn.prepare import adaptation
from psn.readers.tables import Source, describe, read_table
from psn.store.folder import Store
from psn.study.cohort import all_patients
from psn.study.engine import Step, execute
from psn.study.parts import CLINICAL, Part, Patients
from psn.study.sheet_plan import network_sheets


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
        self.tables = dict.fromkeys([CLINICAL, *manifest["layers"]], nobody)
        self.flags: dict[str, pd.Index] = {}
        for name, source in layers.items():
            self._read_layer(name, source, adapt)
        if clinical is not None:
            self._read_clinical(clinical, layers)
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

    def _read_layer(self, name: str, source: Source, adapt: bool) -> None:
        if name not in self.manifest["layers"]:
            raise InputError(f"The study has no layer {name!r}. {suggestion(name, self.manifest['layers'])}")
        settings, known = (
            self.manifest["config"]["layers"][name],
            self.store.load(self.manifest["layers"][name]["step"]),
        )
        is_text = settings["similarity"] == "gower"
        table = self.tables[name] = read_table(
            source, name, id_column=settings["id"], among=known.columns, text=is_text
        )
        if is_text:
            return
        batch, training = table.dropna(how="all"), known[known.index.isin(self.store.load(self.manifest["nodes"]))]
        if adapt and len(batch) < adaptation.FEWEST:
            raise InputError(
                f"{describe(source, name)} has {len(batch)} patients, and adapting needs {adaptation.FEWEST} or more. "
                "Add other patients from the same platform."
            )
        if adapt:
            self.tables[name], self.flags[f"adapted:{name}"] = adaptation.adapted(table, training), batch.index
        elif len(batch) >= adaptation.FEWEST and adaptation.is_shifted(batch, training):
            self.flags[f"batch_shift:{name}"] = batch.index

    def _read_clinical(self, source: Source, layers: Mapping[str, Source]) -> None:
        parts = self.manifest.get("predictor", [])
        readers = [part["step"] for part in parts if part["move"] == "prepare" and part["inputs"] == [CLINICAL]]
        needed = [column for key in readers for column in self.store.load(key).inputs_]
        id_column = (self.manifest["config"]["clinical"] or {}).get("id")
        table = self.tables[CLINICAL] = read_table(source, "clinical", id_column=id_column, columns=needed, text=True)
        for name, layer in layers.items():
            if not self.tables[name].index.isin(table.index).any():
                raise InputError(
                    f"{describe(layer, name)} and {describe(source, 'clinical')} share no patient ID: the first "
                    f"has {examples(self.tables[name].index, 3)}, the second {examples(table.index, 3)}."
                )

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
    return execute([step])[step.key]
