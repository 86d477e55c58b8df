"""Back from JSON and plain arrays to fitted state. Only psn's own classes are rebuilt, and none is called.

pandas and SciPy are imported only for values that need them.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from psn.errors import InputError
from psn.stored import is_ours


def decode(form: Any, array: Callable[[int], np.ndarray]) -> Any:
    if isinstance(form, list):
        return [decode(item, array) for item in form]
    if not isinstance(form, dict):
        return form
    ((tag, content),) = form.items()
    return array(content) if tag == "array" else _DECODERS[tag](decode(content, array))


def _revive(module: str, name: str, state: dict[str, Any]) -> Any:
    cls = getattr(import_module(module), name, None) if module.startswith("psn.") else None
    if not (isinstance(cls, type) and is_ours(cls)):
        raise InputError(f"The store names {module}.{name}, which is no fitted step of psn. It is damaged.")
    revived: Any = object.__new__(cls)
    vars(revived).update(state)
    return revived


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "dict": lambda parts: dict(zip(*parts, strict=True)),
    "objects": lambda items: np.array(items, object),
    "index": lambda parts: import_module("pandas").Index(parts[1], name=parts[0]),
    "series": lambda parts: import_module("pandas").Series(*parts),
    "matrix": lambda parts: import_module("pandas").DataFrame(*parts, copy=False),
    "table": lambda parts: import_module("pandas").DataFrame(*parts),
    "csr": lambda parts: import_module("scipy.sparse").csr_array(tuple(parts[:3]), shape=tuple(parts[3])),
    "object": lambda parts: _revive(*parts),
}
