"""The configs that come with psn, and how a user's is laid over one."""

from importlib import resources
from typing import Any


def presets() -> dict[str, Any]:
    files = resources.files("psn.configs").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in sorted(files, key=str) if file.name.endswith(".yaml")}


def overlay(base: Any, top: Any) -> Any:
    """Mappings merge key by key, and anything else replaces. So does a mapping that names another plugin."""
    if not (isinstance(base, dict) and isinstance(top, dict)) or top.get("name", base.get("name")) != base.get("name"):
        return top
    return base | {key: overlay(base.get(key), value) for key, value in top.items()}
