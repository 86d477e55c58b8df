"""The report's section on subtypes."""

from itertools import takewhile
from typing import Any

import pandas as pd

from psn.explain.lookup import Lookup
from psn.notes import as_sentences
from psn.report import subtype_figures
from psn.results.contents import Contents

_MARKERS, _GENE_SETS = 5, 3  # for each subtype and layer


def subtype_section(study: Contents) -> dict[str, Any] | None:
    if not (entry := study.manifest.subtypes):
        return None
    names = (name for name in study.results if name.startswith("subtype_"))
    tables = {name.removeprefix("subtype_"): study.results[name] for name in names}
    drawn = {
        "evidence": subtype_figures.subtype_evidence,
        "nesting": subtype_figures.subtype_nesting,
        "layers": subtype_figures.subtype_support,
    }
    with_curves = tables["curves"]["task"].unique() if "curves" in tables else []
    if "markers" in tables:
        tables["markers"] = tables["markers"].groupby(["subtype", "layer"]).head(_MARKERS)
    if "enrichment" in tables:
        tables["enrichment"] = tables["enrichment"].groupby(["subtype", "layer", "markers"]).head(_GENE_SETS)
    return {
        # The sentences on clinical columns, which quote their names, are too many for the summary.
        "in_brief": as_sentences(list(takewhile(lambda note: "“" not in note.text, entry.notes))),
        "has_columns": "associations" in tables,
        "sentences": as_sentences(entry.notes),
        "warnings": [note.text[0].upper() + note.text[1:] for note in entry.notes if note.level == "warning"],
        "overview": _overview(study),
        "figures": [draw(study) for name, draw in drawn.items() if name in tables],
        "heat_map": subtype_figures.subtype_markers(study) if "markers" in tables else None,
        "curves": [subtype_figures.subtype_curves(study, task) for task in with_curves],
        "tables": tables,
    }


def _overview(study: Contents) -> pd.DataFrame:
    """A row for each subtype, which is named after its strongest markers."""
    members, lookup, rows = study.subtypes, Lookup(study.sheets(), study.manifest.tasks), []
    markers = study.results.get("subtype_markers")
    for subtype, own in members.groupby("subtype"):
        row = {"subtype": subtype, "patients": len(own), "mean confidence": own["confidence"].mean()}
        if markers is not None:
            listed = markers[markers["subtype"] == subtype]
            strongest = listed.loc[listed["effect"].abs().nlargest(3).index]
            row["marked by"] = ", ".join(
                f"{'more' if marker.effect > 0 else 'less'} {marker.feature} ({marker.layer})"
                for marker in strongest.itertuples()
            )
        for task, summary in lookup.outcomes(members.index.get_indexer(own.index)).items():
            row[f"task {task}"] = lookup.summaries[task].outcome_text(summary) if summary["patients"] else ""
        rows.append(row)
    return pd.DataFrame(rows)
