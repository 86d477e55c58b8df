"""The plugins that a config names, and their options, checked before anything runs."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from psn import registry
from psn.config.faults import Fault, Place
from psn.errors import InputError, suggestion
from psn.parameters import validators
from psn.prepare.reduction import REDUCTIONS


def find(family: registry.Family, name: str, place: Place, fault: Fault) -> type:
    try:
        return registry.find(family, name)
    except InputError as error:
        raise fault(place, str(error)) from None


def checked_options(cls: type, options: Mapping[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    """A plugin's options, checked against its constructor's signature."""
    parameters, checked = inspect.signature(cls).parameters, dict(options)
    for key, value in options.items():
        if key not in parameters:
            raise fault([*place, key], f"unknown option. {suggestion(key, parameters)}")
        if key in validators(cls):
            try:
                checked[key] = validators(cls)[key].validate_python(value)
            except ValidationError as error:
                raise fault([*place, key], f"found {value!r}. {error.errors()[0]['msg']}.") from None
    try:
        cls(**checked)
    except (TypeError, ValueError) as error:
        raise fault(place, str(error)) from None
    return checked


def checked_plugin(cls: type, plugin: dict[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    options = {key: value for key, value in plugin.items() if key != "name"}
    return {"name": plugin["name"], **checked_options(cls, options, place, fault)}


def checked_reduction(plugin: dict[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    if (method := plugin["name"]) in REDUCTIONS:
        return checked_plugin(REDUCTIONS[method], plugin, place, fault)
    if method != "none":
        raise fault(place, f"there is no reduction {method!r}. {suggestion(method, [*REDUCTIONS, 'none'])}")
    return plugin
