"""Whole commands, in wall-clock time. Name parts to run only those: run, neighbors."""

import sys
import tempfile
from pathlib import Path

from timing import COHORTS, PSN, dense_network, header, layer, report, timed, wall  # isort: skip

import networkx as nx

import psn
from psn.demo import simulate


def run(scratch):
    graph = dense_network(layer()).to_networkx()
    theirs = timed(lambda: nx.current_flow_betweenness_centrality(graph, weight="weight"), 1)[0]
    ours = min(
        wall(PSN, "run", COHORTS / "seqc_os/study.yaml", "--store", scratch / str(at), "--jobs", 1) for at in range(2)
    )
    report(
        "default psn run on seqc_os, three tasks, with its report", "networkx current-flow betweenness", theirs, ours, 1
    )


def neighbors(scratch):
    for patients in (500, 50_000):
        clinical, layers = simulate(patients, 200)
        config = {
            "clinical": {"path": clinical, "covariates": ["age", "sex"]},
            "layers": layers,
            "tasks": {"os": {"time": "days", "event": "died"}, "subtype": {"label": "subtype"}},
            "evaluation": {"mode": "none"},
            "preset": "none",
            "features": {"centrality": {"metrics": ["degree", "pagerank", "katz"]}},
            "voters": {"layers": {"models": ["cox", "logistic"], "layers": "expression"}},
        }
        size = (psn.run(config, scratch / str(patients), progress=False).path / "report.html").stat().st_size
        ours = wall(PSN, "neighbors", scratch / str(patients), clinical.index[7], repeats=11)
        theirs = wall(sys.executable, "-c", "import pandas", repeats=11)
        report(
            f"psn neighbors, {patients:,} simulated patients",
            "import pandas",
            theirs,
            ours,
            0.5,
            f"report {size / 1e6:.1f} MB",
        )


header()
for part in sys.argv[1:] or ["run", "neighbors"]:
    with tempfile.TemporaryDirectory() as folder:
        {"run": run, "neighbors": neighbors}[part](Path(folder))
