"""Similarity network fusion (K = 10, T = 50, three layers) beside snfpy."""

from timing import dense_network, header, layer, report, timed  # isort: skip

import numpy as np
from peers import snfpy

from psn.demo import simulate
from psn.networks.fusion import SimilarityNetworkFusion

simulated = simulate(2000, 1500)[1]["expression"]
cohorts = {
    "498 patients": [layer(name) for name in ("genes", "transcripts", "introns")],
    "2,000 simulated patients": [
        simulated.iloc[:, start::3] - simulated.iloc[:, start::3].mean() for start in range(3)
    ],
}
header()
for name, layers in cohorts.items():
    graphs = [dense_network(table) for table in layers]
    theirs, expected = timed(lambda: snfpy([graph.adjacency for graph in graphs]), 2)
    SimilarityNetworkFusion(iterations=1).fit(graphs)
    ours, fused = timed(lambda: SimilarityNetworkFusion().fit(graphs))
    upper = np.triu_indices(len(expected), 1)
    agreement = np.corrcoef(expected[upper], fused.graph_.adjacency[upper])[0, 1]
    report(
        f"SNF, {name}",
        "snfpy",
        theirs,
        ours,
        12,
        f"correlation {agreement:.2f}: snfpy normalises differently from SNFtool",
    )
