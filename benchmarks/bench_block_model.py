"""One block-model search on a 10-neighbour graph beside graph-tool. Both results are measured by graph-tool."""

from timing import dense_network, header, layer, report, timed  # isort: skip

import numpy as np

from psn.featurizers._block_model import fit_block_model
from psn.graph import import_graph_tool

gt = import_graph_tool()
header()
for name, table, target in [
    ("genes", layer(), 2),
    ("introns", layer("introns"), None),
    ("metabric", layer("mrna_z", "metabric"), None),
]:
    graph = dense_network(table).thinned(10)
    converted = graph.to_graph_tool()
    fit_block_model(graph, 0), gt.minimize_blockmodel_dl(converted)
    theirs, states = timed(lambda: [gt.minimize_blockmodel_dl(converted) for _ in range(10)], 1)
    ours, found = timed(lambda: [fit_block_model(graph, seed)[0] for seed in range(10)], 1)
    lengths = [
        gt.BlockState(converted, b=converted.new_vertex_property("int", vals=labels)).entropy() for labels in found
    ]
    excess = np.mean(lengths) / np.mean([state.entropy() for state in states]) - 1
    report(
        f"block model, {name}",
        "graph-tool",
        theirs / 10,
        ours / 10,
        target,
        f"description length {excess:+.2%}, mean of 10",
    )
