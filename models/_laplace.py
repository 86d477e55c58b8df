"""A Gaussian process whose kernel is a weighted sum, under Laplace's approximation (Rasmussen and Williams, 2006).

The latent score is `design @ coefficients`. Each kernel owns some columns, and its weight is their coefficients'
prior variance. The same fit is solved among the patients or among the columns, whichever are fewer.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from psn import limits
from psn.nearest import row_blocks

# From latent scores (patients × outputs) to the log-likelihood's gradient, and the negated diagonal of its Hessian.
NewtonTerms = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
_LONGEST_STEP = 4.0  # of any patient's latent score
_EXACT_HESSIAN_UP_TO = 3e9  # patients × columns²


class Solver:
    """Solves ``(Φᵀ W Φ + Θ⁻¹) w = Φᵀ b`` for the design Φ, curvatures W and prior variances Θ."""

    def __init__(self, design: np.ndarray, spans: Sequence[slice]) -> None:
        self.design, self.spans = design, spans
        self.widths = [span.stop - span.start for span in spans]

    def use(self, weights: np.ndarray) -> None:
        self.weights, self.variances = weights, np.repeat(weights, self.widths)

    def latent(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.design @ coefficients.astype(self.design.dtype)).astype(float)

    def summed(self, values: np.ndarray) -> np.ndarray:
        return (values.astype(self.design.dtype) @ self.design).astype(float)

    def solve(self, curvature: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def inverse(self) -> np.ndarray:
        """Of the system that was last solved."""
        raise NotImplementedError

    def freedom(self) -> np.ndarray:
        """How many of each kernel's directions the data settled in that system."""
        raise NotImplementedError


class AmongPatients(Solver):
    """Its inverse is ``(K + W⁻¹)⁻¹``."""

    def __init__(self, design: np.ndarray, spans: Sequence[slice]) -> None:
        super().__init__(design, spans)
        self.kernels = np.array([design[:, span] @ design[:, span].T for span in spans]).reshape(len(spans), -1)

    def use(self, weights: np.ndarray) -> None:
        super().use(weights)
        self.kernel = (weights.astype(np.float32) @ self.kernels).astype(float).reshape(len(self.design), -1)

    def solve(self, curvature: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
        self.root = root = np.sqrt(curvature)
        system = self.kernel * root
        system *= root[:, None]
        system.flat[:: len(root) + 1] += 1
        self.cholesky = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        dual = target - root * linalg.cho_solve(self.cholesky, root * (self.kernel @ target), check_finite=False)
        return self.variances * self.summed(dual)

    def inverse(self) -> np.ndarray:
        return _inverse(self.cholesky[0]) * self.root * self.root[:, None]

    def freedom(self) -> np.ndarray:
        return self.weights * (self.kernels @ self.inverse().astype(np.float32).ravel())


class AmongColumns(Solver):
    """Its inverse is the coefficients' covariance. For a large design it takes all patients' curvatures as equal."""

    def __init__(self, design: np.ndarray, spans: Sequence[slice]) -> None:
        super().__init__(design, spans)
        self.gram = self._gram(np.ones(len(design))) if design.size * design.shape[1] > _EXACT_HESSIAN_UP_TO else None

    def _gram(self, curvature: np.ndarray) -> np.ndarray:
        root, total = np.sqrt(curvature)[:, None].astype(self.design.dtype), 0.0
        for rows in row_blocks(len(self.design), self.design.shape[1], 1024):
            weighted = self.design[rows] * root[rows]
            total += (weighted.T @ weighted).astype(float)
        return np.asarray(total)

    def solve(self, curvature: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
        system = self._gram(curvature) if self.gram is None else curvature.mean() * self.gram
        # The last factor outweighs the rounding of sums in single precision.
        system.flat[:: len(system) + 1] = (system.diagonal() + 1 / self.variances) * (1 + 1e-6)
        self.cholesky = linalg.cho_factor(system, lower=True, check_finite=False)

        def roughly(values: np.ndarray) -> np.ndarray:
            return linalg.cho_solve(self.cholesky, values, check_finite=False)

        def exactly(values: np.ndarray) -> np.ndarray:
            return self.summed(curvature * self.latent(values)) + values / self.variances

        residual = self.summed(target) - exactly(start)
        if self.gram is None:
            return start + roughly(residual)
        operator, preconditioner = (LinearOperator(system.shape, apply, dtype=float) for apply in (exactly, roughly))
        return start + cg(operator, residual, M=preconditioner, rtol=0.1, maxiter=10)[0]

    def inverse(self) -> np.ndarray:
        return _inverse(self.cholesky[0])

    def freedom(self) -> np.ndarray:
        settled = 1 - self.inverse().diagonal() / self.variances
        return np.array([settled[span].sum() for span in self.spans])


def _inverse(cholesky: np.ndarray) -> np.ndarray:
    lower = linalg.lapack.dpotri(cholesky, lower=True)[0]
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)


def solver_for(design: np.ndarray, spans: Sequence[slice]) -> Solver:
    is_wide = len(design) < 2 * design.shape[1] and not limits.is_large(len(design))
    return (AmongPatients if is_wide else AmongColumns)(design, spans)


def newton_step(
    solver: Solver, terms: NewtonTerms, coefficients: np.ndarray, measure: Callable[[], np.ndarray] | None = None
) -> tuple[np.ndarray, float, np.ndarray]:
    """Better coefficients (columns × outputs), how far any score moved, and `measure` averaged over the outputs."""
    latent = solver.latent(coefficients)
    gradient, curvature = terms(latent)
    proposed, measured = np.empty_like(coefficients), np.zeros(())
    for output in range(coefficients.shape[1]):
        target = curvature[:, output] * latent[:, output] + gradient[:, output]
        proposed[:, output] = solver.solve(curvature[:, output], target, coefficients[:, output])
        measured = measured + (measure() / coefficients.shape[1] if measure else 0)
    moved = float(np.abs(solver.latent(proposed) - latent).max())
    return coefficients + (proposed - coefficients) * _LONGEST_STEP / max(moved, _LONGEST_STEP), moved, measured


def mode(solver: Solver, terms: NewtonTerms, start: np.ndarray, tolerance: float) -> np.ndarray:
    """The most probable coefficients under the solver's weights."""
    coefficients = start
    for _ in range(30):
        coefficients, moved, _ = newton_step(solver, terms, coefficients)
        if moved < tolerance:
            break
    return coefficients
