"""A patient's page as plain text. It imports nothing heavy."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from psn.terminal import line, table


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
    wording = page["wording"]
    yield from map(line, (wording["title"], wording["byline"]))
    for section in wording["sections"]:
        heading = line(section["heading"])
        yield f"\n{heading}\n{'=-'[section['level'] - 1] * min(len(heading), 80)}"
        for block in section["blocks"]:
            if "text" in block:
                yield line(block["text"])
            elif "header" in block:
                yield table(block["header"], list(_rows(block))).rstrip("\n")


def _rows(block: dict[str, Any]) -> Iterator[list[str]]:
    for row, clinical in zip(block["rows"], block.get("clinical") or repeat([]), strict=False):
        yield [cell if isinstance(cell, str) else ", ".join(cell) for cell in row] + clinical
