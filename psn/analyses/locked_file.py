"""A model file as a locked model. It holds no patients, so it can tell only whether a whole cohort is its own."""

import pandas as pd

from psn.analyses.locked import Applied, LockedTask, NewCohort
from psn.errors import InputError
from psn.explain.shifts import by_feature, shifts_from
from psn.notes import Note
from psn.pipeline.voting import held_out
from psn.prepare.batches import averaged
from psn.sharing.model import SharedModel
from psn.sharing.overlap import means_are_too_close
from psn.sharing.predicting import SharedPredictions, read_for
from psn.sharing.tables import SharedTable
from psn.tasks.base import HeldOut
from psn.tasks.settings import EvaluationSettings

_CANNOT_TELL = (
    "a model file holds no patients, so single training patients in this cohort cannot be found. Make sure that there "
    "are none, or validate the store"
)


class LockedFile:
    """See `psn.analyses.locked.LockedModel`."""

    def __init__(self, model: SharedModel) -> None:
        self.model, self.title, self.layers = model, str(model.card.get("title", "")), list(model.layers)
        self.categorical: list[str] = model.clinical_reading.get("categorical", [])
        self.group: str | None = None
        self.evaluation, self.seed = EvaluationSettings(), 0
        self.tasks = {
            name: LockedTask(own.task, list(own.covariates.columns) if own.covariates else [], own.patients)
            for name, own in model.tasks.items()
        }

    def apply(self, cohort: NewCohort) -> Applied:
        model = self.model
        new = read_for(model, cohort.layers, cohort.clinical, lambda table: cohort.arranged(table, model.covariates))
        assert new.clinical is not None
        layers = {name: averaged(layer.values) for name, layer in new.layers.items()}
        for name, table in layers.items():
            if not model.layers[name].levels and means_are_too_close(table, model.layers[name]):
                raise InputError(
                    f"The means of {new.where[name]} are so close to the model's that many of these patients seem to "
                    "have trained it, and cannot validate it. Leave them out, or validate the store, which knows them."
                )
        applied, notes = SharedPredictions(model, new, adapt=cohort.adapt), [Note(_CANNOT_TELL, "warning")]
        if borrowed := model.card.get("borrowed_from"):
            notes.append(Note(f"it has also learnt from the cohorts {borrowed}, which are not external", "warning"))
        held = {task: self._held_out(applied, task) for task in model.tasks}
        return Applied(new.clinical, layers, applied.table(), held, self._inputs(layers, applied.facts), {}, notes)

    def _held_out(self, applied: SharedPredictions, task: str) -> dict[str, HeldOut]:
        shared = self.model.tasks[task]
        models = {"vote": (shared.vote, applied.shifted), "clinical": (shared.clinical, None)}
        return {
            name: held_out(stand_in.vote(shared.task), applied.patients, shifted, applied.scores(task, stand_in))
            for name, (stand_in, shifted) in models.items()
        }

    def _inputs(self, layers: dict[str, pd.DataFrame], facts: pd.DataFrame) -> pd.DataFrame:
        found = []
        for name, table in layers.items():
            shared = self.model.layers[name]
            weights = pd.Series(self.model.weight_shares(name).mean(axis=1), shared.names)
            found.append(_shifts(name, shared, table.dropna(how="all"), weights))
        covariates = (task.covariates for task in self.model.tasks.values())
        found += [_shifts("clinical", shared, facts, None) for shared in covariates if shared]
        return pd.concat(found, ignore_index=True).drop_duplicates(["input", "feature"])


def _shifts(name: str, shared: SharedTable, table: pd.DataFrame, weights: pd.Series | None) -> pd.DataFrame:
    values, owners = shared.measured(table), shared.names
    if shared.levels:
        columns = sorted(shared.columns, key=len, reverse=True)
        owners = owners.map(lambda feature: next(own for own in columns if f"{feature}=".startswith(f"{own}=")))
    weights = None if weights is None else weights.groupby(owners).sum()
    return by_feature(name, shifts_from(values, shared.scaler, shared.patients), owners, owners.unique(), weights)
