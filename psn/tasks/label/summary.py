"""The mix of labels in a group of patients. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.terminal import cell


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    labels = columns["label"]
    classes, counts = np.unique(labels[labels != ""], return_counts=True)
    return {"patients": int(counts.sum()), "labels": dict(zip(classes.tolist(), counts.tolist(), strict=True))}


def outcome_text(summary: dict[str, Any]) -> str:
    shares = (f"{cell(name)} {count} ({count / summary['patients']:.0%})" for name, count in summary["labels"].items())
    return ", ".join(shares)


def prediction_remark(prediction: dict[str, Any]) -> str:
    return ", label and probabilities withheld" if prediction["label"] is None else ""
