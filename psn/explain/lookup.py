"""Who is like this patient, why, and what happened to them. It reads sheets and imports NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from psn.errors import InputError, suggestion
from psn.store.manifest import Manifest, TaskEntry
from psn.tasks import summary_of

_WEIGHTY = 5  # training patients shown for each task
_FEATURES = 3  # shown for each similarity


def plain(value: Any) -> Any:
    """A NumPy scalar as JSON has it; a gap is None."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if value == "" or value != value else value


def measure_name(layer_sheet: dict[str, Any]) -> str:
    return type(layer_sheet["measure"]).__name__.lower() if "measure" in layer_sheet else "precomputed"


@dataclass
class Sheets:
    """Everything about some patients in one network."""

    people: dict[str, Any]
    network: dict[str, Any]
    layers: dict[str, dict[str, Any]]
    predictions: dict[str, dict[str, Any]]
    flags: np.ndarray | None
    reasons: dict[str, dict[str, Any]]
    subtypes: dict[str, Any] | None

    @classmethod
    def of_cohort(cls, manifest: Manifest, load: Callable[[str], Any], name: str) -> "Sheets":
        entry = manifest.all_networks[name]
        layers = {layer: load(str(manifest.networks[network].layer_sheet)) for layer, network in entry.layers.items()}
        predictions = {name: load(task.sheet) for name, task in manifest.fitted_tasks.items()}
        reasons = {name: load(task.reasons) for name, task in manifest.fitted_tasks.items() if task.reasons}
        flags = load(manifest.fit.flags) if manifest.fit else None
        subtypes = load(manifest.subtypes.sheet) if manifest.subtypes else None
        return cls(load(manifest.people), load(entry.sheet), layers, predictions, flags, reasons, subtypes)

    def row_of(self, patient: str) -> int:
        ids = np.asarray(self.people["ids"])
        if not len(found := np.flatnonzero(ids == patient)):
            raise InputError(f"There is no patient {patient!r}. {suggestion(patient, ids)}")
        return int(found[0])

    def facts(self, row: int) -> dict[str, str | None]:
        return {name: plain(column[row]) for name, column in self.people["facts"].items()}

    def subtype(self, row: int) -> dict[str, Any]:
        """Nothing if the study has no subtypes, and gaps if the patient has none."""
        if self.subtypes is None:
            return {}
        return {
            "subtype": int(self.subtypes["subtype"][row]) or None,
            "subtype_confidence": plain(self.subtypes["confidence"][row]),
        }

    def votes(self, row: int) -> dict[str, Any]:
        """Per task the prediction, how it was made, and each voter's share and opinion."""
        found = {}
        for task, sheet in self.predictions.items():
            voters = zip(sheet["voters"], sheet["shares"][row].tolist(), sheet["opinions"][row].tolist(), strict=True)
            found[task] = {name: plain(column[row]) for name, column in sheet["columns"].items()}
            found[task]["voters"] = [
                {"voter": name, "share": share, "opinion": plain(opinion)} for name, share, opinion in voters
            ]
        return found

    def thresholds(self, task: str, row: int) -> dict[str, float]:
        """A store of format 1 has none."""
        return {name: float(column[row]) for name, column in self.predictions[task].get("thresholds", {}).items()}

    def curves(self, row: int) -> dict[str, dict[str, list[float]]]:
        """Per task, the patient's predicted curves with their `time`. A store of format 1 has none."""
        found = {
            task: {name: rows[row] for name, rows in sheet.get("curves", {}).items()}
            for task, sheet in self.predictions.items()
        }
        return {
            task: {name: values.tolist() for name, values in curves.items()}
            for task, curves in found.items()
            if curves and not np.isnan(list(curves.values())).any()
        }

    def has_call(self, layer: str, feature: str, row: int) -> bool | None:
        """Whether the patient has that alteration. None if the layer is not of calls, or this is not known."""
        sheet = self.layers.get(layer)
        if sheet is None or measure_name(sheet) != "jaccard":
            return None
        (at,) = np.nonzero(np.asarray(sheet["features"]) == feature)
        if not len(at) or sheet["at"][row] < 0:
            return None
        call = plain(sheet["rows"][sheet["at"][row]][at[0]])
        return None if call is None else bool(call)

    def profile(self, row: int) -> dict[str, Any]:
        """What does not depend on the network or on other patients."""
        flags = str(self.flags[row]).split(";") if self.flags is not None and self.flags[row] else []
        return {
            "patient": str(self.people["ids"][row]),
            "facts": self.facts(row),
            "predictions": self.votes(row),
            "flags": flags,
            **self.subtype(row),
        }


