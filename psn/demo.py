"""A simulated three-layer cohort. No real patient is in it."""

from pathlib import Path

import numpy as np
import pandas as pd

from psn.errors import InputError
from psn.files import replacing, write_table

CONFIG = """\
# A simulated cohort, written by `psn demo`. No real patient is in it.
title: Simulated demo cohort
clinical:
  path: clinical.csv
  covariates: [age, sex]
layers:
  expression: expression.csv
  methylation: methylation.csv
  mutations: mutations.csv
tasks:
  survival: {time: days, event: died, unit: days, horizons: [730, 1825]}
  subtype: {label: subtype}
split: {column: set, test: test}
"""


def simulate(
    patients: int = 300, features: int = 200, seed: int = 0, calls: int | None = None
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """A clinical table and three layers. Three subtypes and a hidden gradient shape the layers and survival."""
    random = np.random.default_rng(seed)
    ids = pd.Index([f"SIM{number + 1:0{len(str(patients))}d}" for number in range(patients)], name="sample_id")
    subtype = random.choice(3, patients, p=[0.45, 0.35, 0.2])
    gradient, age = random.normal(size=patients), random.normal(60, 10, patients).round()
    hidden = np.c_[np.eye(3)[subtype] + random.normal(0, 0.33, (patients, 3)), 0.5 * gradient]

    def signal(width: int) -> np.ndarray:
        return hidden @ (random.normal(size=(4, width)) * (random.random((4, width)) < 0.3))

    def named(values: np.ndarray, prefix: str) -> pd.DataFrame:
        return pd.DataFrame(values, ids, [f"{prefix}{number + 1}" for number in range(values.shape[1])])

    def noise() -> np.ndarray:
        return random.normal(size=(patients, features))

    calls = calls or max(features // 4, 1)
    mutated = random.logistic(size=(patients, calls)) < 2 * signal(calls) - 2.5
    layers = {
        "expression": named((random.normal(8, 2, features) + signal(features) + noise()).round(3), "gene"),
        "methylation": named((1 / (1 + np.exp(-signal(features) - noise()))).round(3), "cg")[
            random.random(patients) > 0.1
        ],
        "mutations": named(mutated.astype(int), "mut"),
    }
    log_hazard = np.array([-0.8, 0.2, 1.0])[subtype] + 0.7 * gradient + 0.03 * (age - 60)
    lifetime, follow_up = random.exponential(2000 * np.exp(-log_hazard)), random.uniform(500, 4000, patients)
    clinical = {
        "age": age.astype(int),
        "sex": random.choice(["female", "male"], patients),
        "subtype": np.array(["A", "B", "C"])[subtype],
        "days": np.ceil(np.minimum(lifetime, follow_up)).astype(int),
        "died": (lifetime <= follow_up).astype(int),
        "set": np.where(np.arange(patients) % 3 == 2, "test", "train"),
    }
    return pd.DataFrame(clinical, ids), layers


def write_demo(folder: Path) -> Path:
    """Write the cohort and return its config's path. A folder with other files in it is refused."""
    config = folder / "study.yaml"
    ours = config.is_file() and config.read_bytes() == CONFIG.encode()
    if not ours and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files, or an edited demo. Choose a new or empty folder.")
    with replacing(config) as aside:
        aside.write_bytes(CONFIG.encode())
    clinical, layers = simulate()
    for name, table in {"clinical": clinical, **layers}.items():
        if not (file := folder / f"{name}.csv").exists():
            write_table(table.reset_index(), file)
    return config
