"""The figures of docs/checks.md: ``python benchmarks/sample_checks.py cohorts FOLDER``, ``simulated`` or ``large``."""

import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from psn.config.loading import load_config
from psn.errors import Problems
from psn.explain.duplicates import find_duplicates
from psn.explain.swaps import LEAST_POWER, find_swaps
from psn.readers.cohort import read_cohort

NOBODY = pd.Index([])


def read_layers(study: Path) -> dict[str, pd.DataFrame]:
    written = YAML(typ="safe").load(study)
    tables = {"clinical": written["clinical"], **written["layers"]}
    tables = {name: {"path": table} if isinstance(table, str) else table for name, table in tables.items()}
    tables = {name: table | {"path": str(study.parent / table["path"])} for name, table in tables.items()}
    config, _ = load_config({"clinical": tables.pop("clinical"), "layers": tables}, None, Problems())
    return {name: layer.values for name, layer in read_cohort(config, [], Problems()).layers.items()}


def simulated_layers(n: int, width: int, factors: int, noise: float, seed: int) -> dict[str, pd.DataFrame]:
    """Two layers that share their factors; patients differ in how noisy they are."""
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(n, factors)) / np.sqrt(max(factors, 1))
    return {
        name: pd.DataFrame(
            hidden @ random.normal(size=(factors, width))
            + noise * random.lognormal(0, 0.25, (n, 1)) * random.normal(size=(n, width)),
            [f"P{number:05d}" for number in range(n)],
        )
        for name in "ab"
    }


def with_copies(layers: dict[str, pd.DataFrame], patients: pd.Index, noise: float) -> dict[str, pd.DataFrame]:
    """Each copy is off by `noise` times each feature's standard deviation; calls and states are copied as they are."""
    random, copied = np.random.default_rng(0), {}
    for name, table in layers.items():
        rows = table[table.index.isin(patients)]
        if len(np.unique(table.iloc[:50].fillna(0))) > 20:
            errors = noise * random.normal(size=rows.shape)
            is_skewed = table.min(axis=None) >= 0 and table.max(axis=None) > 100
            if is_skewed:
                rows = np.expm1(np.log1p(rows) + errors * np.log1p(table).std().to_numpy()).clip(lower=0)
            else:
                rows = rows + errors * table.std().to_numpy()
        copied[name] = pd.concat([table, rows.rename(index="{}+".format)])
    return copied


def copies_found(layers: dict[str, pd.DataFrame], patients: pd.Index, noise: float) -> int:
    pairs = find_duplicates(with_copies(layers, patients, noise)).pairs
    return int((pairs["patient"] + "+" == pairs["copy"]).sum())


def cohorts(folder: str) -> None:
    print("cohort | checked | duplicates | of 10 copies | swaps | layer pairs checked | best power")
    for study in sorted(Path(folder).glob("*/study.yaml")):
        layers = read_layers(study)
        duplicates = find_duplicates(layers)
        swaps, checked = find_swaps(layers, pd.Index(duplicates.pairs["copy"])), duplicates.checked
        found = copies_found(layers, checked[:: len(checked) // 10][:10], 0.2) if len(checked) else "-"
        power = swaps.power["found"] / swaps.power["planted"]
        cells = [len(checked), len(duplicates.pairs), found, len(swaps.suspects)]
        cells += [f"{(power >= LEAST_POWER).sum()} of {len(power)}", f"{power.max():.2f}"]
        print(study.parent.name, *cells, sep=" | ")
        for table in (duplicates.pairs, swaps.suspects):
            if len(table):
                print("   ", table.round(3).to_numpy().tolist()[:6])
        if study.parent.name in ("tcga_acc", "tcga_breast_subtypes"):
            print("   ", swaps.power.to_numpy().tolist())


def simulated() -> None:
    """Clean cohorts, in which every finding is false."""
    shapes = [(n, factors, noise) for n in (40, 120) for factors in (0, 2, 5, 20) for noise in (0.05, 0.3, 1, 2, 4)]
    alarms = np.zeros(2, int)
    for seed, (n, factors, noise) in enumerate(5 * shapes):
        layers = simulated_layers(n, (25, 60, 200)[seed % 3], factors, noise, seed)
        alarms += [len(find_duplicates(layers).pairs) > 0, len(find_swaps(layers, NOBODY).suspects) > 0]
    print(f"Of {5 * len(shapes)} clean cohorts, {alarms[0]} have a duplicate and {alarms[1]} a swap.")


def large() -> None:
    layers = simulated_layers(50_000, 200, 20, 1, 0)
    copied = with_copies(layers, layers["a"].index[:100], 0.2)
    start = time.process_time()
    pairs = find_duplicates(copied).pairs
    right, middle = (pairs["patient"] + "+" == pairs["copy"]).sum(), time.process_time()
    print(f"{right} of 100 copies and {len(pairs) - right} other pairs in {middle - start:.1f} s")
    swaps = find_swaps(layers, NOBODY)
    print(f"{len(swaps.suspects)} swaps in {time.process_time() - middle:.1f} s\n{swaps.power}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    {"cohorts": cohorts, "simulated": simulated, "large": large}[sys.argv[1]](*sys.argv[2:])
