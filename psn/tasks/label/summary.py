"""The mix of labels in a group of patients, and a prediction in words. See `psn.tasks.Summary`."""

from typing import Any

import numpy as np

from psn.tasks.words import Case, Row, percent, probability, signed
from psn.terminal import cell, number

HEADLINE = "balanced_accuracy"
COLOUR_BY = "label"


def summarise(columns: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    labels = columns["label"]
    classes, counts = np.unique(labels[labels != ""], return_counts=True)
    return {"patients": int(counts.sum()), "labels": dict(zip(classes.tolist(), counts.tolist(), strict=True))}


def outcome_text(summary: dict[str, Any]) -> str:
    shares = (f"{cell(name)} {count} ({count / summary['patients']:.0%})" for name, count in summary["labels"].items())
    return ", ".join(shares)


def target(case: Case) -> str:
    return f"the class in the column {case.settings['label']}"


def _probabilities(case: Case) -> dict[str, float]:
    return {name.removeprefix("prob_"): value for name, value in case.values.items() if name.startswith("prob_")}


def is_withheld(values: dict[str, Any]) -> bool:
    return values["label"] is None


def prediction_text(case: Case) -> str:
    label, chances = case.values["label"], _probabilities(case)
    own, opening = chances[label], f"the predicted {case.settings['label']} is {label}"
    if case.rule == "hard":
        return f"{opening}, since no class has more than its {percent(own)} of the vote, which is not a probability"
    # Without the vote's own threshold, the cohort's share is near it.
    about = "" if case.thresholds else "about "
    threshold = case.thresholds[label] if case.thresholds else case.cohort["labels"][label] / case.cohort["patients"]
    decimals = int(probability(own) == probability(threshold))
    opening += f", with a probability of {probability(own, decimals)}"
    rival = max((name for name in chances if name != label), key=chances.__getitem__)
    if chances[rival] > own:
        opening += f", although {rival} is more probable ({probability(chances[rival], decimals)})"
    else:
        opening += f" against {probability(chances[rival], decimals)} for {rival}"
    share = about + probability(threshold, decimals)
    if len(chances) == 2:
        reason = f"{label} is called above a threshold of {share}, its share of the training patients"
    else:
        reason = (
            f"of all classes, {label} is the most probable relative to its share of the training patients ({share})"
        )
    return f"{opening}; {reason}, a rule that keeps rare classes from being overlooked"


def chance(tested: dict[str, Any]) -> float:
    return 1 / max(len(tested["labels"]), 1)


def accuracy_text(score: float, bounds: str, chance: float) -> str:
    return (
        f"recognised {score:.0%} of a class's patients on average "
        f"(balanced accuracy {score:.2f}{bounds}; chance gives {chance:.2f})"
    )


def observed_rows(case: Case, summary: dict[str, Any]) -> list[Row]:
    counts = {name: summary["labels"].get(name, 0) for name in case.cohort["labels"]}
    return [(f"Class {name}", f"{percent(count / summary['patients'])} ({count})") for name, count in counts.items()]


def predicted_rows(case: Case) -> list[Row]:
    shown = percent if case.rule == "hard" else probability
    return [(f"Class {name}", shown(share)) for name, share in _probabilities(case).items()]


def outcome_note(case: Case) -> str:
    predicted = "share of the vote" if case.rule == "hard" else "probability"
    own = f" The patient's figure is the class's {predicted}." if case.values.get("label") is not None else ""
    return f"A group's figure is the share of its patients in that class, with their number.{own}"


def figure(case: Case) -> dict[str, str]:
    return {}


def _called(case: Case) -> str:
    """The class that scores are about. Without a label it is the last."""
    return list(_probabilities(case))[-1] if is_withheld(case.values) else case.values["label"]


def score_rows(case: Case) -> list[Row]:
    values, rows = case.values, []
    if is_withheld(values):
        scores = {name: values.get(f"score_{name}") for name in _probabilities(case)}
        title = "Score for class {} (it only ranks the batch's patients)"
        return [(title.format(name), signed(score)) for name, score in scores.items() if score is not None]
    if values.get("score") is not None:
        rows.append((f"Evidence for {_called(case)} (log odds; 0 is the average patient)", signed(values["score"])))
    if values.get("score_sd") is not None:
        rows.append(("Its uncertainty (one standard deviation)", number(values["score_sd"])))
    return rows


def explained(case: Case) -> str:
    if case.is_trained_on:
        return "the evidence (log odds) for the class that the stored model calls, which may not be the one above"
    return f"the evidence (log odds) for {_called(case)}: plus speaks for it, minus against"


def opinion(value: float) -> str:
    return probability(value)


def opinion_heading(case: Case) -> str:
    return f"Its support for {_called(case)}"


def observed(columns: dict[str, np.ndarray], row: int) -> tuple[Any, str]:
    return columns["label"][row], ""


def time_columns(settings: dict[str, Any]) -> list[str]:
    return []
