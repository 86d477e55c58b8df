"""Whole commands and the reader, in wall-clock time. Name parts to run only those: run, neighbors, reading."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import COHORTS, PSN, dense_network, header, layer, report, timed, wall  # isort: skip

import networkx as nx
import numpy as np
import pandas as pd

import psn
from psn.demo import simulate

# The peak of one call, above what the imports took. Linux only.
MEASURE = """
import re, sys, time, pandas, pyarrow.csv
from psn.readers.layers import LayerFile
from psn.readers.settings import TableSettings
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
def ours(path):
    file = LayerFile(TableSettings(path=path), "")
    return file.read(file.orientation(["P1", "P2"])).values
before, start = peak(), time.perf_counter()
table = ours(sys.argv[2]) if sys.argv[1] == "psn" else pandas.read_csv(sys.argv[2], sep="\\t", index_col=0)
print(time.perf_counter() - start, (peak() - before) / (8 * table.size))
"""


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


def reading(scratch):
    values = np.random.default_rng(0).normal(8, 2, (500, 60_000)).round(4)
    table = pd.DataFrame(values).rename(index="P{}".format, columns="G{}".format)
    for name, own in {"500 × 60,000": table, "60,000 × 500": table.T}.items():
        with (scratch / "t.tsv").open("w") as file:
            for label, cells in zip(["name", *own.index], [own.columns, *own.to_numpy().tolist()], strict=True):
                print(label, *cells, sep="\t", file=file)
        (ours, peak), (theirs, their_peak) = (
            min(
                tuple(
                    map(
                        float,
                        subprocess.check_output([sys.executable, "-c", MEASURE, reader, scratch / "t.tsv"]).split(),
                    )
                )
                for _ in range(3)
            )
            for reader in ("psn", "pandas")
        )
        report(
            f"reading {name}, simulated",
            "pandas.read_csv",
            theirs,
            ours,
            1,
            f"peak {peak:.1f}× the array (pandas {their_peak:.1f}×)",
        )


header()
for part in sys.argv[1:] or ["run", "neighbors", "reading"]:
    with tempfile.TemporaryDirectory() as folder:
        {"run": run, "neighbors": neighbors, "reading": reading}[part](Path(folder))
