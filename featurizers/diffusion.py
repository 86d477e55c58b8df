"""Diffusion of random seed sets through the regularised Laplacian kernel."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Gt, Lt
from scipy import linalg, sparse

from psn.featurizers.base import Featurizer
from psn.graph import PatientGraph, as_dense
from psn.nearest import row_blocks
from psn.registry import register_featurizer
from psn.scaling import reciprocal

_FACTORISE_UP_TO = 4000  # patients; above, a sparse graph is solved iteratively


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
        n, diffuse = len(graph), _solver(graph, self.sigma2)
        seeds = self.seeds(n)
        values = np.hstack([diffuse(seeds[:, part].astype(float)) for part in row_blocks(self.columns, n)])
        if self.score == "z":
            m = seeds[:, 0].sum()
            squares = sum(
                (diffuse(np.eye(n, part.stop - part.start, -part.start)) ** 2).sum(axis=1) for part in row_blocks(n, n)
            )
            variance = m * (n - m) * (n * squares - 1) / (n**2 * max(n - 1, 1))  # the kernel's rows sum to 1
            values = (values - m / n) * reciprocal(np.sqrt(np.maximum(variance, 0)))[:, None]
        return pd.DataFrame(values, graph.patients, copy=False)


def _solver(graph: PatientGraph, sigma2: float) -> Callable[[np.ndarray], np.ndarray]:
    system = sparse.diags_array(1 + sigma2 * graph.degree) - sigma2 * graph.adjacency
    if graph.is_sparse and len(graph) > _FACTORISE_UP_TO:
        return lambda columns: _conjugate_gradients(sparse.csr_array(system), columns)
    factor = linalg.cho_factor(as_dense(system))
    return lambda columns: linalg.cho_solve(factor, columns, check_finite=False)


def _conjugate_gradients(system: sparse.csr_array, residual: np.ndarray) -> np.ndarray:
    """Jacobi-preconditioned, on all columns at once; SciPy's takes one column at a time."""
    jacobi = 1 / system.diagonal()[:, None]
    solution, direction = np.zeros_like(residual), jacobi * residual
    error = np.einsum("ij,ij->j", residual, direction)
    goal = 1e-20 * error
    while (error > goal).any():
        pushed = system @ direction
        step = error * reciprocal(np.einsum("ij,ij->j", direction, pushed))
        solution += step * direction
        residual = residual - step * pushed
        scaled = jacobi * residual
        error, previous = np.einsum("ij,ij->j", residual, scaled), error
        direction = scaled + error * reciprocal(previous) * direction
    return solution
