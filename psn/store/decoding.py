"""Back from JSON and plain arrays to fitted state. Only declared types are rebuilt, and no code of theirs runs.

pandas and SciPy are imported only for values that need them.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from psn.store import format1
from psn.store.types import revive

ArrayLoader = Callable[[int], Any]


def decode(form: Any, load_array: ArrayLoader, load_bare_array: ArrayLoader | None = None) -> Any:
    """`load_bare_array` takes over for arrays that stand in lists and dicts, outside any table or object."""
    if isinstance(form, list):
        return [decode(item, load_array, load_bare_array) for item in form]
    if not isinstance(form, dict):
        return form
    ((tag, content),) = form.items()
    if tag == "array":
        return (load_bare_array or load_array)(content)
    return _DECODERS[tag](decode(content, load_array, load_bare_array if tag == "dict" else None))


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "dict": lambda parts: dict(zip(*parts, strict=True)),
    "objects": lambda items: np.array(items, object),
    "index": lambda parts: import_module("pandas").Index(parts[1], name=parts[0]),
    "series": lambda parts: import_module("pandas").Series(*parts),
    "matrix": lambda parts: import_module("pandas").DataFrame(*parts, copy=False),
    "table": lambda parts: import_module("pandas").DataFrame(*parts),
    "csr": lambda parts: import_module("scipy.sparse").csr_array(tuple(parts[:3]), shape=tuple(parts[3])),
    "stored": lambda parts: revive(*parts),
    "object": lambda parts: revive(format1.TAGS.get(parts[1], parts[1]), 1, parts[2]),
}
