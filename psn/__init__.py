"""Patient similarity networks: build them, inspect them, predict outcomes on them."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `psn --help` does not wait for pandas.
_HOMES = {
    "build": "psn.api",
    "run": "psn.api",
    "compare": "psn.api",
    "init": "psn.api",
    "open": "psn.api",
    "Study": "psn.api",
    "Model": "psn.api",
    "InputError": "psn.errors",
    "PatientGraph": "psn.graph",
    "Similarities": "psn.networks.pairs",
    "PatientNetworkModel": "psn.estimators.model",
    "GraphFeatures": "psn.estimators.features",
    "register_featurizer": "psn.registry",
    "register_model": "psn.registry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("featurizers", "models", "plot"):
        return import_module(f"psn.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'psn' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
