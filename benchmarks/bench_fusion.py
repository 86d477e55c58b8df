"""Similarity network fusion (K = 10, T = 50, three layers) beside snfpy."""

from timing import dense_network, header, layer, report, timed  # isort: skip

import numpy as np
import snf.compute
from sklearn.utils import check_array

from psn.demo import simulate
from psn.networks.fusion import SimilarityNetworkFusion

# snfpy passes an argument that scikit-learn has since renamed.
snf.compute.check_array = lambda array, force_all_finite, **rest: check_array(
    array, ensure_all_finite=force_all_finite, **rest
)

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
    with_diagonal = [graph.adjacency + np.eye(len(graph)) for graph in graphs]
    theirs, expected = timed(lambda: snf.compute.snf(with_diagonal, K=10, t=50), 2)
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
