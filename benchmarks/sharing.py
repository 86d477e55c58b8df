"""What a shared model loses, and what borrowing one gains, as the tables of docs/sharing.md.

Name the parts to run: loss, pairs, sizes.
"""

import logging
import sys
import tempfile
from pathlib import Path

from timing import row, study_config  # isort: skip

import numpy as np
import pandas as pd
from accuracy import EIGHTEEN, with_clinical, with_folds
from votes import fit_of_votes, metrics_of_votes

import psn
from psn.analyses import tables
from psn.analyses.shared_model import shared_model_loss
from psn.engine.running import value_of
from psn.engine.steps import Step

PAIRS = {
    "seqc_panel": "nrc_panel",
    "aml_ncri": "aml_amlsg",
    "ov_gse51088": "ov_gse8842",
    "tcga_blca": "blca_gse1827",
}
DRAWS = 5


def loss():
    losses = []
    for cohort in EIGHTEEN:
        fit = fit_of_votes(with_folds(cohort) | {"evaluation": {"bootstrap": 0}})
        found = value_of(Step(tables.merged, *shared_model_loss(fit, fit.tasks[0])))["shared_model"].iloc[0]
        losses.append(found["loss"])
        row(cohort, *map("{:.3f}".format, found[["vote", "shared", "loss"]]))
    row("mean", "", "", f"{np.mean(losses):.4f}")


def model_file(cohort, folder, shuffle=None):
    """Trained on all of the cohort's patients. `shuffle` is a seed by which they swap outcomes."""
    config = study_config(cohort) | {"split": None, "evaluation": {"mode": "none"}, "subtypes": False}
    if shuffle is not None:
        (task,), table = config["tasks"].values(), config["clinical"]["path"]
        order = np.random.default_rng(shuffle).permutation(len(table))
        outcomes = {column: table[column].to_numpy()[order] for column in (task["time"], task["event"])}
        config["clinical"]["path"] = table.assign(**outcomes)
    path = Path(folder) / f"{cohort}-{shuffle}.json"
    psn.run(config, progress=False).export(path, model=True)
    return path


def c_indices(cohort, references, size, draw):
    """With `size` random training patients and the rest held out, or by five folds if there are too few."""
    config = with_folds(cohort) | {"references": references, "seed": draw, "evaluation": {"bootstrap": 0}}
    table = config["clinical"]["path"]
    if len(table) > size:
        side = np.where(np.random.default_rng(draw).permutation(len(table)) < size, "train", "test")
        config = with_clinical(config, table.assign(side=side)) | {"split": {"column": "side", "test": "test"}}
    return metrics_of_votes(config).query("measure == 'c_index'").set_index("model")["value"]


def pairs():
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for source, cohort in PAIRS.items():
            real = model_file(source, folder)
            runs = []
            for draw in range(DRAWS):
                scores = c_indices(cohort, {"other": real}, 100, draw)
                shuffled = c_indices(cohort, {"other": model_file(source, folder, draw)}, 100, draw)
                runs.append([scores["no_reference"], scores["vote"], shuffled["vote"]])
            found[cohort] = alone, borrowed, shuffled = np.mean(runs, axis=0)
            row(f"{source} → {cohort}", *map("{:.3f}".format, [alone, borrowed, borrowed - alone, shuffled - alone]))
    alone, borrowed, shuffled = np.mean(list(found.values()), axis=0)
    row("mean", *map("{:.3f}".format, [alone, borrowed, borrowed - alone, shuffled - alone]))


def sizes():
    with tempfile.TemporaryDirectory() as folder:
        references = {"ncri": model_file("aml_ncri", folder)}
        for size in (30, 100, 300, 1000):
            means = pd.DataFrame([c_indices("aml_amlsg", references, size, draw) for draw in range(DRAWS)]).mean()
            alone, borrowed = means[["no_reference", "vote"]]
            row(size, *map("{:.3f}".format, [alone, borrowed, borrowed - alone]))


if __name__ == "__main__":
    logging.getLogger("psn").setLevel(logging.ERROR)
    for part in sys.argv[1:]:
        {own.__name__: own for own in (loss, pairs, sizes)}[part]()
