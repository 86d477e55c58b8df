"""Simulated data that several test files use."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scipy import sparse

from psn.demo import simulate
from psn.graph import PatientGraph
from psn.networks.inference import LayerNetwork
from psn.networks.settings import NetworkSettings
from psn.outcomes import survival_target
from psn.prepare.layer import Profiles

SHARED = Path(os.environ.get("PSN_SHARED", Path(__file__).parents[2] / "shared"))
QUICK_FEATURES = {"node2vec": {"dimensions": 8, "walks": 4, "walk_length": 20}, "diffusion": {"columns": 40}}


def ids(n, start=0):
    return pd.Index([f"P{number:05d}" for number in range(start, start + n)], name="sample_id")


def profiles(values, start=0):
    return Profiles(
        values if isinstance(values, pd.DataFrame) else pd.DataFrame(values, ids(len(values), start), dtype=float)
    )


def network(values, start=0, **settings):
    return LayerNetwork().fit(profiles(values, start), NetworkSettings(**settings))


def graph(weights, is_sparse=False):
    return PatientGraph(ids(weights.shape[0]), sparse.csr_array(weights) if is_sparse else weights)


def groups(n=90, p=30, k=3, gap=1.0, seed=0):
    """Rows around k centres, and their labels."""
    random = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return gap * random.normal(size=(k, p))[labels] + random.normal(size=(n, p)), labels


def lifetimes(risk, seed=0, censoring=1.0):
    random = np.random.default_rng(seed)
    time, follow_up = random.exponential(np.exp(-risk)), random.exponential(1 / censoring, len(risk))
    return survival_target(np.minimum(time, follow_up), time <= follow_up)


def quick_study(patients=120, seed=0, **changes):
    """The demo's config on a small cohort, with DataFrames for files."""
    clinical, layers = simulate(patients, 60, seed)
    return {
        "clinical": {"path": clinical, "covariates": ["age", "sex"]},
        "layers": layers,
        "tasks": {
            "os": {"time": "days", "event": "died", "unit": "days", "horizons": [730]},
            "subtype": {"label": "subtype"},
        },
        "split": {"column": "set", "test": "test"},
        "evaluation": {"bootstrap": 50},
        "features": QUICK_FEATURES,
        "vote": {"repeats": 1},
    } | changes


def written(config, folder):
    """The same study as files; returns the config's path."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"clinical": config["clinical"]["path"], **config["layers"]}.items():
        table.to_csv(folder / f"{name}.csv")
    paths = {
        "clinical": config["clinical"] | {"path": "clinical.csv"},
        "layers": {name: f"{name}.csv" for name in config["layers"]},
    }
    YAML().dump(config | paths, folder / "study.yaml")
    return folder / "study.yaml"


def as_new(config, patients):
    """Arguments for `predict`: these patients' rows under other IDs."""

    def renamed(table):
        return table[table.index.isin(patients)].rename(index="new-{}".format)

    layers = {name: renamed(table) for name, table in config["layers"].items()}
    return {name: table for name, table in layers.items() if len(table)}, renamed(config["clinical"]["path"])
