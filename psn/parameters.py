"""Checks an estimator's parameters against the annotations of its constructor."""

import inspect
import json
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from psn.errors import InputError
from psn.stored import is_ours


@cache
def validators(cls: type) -> dict[str, TypeAdapter[Any]]:
    """By parameter. There are none for a plugin, whose annotations may mean anything."""
    parameters = inspect.signature(cls).parameters if is_ours(cls) else {}
    return {name: TypeAdapter(parameter.annotation) for name, parameter in parameters.items()}


def check_parameters(estimator: Any) -> None:
    """Raise an `InputError` for a parameter of the wrong type or out of its range.

    Values are checked in their JSON form, so that an array, a range and a tuple all count as a list.
    """
    cls: type = type(estimator)
    for name, validator in validators(cls).items():
        if name == "random_state":  # NumPy checks a seed
            continue
        value = getattr(estimator, name)
        try:
            validator.validate_json(json.dumps(value, default=_as_json), strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Input should", "It should")
            raise InputError(f"{cls.__name__}: the parameter `{name}` is {value!r}. {problem}.") from None


def _as_json(value: Any) -> Any:
    plain = np.asarray(value).tolist()
    return str(value) if plain is value else plain
