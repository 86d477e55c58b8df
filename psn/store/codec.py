"""Fitted state as JSON and plain arrays, and back. Nothing is pickled and no code is stored."""

import hashlib
import json
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.errors import InputError
from psn.stored import is_ours


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """The JSON form of a value. Arrays are appended to `arrays` and referred to by position."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case float() if not np.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return each(value)
        case dict():
            return {"dict": [each(value), each(value.values())]}
        case np.ndarray() if value.dtype == object:
            return {"objects": each(value.tolist())}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pd.Index():
            return {"index": each([value.name, value.to_numpy()])}
        case pd.Series():
            return {"series": each([value.to_numpy(), value.index])}
        case pd.DataFrame() if (value.dtypes == np.float64).all():
            return {"matrix": each([value.to_numpy(float), value.index, value.columns])}
        case pd.DataFrame():
            return {"table": each([{name: column.to_numpy() for name, column in value.items()}, value.index])}
        case sparse.csr_array():
            return {"csr": each([value.data, value.indices, value.indptr, value.shape])}
    if not is_ours(type(value)):
        raise TypeError(f"A store cannot hold a {type(value).__name__}.")
    state = {name: item for name, item in vars(value).items() if not name.startswith("_")}
    return {"object": each([type(value).__module__, type(value).__name__, state])}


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
    "index": lambda parts: pd.Index(parts[1], name=parts[0]),
    "series": lambda parts: pd.Series(*parts),
    "matrix": lambda parts: pd.DataFrame(*parts, copy=False),
    "table": lambda parts: pd.DataFrame(*parts),
    "csr": lambda parts: sparse.csr_array(tuple(parts[:3]), shape=tuple(parts[3])),
    "object": lambda parts: _revive(*parts),
}


def fingerprint(value: Any) -> str:
    """A hash of a value's content that is the same in every process."""
    arrays: list[np.ndarray] = []
    digest = hashlib.sha256(json.dumps(encode(value, arrays)).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]
