"""What a config may say about one table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, PlainSerializer, WithJsonSchema

from psn.settings import Settings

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

    replace: dict[str, str] = Field(default={})
    upper: bool = False
    pattern: Pattern | None = None

    def apply(self, name: str) -> str:
        for old, new in self.replace.items():
            name = name.replace(old, new)
        name = name.upper() if self.upper else name
        found = self.pattern and re.search(self.pattern, name)
        return found.group(min(found.re.groups, 1)) or name if found else name


class TableSettings(Settings):
    path: SourceField
    id: str | None = None
    ids: IdSettings = IdSettings()
    sheet: str | None = None
    modality: str | None = None
    patients: Literal["auto", "rows", "columns"] = "auto"
    decimal: Literal["auto", ".", ","] = "auto"
    encoding: str = "utf-8-sig"
    duplicates: Literal["error", "first", "mean"] = "error"

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return section if isinstance(section, dict | cls) else {"path": section}