class Lookup:
    """Looks up `subjects`, by default the cohort's own patients, among the cohort's nodes."""

    def __init__(self, cohort: Sheets, tasks: dict[str, TaskEntry], subjects: Sheets | None = None) -> None:
        self.cohort, self.tasks, self.subjects = cohort, tasks, subjects or cohort
        self._groups = np.asarray(cohort.people["groups"])
        self.summaries = {name: summary_of(task.kind) for name, task in tasks.items()}

    def page(self, patient: str, k: int, network: str) -> dict[str, Any]:
        """The numbers of a patient's page, to which `psn.explain.wording` adds the words."""
        if k < 1:
            raise InputError(f"k must be 1 or more, not {k}.")
        row = self.subjects.row_of(patient)
        if not self.subjects.network["held"][row]:
            raise InputError(
                f"Patient {patient!r} has no usable data for the network {network!r}. Try another network."
            )
        rows, place = self.place(row, k)
        for neighbour, position in zip(place["neighbors"], rows, strict=True):
            neighbour |= {"facts": self.cohort.facts(position), **self.cohort.subtype(position)}
        reasons = self.reasons(row)
        for similar in (similar for task in reasons.values() for similar in task["patients"]):
            similar["facts"] = self.cohort.facts(self.cohort.row_of(similar["sample_id"]))
        found = {"reasons": reasons, "network": network, **place, "cohort_outcomes": self.cohort_outcomes()}
        return self.subjects.profile(row) | found | {"curves": self.subjects.curves(row)}

    def reasons(self, row: int) -> dict[str, Any]:
        """Per task, what each input and the weightiest features add to the prediction, and the weightiest patients."""
        people, found = self.cohort.people, {}
        same_person = people["ids"][np.flatnonzero(self._groups == self.subjects.people["groups"][row])].tolist()
        same_person.append(self.subjects.people["ids"][row])
        for task, sheet in self.subjects.reasons.items():
            inputs, features, contributions, highs, totals, similar, influences = (
                sheet[name][row].tolist()
                for name in ("input", "feature", "contribution", "is_high", "totals", "similar", "influence")
            )
            found[task] = {
                "inputs": {name: total for name, total in zip(sheet["inputs"], totals, strict=True) if plain(total)},
                "features": [
                    {"input": sheet["inputs"][at], "feature": name, "contribution": added, "is_high": is_high}
                    for at, name, added, is_high in zip(inputs, features, contributions, highs, strict=True)
                    if added
                ],
                "patients": [
                    {"sample_id": sample, "contribution": added}
                    for sample, added in zip(similar, influences, strict=True)
                    if added and sample not in same_person
                ][:_WEIGHTY],
            }
        return found

    def cohort_outcomes(self) -> dict[str, Any]:
        summaries = self.outcomes(np.flatnonzero(self.cohort.people["is_node"]))
        return {task: {"kind": self.tasks[task].kind} | summary for task, summary in summaries.items()}

    def place(self, row: int, k: int) -> tuple[np.ndarray, dict[str, Any]]:
        """The neighbours' rows, and the patient's place in the network."""
        sheet, people = self.subjects.network, self.cohort.people
        edges = slice(sheet["starts"][row], min(sheet["starts"][row] + k, sheet["starts"][row + 1]))
        rows = sheet["targets"][edges]
        layers = {name: self._likeness(name, row, rows) for name in self.cohort.layers}
        neighbours = [
            {
                "sample_id": sample,
                "similarity": weight,
                "layers": {name: likeness[at] for name, likeness in layers.items() if likeness[at]},
            }
            for at, (sample, weight) in enumerate(
                zip(people["ids"][rows].tolist(), sheet["weights"][edges].tolist(), strict=True)
            )
        ]
        # Another specimen of the same person, or a node given again as new, carries the patient's own outcome.
        others = (people["groups"][rows] != self.subjects.people["groups"][row]) & (
            people["ids"][rows] != self.subjects.people["ids"][row]
        )
        return rows, {
            "neighbors": neighbours,
            "neighbourhood_outcomes": self.outcomes(rows[others]),
            "module": int(sheet["module"][row]) or None,
            "percentiles": {name: plain(column[row]) for name, column in sheet["percentiles"].items()},
        }

    def _likeness(self, layer: str, row: int, rows: np.ndarray) -> list[dict[str, Any] | None]:
        """The similarity to each neighbour in one layer, and the features that add most to it."""
        ours, theirs = self.subjects.layers[layer], self.cohort.layers[layer]
        found: list[dict[str, Any] | None] = [None] * len(rows)
        present = np.flatnonzero(theirs["at"][rows] >= 0)
        if ours["at"][row] < 0 or not len(present):
            return found
        if "similarities" in ours:  # a precomputed layer
            own = slice(*ours["starts"][ours["at"][row] :][:2])
            given = dict(zip(ours["targets"][own].tolist(), ours["similarities"][own].tolist(), strict=True))
            return [{"similarity": given[at], "features": {}} if at in given else None for at in theirs["column"][rows]]
        profile, others = ours["rows"][ours["at"][row]], theirs["rows"][theirs["at"][rows[present]]]
        similarity, deviation, parts = theirs["measure"].explain(profile, others)
        count = min(_FEATURES, parts.shape[1])
        for at, value, part, top in zip(
            present, similarity.tolist(), parts, np.argpartition(parts, -count)[:, -count:], strict=True
        ):
            strongest = sorted((j for j in top.tolist() if part[j] > 0), key=lambda j: (-part[j], j))
            features = {str(theirs["features"][j]): "high" if deviation[j] > 0 else "low" for j in strongest}
            found[at] = {"similarity": value, "features": features}
        return found

    def outcomes(self, rows: np.ndarray) -> dict[str, Any]:
        """Per task, a summary of those of these patients whose outcome is known."""
        return {
            task: self.summaries[task].summarise(
                {name: column[rows] for name, column in columns.items()}, self.tasks[task].settings
            )
            for task, columns in self.cohort.people["outcomes"].items()
        }
