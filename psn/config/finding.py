"""The tables that `psn init` finds among files and folders, each as the options that would read it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from psn.errors import InputError
from psn.readers import cbioportal, sample_files
from psn.readers.delimited import plain_suffix
from psn.readers.formats import filled_sheets, load_binary

Forms = list[dict[str, Any]]  # of one table or assay, the best first; one of them is enough

_TABLES = ("", ".csv", ".tsv", ".txt", ".tab", ".gct", ".maf", ".xlsx", ".xls", ".parquet", ".h5ad", ".h5mu")
_FEWEST_SAMPLE_FILES = 3


def tables_in(paths: Sequence[Path]) -> Iterator[Forms]:
    files, nested = list[Path](), list[Path]()
    for path in paths:
        if sample_files.is_pattern(path) and sample_files.files_under(path):
            yield [{"path": path}]
        elif not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        elif not path.is_dir():
            files.append(path)
        elif study := cbioportal.study_of(path):
            yield [{"path": path}]
            yield from ([{"path": file} for file in forms] for forms in study.assays())
        else:
            files += [file for file in sample_files.files_in(path, "*") if plain_suffix(file) in _TABLES]
            nested += sample_files.files_in(path, "*/*", "*/*/*")
    joined = set[Path]()
    for source, members in _sets_of_sample_files([*files, *nested]):
        joined.update(members)
        yield [{"path": source}]
    yield from (forms for file in files if file not in joined for forms in _tables_of(file))


def _tables_of(path: Path) -> Iterator[Forms]:
    suffix = plain_suffix(path)
    if suffix in (".xlsx", ".xls") and len(sheets := filled_sheets(path)) > 1:
        yield from ([{"path": path, "sheet": name}] for name in sheets)
    elif suffix == ".h5mu":
        yield [{"path": path}]
        yield from (_matrices({"path": path, "modality": name}, own) for name, own in load_binary(path).mod.items())
    elif suffix == ".h5ad":
        yield _matrices({"path": path}, load_binary(path))
    else:
        yield [{"path": path}]


def _matrices(options: dict[str, Any], data: Any) -> Forms:
    layers = [options | {"layer": name} for name in sorted(filter(None, data.layers))]
    return layers if data.X is None and layers else [options]


def _sets_of_sample_files(files: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each set of files that one program wrote sample by sample, with the folder or pattern that picks it."""
    kinds = {}
    for file in files:
        with suppress(InputError):  # it is reported if the file is then read as a table
            if layout := sample_files.layout_of(file, "utf-8-sig"):
                kinds[file] = layout.kind, sample_files.ending_of(file)
    siblings = Counter((file.parent, kind) for file, kind in kinds.items())
    sets: dict[tuple[Path, str, str], list[Path]] = {}
    for file, kind in kinds.items():
        folder = file.parent if siblings[file.parent, kind] > 1 else file.parent.parent
        sets.setdefault((folder, *kind), []).append(file)
    taken = set[tuple[Path, str]]()
    # Of Salmon's and RSEM's two tables, that of genes is enough.
    for (folder, program, _), members in sorted(sets.items(), key=lambda item: ("gene" not in item[0][2], item[0])):
        if len(members) >= _FEWEST_SAMPLE_FILES and (folder, program) not in taken:
            taken.add((folder, program))
            ending = os.path.commonprefix([file.name[::-1] for file in members])[::-1]  # noqa: RUF071
            pattern = folder / ("" if members[0].parent == folder else "*") / f"*{ending}"
            alone = {file for file in kinds if folder in file.parents} == set(members)
            yield (folder if alone else pattern), members
