"""A grid of numbers becomes a layer: patients in rows, and both axes sorted so that file order never matters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.readers import cbioportal
from psn.readers.cells import MISSING, fold, to_numbers
from psn.readers.formats import mutation_calls, read_grid
from psn.readers.settings import TableSettings, is_path
from psn.readers.tables import PATIENT_HEADINGS, SUMMARY_ROWS, describe, find_columns, id_column, patient_rows

_FEATURE_HEADINGS = {
    "hugosymbol",
    "gene",
    "genes",
    "geneid",
    "genename",
    "genesymbol",
    "symbol",
    "idref",
    "probe",
    "probeid",
    "feature",
    "ensemblid",
    "entrezgeneid",
    "compositeelementref",
}
_NUMERIC_ANNOTATIONS = {
    "entrezgeneid",
    "entrezid",
    "entrez",
    "geneid",
    "locusid",
    "chr",
    "chromosome",
    "start",
    "end",
    "length",
    "genelength",
}


@dataclass
class Layer:
    """A layer as it was read. Rows that are to be averaged after batch correction still repeat."""

    values: pd.DataFrame
    annotations: pd.DataFrame  # the columns that were asked for as text, row by row
    notes: list[str]


class LayerFile:
    """A numeric table, read but not yet turned so that patients are rows."""

    def __init__(self, table: TableSettings, role: str, likely_id: str | None = None) -> None:
        self.table, self.where = table, describe(table.path, role)
        calls = mutation_calls(Path(table.path), table.encoding) if is_path(table.path) else None
        self.grid = calls or read_grid(table, self.where, as_text=False)
        self.renamed = cbioportal.patients_of_samples(table.path)
        self.known: Collection[str] = ()
        self.label = id_column(self.grid, table.id, self.where, likely_id)

    def names(self, axis: str) -> list[str]:
        """The labels of the rows or of the columns."""
        return (
            list(self.grid.text[:, self.label])
            if axis == "rows"
            else self.grid.header[: self.label] + self.grid.header[self.label + 1 :]
        )

    def ids(self, axis: str) -> set[str]:
        return {self.table.ids.apply(self.renamed.get(name, name)) for name in self.names(axis)}

    def orientation(self, patients: Collection[str] = (), features: Collection[str] = ()) -> str:
        """Whether patients are in the rows or the columns, by which labels are known as what."""
        self.known = patients
        if patients:  # an ID in another letter case is the same patient
            spelled, exact = {own.casefold(): own for own in patients}, set(patients)
            for name in [*self.names("rows"), *self.names("columns")] if len(spelled) == len(exact) else ():
                if name not in exact and name.casefold() in spelled:
                    self.renamed.setdefault(name, spelled[name.casefold()])
        for stated in (self.table.patients, self.grid.patients):
            if stated != "auto":
                return stated
        known, width = set(features or patients), len(self.grid.header) - 1
        rows, columns = (
            len(known.intersection(self.names(axis) if features else self.ids(axis))) for axis in ("rows", "columns")
        )
        rows, columns = (columns, rows) if features else (rows, columns)
        heading = fold(self.grid.header[self.label])
        if bool(rows) != bool(columns):
            return "rows" if rows else "columns"
        if heading in _FEATURE_HEADINGS:
            return "columns"
        is_frame, is_tall = not is_path(self.table.path), len(self.grid.text) >= max(1000, 5 * width)
        # Xena heads its column of genes "sample", so that word settles nothing.
        if (
            is_frame
            or (heading in PATIENT_HEADINGS and heading != "sample")
            or (not rows and (known or not is_tall) and (known or heading != "sample"))
        ):
            return "rows"
        raise InputError(
            f"{self.where}: its IDs do not show whether patients are in rows or in columns. Set its `patients`."
        )

    def read(
        self,
        axis: str,
        wanted: Sequence[str] | None = None,
        among: pd.Index | None = None,
        annotations: Sequence[str] = (),
    ) -> Layer:
        """`wanted` features must all be there. Of those `among` a study's some must be, and the others are left out."""
        grid, where, notes = self.grid, self.where, []
        values, columns, words, dropped = self._numbers(axis, annotations)
        rows, names = np.array(self.names("rows"), object), np.array(grid.header, object)[columns]
        if axis == "columns":
            self._check_feature_names(rows)
            if len(
                entrez := np.flatnonzero([fold(name) == "entrezgeneid" for name in grid.header[: grid.text.shape[1]]])
            ):
                rows = np.where(np.isin(rows, ["", "NA"]), grid.text[:, entrez[0]], rows)
            values, rows, names, words = values.T, names, rows, [(column, row, word) for row, column, word in words]
        order, ids = patient_rows(list(rows), self.table, where, self.renamed)
        kept, labels = self._features(names, wanted, among)
        if among is not None and len(wordy := among.intersection(dropped)):
            raise InputError(
                f"{where}: the study's feature {examples(wordy)} holds text and no number. Leave unknown cells empty."
            )
        if dropped:
            notes.append(f"left out the annotation columns {examples(dropped)}")
        if nameless := np.count_nonzero(names == ""):
            notes.append(f"left out {nameless} features without a name")
        used = set(kept.tolist())
        for row, column, word in words:
            if column in used:
                raise InputError(
                    f"{where}: column {names[column]!r} holds {word!r} for patient {rows[row]!r}, which is not a "
                    "number. Leave unknown cells empty; for a table of categories set `similarity: gower`."
                )
        values = _reordered(values, order, kept)
        if np.isinf(values).any():
            infinite = np.argwhere(np.isinf(values))
            raise InputError(
                f"{where}: column {labels[infinite[0, 1]]!r} is infinite for patient {ids[infinite[0, 0]]!r}. "
                "If that is the logarithm of 0, add a pseudocount first."
            )
        table = pd.DataFrame(values, ids, labels, copy=False)
        if labels.has_duplicates:
            notes.append(f"averaged the repeats of {labels[labels.duplicated()].nunique()} feature names")
            table = table.T.groupby(level=0).mean().T
        if ids.has_duplicates:
            notes.append(f"averaged the replicates of {ids[ids.duplicated()].nunique()} patients")
        own = {
            name: self._text(int(at))[order]
            for name in annotations
            if axis == "rows"
            for at in np.flatnonzero(np.array(grid.header) == name)
        }
        return Layer(table, pd.DataFrame(own, ids, dtype=object).replace(dict.fromkeys(MISSING, None)), notes)

    def _check_feature_names(self, names: np.ndarray) -> None:
        if len(names) and fold(names[-1]) in SUMMARY_ROWS:
            raise InputError(f"{self.where}: {names[-1]!r} looks like a summary and not like a feature. Delete it.")
        if not self.table.id and self.grid.header[self.label] in self.known:
            raise InputError(f"{self.where} has no column that names the features. Add one in front.")

    def _text(self, at: int) -> np.ndarray:
        leading = self.grid.text.shape[1]
        return (
            self.grid.text[:, at]
            if at < leading
            else np.array([f"{value:.15g}" for value in self.grid.numbers[:, at - leading]], object)
        )

    def _numbers(
        self, axis: str, annotations: Sequence[str]
    ) -> tuple[np.ndarray, list[int], list[tuple[int, int, str]], list[str]]:
        """The values, their positions in the header, the cells that are no numbers, and the columns left out."""
        grid, leading = self.grid, self.grid.text.shape[1]
        parsed, dropped, columns, words = [], [], list[int](), list[tuple[int, int, str]]()
        for at, name in enumerate(grid.header[:leading]):
            if at == self.label or name in annotations:
                continue
            numbers, wordy = to_numbers(grid.text[:, at], grid.decimal)
            if (wordy.any() and np.isnan(numbers).all()) or (axis == "columns" and fold(name) in _NUMERIC_ANNOTATIONS):
                dropped.append(name)
            elif name or not np.isnan(numbers).all():
                words += [(row, len(columns), grid.text[row, at]) for row in np.flatnonzero(wordy).tolist()]
                parsed.append(numbers)
                columns.append(at)
        rest = np.ones(grid.numbers.shape[1], bool)
        for at, name in enumerate(grid.header[leading:]):
            if at < 20 and axis == "columns" and fold(name) in _NUMERIC_ANNOTATIONS:
                dropped.append(name)
                rest[at] = False
            elif name in annotations or (not name and np.isnan(grid.numbers[:, at]).all()):
                rest[at] = False
        moved = len(columns) + np.cumsum(rest) - 1
        words += [(row, moved[column], word) for row, column, word in grid.words if rest[column]]
        first = int(rest.argmax()) if rest.any() else len(rest)
        values = grid.numbers[:, first:] if rest[first:].all() else grid.numbers[:, rest]
        return (
            np.column_stack([*parsed, values]) if parsed else values,
            columns + (leading + np.flatnonzero(rest)).tolist(),
            words,
            dropped,
        )

    def _features(
        self, names: np.ndarray, wanted: Sequence[str] | None, among: pd.Index | None
    ) -> tuple[np.ndarray, pd.Index]:
        labels = pd.Index(list(names))
        if wanted is not None:
            distinct = labels.unique()
            kept = labels.isin(distinct[find_columns(distinct, wanted, self.where)])
        elif among is not None:
            if not (known := labels.isin(among)).all():  # a name in another letter case is the same feature
                folded = pd.Series(among, among.map(fold))[~among.isin(labels)]
                labels = labels.where(known, labels.map(fold).map(folded[~folded.index.duplicated(False)]).fillna(""))
            if not (kept := labels.isin(among)).any():
                raise InputError(
                    f"{self.where} has none of the study's features: it has {examples(names, 3)}, the study "
                    f"{examples(among, 3)}. Name the features as in training."
                )
        elif not (kept := labels != "").any():
            raise InputError(
                f"{self.where} has no column of numbers. For a table of categories set `similarity: gower`."
            )
        order = np.flatnonzero(kept)[labels[kept].argsort(kind="stable")]
        return order, labels[order]


def _reordered(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One copy, column by column as pandas keeps it, gathered along whichever axis is contiguous."""
    result = np.empty((len(rows), len(columns)), order="F")
    source, target, outer, inner = (
        (values, result, rows, columns)
        if values.strides[1] <= values.strides[0]
        else (values.T, result.T, columns, rows)
    )
    height = max(2**16 // max(source.shape[1], 1), 1)
    for start in range(0, len(outer), height):
        target[start : start + height] = source[outer[start : start + height]].take(inner, axis=1)
    return result
