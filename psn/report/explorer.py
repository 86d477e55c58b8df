"""The data behind the report's interactive network: positions, edges and each patient's page."""

import json
from typing import Any

import numpy as np

from psn.explain.lookup import Lookup, Sheets, plain
from psn.explain.wording import PatientWording, Wording
from psn.report.layout import positions
from psn.results.contents import Contents

MOST_SHOWN = 2000
_MOST_PAGES = 8000  # patients × networks, which is what the file's size follows
_NEIGHBOURS, _DRAWN = 10, 3


def shown_rows(study: Contents) -> np.ndarray:
    count = min(MOST_SHOWN, _MOST_PAGES // len(study.manifest.networks))
    return np.sort(np.random.default_rng(0).permutation(study.manifest.patients)[:count])


def explorer_data(study: Contents) -> dict[str, Any]:
    """Patients are listed once, and the networks refer to them by ID."""
    manifest, rows, phrases = study.manifest, shown_rows(study), _Phrases()
    wordings = {
        name: Wording(study.store, manifest, Lookup(study.sheets(name), manifest.tasks), name)
        for name in manifest.networks
    }
    fused = wordings[manifest.network_name(None)]
    sheets = fused.subjects
    patients = {
        row: PatientWording(fused, row, sheets.profile(row) | {"reasons": fused.lookup.reasons(row)})
        for row in rows.tolist()
    }
    for patient in patients.values():
        phrases.share(patient.sections())
    networks = {name: _network(wording, patients, phrases) for name, wording in wordings.items()}
    return {
        "patients": [_patient(fused.lookup, patient) for patient in patients.values()],
        "cohort_outcomes": fused.cohort,
        "tasks": {
            name: {"colour_by": kind.COLOUR_BY, "time_columns": kind.time_columns(manifest.tasks[name].settings)}
            for name, kind in fused.kinds.items()
        },
        "categorical": manifest.clinical_settings.get("categorical", []),
        "is_sample": len(rows) < manifest.patients,
        "networks": networks,
        "phrases": phrases.listed,
    }


def _network(wording: Wording, patients: dict[int, PatientWording], phrases: "_Phrases") -> dict[str, Any]:
    sheets = wording.subjects
    held = [row for row in patients if sheets.network["held"][row]]
    position, places = {row: at for at, row in enumerate(held)}, []
    for row in held:
        nearest, place = wording.lookup.place(row, _NEIGHBOURS)
        words = phrases.packed(wording.whole(patients[row], place))
        places.append(
            {
                "module": place["module"],
                "near": [position[other] for other in nearest.tolist() if other in position],
                "neighbourhood_outcomes": place["neighbourhood_outcomes"],
                "wording": json.dumps(words, separators=(",", ":")),  # a text, so that only a click parses it
            }
        )
    edges = _heaviest_edges(sheets, np.array(held, int))
    ids = sheets.people["ids"][held].tolist()
    return {"ids": ids, "places": places, "edges": edges, "positions": positions(len(held), edges)}


def _patient(lookup: Lookup, patient: PatientWording) -> dict[str, Any]:
    """What the network's colours and the panel's figures need. The reasons are among the phrases."""
    people, row, outcomes = lookup.cohort.people, patient.row, {}
    for task, columns in people["outcomes"].items():
        value, ending = lookup.summaries[task].observed(columns, row)
        outcomes[task] = None if plain(value) is None else [plain(value), ending]
    # Times are evenly spaced, so the ends will do. A thousandth is less than a pixel.
    curves = {
        task: {
            name: values[:: len(values) - 1] if name == "time" else np.round(values, 3).tolist()
            for name, values in of.items()
        }
        for task, of in lookup.cohort.curves(row).items()
    }
    return {name: value for name, value in patient.profile.items() if name != "reasons"} | {
        "is_node": bool(people["is_node"][row]),
        "outcomes": outcomes,
        "curves": curves,
        "unsupported": [task for task, opening in patient.openings.items() if opening.is_unsupported],
    }


class _Phrases:
    """Lists once what recurs on thousands of pages, which then hold its position: texts, tuples and shared sections."""

    def __init__(self) -> None:
        self.listed: list[Any] = []
        self._by_value: dict[Any, int] = {}
        self._by_identity: dict[int, int] = {}

    def share(self, sections: list[dict[str, Any]]) -> None:
        """They must outlive the packing, since they are known by their identity."""
        for section in sections:
            self._by_identity[id(section)] = self._add(self.packed(section))

    def packed(self, value: Any) -> Any:
        if type(value) is list:
            return list(map(self.packed, value))
        if type(value) is dict:
            shared = self._by_identity.get(id(value))
            return {name: self.packed(item) for name, item in value.items()} if shared is None else shared
        if value not in self._by_value:
            self._by_value[value] = self._add(self.packed(list(value)) if type(value) is tuple else value)
        return self._by_value[value]

    def _add(self, entry: Any) -> int:
        self.listed.append(entry)
        return len(self.listed) - 1


def _heaviest_edges(sheets: Sheets, rows: np.ndarray) -> list[tuple[int, int]]:
    """Each shown patient's few heaviest edges to others that are shown, by position in `rows`."""
    position, edges = np.full(len(sheets.people["ids"]), -1), set()
    position[rows] = np.arange(len(rows))
    for at, row in enumerate(rows):
        targets = position[sheets.network["targets"][sheets.network["starts"][row] : sheets.network["starts"][row + 1]]]
        edges |= {(min(at, other), max(at, other)) for other in targets[targets >= 0][:_DRAWN].tolist()}
    return sorted(edges)
