"""One table's columns as a study's layers and clinical table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from psn.errors import InputError, examples
from psn.networks.pairs import Similarities
from psn.readers.cells import spell
from psn.readers.cohort_settings import LayerSettings
from psn.readers.samples import SampleChoice
from psn.readers.similarities import SimilarityFile
from psn.settings import listed

# Every row is a patient, whatever its ID says of the specimen.
AS_GIVEN = {"patients": "rows", "normals": True}
_NAMES_LOST = "In a Pipeline, keep the names with set_output(transform='pandas')."


def as_table(X: Any) -> pd.DataFrame:
    """With distinct IDs as text."""
    if np.ndim(X) != 2 or hasattr(X, "tocsr"):
        raise InputError(f"X is a {type(X).__name__}. Give a DataFrame or a dense array with a row for each patient.")
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    if table.columns.has_duplicates:
        raise InputError(f"X has several columns named {examples(table.columns[table.columns.duplicated()])}.")
    ids = pd.Series(list(map(spell, table.index)), dtype=object)
    repeat = ids.groupby(ids).cumcount()
    return table.set_axis(pd.Index(ids.where(repeat == 0, ids + " #" + repeat.astype(str)), name="sample_id"))


class Columns:
    """Which columns make each layer, as settled on the training table. See `PatientNetworkModel` for the parameters."""

    def __init__(self, table: pd.DataFrame, layers: Mapping[str, Any] | None, covariates: Sequence[Any]) -> None:
        self.covariates, self.training = list(listed(covariates)), table.index
        self.columns: dict[str, list[Any]] = {}
        self.options: dict[str, dict[str, Any]] = {}
        self.graphs: dict[str, Similarities] = {}
        if layers is None:
            layers = {"features": [name for name in table if name not in self.covariates]}
        if not isinstance(layers, Mapping):
            raise InputError("`layers` must map each layer's name to its columns, as in {'rna': ['TP53', 'MYC']}.")
        for name, given in layers.items():
            options = self.options[name] = dict(given) if isinstance(given, Mapping) else {"columns": given}
            if "path" in options:
                self.graphs[name] = _read_graph(name, options)
                self.options[name] = {key: options[key] for key in options.keys() - {"path", "ids", "value_column"}}
            else:
                self.columns[name] = self._chosen(table, name, options.pop("columns", None))
        batches = (options.get(key, []) for options in self.options.values() for key in ("batch", "batch_covariates"))
        self.clinical = list(dict.fromkeys([*self.covariates, *(name for own in batches for name in listed(own))]))

    def _chosen(self, table: pd.DataFrame, layer: str, given: Any) -> list[Any]:
        names = list(table.filter(regex=given) if isinstance(given, str) else [] if given is None else given)
        if not names:
            raise InputError(f"The layer {layer!r} has no column: X has {examples(table, 3)}. {_NAMES_LOST}")
        similarity, chosen = self.options[layer].get("similarity"), _picked(table, names, f"the layer {layer!r}")
        if similarity == "precomputed":  # the columns of patients who are held out are never read
            by_id = {spell(name): name for name in names}
            if len(lacking := table.index.difference(list(by_id))):
                raise InputError(
                    f"The layer {layer!r} has no column for the patients {examples(lacking)}. Its columns must be "
                    "named as X's rows are, and each ID may come once."
                )
            return [by_id[patient] for patient in table.index]
        if similarity != "gower" and len(text := chosen.infer_objects().select_dtypes(exclude=["number", "bool"]).T):
            raise InputError(
                f"The layer {layer!r} has {text} columns that hold no numbers, such as "
                f"{chosen.infer_objects().select_dtypes(exclude=['number', 'bool']).columns[0]!r}. List them under "
                "`covariates`, or give the layer `similarity: gower`."
            )
        return names

    def clinical_table(self, table: pd.DataFrame) -> pd.DataFrame:
        return _picked(table, self.clinical, "the covariates").rename(columns=spell)

    def layers(self, table: pd.DataFrame) -> dict[str, dict[str, Any]]:
        """Each layer's source, with the options that say how it is laid out."""
        return {name: {"path": self._source(name, table)} | AS_GIVEN for name in self.options}

    def _source(self, layer: str, table: pd.DataFrame) -> Any:
        if graph := self.graphs.get(layer):
            rows = graph.index.isin(table.index)
            if not rows.any():
                raise InputError(
                    f"The network of the layer {layer!r} has none of X's patients: it has {examples(graph.index, 3)}, "
                    f"and X {examples(table.index, 3)}. Index X by the patients' IDs."
                )
            return graph[rows].to(graph.index[graph.index.isin(self.training)])
        values = _picked(table, self.columns[layer], f"the layer {layer!r}")
        if self.options[layer].get("similarity") == "precomputed":
            return Similarities(values.to_numpy(float, na_value=np.nan), table.index, self.training)
        return values


def _picked(table: pd.DataFrame, names: list[Any], role: str) -> pd.DataFrame:
    if lacking := [name for name in names if name not in table.columns]:
        raise InputError(f"X lacks the columns {examples(lacking)} of {role}. {_NAMES_LOST}")
    return table[names]


def _read_graph(name: str, options: dict[str, Any]) -> Similarities:
    if options.get("similarity") != "precomputed":
        raise InputError(f"The layer {name!r} has a `path`, which is for `similarity: precomputed`. Give `columns`.")
    try:
        settings = LayerSettings.model_validate(options | AS_GIVEN)
    except ValidationError as error:
        raise InputError(f"The layer {name!r}: {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from None
    found = SimilarityFile(settings, name).read(SampleChoice([], per_donor=False)).similarities
    assert found
    return found
