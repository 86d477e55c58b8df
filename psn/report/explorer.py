"""The data behind the report's interactive network: positions, edges and each patient's page."""

from typing import Any

import numpy as np

from psn.explain.lookup import Lookup, Sheets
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
    rows, networks = shown_rows(study), {}
    mentioned: set[int] = set()
    for name in study.manifest.networks:
        sheets = study.sheets(name)
        lookup, held = Lookup(sheets, study.manifest.tasks), rows[sheets.network["held"][rows]]
        neighbours, places = (
            zip(*(lookup.place(row, _NEIGHBOURS) for row in held.tolist()), strict=True) if len(held) else ((), ())
        )
        mentioned.update(row for nearest in neighbours for row in nearest.tolist())
        edges = _heaviest_edges(sheets, held)
        networks[name] = {
            "ids": sheets.people["ids"][held].tolist(),
            "places": places,
            "edges": edges,
            "positions": positions(len(held), edges),
        }
    ids = sheets.people["ids"]
    reasons = [lookup.reasons(row) for row in rows.tolist()]
    weighty = {similar["sample_id"] for tasks in reasons for task in tasks.values() for similar in task["patients"]}
    mentioned.update(np.flatnonzero(np.isin(ids, list(weighty))).tolist())
    others = [
        {"patient": str(ids[row]), "facts": sheets.facts(row), **sheets.subtype(row)}
        for row in sorted(mentioned - set(rows.tolist()))
    ]
    return {
        "patients": [
            sheets.profile(row) | {"is_node": bool(sheets.people["is_node"][row]), "reasons": why}
            for row, why in zip(rows.tolist(), reasons, strict=True)
        ],
        "others": others,
        "cohort_outcomes": lookup.cohort_outcomes(),
        "networks": networks,
    }


def _heaviest_edges(sheets: Sheets, rows: np.ndarray) -> list[tuple[int, int]]:
    """Each shown patient's few heaviest edges to others that are shown, by position in `rows`."""
    position, edges = np.full(len(sheets.people["ids"]), -1), set()
    position[rows] = np.arange(len(rows))
    for at, row in enumerate(rows):
        targets = position[sheets.network["targets"][sheets.network["starts"][row] : sheets.network["starts"][row + 1]]]
        edges |= {(min(at, other), max(at, other)) for other in targets[targets >= 0][:_DRAWN].tolist()}
    return sorted(edges)
