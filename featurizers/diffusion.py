"""Diffusion of random seed sets through the regularised Laplacian kernel."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Gt, Lt
from scipy import linalg

from psn.featurizers._laplacian import solve_laplacian
from psn.featurizers.base import Featurizer
from psn.graph import PatientGraph, as_dense, as_sparse, is_approximated
from psn.notes import Note
from psn.registry import register_featurizer
from psn.scaling import reciprocal

_PROBES = 512


@register_featurizer("diffusion")
class Diffusion(Featurizer):
    """Each column is ``(I + σ² L)⁻¹ s``, where ``s`` is 1 on a random set of nodes (as in diffuStats).

    Parameters
    ----------
    columns
        How many seed sets to draw.
    seed_share
        The share of nodes in each set.
    sigma2
        How far the signal spreads. The Laplacian is not normalised, so this scales with the weights.
    score
        ``raw``, or ``z`` to standardise each node by its exact mean and variance over all seed sets.
    """

    def __init__(
        self,
        *,
        columns: Annotated[int, Gt(0)] = 1000,
        seed_share: Annotated[float, Gt(0), Lt(1)] = 0.1,
        sigma2: Annotated[float, Gt(0)] = 1.0,
        score: Literal["raw", "z"] = "raw",
        random_state: int = 0,
    ) -> None:
        self.columns = columns
        self.seed_share = seed_share
        self.sigma2 = sigma2
        self.score = score
        self.random_state = random_state

    def seeds(self, n: int) -> np.ndarray:
        """The seed sets for a graph of `n` nodes, as boolean columns."""
        one_set = np.arange(n) < max(round(n * self.seed_share), 1)
        return np.random.default_rng(self.random_state).permuted(np.tile(one_set, (self.columns, 1)), axis=1).T

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        n, seeds = len(graph), self.seeds(len(graph))
        values = self._diffused(graph, seeds)
        if self.score == "z":
            m = seeds[:, 0].sum()
            variance = m * (n - m) / (n * max(n - 1, 1)) * self._row_spread(graph)
            values = (values - m / n) * reciprocal(np.sqrt(np.maximum(variance, 0)))[:, None]
        return pd.DataFrame(values, graph.patients, copy=False)

    def _diffused(self, graph: PatientGraph, columns: np.ndarray) -> np.ndarray:
        if is_approximated(graph.adjacency):
            return solve_laplacian(as_sparse(self.sigma2 * graph.adjacency), 1, columns, 1e-6)
        system = np.diag(1 + self.sigma2 * graph.degree) - self.sigma2 * as_dense(graph.adjacency)
        return linalg.cho_solve(linalg.cho_factor(system), columns.astype(float), check_finite=False)

    def _row_spread(self, graph: PatientGraph) -> np.ndarray:
        """The summed squares of each row of the kernel about its mean, which is 1 / n."""
        n = len(graph)
        if not is_approximated(graph.adjacency):
            return np.square(self._diffused(graph, np.eye(n)) - 1 / n).sum(axis=1)
        self.notes_ = [Note(f"the variance behind diffusion's z, from {_PROBES} random signals", "approximate")]
        signals = np.random.default_rng([self.random_state, 1]).choice([-1.0, 1.0], (n, _PROBES))
        return np.square(self._diffused(graph, signals) - signals.mean(axis=0)).mean(axis=1)
