"""A grid of numbers becomes a layer: patients in rows, and both axes sorted so that file order never matters."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from psn.errors import InputError, examples, suggestion
from psn.networks.pairs import Similarities
from psn.prepare.depth import are_counts
from psn.readers import panels
from psn.readers.cells import FEATURE_HEADINGS, GAPS, MISSING, PATIENT_HEADINGS, fold, to_numbers
from psn.readers.listings import edge_ends
from psn.readers.names import COUNT_SUMMARIES, real_features, respelled
from psn.readers.samples import Sample, SampleChoice, of_barcode, select
from psn.readers.settings import TableSettings, is_path
from psn.readers.sources import open_layer
from psn.readers.tables import SUMMARY_ROWS, check_patient_labels, describe, first_spelling, id_column, patient_rows

log = logging.getLogger("psn")

_ARM_CALLS = {"gain": 1.0, "loss": -1.0, "unchanged": 0.0}  # cBioPortal's, for chromosome arms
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
    "name",
    "description",
    "url",
    "cytoband",
}


@dataclass
class Layer:
    """A layer as it was read. Rows that are to be averaged after batch correction still repeat."""

    values: pd.DataFrame
    annotations: pd.DataFrame  # the columns that were asked for as text, row by row
    notes: list[str]
    learnt: dict[str, Any] = field(default_factory=dict)  # settings by which new patients' files are to be read
    similarities: Similarities | None = None  # of a precomputed layer, whose `values` then only say who has it


class LayerFile:
    """A numeric table, read but not yet turned so that patients are rows."""

    def __init__(self, table: TableSettings, role: str, likely_id: str | None = None) -> None:
        self.table, self.where = table, describe(table.path, role)
        self.grid, self.panels = open_layer(table, self.where)
        self.renamed: dict[str, str] = {}
        self.known: Collection[str] = ()
        self.label = 0 if self.grid.assembled else id_column(self.grid, table.id, self.where, likely_id)

    def names(self, axis: str) -> list[str]:
        """The labels of the rows or of the columns."""
        return (
            list(self.grid.text[:, self.label])
            if axis == "rows"
            else self.grid.header[: self.label] + self.grid.header[self.label + 1 :]
        )

    def _study_id(self, name: str) -> str:
        sample = self.grid.samples.get(name)
        return self.table.ids.apply(sample.donor if sample else self.renamed.get(name, name))

    def ids(self, axis: str) -> set[str]:
        return set(map(self._study_id, self.names(axis)))

    def samples(self, axis: str) -> list[Sample | None]:
        """The sample behind each label, where its barcode or its study tells."""
        found = ((name, self.grid.samples.get(name) or of_barcode(name)) for name in self.names(axis))
        return [sample and sample._replace(study_id=self._study_id(name)) for name, sample in found]

    def orientation(self, patients: Collection[str] = (), features: Collection[str] = ()) -> str:
        """Whether patients are in the rows or the columns, by which labels are known as what."""
        self.known = patients
        if patients:  # an ID in another letter case is the same patient
            spelled, exact = {own.casefold(): own for own in patients}, set(patients)
            for name in [*self.names("rows"), *self.names("columns")] if len(spelled) == len(exact) else ():
                if name not in exact and name.casefold() in spelled:
                    self.renamed.setdefault(name, spelled[name.casefold()])
        for stated in ("columns" if self.grid.assembled else self.table.patients, self.grid.patients):
            if stated != "auto":
                return stated
        known, width = set(features or patients), len(self.grid.header) - 1
        rows, columns = (
            len(known.intersection(self.names(axis) if features else self.ids(axis))) for axis in ("rows", "columns")
        )
        rows, columns = (columns, rows) if features else (rows, columns)
        heading = fold(self.grid.header[self.label])
        if not features:
            self._check_not_square()
        if bool(rows) != bool(columns):
            return "rows" if rows else "columns"
        if heading in FEATURE_HEADINGS:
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
        choice: SampleChoice | None = None,
    ) -> Layer:
        """`wanted` features must all be there. Of those `among` a study's some must be, and the others are left out."""
        grid, where, notes = self.grid, self.where, list(self.grid.notes)
        if among is None:
            self._check_not_square()
        values, columns, words, dropped = self._numbers(axis, annotations, notes)
        rows, names = np.array(self.names("rows"), object), np.array(grid.header, object)[columns]
        if axis == "columns":
            self._check_feature_names(rows)
            if len(
                entrez := np.flatnonzero([fold(name) == "entrezgeneid" for name in grid.header[: grid.text.shape[1]]])
            ):
                rows = np.where(np.isin(rows, ["", "NA"]), grid.text[:, entrez[0]], rows)
            values, rows, names, words = values.T, names, rows, [(column, row, word) for row, column, word in words]
        order, ids = self._patients(list(rows), axis, values, choice, notes)
        kept, labels = self._features(names, wanted, among, notes)
        if among is not None and len(wordy := among.intersection(dropped)):
            raise InputError(
                f"{where}: the study's feature {examples(wordy)} holds text and no number. Leave unknown cells empty."
            )
        if dropped:
            notes.append(f"left out the annotation columns {examples(dropped)}")
        used = set(kept.tolist())
        for row, column, word in words:
            if column in used:
                if re.fullmatch(r"[-−+]?\d{1,3}([,.'\s]\d{3})+([.,]\d+)?", word):
                    raise InputError(
                        f"{where}: column {names[column]!r} holds {word!r} for patient {rows[row]!r}. Save the numbers "
                        "without thousands separators."
                    )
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
        if grid.sparse and among is not None:
            table = table.reindex(columns=among, fill_value=0.0)
        learnt = dict(grid.learnt)
        if among is None and "counts" not in learnt:
            learnt["counts"] = are_counts(values, counted=grid.counted or not COUNT_SUMMARIES.isdisjoint(names))
        if self.panels and self.table.gene_panels is not False:
            of_rows = [self.panels.of_sample.get(name, "") for name in rows[order]]
            if among is None:
                listed = self.panels.genes | self.table.gene_panels
                table, learnt["gene_panels"], found = panels.in_training(table, of_rows, listed, where)
                notes += found
            else:
                table = panels.for_new_patients(table, of_rows, self.panels.genes, self.table.gene_panels, where)
        if ids.has_duplicates:
            notes.append(f"averaged the replicates of {ids[ids.duplicated()].nunique()} patients")
        own = {
            name: self._text(int(at))[order]
            for name in annotations
            if axis == "rows"
            for at in np.flatnonzero(np.array(grid.header) == name)
        }
        gaps = dict.fromkeys(GAPS if self.table.verbatim else MISSING, None)
        return Layer(table, pd.DataFrame(own, ids, dtype=object).replace(gaps), notes, learnt)

    def matrix(self) -> tuple[list[str], list[str], np.ndarray]:
        """The labels of the rows and of the columns, and the numbers, all as they stand."""
        values, columns, words, _ = self._numbers("rows", (), [])
        rows, names = self.names("rows"), [self.grid.header[at] for at in columns]
        for row, column, word in words[:1]:
            raise InputError(
                f"{self.where} holds {word!r} for {rows[row]!r} and {names[column]!r}, which is not a number. "
                "Leave unknown cells empty."
            )
        return rows, names, values

    def _patients(
        self, labels: list[str], axis: str, values: np.ndarray, choice: SampleChoice | None, notes: list[str]
    ) -> tuple[np.ndarray, pd.Index]:
        """The rows to keep, in order, and their IDs. Repeated IDs stay if they are to be averaged."""
        table, by_label = self.table, dict(zip(self.names(axis), self.samples(axis), strict=True))
        check_patient_labels(labels, self.where)
        samples = [by_label[label] for label in labels]
        choice = choice or SampleChoice([samples], per_donor=not table.normals)
        rows, left_out = select(
            labels, samples, None if table.duplicates == "mean" else choice, table.normals, self.where
        )
        notes += left_out
        study_ids = list(map(self._study_id, labels))
        order, ids = patient_rows(labels, study_ids, rows, table.duplicates != "error", self.where)
        if table.duplicates == "mean" or not ids.has_duplicates:
            return order, ids
        for at in np.flatnonzero(first_spelling(labels, order, ids) & ids.duplicated()):
            if not np.array_equal(values[order[at]], values[order[at - 1]], equal_nan=True):
                raise InputError(
                    f"{self.where}: {labels[order[at]]!r} appears more than once with different values, and nothing "
                    "says which comes first. Keep one, or set the table's `duplicates` to `mean`."
                )
        notes.append(f"left out {ids.duplicated().sum()} repeats of a patient's ID")
        return order[~ids.duplicated()], ids.unique()

    @property
    def is_network(self) -> bool:
        """Whether it is an edge list, or a matrix with the same IDs in its rows and its columns."""
        if len(self.grid.header) <= 4 and edge_ends(self.grid.header):
            return True
        rows, numbers = (
            self.names("rows") if len(self.grid.text) == len(self.grid.header) - 1 else [],
            self.grid.numbers,
        )
        if len(rows) <= 2 or set(rows) != set(self.names("columns")) or self.grid.assembled:
            return False
        # Rows and columns that are merely numbered alike prove nothing.
        return not all(map(str.isdigit, rows)) or np.array_equal(numbers, numbers.T, equal_nan=True)

    def _check_not_square(self) -> None:
        if self.is_network:
            found = "lists edges" if edge_ends(self.grid.header) else "has the same IDs in its rows and its columns"
            raise InputError(
                f"{self.where} {found}, so it holds similarities or distances and not features. Set the layer's "
                "`similarity: precomputed`."
            )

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
        self, axis: str, annotations: Sequence[str], notes: list[str]
    ) -> tuple[np.ndarray, list[int], list[tuple[int, int, str]], list[str]]:
        """The values, their positions in the header, the cells that are no numbers, and the columns left out."""
        grid, leading = self.grid, self.grid.text.shape[1]
        parsed, dropped, columns, words = [], [], list[int](), list[tuple[int, int, str]]()
        arm_calls = 0
        for at, name in enumerate(grid.header[:leading]):
            if at == self.label or name in annotations:
                continue
            numbers, wordy = to_numbers(grid.text[:, at], grid.decimal)
            if wordy.any() and all(cell.casefold() in _ARM_CALLS for cell in grid.text[wordy, at]):
                numbers = np.where(wordy, [_ARM_CALLS.get(cell.casefold(), 0) for cell in grid.text[:, at]], numbers)
                arm_calls, wordy = arm_calls + wordy.sum(), np.zeros_like(wordy)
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
        for row, column, word in grid.words:
            if word.casefold() in _ARM_CALLS:
                grid.numbers[row, column], arm_calls = _ARM_CALLS[word.casefold()], arm_calls + 1
            elif rest[column]:
                words.append((row, moved[column], word))
        if arm_calls:
            notes.append(f"read {arm_calls} calls of Gain, Loss and Unchanged as 1, −1 and 0")
        first = int(rest.argmax()) if rest.any() else len(rest)
        values = grid.numbers[:, first:] if rest[first:].all() else grid.numbers[:, rest]
        return (
            np.column_stack([*parsed, values]) if parsed else values,
            columns + (leading + np.flatnonzero(rest)).tolist(),
            words,
            dropped,
        )

    def _features(
        self, names: np.ndarray, wanted: Sequence[str] | None, among: pd.Index | None, notes: list[str]
    ) -> tuple[np.ndarray, pd.Index]:
        labels = pd.Index(list(names), dtype=None if len(names) else object)
        if wanted is not None:
            spelled = respelled(pd.Index(wanted), labels)
            if len(lacking := spelled.difference(labels)):
                raise InputError(f"{self.where} has no column {examples(lacking)}. {suggestion(lacking[0], labels)}")
            kept = labels.isin(spelled)
        elif among is not None:
            labels = respelled(labels, among)
            kept = labels.isin(among)
            # A few patients may well have no mutation in any of the study's genes.
            if not kept.any() and not (self.grid.sparse and len(self.grid.header) <= 20):
                raise InputError(
                    f"{self.where} has none of the study's features: it has {examples(names, 3)}, the study "
                    f"{examples(among, 3)}. Name the features as in training."
                )
            if not self.grid.sparse and len(lacking := among.difference(labels)):
                log.warning("%s lacks the study's features %s, which count as missing.", self.where, examples(lacking))
        else:
            kept, left_out = real_features(labels, self.where)
            notes += left_out
            if not kept.any():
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
