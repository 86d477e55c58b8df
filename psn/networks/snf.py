"""The cross-diffusion of similarity network fusion, with its local kernels kept sparse."""

import numpy as np
from scipy import sparse

from psn.jit import kernel, vector_kernel
from psn.scaling import reciprocal

_PANEL = 32  # rows handled together: wide enough for vector instructions, small enough to stay in cache


def cross_diffuse(views: list[np.ndarray], k: int, iterations: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The fused matrix with a zero diagonal, and per view the matrix that carries a new patient's row.

    The views share one order of patients. A patient without edges in a view is absent from it.
    """
    held = np.array([view.any(axis=1) for view in views])
    states = np.array(views)
    for state, present in zip(states, held, strict=True):
        _normalise(state, present)
    local = [_strongest(state, min(k, len(state))) for state in states]
    holders = None if held.all() else held.T.astype(float) @ held
    total, others = np.empty_like(states[0]), np.empty_like(states[0])

    def mean_of_others(view: int) -> np.ndarray:
        """Up to a factor, which normalising removes. Where no other view holds a pair, the view's own entry."""
        np.subtract(total, states[view], out=others)
        if holders is not None:
            _average(others, states[view], holders, held[view])
        return others

    for _ in range(iterations):
        np.sum(states, axis=0, out=total)
        for view, (columns, shares) in enumerate(local):
            _sandwich(columns, shares, mean_of_others(view), states[view])
            _normalise(states[view], held[view])
    np.sum(states, axis=0, out=total)
    onward = []
    for view, (columns, shares) in enumerate(local):
        step = sparse.csr_array(
            (shares.ravel(), columns.ravel(), np.arange(len(total) + 1) * columns.shape[1]), total.shape
        )
        onward.append(np.ascontiguousarray((step @ mean_of_others(view)).T))
    fused = total if holders is None else total * reciprocal(holders)
    _normalise(fused, np.zeros(len(fused), bool))
    return (fused + fused.T) / 2, onward


def _strongest(state: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's k largest entries, rescaled to sum 1. At a tie the higher index stays, as in SNFtool."""
    kth = np.partition(state, -k, axis=1)[:, -k, None]
    tied = state == kth
    room = k - np.count_nonzero(state > kth, axis=1)[:, None]
    kept = (state > kth) | (tied & (np.cumsum(tied[:, ::-1], axis=1, dtype=np.int32)[:, ::-1] <= room))
    shares = state[kept].reshape(-1, k)
    columns, padding = (np.nonzero(kept)[1].astype(np.uint32).reshape(-1, k), ((0, 0), (0, -k % 5)))  # for _mix_rows
    return np.pad(columns, padding), np.pad(shares * reciprocal(shares.sum(axis=1))[:, None], padding)


@vector_kernel
def _normalise(state: np.ndarray, present: np.ndarray) -> None:
    """SNFtool's normalisation, in place. On a symmetric matrix it needs no transpose."""
    n = len(state)
    quarter = np.zeros(n)
    for i in range(n):
        state[i, i], total = 0.0, 0.0
        for j in range(n):
            total += state[i, j]
        quarter[i] = 0.25 / total if total > 0 else 0.25
    for i in range(n):
        row, own = state[i], quarter[i]
        for j in range(n):
            row[j] *= own + quarter[j]
        row[i] = 0.5 * present[i]


@kernel
def _average(others: np.ndarray, own: np.ndarray, holders: np.ndarray, present: np.ndarray) -> None:
    for i in range(len(others)):
        for j in range(len(others)):
            count = holders[i, j] - (present[i] & present[j])
            others[i, j] = others[i, j] / count if count > 0 else own[i, j]


@vector_kernel
def _sandwich(columns: np.ndarray, shares: np.ndarray, middle: np.ndarray, out: np.ndarray) -> None:
    """out = S · middle · Sᵀ for symmetric `middle`, with S given by its entries per row."""
    n = len(columns)
    rows, panel, sums = np.zeros((_PANEL, n)), np.zeros((n, _PANEL)), np.zeros((n, _PANEL))
    for start in range(0, n, _PANEL):
        end = min(start + _PANEL, n)
        _mix_rows(columns[start:end], shares[start:end], middle, rows)
        for j in range(n):
            for at in range(_PANEL):
                panel[j, at] = rows[at, j]
        _mix_rows(columns[start:], shares[start:], panel, sums)  # the rest follows from symmetry
        for j in range(n - start):
            target, source = out[start + j, start:end], sums[j]
            for at in range(len(target)):
                target[at] = source[at]
        for at in range(end - start):
            target = out[start + at, end:]
            for j in range(len(target)):
                target[j] = sums[j + _PANEL, at]


@vector_kernel
def _mix_rows(columns: np.ndarray, shares: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """out = S · source, five entries of S at a time, so that each sum is stored less often."""
    for i in range(len(columns)):
        for at in range(0, columns.shape[1], 5):
            a, b, c, d, e = (
                columns[i, at],
                columns[i, at + 1],
                columns[i, at + 2],
                columns[i, at + 3],
                columns[i, at + 4],
            )
            p, q, r, s, t = (shares[i, at], shares[i, at + 1], shares[i, at + 2], shares[i, at + 3], shares[i, at + 4])
            kept = 1.0 if at else 0.0
            for j in range(source.shape[1]):
                out[i, j] = (
                    kept * out[i, j]
                    + p * source[a, j]
                    + q * source[b, j]
                    + r * source[c, j]
                    + s * source[d, j]
                    + t * source[e, j]
                )
