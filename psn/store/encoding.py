"""Fitted state as JSON and plain arrays. Nothing is pickled and no code is stored."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psn.store.types import declaration


def _declared(instance: Any) -> list[Any]:
    stored = declaration(type(instance))
    return [stored.tag, stored.version, stored.state_of(instance)]


def _as_it_is(instance: Any) -> list[Any]:
    """For a hash, which no later version has to read, an object need not be of a declared type."""
    if not type(instance).__module__.startswith("psn."):
        raise TypeError(f"A step cannot take a {type(instance).__name__}.")
    state = {name: item for name, item in vars(instance).items() if not name.startswith("_")}
    return [type(instance).__module__, type(instance).__qualname__, state]


def encode(value: Any, arrays: list[np.ndarray], describe: Callable[[Any], list[Any]] = _declared) -> Any:
    """The JSON form of a value. Arrays are appended to `arrays` and referred to by position."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays, describe) for item in items]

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
    return {"stored": each(describe(value))}


def fingerprint(value: Any) -> str:
    """A hash of a value's content that is the same in every process."""
    arrays: list[np.ndarray] = []
    digest = hashlib.sha256(json.dumps(encode(value, arrays, _as_it_is)).encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]
