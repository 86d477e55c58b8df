"""A validation's report and its folder of tables."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from psn.analyses.locked import LockedModel, NewCohort
from psn.analyses.recalibration import FOLDS
from psn.analyses.validation import validate
from psn.engine.code import versions
from psn.errors import InputError, examples
from psn.files import write_table
from psn.report import summary
from psn.report.methods import validation_methods
from psn.report.page import write_page
from psn.report.sections import MOST_ROWS, task_section
from psn.report.subtype_figures import subtype_curves
from psn.results.validated import Validated
from psn.settings import listed

_WRITTEN = ".psn-validation"  # lists the files that the next validation into the folder may replace
_SHOWN_ELSEWHERE = {"metrics", "comparisons", "predictions", "notes", "inputs", "recalibration"}
_TOO_LONG = {"survival_curves", "calibration_curves", "decision_curves", "recalibrated_predictions"}


class Validation(Validated):
    """A locked model's scores on another cohort."""

    @classmethod
    def of(
        cls, model: LockedModel, cohort: NewCohort, by: Sequence[str] = (), compare_with: Sequence[str] = ()
    ) -> Self:
        return cls(**vars(validate(model, cohort, listed(by), listed(compare_with))))

    def __repr__(self) -> str:
        return f"Validation({len(self.results['predictions'])} patients, tasks {examples(self.tasks)})"

    def report(self, path: str | Path) -> None:
        """Write the report as one file."""
        write_page("validation.html", Path(path), **self._sections())

    def write(self, folder: str | Path) -> None:
        """Write every table and `report.html`. They replace those of an earlier validation, and nothing else."""
        folder, names = Path(folder), ["report.html", *(f"{name}.csv" for name in self.results)]
        earlier = replaceable(folder, names)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=folder) as aside:
                self.report(Path(aside, "report.html"))
                for name, table in self.results.items():
                    write_table(table.reset_index() if table.index.name else table, Path(aside, f"{name}.csv"))
                for file in earlier:  # first, so that no kill leaves two validations' files mixed
                    file.unlink()
                (folder / _WRITTEN).write_text(json.dumps(names), "utf-8")
                for name in names:
                    Path(aside, name).replace(folder / name)
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror or error}.") from error

    def _sections(self) -> dict[str, Any]:
        tasks, inputs = {name: task_section(self, name) for name in self.tasks}, self.results["inputs"]
        shown = {file for task in tasks.values() for file in task["tables"]}
        of_subtypes = {name: table for name, table in self.results.items() if name.startswith("subtype_")}
        with_curves = of_subtypes["subtype_curves"]["task"].unique() if "subtype_curves" in of_subtypes else []
        placed = shown | of_subtypes.keys() | _SHOWN_ELSEWHERE | _TOO_LONG
        return {
            "title": self.title,
            "patients": len(self.results["predictions"]),
            "tasks": tasks,
            "warnings": summary.task_notes(self.results, "", "warning"),
            "remarks": summary.task_notes(self.results, "", "remark"),
            "inputs": inputs[inputs["status"] != ""].sort_values("weight", ascending=False, kind="stable"),
            "recalibration": self.results.get("recalibration"),
            "recalibration_folds": FOLDS,
            "subtypes": {name.removeprefix("subtype_"): rows for name, rows in of_subtypes.items()},
            "subtype_curves": [subtype_curves(self, task) for task in with_curves],
            "further": {name: table for name, table in self.results.items() if name not in placed},
            "methods": validation_methods(self, versions()["psn"]),
            "most_rows": MOST_ROWS,
        }


def replaceable(folder: Path, names: Sequence[str] = ("report.html", "metrics.csv", "predictions.csv")) -> list[Path]:
    """The files of an earlier validation in `folder`. A store is refused, as are other files with these names."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the validation's tables and report.")
    if any((parent / ".psn-store").exists() for parent in (folder.resolve(), *folder.resolve().parents)):
        raise InputError(
            f"{folder} is a store or lies in one, which a validation never changes. Choose another folder."
        )
    try:
        written = list(json.loads((folder / _WRITTEN).read_bytes()))
    except (OSError, ValueError, TypeError):
        written = []
    if foreign := [name for name in names if (folder / name).exists() and name not in written]:
        raise InputError(f"{folder} holds {examples(foreign)}, which no validation wrote. Choose another folder.")
    return [file for file in folder.glob("*") if file.name in written]
