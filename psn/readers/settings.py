"""What a config may say about one table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, PlainSerializer, WithJsonSchema

from psn.settings import Settings, key

Source: TypeAlias = Any  # a path, a DataFrame, an AnnData or a MuData


def is_path(source: Source) -> bool:
    return isinstance(source, str | Path)


def _source(value: Any) -> Any:
    if not (is_path(value) or hasattr(value, "columns") or hasattr(value, "obs")):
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
    path: SourceField = key("The file, relative to the config. A table without options may be just its path.")
    id: str | None = key(
        "The column that names the rows. By default a usual heading such as `sample_id`, else the first column.", None
    )
    ids: IdSettings = key("How the file's IDs become the study's, in the order of these keys.", IdSettings())
    sheet: str | None = key("The sheet of a workbook.", None)
    modality: str | None = key("The modality of a MuData.", None)
    patients: Literal["auto", "rows", "columns"] = key(
        "Where the patients are. `auto` settles it by matching IDs.", "auto"
    )
    decimal: Literal["auto", ".", ","] = key("The decimal mark.", "auto")
    encoding: str = key("The text's encoding.", "utf-8-sig")
    duplicates: Literal["error", "first", "mean"] = key(
        "For a repeated ID: keep the `first` by its original spelling or, in a layer, take the `mean`.", "error"
    )

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return section if isinstance(section, dict | cls) else {"path": section}
