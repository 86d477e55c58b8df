"""Each kind's `Task`, and how a config's section finds its own."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from psn.tasks.base import Task
from psn.tasks.competing.task import CompetingTask
from psn.tasks.label.task import LabelTask
from psn.tasks.survival.task import SurvivalTask
from psn.tasks.value.task import ValueTask

TASKS: dict[str, type[Task]] = {cls.kind: cls for cls in (LabelTask, SurvivalTask, ValueTask, CompetingTask)}
TASK_KEYS = list(dict.fromkeys(key for cls in TASKS.values() for key in cls.model_fields))
MEASURE_NAMES = {cls.headline: cls.headline_name for cls in TASKS.values()}


def _task(section: Any) -> Any:
    """The kind that has all of the section's keys, and lacks none that it requires."""
    if not isinstance(section, dict):
        return section
    if unknown := {key: value for key, value in section.items() if key not in TASK_KEYS}:
        return Task.model_validate(unknown)  # which refuses them one by one
    given = {key for key, value in section.items() if value not in (None, "", [])}
    for cls in TASKS.values():
        required = {key for key, field in cls.model_fields.items() if field.is_required()}
        if required <= given <= cls.model_fields.keys():
            return cls.model_validate({key: value for key, value in section.items() if key in cls.model_fields})
    raise ValueError(f"give either {', or '.join(cls.written_as for cls in TASKS.values())}")


if TYPE_CHECKING:
    AnyTask = Task
else:
    AnyTask = Annotated[SerializeAsAny[Task], BeforeValidator(_task, reduce(or_, TASKS.values()))]
