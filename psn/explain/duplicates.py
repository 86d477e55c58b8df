"""People who are in a cohort twice: samples far closer to each other than to anyone else. No outcome is read.

A sample's nearest ``j`` neighbours are its copies if the squared distance to the last of them is below ``limit / j``
times that to the next one. Being local, this holds in a tight subtype or a shifted batch too. The next one counts as no
farther than is usual in the cohort, so that two honest outliers are no pair. Both samples must name each other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.explain.sample_values import SampleValues, sample_values

TOGETHER = "all together"
_FEWEST_FEATURES = 20  # with fewer measurements two patients can be alike by chance
_NEIGHBOURS = 10
_LIMIT = 1 / 3
_CHANCE = 0.01  # of any honest pair below the limit, where the data have few dimensions
_LEAF, _TREES, _SKETCH = 1500, 10, 64
_BLOCK = 2**23  # distances held at once


@dataclass
class Duplicates:
    """
    Attributes
    ----------
    pairs
        `patient`, `copy`, the `layers` that show it, and `distance`: squared, as a share of that to the next patient.
    checked
        The patients who have enough graded values to be told from others.
    """

    pairs: pd.DataFrame
    checked: pd.Index


def find_duplicates(layers: dict[str, pd.DataFrame]) -> Duplicates:
    """In each layer, and in all together. Calls and states, which honest pairs share, count only in the latter."""
    # A replicate's noise is much the same in all features, so the wide ones tell most.
    views = {name: sample_values(table, unscaled=0.9) for name, table in layers.items()}
    if len(filled := [view for view in views.values() if len(view.patients)]) > 1:
        views[TOGETHER] = _together(filled)
    found: dict[tuple[str, ...], dict[str, float]] = {}
    checked: set[str] = set()
    for name, view in views.items():
        if (usable := view.graded >= _FEWEST_FEATURES).sum() > _NEIGHBOURS + 1:
            patients = view.patients[usable]
            checked.update(patients)
            for first, second, distance in _close_pairs(view.values[usable]):
                found.setdefault(tuple(sorted(patients[[first, second]])), {})[name] = distance
    rows = [[*pair, ", ".join(shown), min(shown.values())] for pair, shown in sorted(found.items())]
    pairs = pd.DataFrame(rows, columns=["patient", "copy", "layers", "distance"]).astype({"distance": float})
    return Duplicates(pairs, pd.Index(sorted(checked)))


def _together(views: list[SampleValues]) -> SampleValues:
    """Side by side. A layer weighs by its width, up to a bound, and one of calls no more than a few measurements."""
    patients = views[0].patients.append([view.patients for view in views[1:]]).unique()
    graded, held, blocks = np.zeros(len(patients), int), np.zeros(len(patients), np.float32), []
    for view in views:
        rows, width = patients.get_indexer(view.patients), view.values.shape[1]
        weight = min(width, np.clip(np.median(view.graded), 2, 50))
        block = np.zeros((len(patients), width), np.float32)
        block[rows] = view.values * np.sqrt(weight / width)
        graded[rows] += view.graded
        held[rows] += weight
        blocks.append(block)
    # Scaled by what each patient has, or those who lack layers would all lie near the middle.
    return SampleValues(patients, np.hstack(blocks) / np.sqrt(held)[:, None], graded)


def _close_pairs(values: np.ndarray) -> Iterator[tuple[int, int, float]]:
    random, n = np.random.default_rng(0), len(values)
    rows = np.arange(n) if n <= _LEAF else random.choice(n, 300, replace=False)
    nearest, distances = _nearest(values, rows)
    if not (usual := np.median(distances[:, 4])) > 0:
        return
    # In d dimensions, twice the neighbours reach 2^(2 / d) times the squared distance, and by chance a nearest
    # neighbour is below t times the next with probability t^(d / 2).
    logs = np.log2(distances + 1e-9 * usual)
    growth = min(np.median(logs[:, 2 * rank - 1] - logs[:, rank - 1]) for rank in (2, 5))  # triplets spoil the first
    limit = min(_LIMIT, max((_CHANCE / n) ** growth, 1e-5))
    if n > _LEAF:
        rows = _candidates(values, limit, usual, random)
        nearest, distances = _nearest(values, rows)
    next_one = np.minimum(distances[:, 1:], usual)
    # The small term keeps rounding errors among identical rows from passing for a gap.
    ratios = (distances[:, :-1] + 1e-7 * usual) / np.maximum(next_one, 1e-9 * usual)
    is_gap = ratios < limit / np.arange(1, _NEIGHBOURS)
    named = {}
    for at in np.flatnonzero(is_gap.any(axis=1)):
        gap = np.flatnonzero(is_gap[at])[-1]
        for rank in range(gap + 1):
            named[rows[at], nearest[at, rank]] = float(distances[at, rank] / next_one[at, gap])
    for (first, second), ratio in named.items():
        if first < second and (second, first) in named:
            yield first, second, max(ratio, named[second, first])


def _squared_distances(values: np.ndarray, lengths: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From `rows` to everyone else."""
    distances = (-2 * values[rows]) @ values.T
    distances += lengths
    distances += lengths[rows, None]
    distances[np.arange(len(rows)), rows] = np.inf
    return distances


def _nearest(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours of `rows` and their squared distances, nearest first."""
    lengths, step = np.einsum("ij,ij->i", values, values), max(_BLOCK // len(values), 1)
    nearest, distances = np.empty((len(rows), _NEIGHBOURS), int), np.empty((len(rows), _NEIGHBOURS))
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        rough = _squared_distances(values, lengths, rows[block])
        nearest[block] = np.argpartition(rough, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        for rank in range(_NEIGHBOURS):  # again by differences, since products lose small distances to rounding
            gaps = values[rows[block]] - values[nearest[block, rank]]
            distances[block, rank] = np.einsum("ij,ij->i", gaps, gaps)
    order = np.argsort(distances, axis=1)
    return np.take_along_axis(nearest, order, axis=1), np.take_along_axis(distances, order, axis=1)


def _candidates(values: np.ndarray, limit: float, usual: float, random: np.random.Generator) -> np.ndarray:
    """Samples with a close neighbour in some leaf of random projection trees, which seldom part two copies."""
    sketch = values
    if values.shape[1] > _SKETCH:
        sketch = values @ (random.standard_normal((values.shape[1], _SKETCH), np.float32) / _SKETCH**0.5)
    is_candidate = np.zeros(len(values), bool)
    for _ in range(_TREES):
        for leaf in _leaves(sketch, np.arange(len(values)), random):
            own = sketch[leaf]
            distances = _squared_distances(own, np.einsum("ij,ij->i", own, own), np.arange(len(leaf)))
            nearest = distances.argmin(axis=1)
            gaps = values[leaf] - values[leaf[nearest]]  # in full, since the sketch makes chance neighbours look close
            least = np.einsum("ij,ij->i", gaps, gaps)
            close = np.flatnonzero((least < limit * usual) & ~is_candidate[leaf])
            others = np.partition(distances[close], _NEIGHBOURS, axis=1)[:, _NEIGHBOURS]
            is_candidate[leaf[close[least[close] < 2 * limit * others]]] = True
    return np.flatnonzero(is_candidate)


def _leaves(values: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) <= _LEAF // 2:
        yield rows
        return
    first, second = values[random.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(values[rows] @ (first - second))], 2):
        yield from _leaves(values, half, random)
