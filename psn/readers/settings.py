"""What a config may say about one table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, PlainSerializer, WithJsonSchema

from psn.settings import Names, Settings, key

Source: TypeAlias = Any  # a path, a DataFrame, an AnnData or a MuData; for similarities also a graph


def is_path(source: Source) -> bool:
    return isinstance(source, str | Path)


def _source(value: Any) -> Any:
    if not (
        is_path(value) or any(hasattr(value, mark) for mark in ("shape", "columns", "obs", "adjacency", "is_directed"))
    ):
        raise ValueError("give a file's path")
    return value


def _pattern(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None


SourceField = Annotated[
    Any,
    AfterValidator(_source),
    PlainSerializer(lambda value: str(value) if is_path(value) else f"({type(value).__name__})", when_used="json"),
    WithJsonSchema({"type": "string"}),
]
Pattern = Annotated[str, AfterValidator(_pattern)]


class IdSettings(Settings):
    """How a file's IDs become the study's, in this order."""

    replace: dict[str, str] = key('Text to replace, as in `{".": "-"}`.', {})
    upper: bool = key("Turn into upper case.", False)
    pattern: Pattern | None = key(
        "A regular expression, as in `^TCGA-..-....`. The ID is the match, or its first group.", None
    )

    def apply(self, name: str) -> str:
        for old, new in self.replace.items():
            name = name.replace(old, new)
        name = name.upper() if self.upper else name
        found = self.pattern and re.search(self.pattern, name)
        return found.group(min(found.re.groups, 1)) or name if found else name


class TableSettings(Settings):
    path: SourceField = key(
        "The file, relative to the config; for a layer also a folder or pattern of files, one per sample. A table "
        "without options may be just its path."
    )
    id: str | None = key(
        "The column that names the rows. By default a usual heading such as `sample_id`, else the first column.", None
    )
    ids: IdSettings = key("How the file's IDs become the study's, in the order of these keys.", IdSettings())
    sheet: str | None = key("The sheet of a workbook.", None)
    modality: str | None = key("The modality of a MuData.", None)
    layer: str | None = key("One of an AnnData's `layers`, to read in place of `X`.", None)
    value_column: str | None = key(
        "The column of values in a long table or in each sample's file. By default `value` or the raw counts.", None
    )
    absent: Literal["auto", "zero", "unknown"] = key(
        "What a pair without a row is in a long table. `auto` takes `zero` if it lists only whole numbers and no 0.",
        "auto",
    )
    sample_sheet: SourceField | None = key(
        "Names each sample's file. By default a `*sample_sheet*.tsv` in the files' folder or beside it.", None
    )
    ignored_variants: Names | None = key(
        "In a table of mutations, the classes that are no call, as they are spelled. Then every other class is one.",
        None,
    )
    gene_panels: dict[str, Names] | Literal[False] = key(
        "The genes of panels whose lists a cBioPortal study lacks. `false` takes every gene as sequenced.", {}
    )
    normals: bool = key("Keep samples of normal tissue and controls, such as TCGA's codes 10 to 29.", False)
    verbatim: bool = key("In a table of text, take `--` for a value, and leave no-break spaces as they are.", False)
    patients: Literal["auto", "rows", "columns"] = key(
        "Where the patients are. `auto` settles it by matching IDs.", "auto"
    )
    decimal: Literal["auto", ".", ","] = key("The decimal mark.", "auto")
    encoding: str = key("The text's encoding.", "utf-8-sig")
    duplicates: Literal["error", "first", "mean"] = key(
        "For a repeated ID: keep the `first` by its original spelling or, in a layer, take the `mean`. Rows that are "
        "spelled alike must agree.",
        "error",
    )
    latest: str | None = key(
        "In a table of visits, the column of times. A patient's outcome is that of the row where it is greatest.", None
    )

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return section if isinstance(section, dict | cls) else {"path": section}
