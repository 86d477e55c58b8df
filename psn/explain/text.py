"""A patient's page, and tables, as plain text. It imports nothing heavy."""

from collections.abc import Iterator, Sequence
from typing import Any


def cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    text = (f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}") if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # no control character reaches the terminal


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [list(map(cell, row)) for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines) + "\n"


def neighbour_rows(page: dict[str, Any]) -> list[dict[str, Any]]:
    """One flat record per neighbour."""
    layers = list(dict.fromkeys(name for neighbour in page["neighbors"] for name in neighbour["layers"]))
    rows = []
    for neighbour in page["neighbors"]:
        row = {"sample_id": neighbour["sample_id"], "similarity": neighbour["similarity"]}
        row |= {f"similarity_{name}": neighbour["layers"].get(name, {}).get("similarity") for name in layers}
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
    if rows := neighbour_rows(page):
        yield "\n" + table(list(rows[0]), [list(row.values()) for row in rows])
        alike = [
            [own["sample_id"], name, _pairs(layer["features"])]
            for own in page["neighbors"][:3]
            for name, layer in own["layers"].items()
        ]
        yield table(["nearest", "layer", "features that they share most"], alike)
    for task, near in page["neighbourhood_outcomes"].items():
        yield f"{task}\n  neighbours: {_outcome(near)}\n  cohort:     {_outcome(page['cohort_outcomes'][task])}"
        if (vote := page["predictions"].get(task)) and vote["basis"]:
            values = {name: value for name, value in vote.items() if name not in ("basis", "voters")}
            unreached = ", median not reached" if values.get("time", 0) is None else ""
            yield f"  prediction: {_pairs(values)}{unreached} ({vote['basis']})"
            yield "  voters:     " + ", ".join(
                f"{own['voter']} {own['share']:.0%}" for own in vote["voters"] if own["share"] >= 0.005
            )
    if page["module"]:
        yield f"\nmodule {page['module']}"
    if percentiles := {name: round(value) for name, value in page["percentiles"].items() if value is not None}:
        yield f"centrality percentiles: {_pairs(percentiles)}"


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{cell(name)} {cell(value)}" for name, value in values.items() if value is not None)


def _outcome(summary: dict[str, Any]) -> str:
    if not summary["patients"]:
        return "no known outcome"
    if "labels" in summary:
        return ", ".join(
            f"{cell(name)} {count} ({count / summary['patients']:.0%})" for name, count in summary["labels"].items()
        )
    unit = f" {summary['unit']}" if summary["unit"] else ""
    median = "not reached" if summary["median"] is None else cell(summary["median"]) + unit
    free = "".join(
        f", {share:.0%} event-free at {time}{unit}" for time, share in summary["at"].items() if share is not None
    )
    return f"{summary['events']} events among {summary['patients']}, median {median}{free}"
