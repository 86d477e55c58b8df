"""A precomputed layer: one similarity for each pair of patients.

Every rule here acts on one pair at a time, so that no patient's values change those between two others.
"""

import logging
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError, examples
from psn.graph import as_sparse, undirected
from psn.networks.pairs import Similarities
from psn.readers.cohort_settings import LayerSettings
from psn.readers.distances import look_like_distances
from psn.readers.edges import read_entries
from psn.readers.layers import Layer
from psn.readers.samples import SampleChoice, of_barcode, select
from psn.readers.tables import check_patient_labels, describe, first_spelling, patient_rows

log = logging.getLogger("psn")

_TOUCHING = 1e-300  # a distance of 0, which a sparse matrix would take for no edge
_ROUNDING = 1e-3


class SimilarityFile:
    """Similarities that are read, but whose labels are not yet patients."""

    def __init__(self, table: LayerSettings, role: str) -> None:
        self.table, self.where = table, describe(table.path, role)
        self.entries = entries = read_entries(table, role, self.where)
        for labels in (entries.rows, entries.columns):
            check_patient_labels(labels, self.where)
            if table.duplicates != "mean" and len(twice := pd.Index(labels)[pd.Index(labels).duplicated()]):
                raise InputError(f"{self.where}: the patient ID {examples(twice)} appears more than once. Keep one.")
        self.labels = pd.Index([*entries.rows, *entries.columns], object).unique()
        self.ids = list(map(table.ids.apply, self.labels))
        self.samples = [
            sample and sample._replace(study_id=patient)
            for sample, patient in zip(map(of_barcode, self.labels), self.ids, strict=True)
        ]

    def read(self, choice: SampleChoice, known: Collection[str] = ()) -> Layer:
        """The cohort's similarities. An ID in another letter case than a `known` one is that patient."""
        entries = self.entries
        if odd := sorted(set(entries.rows) ^ set(entries.columns)):
            raise InputError(
                f"{self.where} is neither a square matrix with the same IDs in its rows and its columns, since "
                f"{examples(odd, 3)} are in only one of them, nor an edge list with the columns source, target, weight."
            )
        similarities, _, notes = self._pairs(choice, known)
        if self.table.given_as == "auto":
            self._check_not_distances(similarities.weights)
        notes.append("it has no features, so it is not searched for duplicated or swapped samples")
        return _as_layer(similarities, notes)

    def read_new(self, choice: SampleChoice, stored: pd.Index, nodes: pd.Index) -> Layer:
        """New patients' similarities to the `nodes`, who are among the `stored` patients of the layer."""
        everyone, (rows, columns), notes = self._pairs(choice, stored)
        patients, to_nodes = everyone.index, everyone.to(nodes)
        is_node, is_linked = patients.isin(nodes), to_nodes.counts > 0
        if not is_node.any():
            raise InputError(
                f"{self.where} names none of the study's patients: it has {examples(patients, 3)}, the study "
                f"{examples(nodes, 3)}. Give the new patients' similarities to the stored ones."
            )
        if self.entries.heading == "distance" and self.table.given_as != "distances":
            raise InputError(f"{self.where} lists distances, and the study was trained on similarities. Give those.")
        is_foreign = ~patients.isin(stored)
        if self.entries.is_matrix and (rows != columns).any():
            wanted = columns if (rows & is_node).sum() > (columns & is_node).sum() else rows
        else:
            wanted = ~is_node & (is_linked | (rows & is_foreign))
            wanted = wanted if wanted.any() else rows
        if len(unknown := patients[is_foreign & ~wanted]):
            log.warning(
                "%s: %s are not in the study, so similarities to them are ignored.", self.where, examples(unknown)
            )
        if len(alone := patients[wanted & ~is_linked]):
            log.warning("%s: %s have no similarity to a training patient.", self.where, examples(alone))
        return _as_layer(to_nodes[wanted], notes)

    def _pairs(self, choice: SampleChoice, known: Collection[str]) -> tuple[Similarities, np.ndarray, list[str]]:
        """The symmetric similarities, masks of the patients in the rows and in the columns as given, and notes."""
        patients, position, notes = self._patients(choice, known)
        entries, values = self.entries, self._checked_values(notes)
        of_rows, of_columns = (position[self.labels.get_indexer(own)] for own in (entries.rows, entries.columns))
        row, column = of_rows[entries.links.row], of_columns[entries.links.col]
        is_pair = (row >= 0) & (column >= 0) & (row != column)

        def links(values: np.ndarray, kept: np.ndarray) -> sparse.coo_array:
            return sparse.coo_array((values[kept], (row[kept], column[kept])), (len(patients),) * 2)

        given = links(values, is_pair & (values > 0))
        weights = undirected(given)
        if given.nnz and (differs := ~np.isclose(weights[given.row, given.col], given.data, _ROUNDING, 0)).any():
            first, second = patients[[given.row[differs][0], given.col[differs][0]]]
            notes.append("where a pair is given with different values, their mean is taken")
            log.warning("%s is not symmetric, as for %r and %r. Each pair gets its mean.", self.where, first, second)
        if self.table.given_as == "distances":
            weights = self._with_touching(weights, undirected(links(values + _TOUCHING, is_pair & (values == 0))))
        sides = (of_rows, of_columns) if entries.is_matrix else (row, column)
        masks = np.array([np.isin(np.arange(len(patients)), side) for side in sides])
        return Similarities(weights, patients), masks, notes

    def _patients(self, choice: SampleChoice, known: Collection[str]) -> tuple[pd.Index, np.ndarray, list[str]]:
        """The sorted IDs, each label's position among them or −1, and notes."""
        table, labels = self.table, list(self.labels)
        spelled, exact = {own.casefold(): own for own in known}, set(known)
        ids = [own if own in exact else spelled.get(own.casefold(), own) for own in self.ids]
        averages = table.duplicates == "mean"
        kept, notes = select(labels, self.samples, None if averages else choice, table.normals, self.where)
        order, patients = patient_rows(labels, ids, kept, table.duplicates != "error", self.where)
        if patients.has_duplicates:
            notes.append(f"{'averaged' if averages else 'left out'} {patients.duplicated().sum()} repeats of an ID")
        used = first_spelling(labels, order, patients) | averages
        position = np.full(len(labels), -1)
        position[order[used]] = patients.unique().get_indexer(patients[used])
        return patients.unique(), position, notes

    def _checked_values(self, notes: list[str]) -> np.ndarray:
        entries, given_as = self.entries, self.table.given_as
        values, is_pair = entries.links.data, ~self._is_own()
        if (infinite := np.isinf(values) & is_pair).any():
            raise InputError(f"{self.where} holds {entries.example(infinite)}. Leave such a pair blank.")
        if (negative := (values < 0) & is_pair).any():
            if given_as != "correlations":
                remedy = "If negative values are to mean no edge, set the layer's `given_as: correlations`."
                remedy = "A distance cannot be negative." if given_as == "distances" else remedy
                raise InputError(f"{self.where} holds {entries.example(negative)}. {remedy}")
            notes.append("a negative correlation is no edge")
        return values

    def _is_own(self) -> np.ndarray:
        """Which entries set a patient against itself."""
        entries = self.entries
        rows, columns = (self.labels.get_indexer(own) for own in (entries.rows, entries.columns))
        return rows[entries.links.row] == columns[entries.links.col]

    def _with_touching(self, distances: sparse.csr_array, touching: sparse.csr_array) -> sparse.csr_array:
        joined = as_sparse(distances.maximum(touching))
        if joined.nnz > 2 * distances.nnz:
            raise InputError(
                f"{self.where}: most of its distances are 0, which would make those patients identical. If 0 means "
                "that a pair was not compared, leave it blank."
            )
        return joined

    def _check_not_distances(self, weights: sparse.csr_array) -> None:
        own = self.entries.links.data[self._is_own()]
        if not weights.nnz or (own.any() and np.median(own) >= weights.data.mean()):
            return  # patients are more like themselves than like others
        if self.entries.heading == "distance" or look_like_distances(weights, len(own) > 0 and not own.any()):
            raise InputError(
                f"{self.where} seems to hold distances, where a larger value means less alike. Set the layer's "
                "`given_as: distances`, or `given_as: similarities` if a larger value does mean more alike."
            )


def _as_layer(similarities: Similarities, notes: list[str]) -> Layer:
    presence = similarities.presence
    return Layer(presence, presence[[]], notes, {"counts": False}, similarities)
