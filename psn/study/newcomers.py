"""New patients' tables, carried through a store's fitted parts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from psn.errors import InputError, examples, suggestion
from psn.readers.tables import Source, describe, read_table
from psn.store.folder import Store
from psn.study.cohort import all_patients
from psn.study.engine import Step, execute
from psn.study.parts import CLINICAL, Part, Patients


def carry(
    store: Store,
    manifest: dict[str, Any],
    parts: list[dict[str, Any]],
    layers: Mapping[str, Source],
    clinical: Source | None,
) -> Any:
    """The last part's output for the patients in these tables. The store is only read."""
    config, last = manifest["config"], Part.from_json(parts, store)
    tables = {name: pd.DataFrame(index=pd.Index([], name="sample_id")) for name in [CLINICAL, *config["layers"]]}
    for name, source in layers.items():
        if name not in config["layers"]:
            raise InputError(f"The study has no layer {name!r}. {suggestion(name, config['layers'])}")
        settings, known = config["layers"][name], store.load(manifest["layers"][name]["step"]).columns
        tables[name] = read_table(
            source, name, id_column=settings["id"], among=known, text=settings["similarity"] == "gower"
        )
    if clinical is not None:
        readers = [part for part in last.upstream() if part.move == "prepare" and part.inputs == [CLINICAL]]
        needed = [column for part in readers for column in store.load(part.key).inputs_]
        id_column = (config["clinical"] or {}).get("id")
        tables[CLINICAL] = read_table(clinical, "clinical", id_column=id_column, columns=needed, text=True)
        for name, source in layers.items():
            if not tables[name].index.isin(tables[CLINICAL].index).any():
                raise InputError(
                    f"{describe(source, name)} and {describe(clinical, 'clinical')} share no patient ID: the first "
                    f"has {examples(tables[name].index, 3)}, the second {examples(tables[CLINICAL].index, 3)}."
                )
    patients = all_patients(*tables.values())
    if not len(patients):
        raise InputError("There are no patients. Give at least one layer, as in --layer NAME=FILE.")
    tables[CLINICAL] = tables[CLINICAL].reindex(patients)
    step = Patients({name: Step.given(table) for name, table in tables.items()}).through(last)
    return execute([step])[step.key]
