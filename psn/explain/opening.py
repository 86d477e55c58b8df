"""The three sentences that open a task on a patient's page: the prediction, what it rests on, and the accuracy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psn.explain.lookup import Lookup, plain
from psn.explain.terms import UNUSED_COVARIATE, flag_text
from psn.store.folder import Store
from psn.store.manifest import Manifest
from psn.store.plain import load_columns
from psn.tasks import Summary
from psn.tasks.words import Case, joined

_BASES = {
    "held out": "the patient was held out, so the model never saw this outcome",
    "attached": "the patient is not among those that the model learnt from",
    "outcome not used": "the patient is in the network, but the model learnt no outcome from this patient",
    "out of fold": (
        "the model's parts were refitted without this patient, but were weighed with the outcome known, "
        "so this is no independent test"
    ),
    "trained on": "the model was trained on a patient with this ID, so this is no independent test",
}


@dataclass
class Accuracy:
    """A task's held-out score in words. `doubt` is what to say of a model that is not known to beat chance."""

    sentence: str
    doubt: str = ""


def accuracies(store: Store, manifest: Manifest, lookup: Lookup) -> dict[str, Accuracy]:
    metrics = load_columns(store, manifest.fit.results, "metrics") if manifest.fit else {}
    found = {}
    for task, fitted in manifest.fitted_tasks.items():
        kind = lookup.summaries[task]
        keys = zip(*(metrics.get(name, ()) for name in ("task", "model", "measure")), strict=True)
        row = next((at for at, key in enumerate(keys) if key == (task, "vote", kind.HEADLINE)), None)
        if row is None or plain(metrics["value"][row]) is None:
            how = "was not scored" if row is None else "could not be scored"
            sentence = f"The model {how} on patients that it had not seen, so its accuracy is unknown."
            found[task] = Accuracy(sentence, "of unknown accuracy")
            continue
        held_out = np.flatnonzero(np.asarray(lookup.cohort.predictions[task]["columns"]["basis"]) == "held out")
        chance = kind.chance(lookup.outcomes(held_out)[task])
        who = f"{fitted.scored_patients} patients"
        where = f"In cross-validation on {who}" if manifest.outer_folds else f"On {who} held out from training"
        where += " (who were in the network; new ones may fare otherwise)" if manifest.mode == "transductive" else ""
        score, lower, upper = (plain(metrics[name][row]) for name in ("value", "lower", "upper"))
        bounds = "" if lower is None else f", 95% interval {lower:.2f} to {upper:.2f}"
        did = f"{where}, the model {kind.accuracy_text(score, bounds, chance)}"
        if score <= chance or (lower is not None and lower <= chance):
            verdict = "no better than chance" if score <= chance else "not clearly better than chance"
            found[task] = Accuracy(f"{did}, which is {verdict}: do not rely on it.", f"that was {verdict}")
        elif lower is None:
            found[task] = Accuracy(f"{did}, but without an interval that may be luck.", "of uncertain accuracy")
        else:
            found[task] = Accuracy(f"{did}.")
    return found


@dataclass
class Opening:
    """Of one patient in one fitted task.

    Attributes
    ----------
    vote
        The task's entry among the page's `predictions`.
    totals
        What each of the task's inputs adds, None for one that the patient lacks. A store of format 1 has no inputs.
    covariates
        The task's, each with the patient's value.
    layers
        Those of the network, and whether the patient is compared in each.
    """

    kind: Summary
    case: Case
    accuracy: Accuracy
    vote: dict[str, Any]
    flags: list[str]
    totals: dict[str, float | None]
    covariates: dict[str, str | None]
    layers: dict[str, bool]
    clinical: str  # what `totals` calls the covariates

    @cached_property
    def is_unsupported(self) -> bool:
        """Such a patient's columns hold the cohort's average, which must not pass for a prediction."""
        if not self.vote["basis"]:
            return True
        is_silent = not any(voter["share"] for voter in self.vote["voters"])
        return (is_silent or f"unsupported:{self.case.task}" in self.flags) and not any(self.totals.values())

    @cached_property
    def is_given(self) -> bool:
        return not self.is_unsupported and not self.kind.is_withheld(self.case.values)

    @property
    def basis(self) -> str:
        return "trained on" if "training_patient" in self.flags else self.vote["basis"]

    @property
    def is_doubtful(self) -> bool:
        return not self.is_given or bool(self.accuracy.doubt) or self.basis in ("out of fold", "trained on")

    def sentences(self) -> list[str]:
        accuracy = self.accuracy.sentence
        if self.is_given and not self.accuracy.doubt and self._inputs()[2]:
            accuracy = f"{accuracy.removesuffix('.')}; it may do worse for a patient who lacks data."
        return [self._prediction(), self._grounds(), accuracy]

    def _prediction(self) -> str:
        if self.is_unsupported:
            average = ": the results hold only the cohort's average" if self.vote["basis"] else ""
            return f"No prediction can be made for this patient{average}."
        if not self.is_given:
            return (
                "The prediction is withheld, because the patient's batch differs from the training patients as a "
                "whole; its score only ranks the patients of that batch."
            )
        leads = ["for this training patient"] if self.basis in ("out of fold", "trained on") else []
        leads += [f"by a model {self.accuracy.doubt}"] if self.accuracy.doubt else []
        text = ", ".join([*leads, self.kind.prediction_text(self.case)])
        return f"{text[0].upper()}{text[1:]}."

    def _grounds(self) -> str:
        if not self.vote["basis"]:
            return "The stored model was not applied to this patient."
        if not self.totals:
            unknown = "This older store does not record what the prediction rests on, but the patient"
            return f"{unknown} {compared_in(self.layers)}; {_BASES[self.basis]}."
        used, idle, lacking = self._inputs()
        if self.is_unsupported:
            clauses = ["Nothing that is known of the patient carries weight in the model"]
        else:
            clauses = [f"It rests on {joined(used)}" if used else "The patient is average in all that the model reads"]
            clauses[0] += f", with nothing added by {joined(idle, 'or')}" if idle else ""
        if lacking:
            clauses.append(f"the patient lacks usable data for {joined(lacking)}")
        else:
            clauses[0] += ", and no layer is lacking"
        clauses += [] if self.is_unsupported else [_BASES[self.basis]]
        return "; ".join(clauses) + (" (see “Take care” below)." if any(map(flag_text, self.flags)) else ".")

    def _inputs(self) -> tuple[list[str], list[str], list[str]]:
        """Those that add something, those that add nothing, and those that the patient lacks."""
        used: list[str] = []
        idle: list[str] = []
        lacking = [name for name, total in self.totals.items() if total is None and name != self.clinical]
        unknown = [
            name
            for name, value in self.covariates.items()
            if value is None or any(f"{flag}:{name}" in self.flags for flag in UNUSED_COVARIATE)
        ]
        known = [name for name in self.covariates if name not in unknown]
        for name, total in self.totals.items():
            if total is not None and (name != self.clinical or known):
                shown = f"clinical data ({', '.join(known)})" if name == self.clinical else name
                (used if total else idle).append(shown)
        return used, idle, lacking + (unknown if self.clinical in self.totals else [])


def compared_in(layers: dict[str, bool]) -> str:
    has, lacks = ([name for name, is_held in layers.items() if is_held == wanted] for wanted in (True, False))
    clauses = [f"is compared with the others in {joined(has)}"] if has else []
    clauses += [f"has nothing to compare in {joined(lacks)}"] if lacks else []
    return ", and ".join(clauses) or "is compared with the others in this network"
