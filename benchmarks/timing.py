"""What the benchmarks share: one thread, CPU time, the cohorts, and the table that they print.

Import this before NumPy, so that the thread limits take effect.
"""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_variable] = "1"

import resource  # noqa: E402
import statistics  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
import time  # noqa: E402
from pathlib import Path  # noqa: E402

COHORTS = Path(os.environ.get("PSN_SHARED", Path(__file__).resolve().parents[2] / "shared")) / "cohorts"
PSN = str(Path(sys.executable).with_name("psn"))


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work, repeats=5):
    """The least CPU time of several runs, and the last result. Work that takes over 5 s runs once."""
    times = []
    while len(times) < repeats and sum(times) < 5:
        start = _cpu_seconds()
        result = work()
        times.append(_cpu_seconds() - start)
    return min(times), result


def wall(*command, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def report(work, peer, theirs, ours, target=None, note=""):
    verdict = "" if target is None else f"{target}×, {'met' if theirs >= target * ours else 'MISSED'}"
    print(f"| {work} | {peer} | {theirs:.3g} | {ours:.3g} | {theirs / ours:.1f}× | {verdict} | {note} |", flush=True)


def header():
    print("| Work | Peer | Peer (s) | psn (s) | Ratio | Target | Check |\n|---|---|---|---|---|---|---|")


def layer(name="genes", cohort="seqc_os"):
    import pandas as pd

    return pd.read_csv(COHORTS / cohort / f"{name}.csv.gz", index_col=0)


def dense_network(table, power=6):
    """Tranchevent's network: rescaled Pearson correlation to a power."""
    from psn.networks.inference import LayerNetwork
    from psn.networks.settings import NetworkSettings
    from psn.prepare.layer import Profiles

    settings = NetworkSettings(similarity="pearson", standardize=False, neighbors="all", power=power)
    return LayerNetwork().fit(Profiles(table), settings).graph_


def study_config(cohort):
    """A cohort's own config, with DataFrames for its files."""
    import pandas as pd
    from ruamel.yaml import YAML

    config = YAML(typ="safe").load(COHORTS / cohort / "study.yaml")
    config["clinical"]["path"] = pd.read_csv(COHORTS / cohort / "clinical.csv", index_col=0)
    config["layers"] = {name: layer(name, cohort) for name in config["layers"]}
    return config


def cell(scores, model, measure, bounds=False):
    if (model, measure) not in scores.index:
        return ""
    value, lower, upper = scores.loc[(model, measure), ["value", "lower", "upper"]]
    return f"{value:.3f} ({lower:.2f}–{upper:.2f})" if bounds else f"{value:.2f}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
