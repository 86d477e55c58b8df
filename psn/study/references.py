"""The voters that a study borrows, checked before anything is computed."""

from psn.errors import InputError, Problems, examples
from psn.sharing.references import BorrowedVoters, Reference
from psn.study.plan import StudyPlan


def borrowed_voters(study: StudyPlan, problems: Problems) -> dict[str, list[BorrowedVoters]]:
    """By task."""
    found: dict[str, list[BorrowedVoters]] = {task: [] for task in study.tasks}
    for name, settings in study.config.references.items():
        try:
            reference = Reference(name, settings, study.config, study.cohort)
            if not reference.model.tasks.keys() & study.config.tasks.keys():
                raise InputError(
                    f"it has the tasks {examples(reference.model.tasks)}, and the study has none of that name. "
                    "Give the task with the same outcome the same name."
                )
            for task, voters in found.items():
                voters += filter(None, [reference.voters(task)])
        except InputError as error:
            problems.add(study.fault(["references", name], str(error)))
    return found
