"""A patient's page as plain text. It imports nothing heavy."""

from collections.abc import Iterator
from typing import Any

from psn.tasks import Summary, summary_of
from psn.terminal import cell, table


def neighbour_rows(page: dict[str, Any]) -> list[dict[str, Any]]:
    """One flat record per neighbour."""
    layers = list(dict.fromkeys(name for neighbour in page["neighbors"] for name in neighbour["layers"]))
    rows = []
    for neighbour in page["neighbors"]:
        row = {"sample_id": neighbour["sample_id"], "similarity": neighbour["similarity"]}
        row |= {f"similarity_{name}": neighbour["layers"].get(name, {}).get("similarity") for name in layers}
        row |= {"psn_subtype": neighbour["subtype"]} if "subtype" in neighbour else {}
        rows.append(
            row | {f"{name}_clinical" if name in row else name: value for name, value in neighbour["facts"].items()}
        )
    return rows


def page_text(page: dict[str, Any]) -> str:
    return "\n".join(_lines(page))


def _lines(page: dict[str, Any]) -> Iterator[str]:
    yield f"Patient {cell(page['patient'])}, network {page['network']}"
    yield from filter(
        None, [_pairs(page["facts"]), f"flags: {cell(', '.join(page['flags']))}" if page["flags"] else ""]
    )
    if page.get("subtype"):
        yield f"subtype {page['subtype']} (confidence {page['subtype_confidence']:.0%})"
    elif "subtype" in page:
        yield "no subtype"
    if rows := neighbour_rows(page):
        yield "\n" + table(list(rows[0]), [list(row.values()) for row in rows])
        alike = [
            [neighbour["sample_id"], name, _pairs(layer["features"])]
            for neighbour in page["neighbors"][:3]
            for name, layer in neighbour["layers"].items()
        ]
        yield table(["nearest", "layer", "features that they share most"], alike)
    for task, near in page["neighbourhood_outcomes"].items():
        cohort = page["cohort_outcomes"][task]
        kind = summary_of(cohort["kind"])
        yield f"{task}\n  neighbours: {_outcome(kind, near)}\n  cohort:     {_outcome(kind, cohort)}"
        if (vote := page["predictions"].get(task)) and vote["basis"]:
            values = {name: value for name, value in vote.items() if name not in ("basis", "voters")}
            yield f"  prediction: {_pairs(values)}{kind.prediction_remark(values)} ({vote['basis']})"
            yield "  voters:     " + ", ".join(
                f"{voter['voter']} {voter['share']:.0%}" for voter in vote["voters"] if voter["share"] >= 0.005
            )
            yield from _reasons(page["reasons"].get(task), vote["basis"])
    if page["module"]:
        yield f"\nmodule {page['module']}"
    if percentiles := {name: round(value) for name, value in page["percentiles"].items() if value is not None}:
        yield f"centrality percentiles: {_pairs(percentiles)}"


def _reasons(reasons: dict[str, Any] | None, basis: str) -> Iterator[str]:
    if not reasons or not reasons["inputs"]:
        return
    remark = " (by the stored model, which was trained on this patient)" if basis == "out of fold" else ""
    yield "  reasons:    " + ", ".join(f"{name} {total:+.2f}" for name, total in reasons["inputs"].items()) + remark
    features = (
        f"{cell(item['feature'])} ({item['input']}) {item['contribution']:+.2g}" for item in reasons["features"]
    )
    yield "  features:   " + ", ".join(features)
    if patients := [f"{cell(item['sample_id'])} {item['contribution']:+.2g}" for item in reasons["patients"]]:
        yield "  weigh most: " + ", ".join(patients)


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{cell(name)} {cell(value)}" for name, value in values.items() if value is not None)


def _outcome(kind: Summary, summary: dict[str, Any]) -> str:
    return kind.outcome_text(summary) if summary["patients"] else "no known outcome"
