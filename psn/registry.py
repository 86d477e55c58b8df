"""Featurizers and models by name: psn's own, other packages' entry points, scikit-learn's classifiers."""

import inspect
import logging
import sys
import uuid
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from psn.engine.code import source_hash
from psn.errors import InputError, suggestion
from psn.notes import Note
from psn.stored import Stored, is_ours

Family = Literal["featurizer", "model"]
Plugin = TypeVar("Plugin", bound=type)

_registered: dict[Family, dict[str, type]] = {"featurizer": {}, "model": {}}
_PROCESS = uuid.uuid4().hex
log = logging.getLogger("psn")


def _registrar(family: Family, name: str) -> Callable[[Plugin], Plugin]:
    def register(cls: Plugin) -> Plugin:
        _load_built_in(family)
        taken = _registered[family].get(name)
        if taken and is_ours(taken):
            raise InputError(f"The {family} name {name!r} is one of psn's own. Choose another.")
        _registered[family][name] = cls
        return cls

    return register


def _load_built_in(family: Family) -> None:
    import_module(f"psn.{family}s")


def register_featurizer(name: str) -> Callable[[Plugin], Plugin]:
    """Class decorator: make a `psn.featurizers.Featurizer` available to configs under `name`."""
    return _registrar("featurizer", name)


def register_model(name: str) -> Callable[[Plugin], Plugin]:
    """Class decorator: make a scikit-learn estimator available to configs under `name`."""
    return _registrar("model", name)


def registered(family: Family) -> dict[str, type]:
    _load_built_in(family)
    return dict(_registered[family])


def find(family: Family, name: str) -> type:
    """The class behind a name. A name is never treated as an import path."""
    _load_built_in(family)
    if name in _registered[family]:
        return _registered[family][name]
    offered = entry_points(group=f"psn.{family}s")
    if name in offered.names:
        return offered[name].load()
    classifiers = {}
    if family == "model":
        from sklearn.utils import all_estimators

        classifiers = dict(all_estimators(["classifier", "regressor"]))
    if name not in classifiers:
        known = [*_registered[family], *offered.names, *classifiers]
        raise InputError(f"There is no {family} {name!r}. {suggestion(name, known)}")
    _registered[family][name] = classifiers[name]  # the search takes a tenth of a second
    return classifiers[name]


def source_of(cls: type) -> str:
    """A hash of the files that define a plugin and its bases. Without a file, one that matches no cached step."""
    if is_ours(cls):
        return ""
    modules = dict.fromkeys(base.__module__ for base in cls.__mro__[:-1])
    files = [Path(getattr(sys.modules.get(module), "__file__", None) or "") for module in modules]
    if not all(file.is_file() for file in files):
        return f"{_PROCESS}:{id(cls)}"
    return f"{cls.__qualname__}:{source_hash(files)}"


def create(family: Family, name: str, options: dict[str, Any], seed: int) -> Any:
    """An unfitted, seeded plugin that a store can keep once it is fitted."""
    cls = find(family, name)
    if "random_state" in inspect.signature(cls).parameters:
        options = {"random_state": seed, **options}
    return cls(**options) if is_ours(cls) else Refitted(family, name, options)


class Refitted(Stored):
    """Stands in for a class that is not psn's own, whose fitted state cannot be saved as plain data.

    It keeps the inputs of `fit` instead, and fits again when it is first used after loading.
    """

    def __init__(self, family: Family, name: str, options: dict[str, Any]) -> None:
        self.family = family
        self.name = name
        self.options = options

    def fit(self, *inputs: Any, **keywords: Any) -> Self:
        self.inputs, self.keywords = list(inputs), keywords
        fitted = find(self.family, self.name)(**self.options)
        try:
            fitted.fit(*inputs, **keywords)
        except ValueError as error:
            raise InputError(f"{self.name} could not be fitted: {error}") from error
        self._fitted = fitted
        return self

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") or "inputs" not in vars(self):
            raise AttributeError(attribute)
        if "_fitted" not in vars(self):
            log.warning("%s is not part of psn, so it is refitted from its stored inputs and seed.", self.name)
            self.fit(*self.inputs, **self.keywords)
        return getattr(self._fitted, attribute)


def notes_of(fitted: Any) -> list[Note]:
    """What a fitted step says about its work. A plugin need say nothing, and may use plain strings."""
    return [note if isinstance(note, Note) else Note(str(note)) for note in getattr(fitted, "notes_", ())]
