"""Second-order random walks by rejection sampling, in memory that grows with the edges only."""

import numpy as np

from psn.graph import Matrix, as_sparse
from psn.jit import kernel, random_stream, uniform

_REJECTIONS = 32  # then the step is drawn directly, so that an extreme p or q cannot stall a walk


def random_walks(
    weights: Matrix, p: float, q: float, per_node: int, length: int, random: np.random.Generator
) -> np.ndarray:
    """One walk a row, `per_node` from each node that has an edge."""
    links = as_sparse(weights)
    linked = np.flatnonzero(np.diff(links.indptr))
    walks = np.empty((length, per_node * len(linked)), np.int32)
    walks[0] = np.concatenate([random.permutation(linked) for _ in range(per_node)])
    keep, alias = alias_tables(links.indptr, links.data)
    stream = random_stream(int(random.integers(2**63)))
    _walk(links.indptr, links.indices, links.data, keep, alias, 1 / p, 1 / q, walks, stream)
    return np.ascontiguousarray(walks.T)


@kernel
def alias_tables(starts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's table for each row of weights: one entry per weight, one look-up per draw."""
    keep, alias = np.empty(len(weights), np.float32), np.arange(len(weights)).astype(np.int32)
    for row in range(len(starts) - 1):
        begin = starts[row]
        mass = weights[begin : starts[row + 1]].copy()
        mass *= len(mass) / mass.sum()
        queue, light, heavy = np.empty(len(mass), np.int64), 0, len(mass)
        for entry in range(len(mass)):
            queue[light], queue[heavy - 1] = entry, entry
            light += mass[entry] < 1
            heavy -= mass[entry] >= 1
        # A heavy entry that has given enough away is next in line among the light ones.
        for at in range(len(mass)):
            entry = queue[at]
            keep[begin + entry] = mass[entry]
            if at < heavy < len(mass):
                alias[begin + entry] = begin + queue[heavy]
                mass[queue[heavy]] -= 1 - mass[entry]
                heavy += mass[queue[heavy]] < 1
    return keep, alias


@kernel
def draw(keep: np.ndarray, alias: np.ndarray, begin: int, end: int, stream: np.ndarray) -> int:
    spot = uniform(stream) * (end - begin)
    entry = begin + int(spot)
    return entry if spot - int(spot) < keep[entry] else alias[entry]


@kernel
def _bias(starts: np.ndarray, targets: np.ndarray, previous: int, node: int, back: float, away: float) -> float:
    if node == previous:
        return back
    begin, size = starts[previous], starts[previous + 1] - starts[previous]
    if away == 1 or size == len(starts) - 2:  # q is neutral, or every node is adjacent
        return 1.0
    while size > 1:
        half = size >> 1
        begin += half * (targets[begin + half] <= node)
        size -= half
    return 1.0 if targets[begin] == node else away


@kernel
def _walk(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray,
    alias: np.ndarray,
    back: float,
    away: float,
    walks: np.ndarray,
    stream: np.ndarray,
) -> None:
    ceiling = max(1.0, back, away)
    # Advancing all walks by one step at a time lets their cache misses overlap.
    for step in range(1, len(walks)):
        here, before = walks[step - 1], walks[max(step - 2, 0)]
        for walk in range(len(here)):
            begin, end, previous = starts[here[walk]], starts[here[walk] + 1], before[walk]
            for _ in range(_REJECTIONS):
                node = targets[draw(keep, alias, begin, end, stream)]
                if step == 1 or uniform(stream) * ceiling < _bias(starts, targets, previous, node, back, away):
                    break
            else:
                total = 0.0
                for edge in range(begin, end):
                    mass = weights[edge] * _bias(starts, targets, previous, targets[edge], back, away)
                    total += mass
                    if uniform(stream) * total < mass:
                        node = targets[edge]
            walks[step, walk] = node
