"""Bagged trees that split on squared error. On one-hot targets that is the Gini impurity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psn.jit import below, kernel, random_stream
from psn.models._cuts import BATCH, SHORT, best_cut, random_cut, sort_keys
from psn.scaling import reciprocal, secant
from psn.stored import Stored


@dataclass(eq=False)
class Forest(Stored):
    """All trees' nodes in one table. A leaf has no column (−1); a right child follows its sibling."""

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.mean_over(X, np.ones((len(self.roots), len(X)), bool))

    def mean_over(self, X: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Each patient's mean leaf value over the trees (rows of `asked`) that are asked about it."""
        total = _sum_leaves(_single(X), asked, *self._tables())
        count = asked.sum(axis=0)[:, None]
        return np.where(count > 0, total / np.maximum(count, 1), self.prior)

    @property
    def prior(self) -> np.ndarray:
        """The prediction before any split."""
        return self.value[self.roots].mean(axis=0)

    def log_contributions(self, X: np.ndarray, offset: float, direction: np.ndarray) -> np.ndarray:
        """What each column adds to ``log(prediction + offset) @ direction``."""
        before, after = self.prior + offset, np.maximum(self.predict(X) + offset, 1e-300)
        slopes = direction * secant(
            before, after, np.log(np.maximum(before, 1e-300)), np.log(after), reciprocal(before)
        )
        return self.contributions(X, slopes)

    def contributions(self, X: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """What each column adds to ``prediction @ direction``.

        A split's column is credited with the change of the node's value along the patient's path (Saabas, 2014).
        """
        return _sum_steps(_single(X), np.ascontiguousarray(direction) / len(self.roots), *self._tables())

    def _tables(self) -> list[np.ndarray]:
        tables = self.roots, self.column, self.threshold, self.left, self.value
        return [np.require(table, requirements=["C", "W"]) for table in tables]


def _single(X: np.ndarray) -> np.ndarray:
    """Single precision, so that no split falls between two values that differ by rounding alone."""
    return np.clip(X, -3e38, 3e38, out=np.empty(X.shape, np.float32), casting="same_kind")


class Rule(NamedTuple):
    tried: int  # columns per split
    min_leaf: int
    random_cuts: bool  # one random cut per column, as in extremely randomised trees, and not the best
    splits_on: int  # so many of the targets decide the splits; the others are only averaged


def grow_forest(
    X: np.ndarray, targets: np.ndarray, rule: Rule, trees: int, parts: list[np.ndarray], seed: int
) -> tuple[Forest, np.ndarray]:
    """The forest, and each patient's out-of-bag prediction. Each part of the patients grows its share of the trees."""
    X, stream, grown = _single(X), random_stream(seed), []
    out_of_bag = np.ones((trees, len(X)), bool)
    for part, numbers in zip(parts, np.array_split(np.arange(trees), len(parts)), strict=True):
        columns, left_out = np.ascontiguousarray(X[part].T), np.empty(len(part), bool)
        keys, own = sort_keys(columns), np.ascontiguousarray(targets[part], float)
        for tree in numbers:
            grown.append(_grow_tree(columns, keys, own, rule, stream, left_out))
            out_of_bag[tree, part] = left_out
    roots = np.cumsum([0, *(len(tree[0]) for tree in grown[:-1])])
    forest = Forest(roots, *map(np.concatenate, zip(*grown, strict=True)))
    return forest, forest.mean_over(X, out_of_bag)


@kernel
def _grow_tree(
    X: np.ndarray, keys: np.ndarray, targets: np.ndarray, rule: Rule, stream: np.ndarray, out_of_bag: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`X` and its `keys` have a row per column."""
    (p, n), outputs = keys.shape, targets.shape[1]
    tried, min_leaf, random_cuts, splits_on = rule
    drawn = np.zeros(n)
    for _ in range(n):
        drawn[below(stream, n)] += 1
    members, bagged = np.empty(n, np.uint32), 0
    for patient in range(n):
        out_of_bag[patient], members[bagged] = drawn[patient] == 0, patient
        bagged += drawn[patient] > 0
    column, left = np.full(2 * bagged, -1, np.int32), np.zeros(2 * bagged, np.int32)
    threshold, value = np.zeros(2 * bagged), np.zeros((2 * bagged, outputs))
    begin, end = np.zeros(2 * bagged, np.int64), np.full(2 * bagged, bagged)
    candidates, batch, sums = np.arange(p), np.empty((BATCH, n + SHORT), np.uint32), np.empty((splits_on + 1, n))
    scratch, bits, gains = np.empty((2, n), np.uint32), np.zeros(n // 64 + 1, np.uint64), np.empty(n)
    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        here, weight, impurity = members[begin[node] : end[node]], 0.0, 0.0
        for at, patient in enumerate(here):
            weight, sums[splits_on, at] = weight + drawn[patient], drawn[patient]
            for k in range(outputs):
                value[node, k] += drawn[patient] * targets[patient, k]
        for k in range(outputs):
            value[node, k] /= weight
        for k in range(splits_on):
            for at, patient in enumerate(here):
                sums[k, at] = drawn[patient] * (targets[patient, k] - value[node, k])
                impurity += sums[k, at] ** 2
        if impurity < 1e-20 or len(here) < 2 * min_leaf:
            continue
        best, last_left, visited = -1.0, 0, 0
        while visited < p and (visited < tried or best < 0):
            count = min(BATCH, max(tried - visited, 1), p - visited)
            for slot in range(count):
                swap = visited + below(stream, p - visited)
                j, candidates[swap] = candidates[swap], candidates[visited]
                candidates[visited] = j
                visited += 1
                for at in range(len(here)):
                    batch[slot, at] = keys[j, here[at]]
            if random_cuts:
                best, slot, cut = random_cut(batch, count, len(here), sums, weight, min_leaf, best, stream)
            else:
                best, slot, cut = best_cut(batch, count, len(here), sums, weight, min_leaf, best, scratch, bits, gains)
            if slot >= 0:
                column[node], last_left = candidates[visited - count + slot], cut
        if best < 0:
            continue
        j, middle, highest, lowest = column[node], 0, -np.inf, np.inf
        for at, patient in enumerate(here):
            if keys[j, patient] <= last_left:
                here[at], here[middle] = here[middle], patient
                middle, highest = middle + 1, max(highest, X[j, patient])
            else:
                lowest = min(lowest, X[j, patient])
        threshold[node], left[node] = (highest + lowest) / 2, nodes
        begin[nodes], end[nodes] = begin[node], begin[node] + middle
        begin[nodes + 1], end[nodes + 1] = end[nodes], end[node]
        nodes += 2
    return column[:nodes].copy(), threshold[:nodes].copy(), left[:nodes].copy(), value[:nodes].copy()


@kernel
def _sum_leaves(
    X: np.ndarray,
    asked: np.ndarray,
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    total = np.zeros((len(X), value.shape[1]))
    for start in range(0, len(X), 256):  # a block of rows stays in cache while all trees pass
        for tree, root in enumerate(roots):
            for patient in range(start, min(start + 256, len(X))):
                if asked[tree, patient]:
                    node = root
                    while column[node] >= 0:
                        node = root + left[node] + (X[patient, column[node]] > threshold[node])
                    for k in range(value.shape[1]):
                        total[patient, k] += value[node, k]
    return total


@kernel
def _sum_steps(
    X: np.ndarray,
    slopes: np.ndarray,
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    total = np.zeros(X.shape)
    for start in range(0, len(X), 32):
        for root in roots:
            for patient in range(start, min(start + 32, len(X))):
                node = root
                while column[node] >= 0:
                    child, step = root + left[node] + (X[patient, column[node]] > threshold[node]), 0.0
                    for k in range(value.shape[1]):
                        step += slopes[patient, k] * (value[child, k] - value[node, k])
                    total[patient, column[node]] += step
                    node = child
    return total
