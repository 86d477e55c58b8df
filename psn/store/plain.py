"""One table of a step's output as NumPy columns, for readers that must not wait for pandas."""

from typing import Any

from psn.store.decoding import ArrayLoader, decode
from psn.store.folder import Store


def load_columns(store: Store, key: str, table: str) -> dict[str, Any]:
    """Of a step that holds tables of mixed columns by name. A table that it lacks has no columns."""

    def columns(form: Any, load_array: ArrayLoader, _: ArrayLoader | None) -> dict[str, Any]:
        found = dict(zip(*form["dict"], strict=True)).get(table, {})
        return decode(found["table"][0], load_array) if "table" in found else {}

    return store.load(key, decode=columns)
