"""New patients' tables, carried through a shared model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from psn.errors import InputError, suggestion
from psn.pipeline import batch_check
from psn.pipeline.missing import Missing, count_missing
from psn.pipeline.new_tables import Arranging, NewTables, check_can_adapt, check_counts, everyone_in, read_new_tables
from psn.pipeline.parts import CLINICAL
from psn.pipeline.predictions import Prediction, assign_subtypes, predicted, tabulate
from psn.pipeline.reasons import InputReasons, Reasons, input_label
from psn.prepare.layer import Profiles
from psn.readers.settings import Source
from psn.sharing.model import SharedModel, designs, tables_of
from psn.sharing.stand_in import Design, StandIn
from psn.sharing.subtypes import SharedSubtypes
from psn.tasks.scores import Scores, layers_of


def read_for(
    model: SharedModel, layers: Mapping[str, Source], clinical: Source | None, arranged: Arranging | None = None
) -> NewTables:
    if unknown := [name for name in layers if name not in model.layers]:
        raise InputError(f"The model has no layer {unknown[0]!r}. {suggestion(unknown[0], model.layers)}")
    features = {name: model.layers[name].columns for name in layers}
    return read_new_tables(layers, clinical, model.reading, model.clinical_reading, features, arranged)


class SharedPredictions:
    """Checks and prepares the tables once, by the rules and with the flags of a store.

    Parameters
    ----------
    adapt
        Map each layer's features onto the model's scale. Then a patient's result depends on its batch.
    """

    def __init__(self, model: SharedModel, new: NewTables, *, adapt: bool = False) -> None:
        self.model, self.flags = model, dict[str, pd.Index]()
        covariates = new.clinical.columns(model.covariates) if new.clinical else pd.DataFrame()
        self.patients = everyone_in(covariates, *(layer.values for layer in new.layers.values()))
        self.facts = covariates.reindex(self.patients, columns=model.covariates).astype(object)
        self.layers = {name: self._layer(name, new, adapt) for name in model.layers}
        self.covariates = {name: self._covariates(name) for name, task in model.tasks.items() if task.covariates}
        self.shifted = batch_check.shifted_in(list(model.layers), self.flags)

    def scores(self, task: str, stand_in: StandIn) -> Scores:
        return stand_in.scores(self.patients, self._designs(task))

    def prediction(self, task: str) -> Prediction:
        shared = self.model.tasks[task]
        vote, scores = shared.vote.vote(shared.task), [self.scores(task, shared.vote)]
        _, columns, flags = predicted(vote, self.patients, scores, self.shifted)
        no_voters = np.empty((len(columns), 0))
        return Prediction(columns, {flag: self.patients[rows] for flag, rows in flags.items()}, no_voters, no_voters)

    def table(self) -> pd.DataFrame:
        outputs: list[tuple[str, Prediction | Profiles | Missing]] = [
            *((task, self.prediction(task)) for task in self.model.tasks),
            *((CLINICAL, profiles) for profiles in self.covariates.values()),
            *self.layers.items(),
        ]
        for name, profiles in self.layers.items():
            if not (shared := self.model.layers[name]).levels:
                shares = self.model.weight_shares(name)
                outputs.append((name, count_missing({"shares": shares, "usual": np.array(shared.gap_share)}, profiles)))
        table = tabulate([name for name, _ in outputs], self.flags, self.facts, *(output for _, output in outputs))
        return table.join(self._subtypes(self.model.subtypes)) if self.model.subtypes else table

    def _subtypes(self, shared: SharedSubtypes) -> pd.DataFrame:
        found = assign_subtypes(
            shared.assigner(self.model.layers), list(self.layers), self.flags, self.facts, *self.layers.values()
        )
        return found.astype({"subtype": "Int64"}).rename(columns={"confidence": "subtype_confidence"})

    def reasons(self, task: str) -> Reasons:
        shared, found = self.model.tasks[task], self._designs(task)
        vote = shared.vote.vote(shared.task)
        columns = self.prediction(task).columns
        (pulls,) = vote.pulls([self.scores(task, shared.vote)], columns)
        parts: dict[str, list[tuple[pd.DataFrame, pd.DataFrame, np.ndarray]]] = {}
        for term, pull in pulls.items():
            design = found[term]
            scores = pd.DataFrame(design.values, design.patients).reindex(self.patients, fill_value=0)
            slopes = pull.direction @ shared.vote.coefficients(term, design.columns).T
            values = scores * pull.multiplier[:, None] * slopes
            if layers_of(term):
                values, scores = (table.set_axis(design.columns, axis=1) for table in (values, scores))
            else:  # one row for a covariate, whatever its columns
                values, scores = (
                    pd.DataFrame({term[1:]: pull.amount}, self.patients),
                    scores[[0]].set_axis([term[1:]], axis=1),
                )
            parts.setdefault(term if layers_of(term) else CLINICAL, []).append((values, scores, pull.amount))
        inputs = {}
        for name, of_terms in parts.items():
            values, scores = (pd.concat(tables, axis=1) for tables in list(zip(*of_terms, strict=True))[:2])
            total = np.sum([amount for *_, amount in of_terms], axis=0)
            reasons = InputReasons.of(values.columns, values.to_numpy(), scores.to_numpy(), total)
            inputs[input_label(name, list(self.model.layers))] = reasons
        nobody = np.empty((len(self.patients), 0))
        return Reasons(self.patients, inputs, nobody, nobody)

    def _designs(self, task: str) -> dict[str, Design]:
        profiles = self.layers | ({CLINICAL: self.covariates[task]} if task in self.covariates else {})
        return designs(tables_of(self.model.layers, self.model.tasks[task].covariates), profiles)

    def _layer(self, name: str, new: NewTables, adapt: bool) -> Profiles:
        shared = self.model.layers[name]
        table = new.layers[name].values if name in new.layers else pd.DataFrame(index=self.patients[:0])
        if shared.levels or name not in new.layers:
            return shared.prepared(name, table)
        if adapt:
            check_can_adapt(table, new.where[name])
            table = shared.adapted(shared.normalized(table))
            self.flags[f"adapted:{name}"] = table.dropna(how="all").index
        else:
            if shared.depth and shared.depth.whole:
                check_counts(table, new.where[name])
            checked = shared.checked(name, shared.normalized(table))
            table, self.flags = checked.table, self.flags | checked.flags
        return shared.preparation(name).transform(table)

    def _covariates(self, task: str) -> Profiles:
        shared = self.model.tasks[task].covariates
        assert shared is not None
        checked = batch_check.checked_covariates(self.facts, shared.typical_as_read(), [])
        self.flags |= checked.flags
        return shared.prepared("covariates", checked.table)
