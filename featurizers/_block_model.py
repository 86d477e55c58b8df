"""The search for a block model of least description length: merge blocks, then move single nodes."""

import math

import numpy as np
from scipy.sparse.csgraph import dijkstra

from psn.featurizers._description_length import (
    Blocks,
    Tables,
    block_cost,
    count_blocks,
    degree_classes,
    tables_for,
    total_length,
)
from psn.graph import PatientGraph, as_sparse
from psn.jit import kernel, random_stream, uniform
from psn.limits import is_large

_SHRINK = 0.1  # the share of blocks merged away in a round; three times that in a large graph
_ROUND = np.array([1.0, 1.0, 0.5, 0.0, 0.0])  # temperatures of the sweeps after each round
_POLISH = np.r_[np.linspace(2.0, 0.2, 30), np.zeros(5)]


def fit_block_model(graph: PatientGraph, seed: int) -> tuple[np.ndarray, float]:
    """Labels and their description length. Weights are ignored."""
    links = as_sparse(graph.adjacency)
    starts, targets, classes, tables = links.indptr, links.indices, degree_classes(links), tables_for(links)
    stream = random_stream(seed)

    def settle(labels: np.ndarray, temperatures: np.ndarray) -> tuple[Blocks, float]:
        blocks = count_blocks(starts, targets, classes, labels)
        _move_nodes(blocks, starts, targets, classes, tables, temperatures, stream)
        return blocks, total_length(blocks, starts, tables)

    # This model resolves about √n blocks at most, so start from cells around a few times as many centres.
    n = len(graph)
    centres = np.random.default_rng(seed).permutation(n)[: math.ceil(4 * math.sqrt(n))]
    cells = dijkstra(links, indices=centres, unweighted=True, min_only=True, return_predecessors=True)[2]
    best = latest = settle(np.where(cells < 0, n, cells).astype(np.int64), _ROUND)
    while len(latest[0].size) > 1:
        latest = settle(_merge_some(latest[0], tables, _SHRINK * (3 if is_large(n) else 1)), _ROUND)
        best = min(best, latest, key=lambda found: found[1])
    blocks, length = min(best, settle(best[0].label, _POLISH), key=lambda found: found[1])
    return blocks.label, length


def _merge_some(blocks: Blocks, tables: Tables, share: float) -> np.ndarray:
    """Labels after the cheapest merges of distinct pairs of blocks."""
    costs = _merge_costs(blocks, tables)
    partner = costs.argmin(axis=1)
    into, merged = np.arange(len(costs)), set()
    for block in np.argsort(costs.min(axis=1), kind="stable"):
        if block not in merged and partner[block] not in merged:
            into[block] = partner[block]
            merged |= {block, partner[block]}
            if len(merged) / 2 >= int(share * len(costs)):
                break
    return into[blocks.label]


@kernel
def _merge_costs(blocks: Blocks, tables: Tables) -> np.ndarray:
    """The change in length from merging each pair, apart from the saving that all pairs share."""
    _, between, ends, size, histogram = blocks
    log_factorial, count = tables.log_factorial, len(size)
    own = np.array([block_cost(ends[r], size[r], between[r, r], tables) for r in range(count)])
    costs = np.full((count, count), np.inf)
    for r in range(count):
        touched = np.flatnonzero(between[r])
        for s in range(r):
            inner = between[r, r] + between[s, s] + between[r, s]
            cost = block_cost(ends[r] + ends[s], size[r] + size[s], inner, tables) - own[r] - own[s]
            cost += log_factorial[between[r, s]]
            for t in touched:
                if t != r and t != s:
                    cost -= _log_mixings(between[r, t], between[s, t], log_factorial)
            for k in range(histogram.shape[1]):
                cost -= _log_mixings(histogram[r, k], histogram[s, k], log_factorial)
            costs[r, s] = costs[s, r] = cost
    return costs


@kernel
def _log_mixings(first: int, second: int, log_factorial: np.ndarray) -> float:
    return log_factorial[first + second] - log_factorial[first] - log_factorial[second]


@kernel
def _move_nodes(
    blocks: Blocks,
    starts: np.ndarray,
    targets: np.ndarray,
    degree_class: np.ndarray,
    tables: Tables,
    temperatures: np.ndarray,
    stream: np.ndarray,
) -> None:
    """Heat-bath sweeps: each node leaves its block and joins it again or a neighbour's. None empties."""
    label, between, ends, size, histogram = blocks
    log_factorial = tables.log_factorial
    edges_to, near = np.zeros(len(size), np.int64), np.empty(len(size) + 1, np.int64)
    for temperature in temperatures:
        for node in range(len(label)):
            home, degree, kind = label[node], starts[node + 1] - starts[node], degree_class[node]
            near[0], count = home, 1
            for edge in range(starts[node], starts[node + 1]):
                block = label[targets[edge]]
                near[count] = block
                count += (edges_to[block] == 0) & (block != home)
                edges_to[block] += 1
            if count > 1 and size[home] > 1:
                _shift(blocks, home, -1, degree, kind, near[:count], edges_to)
                least = np.inf
                for s in near[:count]:
                    cost = block_cost(ends[s] + degree, size[s] + 1, between[s, s] + edges_to[s], tables)
                    cost -= block_cost(ends[s], size[s], between[s, s], tables)
                    cost -= log_factorial[histogram[s, kind] + 1] - log_factorial[histogram[s, kind]]
                    for t in near[:count]:
                        if t != s:
                            cost -= log_factorial[between[s, t] + edges_to[t]] - log_factorial[between[s, t]]
                    if temperature:  # the least cost under Gumbel noise is a draw from the Boltzmann law
                        cost += temperature * math.log(-math.log(1 - uniform(stream)))
                    if cost < least:
                        least, label[node] = cost, s
                _shift(blocks, label[node], 1, degree, kind, near[:count], edges_to)
            for block in near[:count]:
                edges_to[block] = 0


@kernel
def _shift(
    blocks: Blocks, block: int, sign: int, degree: int, kind: int, near: np.ndarray, edges_to: np.ndarray
) -> None:
    """Add a node to a block's counts, or take it out."""
    blocks.ends[block] += sign * degree
    blocks.size[block] += sign
    blocks.histogram[block, kind] += sign
    for other in near:
        blocks.between[block, other] += sign * edges_to[other]
        blocks.between[other, block] = blocks.between[block, other]
