"""The voter of a model that reads its inputs apart, as `similarity` does."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn import registry
from psn.graph import Edges
from psn.models._factors import Block
from psn.models.similarity import Latent
from psn.networks.precomputed import WHOLE_LAYER, are_coordinates
from psn.outcomes import Outcome
from psn.pipeline.voter import Input, Voter
from psn.readers.cohort import all_patients
from psn.tasks.scores import Scores, covariate_term


class SimilarityVoter(Voter):
    """Nothing is filled in, and its scores come split by layer and covariate. It scores whoever has any input."""

    def _fit_all(self, seed: int, outcome: Outcome, folds: np.ndarray, inputs: Sequence[Input]) -> list[Scores]:
        self.model = registry.create("model", self.spec.model, self.spec.options, seed)
        found = self.model.fit_out_of_fold(self._blocks(inputs, outcome.patients), outcome.y, self.score_form, folds)
        return [self._as_scores(outcome.patients, latent) for latent in found]

    def _score(self, inputs: Sequence[Input], patients: pd.Index) -> Scores:
        return self._as_scores(patients, self.model.predict(self._blocks(inputs, patients)))

    def _as_scores(self, patients: pd.Index, latent: Latent) -> Scores:
        form = self.score_form
        total = sum(map(np.nan_to_num, latent.terms.values())) + self.model.coefficients_[0]
        lacking = np.full((len(patients), form.outputs), np.nan)  # for a covariate that is constant in training
        terms = {term: latent.terms.get(term, lacking) @ form.expansion for term in self.terms}
        variance = None if latent.variance is None else latent.variance * np.square(form.expansion[:, 0]).sum()
        return Scores(patients, form.from_latent(total @ form.expansion), terms, variance)

    @property
    def terms(self) -> list[str]:
        of_layers = (source.term for source in self.spec.sources if source.name)
        return [*dict.fromkeys(of_layers), *map(covariate_term, self.spec.covariates)]

    def contributions(
        self, inputs: Sequence[Input], patients: pd.Index, directions: Mapping[str, np.ndarray]
    ) -> Iterator[tuple[str, str, pd.Index, np.ndarray]]:
        for position, (name, features, block) in enumerate(self._named_blocks(inputs, patients)):
            if not block.is_of_network:
                values = self.model.factors_[position].features(block)[0]
                direction = directions[block.term] @ self.score_form.expansion.T
                values *= direction @ self.model.feature_coefficients(position).T
                yield (
                    block.term,
                    name,
                    features,
                    values.sum(axis=1, keepdims=True) if block.source == "curve" else values,
                )

    def unattributed(self, inputs: Sequence[Input], patients: pd.Index) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for position, (_, _, block) in enumerate(self._named_blocks(inputs, patients)):
            if block.is_of_network:
                values = self.model.factors_[position].features(block)[0] @ self.model.feature_coefficients(position)
                found[block.term] = found.get(block.term, 0) + values @ self.score_form.expansion
        return found

    def fold_effects(self, inputs: Sequence[Input]) -> list[pd.Series]:
        """For each inner fold, the size of every feature's straight effect, by input and feature."""
        effects: list[dict[str, list[pd.Series]]] = [{} for _ in self.model.fold_coefficients_]
        for position, (name, features, block) in enumerate(self._named_blocks(inputs, self.trained_on)):
            if block.source in ("covariate", "layer"):
                typical = np.abs(self.model.factors_[position].features(block)[0]).mean(axis=0)
                for fold, coefficients in zip(effects, self.model.fold_coefficients_, strict=True):
                    sizes = np.abs(self.model.feature_coefficients(position, coefficients)).sum(axis=1)
                    effect = pd.Series(typical * sizes, features)
                    if are_coordinates(features):
                        effect = pd.Series({WHOLE_LAYER: np.linalg.norm(effect)})
                    fold.setdefault(name, []).append(
                        effect if name else effect.groupby(self.spec.covariate_of(features)).sum()
                    )
        return [pd.concat({name: pd.concat(parts) for name, parts in fold.items()}) for fold in effects if fold]

    def influences(self, inputs: Sequence[Input], patients: pd.Index, direction: np.ndarray) -> pd.DataFrame:
        """What each training patient (columns) who is similar to a patient (rows) adds to that patient's score."""
        similarities = self.model.similarities(self._blocks(inputs, patients))
        residuals = direction @ (self.model.residuals_ @ self.score_form.expansion).T
        return pd.DataFrame(np.maximum(similarities, 0) * residuals, patients, self.trained_on[self.model.anchors_])

    def _scorable(self, inputs: Sequence[Input]) -> pd.Index:
        return all_patients(
            *(
                pd.DataFrame(index=given.patients[given.linked]) if isinstance(given, Edges) else given.values
                for given in inputs
            )
        )

    def _blocks(self, inputs: Sequence[Input], patients: pd.Index) -> list[Block]:
        return [block for *_, block in self._named_blocks(inputs, patients)]

    def _named_blocks(self, inputs: Sequence[Input], patients: pd.Index) -> Iterator[tuple[str, Any, Block]]:
        """Each with the name of its input and of its features."""
        for source, given in zip(self.spec.sources, inputs, strict=True):
            if isinstance(given, Edges):
                edges = _edges_of(given, patients)
                yield (
                    source.name,
                    None,
                    Block(source.name, "fused" if source.through else "network", source.term, edges),
                )
                continue
            table = given.values.reindex(patients)
            if source.name:
                kind: Any = "network" if source.network else "layer"
                yield source.name, table.columns, Block(source.name, kind, source.term, table.to_numpy())
                continue
            covariates = self.spec.covariate_of(table.columns)
            for covariate in covariates.unique():
                columns, term = table.loc[:, covariates == covariate], covariate_term(covariate)
                yield "", columns.columns, Block("", "covariate", term, columns.to_numpy())
                if list(columns) == [covariate]:  # a number, whose effect need not be straight
                    yield "", columns.columns, Block("", "curve", term, columns.to_numpy())


def _edges_of(edges: Edges, patients: pd.Index) -> Edges:
    """Of these patients, with none for those who are not in the network."""
    rows = edges.patients.get_indexer(patients)
    held = np.flatnonzero(rows >= 0)
    picking = sparse.csr_array((np.ones(len(held)), (held, rows[held])), (len(patients), len(edges.patients)))
    return Edges(patients, edges.graph, picking @ edges.weights)
