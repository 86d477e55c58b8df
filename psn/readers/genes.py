"""Gene lists and GMT files, and the gene behind a feature's name."""

import re
from collections.abc import Iterable
from pathlib import Path

from psn.errors import InputError
from psn.readers.delimited import text_lines


def _lines(path: Path) -> list[str]:
    with text_lines(path) as lines:
        return [line.rstrip("\n") for line in lines]


def _symbol(text: str) -> str:
    """Symbols are compared in upper case, since databases differ on C14orf166."""
    return text.strip().strip('"').upper()


def read_gene_list(path: Path) -> list[str]:
    """The first cell of each line. Lines that start with # are comments."""
    cells = (re.split(r"[\t,;]", line)[0] for line in _lines(path) if not line.startswith("#"))
    return sorted(set(map(_symbol, cells)) - {""})


def read_gmt(path: Path) -> dict[str, list[str]]:
    sets = {}
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        name, *cells = line.split("\t")
        if len(cells) < 2 or name in sets:
            found = f"the set {name!r} appears again" if name in sets else f"found {line[:40]!r}"
            raise InputError(
                f"{path}, line {number}: {found}. A GMT line holds a new name, a description and genes, "
                "separated by tabs."
            )
        sets[name] = sorted(set(map(_symbol, cells[1:])) - {""})
    return sets


def genes_of(features: Iterable[str], pattern: str | None) -> list[str]:
    """Each feature's gene: its name, or what `pattern` (its first group, if it has one) finds in it."""
    if pattern is None:
        return list(map(_symbol, features))
    found = (re.search(pattern, name) for name in features)
    return [_symbol(match.group(min(match.re.groups, 1)) or "") if match else "" for match in found]
