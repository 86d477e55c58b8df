"""node2vec embeddings (Grover and Leskovec, 2016)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Gt, MinLen

from psn.featurizers._skipgram import embed
from psn.featurizers._walks import random_walks
from psn.featurizers.base import Featurizer
from psn.graph import PatientGraph
from psn.registry import register_featurizer

Count = Annotated[int, Gt(0)]
Bias = Annotated[float, Gt(0)]


@register_featurizer("node2vec")
class Node2Vec(Featurizer):
    """Skip-gram with negative sampling on weighted, second-order random walks.

    Having moved t → v, a walk steps to x in proportion to the weight of (v, x), divided by p if x is t
    and by q if x is not adjacent to t. An isolated node's vector is 0.

    Parameters
    ----------
    runs
        Pairs (p, q). Each gives `dimensions` columns.
    dimensions, walks, walk_length, window, negative
        Columns per run, walks per node, nodes per walk, context window, negative samples per pair.
    neighbors
        Walk on each node's heaviest edges only. On a complete graph q has no effect without this.
    """

    def __init__(
        self,
        *,
        runs: Annotated[Sequence[tuple[Bias, Bias]], MinLen(1)] = ((1, 4), (4, 1)),
        dimensions: Count = 128,
        walks: Count = 10,
        walk_length: Annotated[int, Gt(1)] = 80,
        window: Count = 10,
        negative: Count = 5,
        neighbors: Count | None = None,
        random_state: int = 0,
    ) -> None:
        self.runs = list(dict.fromkeys((float(p), float(q)) for p, q in runs))
        self.dimensions = dimensions
        self.walks = walks
        self.walk_length = walk_length
        self.window = window
        self.negative = negative
        self.neighbors = neighbors
        self.random_state = random_state

    def compute(self, graph: PatientGraph) -> pd.DataFrame:
        weights = (graph.thinned(self.neighbors) if self.neighbors else graph).adjacency
        vectors = []
        for run, (p, q) in enumerate(self.runs):
            random = np.random.default_rng([self.random_state, run])
            walks = random_walks(weights, p, q, self.walks, self.walk_length, random)
            vectors.append(embed(walks, len(graph), self.dimensions, self.window, self.negative, random)[0])
        names = [f"p{p:g}_q{q:g}_{axis}" for p, q in self.runs for axis in range(self.dimensions)]
        return pd.DataFrame(np.hstack(vectors), graph.patients, names)
