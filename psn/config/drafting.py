"""`psn init`: a commented config from a look at some files."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psn.config.finding import Forms, tables_in
from psn.config.proposals import Proposal, clinical_words, propose, visit_times
from psn.errors import InputError, examples
from psn.files import replacing
from psn.prepare.layer import PreparedLayer
from psn.readers import cbioportal, sample_files
from psn.readers.delimited import plain_suffix
from psn.readers.edges import read_entries
from psn.readers.layers import Layer, LayerFile
from psn.readers.settings import IdSettings, TableSettings
from psn.readers.text import TextFile, TextTable

# Tried in turn on the layers and the clinical table alike. The first that matches most patients wins.
_ID_RULES: list[dict[str, Any]] = [
    {},
    {"replace": {".": "-"}},
    {"replace": {".": "-"}, "upper": True},
    {"replace": {".": "-"}, "pattern": r"^TCGA-\w\w-\w{4}-\d\d"},
    {"replace": {".": "-"}, "pattern": r"^TCGA-\w\w-\w{4}"},
    {"replace": {".": "-"}, "pattern": r"^TARGET-\d\d-\w{6}"},
    {"pattern": r"^X(\d.*)"},  # R's prefix for a name that starts with a digit
]
_REMARKS = {
    "first": "some patients have several entries; this keeps the first by ID",
    "mean": "some patients have several entries under one ID; this averages them",
    "latest": "patients have several rows; each one's outcome is that of the row where this is greatest",
}


@dataclass
class Candidate:
    """One table of a file, read both as clinical data and as a layer where it can be."""

    options: dict[str, Any]
    clinical: TextTable | None = None
    layer: LayerFile | None = None
    network: list[str] | None = None  # the IDs in a square matrix or an edge list
    problem: str = ""

    @property
    def patients(self) -> list[str]:
        return list(self.clinical.cells.index) if self.clinical else []


def write_config(paths: Sequence[Path], output: Path) -> str:
    if output.exists():
        raise InputError(f"{output} exists already. Choose another name, or delete it first.")
    candidates = [own for forms in tables_in(paths) for own in _first_usable(forms)]
    layers = [own for own in candidates if own.layer]
    labelled = [own for own in candidates if own.layer or own.network]

    def merit(own: Candidate) -> tuple[bool, int]:
        matched = any(_matched(IdSettings(**rule), own.patients, labelled) for rule in _ID_RULES)
        return matched, clinical_words(own.clinical.cells.columns if own.clinical else [])

    clinic = max((own for own in candidates if own.clinical), key=merit, default=None)
    patients = clinic.patients if clinic else []
    rule = max(_ID_RULES, key=lambda rule: _matched(IdSettings(**rule), patients, labelled))
    names = set[str]()
    layer_lines = list(_layer_lines(layers, rule, patients, output, names))
    layer_lines += [line for own in candidates if own.network for line in _network_lines(own, rule, output, names)]
    if not layer_lines:
        found = " ".join(own.problem for own in candidates if own.problem and own is not clinic)
        raise InputError(f"Found no table of numbers to use as a layer in {examples(paths)}. {found}".strip())
    lines = ["# Written by `psn init` from the names of files and columns. Read it before you run it."]
    proposal = Proposal()
    if clinic:
        with _quiet():
            options, proposal = _clinical_entry(clinic.options | ({"ids": rule} if rule else {}))
        lines += ["clinical:", *_entry(options, output, "  "), *proposal.clinical]
    lines += ["layers:", *layer_lines, *proposal.rest, "preset: default"]
    lines += [
        f"# Not used: {' '.join(own.problem.split())}"
        for own in candidates
        if own.problem and own is not clinic and not own.layer
    ]
    with replacing(output) as aside:
        aside.write_text(text := "\n".join(lines) + "\n", "utf-8")
    return text


def _first_usable(forms: Forms) -> Iterator[Candidate]:
    """Each form in turn until one is a layer, and the later ones unread."""
    used = None
    for options in forms:
        if used:
            other = options.get("layer") or options["path"].name
            yield Candidate(options, problem=f"{other}, which is another form of the assay in {used['path'].name}.")
        else:
            yield (found := _read(options))
            used = options if found.layer else None


def _read(options: dict[str, Any]) -> Candidate:
    found, table = Candidate(options), TableSettings(**options, duplicates="mean")
    path = table.path
    annotated = plain_suffix(path) in (".gct", ".h5ad", ".h5mu") or "series_matrix" in path.name
    is_study, is_one_table = path.is_dir() and cbioportal.study_of(path), path.is_file()
    try:
        if is_one_table and sample_files.is_one_sample(table):
            return Candidate(options, problem=f"{path}, which is one sample's file. Give the folder of all of them.")
        file = None if is_study else LayerFile(table, "")
        if file and file.is_network:
            return Candidate(options, network=read_entries(table, "", file.where).rows)
        is_one_table = is_one_table and not (file and file.grid.assembled)
        width = len(file.grid.header) if file else 0
        if file and (
            annotated or not is_one_table or clinical_words(file.grid.header[1:]) < min(2, width / 4) or width > 500
        ):
            _check_usable(file)
            found.layer = file
    except InputError as error:
        found.problem = str(error)
    if annotated or is_study or (is_one_table and not found.layer):
        try:
            clinical = TextFile(TableSettings(**options, duplicates="first"), "").read()
            named = clinical_words(clinical.cells.columns)
            found.clinical = clinical if named or (not annotated and not found.problem) else None
            if named and not annotated:
                found.problem = f"{path}, which has clinical columns."
        except InputError as error:
            found.problem = found.problem or str(error)
    return found


def _check_usable(file: LayerFile) -> None:
    """An error unless the file gives a layer one way round or the other."""
    try:
        axis = file.orientation()
    except InputError:
        axis = _guessed_axis(file)
    try:
        _usable_layer(file, axis)
    except InputError as error:
        if file.grid.patients != "auto" or len(file.ids("rows")) < len(file.grid.text) / 2:
            raise
        try:
            _usable_layer(file, "rows" if axis == "columns" else "columns")
        except InputError:
            raise error from None


def _guessed_axis(file: LayerFile) -> str:
    return "columns" if len(file.grid.text) > len(file.grid.header) else "rows"


def _usable_layer(file: LayerFile, axis: str) -> Layer:
    if axis == "rows" and len(set(file.names(axis))) < len(file.grid.text) / 3:
        raise InputError(
            f"{file.where} has many rows for each ID, such as segments or visits. A layer needs one, or columns named "
            "like sample, gene and value."
        )
    with _quiet():  # the run says it again
        layer = file.read(axis)
    values = layer.values.dropna(how="all")
    if not PreparedLayer(file.where).fit(values).kept_.any() or np.nan_to_num(values).any(axis=1).sum() < 2:
        raise InputError(f"{file.where} has no feature that tells patients apart.")
    return layer


@contextmanager
def _quiet() -> Iterator[None]:
    def silence(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger("psn").addFilter(silence)
    try:
        yield
    finally:
        logging.getLogger("psn").removeFilter(silence)


def _clinical_entry(options: dict[str, Any]) -> tuple[dict[str, Any], Proposal]:
    try:
        table = TextFile(TableSettings(**options), "").read()
    except InputError:  # IDs repeat
        latest = visit_times(TextFile(TableSettings(**options, duplicates="first"), ""))
        options = options | ({"latest": latest} if latest else {"duplicates": "first"})
        table = TextFile(TableSettings(**options), "").read()
    return options, propose(table.cells.drop(columns=list(table.conflicts)), list(table.changing))


def _matched(rule: IdSettings, patients: list[str], layers: list[Candidate]) -> int:
    known = set(map(rule.apply, patients))
    labels = (own.layer.ids("rows") | own.layer.ids("columns") if own.layer else own.network or [] for own in layers)
    return sum(len(known.intersection(map(rule.apply, own))) for own in labels)


def _layer_lines(
    layers: list[Candidate], rule: dict[str, Any], patients: list[str], output: Path, names: set[str]
) -> Iterator[str]:
    """A layer that turns out to be unusable is taken out of its candidate, with the reason."""
    ids = IdSettings(**rule)
    known = set(map(ids.apply, patients))
    for own in layers:
        assert own.layer
        file, options = own.layer, dict(own.options)
        file.table.ids = ids
        try:
            axis, doubt = file.orientation(known), ""
        except InputError:
            axis, doubt = _guessed_axis(file), " A guess: check `patients`."
        try:
            values, duplicates = _with_repeats_settled(file, axis)
        except InputError as error:
            own.layer, own.problem = None, str(error)
            continue
        name = _free_name(options, names)
        shared = len(known.intersection(values.index))
        size = f"{values.index.nunique()} patients × {values.shape[1]} features"
        size += f"; {shared} in the clinical table" if known else ""
        options |= ({} if file.grid.assembled else {"patients": axis}) | ({"ids": rule} if rule else {}) | duplicates
        lines = [f"  {_quoted(name)}:  # {size}.{doubt}", *_entry(options, output, "    ")]
        yield from (f"# {line}" for line in lines) if known and not shared and len(layers) > 1 else lines


def _network_lines(found: Candidate, rule: dict[str, Any], output: Path, names: set[str]) -> list[str]:
    options = found.options | ({"ids": rule} if rule else {}) | {"similarity": "precomputed"}
    remark = f"between {len(found.network or [])} patients. For distances or correlations, add `given_as`."
    return [f"  {_quoted(_free_name(options, names))}:  # similarities {remark}", *_entry(options, output, "    ")]


def _free_name(options: dict[str, Any], names: set[str]) -> str:
    """Which is added to the `names` that are taken."""
    name = _layer_name(options)
    while name in names | {"fused", "pathways"}:
        name += "_2"
    names.add(name)
    return name


def _with_repeats_settled(file: LayerFile, axis: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The values, and the mildest `duplicates` under which the file can be read."""
    for duplicates in ("error", "first"):
        file.table.duplicates = duplicates
        with suppress(InputError):
            return _usable_layer(file, axis).values, {} if duplicates == "error" else {"duplicates": duplicates}
    file.table.duplicates = "mean"
    return _usable_layer(file, axis).values, {"duplicates": "mean"}


def _layer_name(options: dict[str, Any]) -> str:
    path = next(own for own in (options["path"], *options["path"].parents) if own.exists()).resolve()
    stem = options.get("modality") or options.get("sheet") or path.name.split(".")[0].removeprefix("data_")
    return re.sub(r"\W+", "_", stem).lower() or "layer"


def _entry(options: dict[str, Any], output: Path, indent: str) -> Iterator[str]:
    path = Path(os.path.relpath(options["path"].resolve(), output.resolve().parent)).as_posix()
    for key, value in (options | {"path": path}).items():
        remark = _REMARKS.get(value if key == "duplicates" else key)
        yield f"{indent}{key}: {_quoted(value)}" + (f"  # {remark}" if remark else "")


def _quoted(value: Any) -> str:
    return (
        value
        if isinstance(value, str) and re.fullmatch(r"(?!true$|false$|null$)[a-z_][\w./-]*", value)
        else json.dumps(value, ensure_ascii=False)
    )
