"""`psn init`: a commented config from a look at some files."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psn.config.proposals import Proposal, clinical_words, propose
from psn.errors import InputError, examples
from psn.files import replacing
from psn.readers import cbioportal
from psn.readers.delimited import plain_suffix
from psn.readers.formats import filled_sheets, load_binary
from psn.readers.layers import LayerFile
from psn.readers.settings import IdSettings, TableSettings
from psn.readers.tables import read_text_table

# Tried in turn on the layers and the clinical table alike. The first that matches most patients wins.
_ID_RULES: list[dict[str, Any]] = [
    {},
    {"replace": {".": "-"}},
    {"replace": {".": "-"}, "upper": True},
    {"replace": {".": "-"}, "pattern": r"^TCGA-\w\w-\w{4}-\d\d"},
    {"replace": {".": "-"}, "pattern": r"^TCGA-\w\w-\w{4}"},
    {"pattern": r"^X(\d.*)"},  # R's prefix for a name that starts with a digit
]
_TABLES = ("", ".csv", ".tsv", ".txt", ".tab", ".gct", ".maf", ".xlsx", ".xls", ".parquet", ".h5ad", ".h5mu")


@dataclass
class Candidate:
    """One table of a file, read both as clinical data and as a layer where it can be."""

    options: dict[str, Any]
    clinical: Any = None
    layer: LayerFile | None = None
    problem: str = ""


def write_config(paths: Sequence[Path], output: Path) -> str:
    if output.exists():
        raise InputError(f"{output} exists already. Choose another name, or delete it first.")
    candidates = [_read(options) for path in paths for options in _tables_in(path)]
    clinics = [own for own in candidates if own.clinical is not None]
    layers = [own for own in candidates if own.layer]
    if not layers:
        found = " ".join(own.problem for own in candidates if own.problem)
        raise InputError(f"Found no table of numbers to use as a layer in {examples(paths)}. {found}".strip())

    def merit(own: Candidate) -> tuple[bool, int]:
        matched = any(_matched(IdSettings(**rule), list(own.clinical.index), layers) for rule in _ID_RULES)
        return matched, clinical_words(own.clinical.columns)

    clinic = max(clinics, key=merit, default=None)
    patients = list(clinic.clinical.index) if clinic else []
    rule = max(_ID_RULES, key=lambda rule: _matched(IdSettings(**rule), patients, layers))
    lines = ["# Written by `psn init` from the names of files and columns. Read it before you run it."]
    proposal = Proposal()
    if clinic:
        mapped = clinic.clinical.rename(index=IdSettings(**rule).apply)
        proposal = propose(mapped[~mapped.index.duplicated()])
        repeated = mapped.index.has_duplicates or clinic.clinical.attrs["repeated"]
        lines += ["clinical:", *_entry(clinic.options, rule, repeated, output, "  "), *proposal.clinical]
    lines += ["layers:", *_layer_lines(layers, rule, patients, output), *proposal.rest, "preset: default"]
    lines += [
        f"# Not used: {' '.join(own.problem.split())}"
        for own in candidates
        if own.problem and own is not clinic and not own.layer
    ]
    with replacing(output) as aside:
        aside.write_text(text := "\n".join(lines) + "\n", "utf-8")
    return text


def _tables_in(path: Path) -> Iterator[dict[str, Any]]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    if path.is_dir():
        files = [
            file
            for file in sorted(path.iterdir())
            if file.is_file() and plain_suffix(file) in _TABLES and file.name[0] not in ".~"
        ]
        if cbioportal.study_folder(path):
            yield {"path": path}
            files = [
                file
                for file in files
                if re.match("data_(?!clinical|timeline|gene_panel|sv|fusion|gistic_genes|mutsig)", file.name)
            ]
            files = [
                file
                for file in files
                if "zscore" not in file.name.lower()
                or not any(file.name.startswith(f"{other.stem}_") for other in files)
            ]
        yield from (options for file in files for options in _tables_in(file))
    elif plain_suffix(path) in (".xlsx", ".xls") and len(sheets := filled_sheets(path)) > 1:
        yield from ({"path": path, "sheet": name} for name in sheets)
    elif plain_suffix(path) == ".h5mu":
        yield {"path": path}
        yield from ({"path": path, "modality": name} for name in load_binary(path).mod)
    else:
        yield {"path": path}


def _read(options: dict[str, Any]) -> Candidate:
    found, table = Candidate(options), TableSettings(**options, duplicates="first")
    annotated = plain_suffix(table.path) in (".gct", ".h5ad", ".h5mu") or "series_matrix" in table.path.name
    try:
        file = None if table.path.is_dir() else LayerFile(table, "")
        if file and (
            annotated
            or clinical_words(file.grid.header[1:]) < min(2, len(file.grid.header) / 4)
            or len(file.grid.header) > 500
        ):
            file.read("columns" if file.grid.patients == "columns" else "rows")
            found.layer = file
    except InputError as error:
        found.problem = str(error)
    if annotated or not found.layer:
        try:
            clinical = read_text_table(table, "")
            clinical.attrs["repeated"] = _has_repeats(options)
            found.clinical = (
                clinical if clinical_words(clinical.columns) or (not annotated and clinical.shape[1] < 500) else None
            )
            found.problem = found.problem if annotated else f"{table.path}, which has clinical columns."
        except InputError as error:
            found.problem = found.problem or str(error)
    return found


def _has_repeats(options: dict[str, Any]) -> bool:
    try:
        read_text_table(TableSettings(**options), "", [])
    except InputError:
        return True
    return False


def _matched(rule: IdSettings, patients: list[str], layers: list[Candidate]) -> int:
    known = set(map(rule.apply, patients))
    return sum(
        len(known.intersection(map(rule.apply, own.layer.ids("rows") | own.layer.ids("columns"))))
        for own in layers
        if own.layer
    )


def _layer_lines(layers: list[Candidate], rule: dict[str, Any], patients: list[str], output: Path) -> Iterator[str]:
    ids, names = IdSettings(**rule), set[str]()
    known = set(map(ids.apply, patients))
    for own in layers:
        assert own.layer
        file, options = own.layer, dict(own.options)
        file.table.ids = ids
        try:
            axis, doubt = file.orientation(known), ""
        except InputError:
            axis, doubt = (
                "columns" if len(file.grid.text) > len(file.grid.header) else "rows",
                " A guess: check `patients`.",
            )
        file.table.duplicates = "mean"
        layer = file.read(axis)
        stem = (
            options.get("modality") or options.get("sheet") or options["path"].name.split(".")[0].removeprefix("data_")
        )
        name = re.sub(r"\W+", "_", stem).lower()
        while name in names | {"fused", "pathways"}:
            name += "_2"
        names.add(name)
        shared = len(known.intersection(layer.values.index))
        size = (
            f"{layer.values.index.nunique()} patients × {layer.values.shape[1]} features"
            + f"; {shared} in the clinical table" * bool(known)
        )
        repeated = layer.values.index.has_duplicates
        lines = [
            f"  {_quoted(name)}:  # {size}.{doubt}",
            *_entry(options | {"patients": axis}, rule, repeated, output, "    "),
        ]
        yield from (f"# {line}" for line in lines) if known and not shared and len(layers) > 1 else lines


def _entry(options: dict[str, Any], rule: dict[str, Any], repeated: bool, output: Path, indent: str) -> Iterator[str]:
    path = Path(os.path.relpath(options["path"].resolve(), output.resolve().parent)).as_posix()
    for key, value in (options | {"path": path} | ({"ids": rule} if rule else {})).items():
        yield f"{indent}{key}: {_quoted(value)}"
    if repeated:
        yield f"{indent}duplicates: first  # some patients have several entries; this keeps the first by ID"


def _quoted(value: Any) -> str:
    return (
        value
        if isinstance(value, str) and re.fullmatch(r"(?!true$|false$|null$)[a-z_][\w./-]*", value)
        else json.dumps(value, ensure_ascii=False)
    )
