"""Prediction from similar patients, by a similarity that is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Gt

from psn import limits
from psn.folds import held_out_masks
from psn.models._factors import Block, Factor
from psn.models._laplace import AmongPatients, NewtonTerms, Solver, mode, newton_step, solver_for
from psn.models.tags import ModelTags
from psn.notes import Note
from psn.outcomes import ScoreForm
from psn.parameters import check_parameters
from psn.registry import register_model
from psn.stored import Stored

# The variance of the latent score that each kind of source starts with. Several of a kind share it.
_STARTING_WEIGHTS = {"covariate": 0.6, "curve": 0.05, "layer": 0.3, "network": 0.06, "fused": 0.05}
_INTERCEPT_VARIANCE = 10.0
_COVARIATE_PULL = 2.0  # in degrees of freedom, like `pull`
_SCALE_PULL = 4.0
_MOST_ANCHORS = 1000


@dataclass(eq=False)
class Latent:
    """Some patients' scores (patients × outputs) by term, with NaN for a patient who lacks that input."""

    terms: dict[str, np.ndarray]
    variance: np.ndarray | None = None


@register_model("similarity")
class LearntSimilarity(Stored):
    """``score(x) = Σⱼ k(x, j) αⱼ`` over the training patients j, for any kind of task.

    αⱼ is how much better or worse patient j fared than the model expects. The similarity k is a non-negative mix of
    the covariates, smooth curves in each of them, each layer's inner products, and diffusion on each network. This is
    a Gaussian process, so the mix is fitted by the Laplace evidence (MacKay, 1992), and each score has a variance.
    An input that a patient lacks adds nothing to any similarity.

    Parameters
    ----------
    pull
        How firmly a layer's or network's weight is held near the others', in degrees of freedom.
    rounds
        Updates of the weights. With 0 they keep their starting values.
    """

    tags = ModelTags(reads="blocks", any_kind=True)

    def __init__(
        self, *, pull: Annotated[float, Gt(0)] = 8.0, rounds: Annotated[int, Ge(0)] = 4, random_state: int = 0
    ) -> None:
        self.pull = pull
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, blocks: Sequence[Block], y: np.ndarray, form: ScoreForm) -> Self:
        self.fit_out_of_fold(blocks, y, form, np.empty((0, len(y)), int))
        return self

    def fit_out_of_fold(
        self, blocks: Sequence[Block], y: np.ndarray, form: ScoreForm, folds: np.ndarray
    ) -> list[Latent]:
        """Fit, and give the patients' held-out scores for each repeat (row) of `folds`. All folds share the weights."""
        check_parameters(self)
        factors = self._fit_factors(blocks)
        design = self._design(factors, np.float32)
        design[:, 1 : self.ends_[0]] = self._presence(factors)
        solver = solver_for(design, self._spans)
        coefficients, dispersion = self._learn_weights(solver, form, y)
        terms = _divided(form.newton_terms(y), dispersion)
        self.coefficients_, _, inverse = newton_step(
            solver, terms, mode(solver, terms, coefficients, 0.05), solver.inverse
        )
        self._keep_posterior(solver, terms, inverse)
        found = [self._terms(factors, self.coefficients_) for _ in folds]
        self.fold_coefficients_ = []
        for repeat, held_out in held_out_masks(folds):
            # From zero, since a start that has seen the held-out outcomes would pass some of them on.
            others = _divided(form.newton_terms(y[~held_out]), dispersion)
            fitted = mode(solver, _without(held_out, others), 0 * coefficients, 0.3)
            for term, values in self._terms(factors, fitted, held_out).items():
                found[repeat][term][held_out] = values
            self.fold_coefficients_ += [] if repeat else [fitted.astype(np.float32)]
        return list(map(Latent, found))

    def predict(self, blocks: Sequence[Block]) -> Latent:
        factors = self._factors(blocks)
        return Latent(self._terms(factors, self.coefficients_), self._variance(factors))

    def feature_coefficients(self, position: int, coefficients: np.ndarray | None = None) -> np.ndarray:
        """For one block, what multiplies `Factor.features` (features × outputs)."""
        coefficients = self.coefficients_ if coefficients is None else coefficients
        kernel = self.kernel_of_[position]
        return self.factors_[position].per_feature(coefficients[self._columns(position)]) / self.norms_[kernel]

    def similarities(self, blocks: Sequence[Block]) -> np.ndarray:
        """The learnt similarity of each patient (rows) to each of the training patients in `anchors_`."""
        return self._to_anchors(self._design(self._factors(blocks), float))

    def _fit_factors(self, blocks: Sequence[Block]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Blocks with one name make one kernel. The fused network's share their columns; others stand side by side."""
        self.factors_ = [Factor().fit(block, self.random_state) for block in blocks]
        self.term_of_ = [block.term for block in blocks]
        kernels = list(dict.fromkeys((block.source, block.name) for block in blocks))
        self.kernel_of_ = [1 + kernels.index((block.source, block.name)) for block in blocks]
        self.sources_, self.names_ = (["intercept", *part] for part in zip(*kernels, strict=True))
        factors = [factor.rows(block) for factor, block in zip(self.factors_, blocks, strict=True)]
        self.columns_, self.ends_ = [[0, 0] for _ in blocks], [1 + self._presence(factors).shape[1]]
        self.norms_, self.shares_ = np.ones(1 + len(kernels)), np.zeros(len(blocks))
        for kernel, (source, _) in enumerate(kernels, 1):
            members, end = np.flatnonzero(np.equal(self.kernel_of_, kernel)), self.ends_[-1]
            for member in members:
                rows, present = factors[member]
                start = self.ends_[-1] if source == "fused" else end
                end = start + rows.shape[1]
                self.columns_[member], self.shares_[member] = [start, end], np.vdot(rows, rows) / max(present.sum(), 1)
            self.ends_.append(end)
            self.norms_[kernel] = np.sqrt(self.shares_[members].sum()) or 1
            self.shares_[members] /= self.norms_[kernel] ** 2
        return self._normalised(factors)

    def _presence(self, factors: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """A centred column for each layer that some lack. The fit allows for these, and predictions leave them out.

        Otherwise a layer's features would be pressed to explain why those who have it fared differently.
        """
        has: dict[str, np.ndarray] = {}
        for term, factor, (_, present) in zip(self.term_of_, self.factors_, factors, strict=True):
            if factor.source not in ("covariate", "curve"):
                has[term] = has.get(term, False) | present
        partial = [present - present.mean() for present in has.values() if not present.all()]
        return np.reshape(partial, (-1, len(factors[0][1]))).T

    def _factors(self, blocks: Sequence[Block]) -> list[tuple[np.ndarray, np.ndarray]]:
        return self._normalised([factor.rows(block) for factor, block in zip(self.factors_, blocks, strict=True)])

    def _normalised(self, factors: list[tuple[np.ndarray, np.ndarray]]) -> list[tuple[np.ndarray, np.ndarray]]:
        """In place, so that under each kernel the average patient's similarity to itself is about 1."""
        for (rows, _), kernel in zip(factors, self.kernel_of_, strict=True):
            rows /= self.norms_[kernel]
        return factors

    @property
    def _spans(self) -> list[slice]:
        return [slice(start, end) for start, end in zip([0, *self.ends_], self.ends_, strict=False)]

    def _columns(self, position: int) -> slice:
        return slice(*self.columns_[position])

    def _design(self, factors: list[tuple[np.ndarray, np.ndarray]], precision: type) -> np.ndarray:
        design: np.ndarray = np.zeros((len(factors[0][0]), self.ends_[-1]), precision)
        design[:, 0] = 1
        for position, (rows, _) in enumerate(factors):
            design[:, self._columns(position)] += rows
        return design

    def _learn_weights(self, solver: Solver, form: ScoreForm, y: np.ndarray) -> tuple[np.ndarray, float]:
        """MacKay's fixed point. Layers and networks are pulled to their starting weights times one learnt scale.

        That scale only grows: a weak signal is too uncertain to scale down by, and the vote calibrates it anyway.
        It returns the coefficients and the likelihood's dispersion.
        """
        sources, outputs, terms = self.sources_[1:], form.outputs, form.newton_terms(y)
        dispersion = form.dispersion(y, np.zeros((len(y), outputs)), 0)
        start = np.array([_STARTING_WEIGHTS[source] / np.sqrt(sources.count(source)) for source in sources])
        is_omics = ~np.isin(sources, ["covariate", "curve"])
        pull, weights = np.where(is_omics, self.pull, _COVARIATE_PULL), start
        solver.use(np.r_[_INTERCEPT_VARIANCE, weights])
        coefficients = mode(solver, _divided(terms, dispersion), np.zeros((solver.design.shape[1], outputs)), 1.0)
        for _ in range(self.rounds):
            coefficients, _, freedom = newton_step(solver, _divided(terms, dispersion), coefficients, solver.freedom)
            dispersion = form.dispersion(y, solver.latent(coefficients), freedom.sum())
            squares = np.array([np.square(coefficients[span]).sum() for span in self._spans[1:]])
            freedom = outputs * np.maximum(freedom[1:], 0)
            scale = ((squares / start)[is_omics].sum() + _SCALE_PULL) / (freedom[is_omics].sum() + _SCALE_PULL)
            weights = (squares + pull * start * np.where(is_omics, max(scale, 1), 1)) / (freedom + pull)
            solver.use(np.r_[_INTERCEPT_VARIANCE, weights])
        self.weights_ = solver.weights
        return coefficients, dispersion

    def _keep_posterior(self, solver: Solver, terms: NewtonTerms, inverse: np.ndarray) -> None:
        residuals = terms(solver.latent(self.coefficients_))[0]
        self.anchors_, self.notes_ = np.arange(len(residuals)), list[Note]()
        if limits.is_large(len(residuals)):
            self.anchors_ = np.sort(np.argsort(-np.abs(residuals).sum(axis=1), kind="stable")[:_MOST_ANCHORS])
            text = (
                f"the learnt similarity has rank {self.ends_[-1]}, and names {len(self.anchors_)} patients as reasons"
            )
            self.notes_.append(Note(text, "approximate"))
        self.anchor_rows_, self.residuals_ = solver.design[self.anchors_], residuals[self.anchors_]
        self.among_patients_, self.inverse_ = isinstance(solver, AmongPatients), inverse.astype(np.float32)

    def _terms(
        self,
        factors: list[tuple[np.ndarray, np.ndarray]],
        coefficients: np.ndarray,
        who: np.ndarray | slice = slice(None),
    ) -> dict[str, np.ndarray]:
        totals: dict[str, np.ndarray] = {}
        known: dict[str, np.ndarray] = {}
        for position, (term, (rows, present)) in enumerate(zip(self.term_of_, factors, strict=True)):
            totals[term] = totals.get(term, 0) + rows[who] @ coefficients[self._columns(position)]
            known[term] = known.get(term, False) | present[who]
        return {term: np.where(known[term][:, None], total, np.nan) for term, total in totals.items()}

    def _variances(self) -> np.ndarray:
        """Of each column's coefficient, before the data. The intercept is left out."""
        return np.repeat(np.r_[0, self.weights_[1:]], np.diff([0, *self.ends_]))

    def _to_anchors(self, design: np.ndarray) -> np.ndarray:
        return (design * self._variances()) @ self.anchor_rows_.T

    def _variance(self, factors: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Of the score less the intercept. What a patient lacks, or a low rank leaves out, keeps its prior one."""
        design = self._design(factors, float)
        design[:, 0] = 0
        weights, norms = self.weights_[self.kernel_of_], self.norms_[self.kernel_of_]
        lacking = np.array([~present for _, present in factors]).T @ (self.shares_ * weights)
        lacking += np.array([factor.left_out_ for factor in self.factors_]) @ (weights / norms**2)
        if not self.among_patients_:
            return lacking + np.einsum("ij,ij->i", design @ self.inverse_, design)
        similarities = self._to_anchors(design)
        explained = np.einsum("ij,ij->i", similarities @ self.inverse_, similarities)
        return lacking + np.maximum(np.einsum("ij,ij,j->i", design, design, self._variances()) - explained, 0)


def _divided(terms: NewtonTerms, dispersion: float) -> NewtonTerms:
    def divided(latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, curvature = terms(latent)
        return gradient / dispersion, curvature / dispersion

    return divided


def _without(held_out: np.ndarray, terms: NewtonTerms) -> NewtonTerms:
    """The terms of the other patients, with zeros for the held-out ones."""

    def padded(latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, curvature = np.zeros((2, *latent.shape))
        gradient[~held_out], curvature[~held_out] = terms(latent[~held_out])
        return gradient, curvature

    return padded
