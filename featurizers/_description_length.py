"""The description length of a degree-corrected block model (Peixoto, 2017), term by term, in nats."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from psn.jit import kernel

_EXACT_BELOW = 10_000  # edge ends; where graph-tool, too, turns to an asymptotic formula
_MOST_PARTS = 1_000  # below _EXACT_BELOW, hardly a partition has more


class Tables(NamedTuple):
    log_factorial: np.ndarray
    partitions: np.ndarray  # [k, m]: the ways to write m as a sum of at most k parts


class Blocks(NamedTuple):
    """A partition and the counts on which its description length depends."""

    label: np.ndarray
    between: np.ndarray  # edges between two blocks; on the diagonal, within one
    ends: np.ndarray  # each block's summed degrees
    size: np.ndarray
    histogram: np.ndarray  # each block's number of nodes of each distinct degree


def tables_for(links: sparse.csr_array) -> Tables:
    n = links.shape[0]
    log_factorial = special.gammaln(np.arange(2 * links.nnz + n + 2) + 1.0)
    return Tables(log_factorial, _count_partitions(min(n, _MOST_PARTS), min(links.nnz, _EXACT_BELOW)))


def degree_classes(links: sparse.csr_array) -> np.ndarray:
    return np.unique(np.diff(links.indptr), return_inverse=True)[1]


@kernel
def count_blocks(starts: np.ndarray, targets: np.ndarray, degree_class: np.ndarray, labels: np.ndarray) -> Blocks:
    """Renumber the blocks from 0 and count them."""
    number, label, count = np.full(labels.max() + 1, -1), np.empty_like(labels), 0
    for node, old in enumerate(labels):
        if number[old] < 0:
            number[old] = count
            count += 1
        label[node] = number[old]
    between, histogram = (np.zeros((count, count), np.int64), np.zeros((count, degree_class.max() + 1), np.int64))
    ends, size = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for node, block in enumerate(label):
        size[block] += 1
        ends[block] += starts[node + 1] - starts[node]
        histogram[block, degree_class[node]] += 1
        for other in targets[starts[node] : starts[node + 1]]:
            between[block, label[other]] += label[other] != block or other > node
    return Blocks(label, between, ends, size, histogram)


@kernel
def total_length(blocks: Blocks, starts: np.ndarray, tables: Tables) -> float:
    log_factorial, n = tables.log_factorial, len(blocks.label)
    total = count_cost(len(blocks.size), n, starts[-1] // 2) + log_factorial[n] + math.log(n)
    for node in range(n):
        total -= log_factorial[starts[node + 1] - starts[node]]
    for block, row in enumerate(blocks.between):
        total += block_cost(blocks.ends[block], blocks.size[block], row[block], tables)
        for edges in row[:block]:
            total -= log_factorial[edges]
        for nodes in blocks.histogram[block]:
            total -= log_factorial[nodes]
    return total


@kernel
def count_cost(count: int, nodes: int, edges: int) -> float:
    """The terms that depend on the number of blocks alone: their sizes, and the edges between them."""
    return _log_choose(nodes - 1, count - 1) + _log_choose(count * (count + 1) // 2 + edges - 1, edges)


@kernel
def block_cost(ends: int, size: int, inner_edges: int, tables: Tables) -> float:
    """One block's own terms. Its ln size! cancels between the partition and the degrees."""
    cost = tables.log_factorial[ends] - tables.log_factorial[inner_edges] - inner_edges * math.log(2)
    if ends < _EXACT_BELOW:
        return cost + math.log(tables.partitions[min(size, _MOST_PARTS), ends])
    return cost + _log_partitions(ends, min(size, ends))


@kernel
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def _count_partitions(most_parts: int, most_total: int) -> np.ndarray:
    ways = np.zeros((most_parts + 1, most_total + 1))
    ways[0, 0] = 1
    for parts in range(1, most_parts + 1):
        for total in range(most_total + 1):
            ways[parts, total] = ways[parts - 1, total] + (ways[parts, total - parts] if total >= parts else 0)
    return ways


@kernel
def _log_partitions(total: int, parts: int) -> float:
    """Szekeres's (1951) asymptotic count of partitions into at most so many parts."""
    if parts < total**0.25:
        return _log_choose(total - 1, parts - 1) - math.lgamma(parts + 1)
    u = parts / math.sqrt(total)
    v, previous = min(u * u, 1.28 * u), 0.0
    while abs(v - previous) > 1e-8:
        v, previous = u * math.sqrt(_debye_integral(v)), v
    tail = math.exp(-v)
    front = v / (u * math.pi * 2**1.5 * math.sqrt(1 - tail * (1 + u * u / 2)))
    return math.log(front / total) + math.sqrt(total) * (2 * v / u - u * math.log1p(-tail))


@kernel
def _debye_integral(v: float) -> float:
    """∫₀ᵛ t / (eᵗ − 1) dt."""
    if v < 1:
        return v - v**2 / 4 + v**3 / 36 - v**5 / 3600 + v**7 / 211680 - v**9 / 10886400
    total, decay, power, k = math.pi**2 / 6, math.exp(-v), 1.0, 1
    while power > 1e-12:
        power *= decay
        total -= power * (v + 1 / k) / k
        k += 1
    return total
