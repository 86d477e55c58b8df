"""Errors that point at a key of the user's config, with its line."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from psn.config.schema import CompareSettings, Config
from psn.errors import InputError, suggestion
from psn.tasks.base import Task
from psn.tasks.kinds import TASK_KEYS, TASKS

Place = Sequence[str | int]  # the keys that lead to a value
Fault = Callable[[Place, str], InputError]


def fault_in(written: Any, where: str, place: Place, message: str) -> InputError:
    line = ""
    for key in place:
        if not _holds(written, key):
            break
        if key in (getattr(getattr(written, "lc", None), "data", None) or ()):
            line = f", line {written.lc.data[key][0] + 1}"
        written = written[key]
    return InputError(f"{where}{line}: {'.'.join(map(str, place))}: {message}")


def _holds(section: Any, key: str | int) -> bool:
    return key in section if isinstance(section, Mapping) else isinstance(section, list) and key in range(len(section))


def explain_invalid(error: ValidationError, merged: Any, fault: Fault) -> list[str]:
    """One line for each faulty key, with the alternatives of a union joined."""
    problems: dict[tuple[str | int, ...], list[str]] = {}
    for found in error.errors():
        place, section = [], merged
        for key in found["loc"]:  # which also names the branches of unions
            if _holds(section, key):
                place.append(key)
                section = section[key]
        if found["type"] == "extra_forbidden" and place[-1] != found["loc"][-1]:  # in a list that became a mapping
            place = [*found["loc"][:3], found["loc"][-1]]
        message = found["msg"].removeprefix("Value error, ").replace("Input should be", "should be")
        if found["type"] == "extra_forbidden":
            message = f"unknown key. {suggestion(place[-1], _keys_at(place[:-1]))}"
        elif found["type"] == "missing":
            place, message = [*place, found["loc"][-1]], "this key is required."
        elif found["type"] == "model_type":
            message = f"should be a mapping of keys to values, not {found['input']!r}."
        elif isinstance(found["input"], str | int | float | None):
            message += f" (found {found['input']!r})"
        problems.setdefault(tuple(place), []).append(message)
    return [str(fault(place, ", or ".join(messages))) for place, messages in problems.items()]


def _keys_at(place: Place) -> list[str]:
    def section(annotation: Any) -> Any:
        inner = filter(None, map(section, get_args(annotation)))
        return annotation if hasattr(annotation, "model_fields") else next(inner, None)

    model: Any = Config
    keys = iter(place)
    for key in keys:
        if model is Task:
            model = next(kind for kind in TASKS.values() if key in kind.model_fields)
        annotation = model.model_fields[str(key)].annotation
        if get_origin(annotation) is dict or model is CompareSettings:
            next(keys, None)  # the user's own name for a layer, a task, a group of voters or a level
        model = section(annotation)
    return TASK_KEYS if model is Task else list(model.model_fields)
