"""Freeze a small store of today's format, with simulated new patients and their predictions.

Run it once per format, from the tests folder: python -m stores.freeze
"""

import shutil
import tempfile
from pathlib import Path

from helpers import as_new, quick_study

import psn
from psn.store.folder import FORMAT

features = {"node2vec": {"dimensions": 2}, "diffusion": {"columns": 4}}
trees = {"models": [{"name": name, "trees": 5} for name in ("survival_forest", "random_forest")]}
config = quick_study(51, features=features, voters={"trees": trees}, evaluation={"mode": "none"})
config["layers"] = {name: table.iloc[:, :12] for name, table in config["layers"].items() if name != "methylation"}
with tempfile.TemporaryDirectory() as scratch:
    study = psn.run(config, progress=False)
    shutil.copytree(study.path, Path(scratch, "store"))
    layers, clinical = as_new(config, ["SIM03", "SIM06", "SIM09"])
    for name, table in (layers | {"clinical": clinical, "expected": study.predict(layers, clinical)}).items():
        table.to_csv(Path(scratch, f"{name}.csv"))
    shutil.make_archive(Path(__file__).with_name(f"format{FORMAT}"), "xztar", scratch)
