"""A config's `references`, opened and matched to the study's layers, covariates and tasks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from psn.config.schema import Config, ReferenceSettings
from psn.errors import InputError, examples, suggestion
from psn.explain.training_copies import find_copies
from psn.notes import Note
from psn.pipeline.reference_voter import BorrowedInput, ReferenceSpec, digests
from psn.prepare.batches import averaged
from psn.prepare.encoding import Encoder
from psn.readers.cells import fold
from psn.readers.cohort import Cohort
from psn.results.contents import Contents
from psn.sharing.factors import passed_on
from psn.sharing.file import read_model
from psn.sharing.kept import shared_model
from psn.sharing.model import SharedModel
from psn.sharing.overlap import means_are_too_close
from psn.sharing.stand_in import StandIn, columns_of
from psn.sharing.tables import SharedTable
from psn.store.folder import Store
from psn.tasks.scores import covariate_term, layers_of

_LEAST_WEIGHT = 0.05  # of a layer's squared weights, below which the study has too few of its features


@dataclass(eq=False)
class BorrowedVoters:
    """One reference's voters for one task: its whole model, and its clinical one for the baseline."""

    whole: ReferenceSpec
    clinical: ReferenceSpec | None


class Reference:
    """Everything is copied out of it while a study is planned, so no step reads its files."""

    def __init__(self, name: str, settings: ReferenceSettings, config: Config, cohort: Cohort) -> None:
        self.name, self.settings, self.config, self.cohort = name, settings, config, cohort
        path = Path(settings.path)
        study = Contents(Store(path)) if path.is_dir() else None
        self.model: SharedModel = shared_model(study) if study else read_model(path)
        for theirs, ours in settings.layers.items():
            if theirs not in self.model.layers:
                raise InputError(f"{path} has no layer {theirs!r}. {suggestion(theirs, self.model.layers)}")
            if ours not in config.layers:
                raise InputError(f"the study has no layer {ours!r}. {suggestion(ours, config.layers)}")
        renamed = {theirs: settings.layers.get(theirs, theirs) for theirs in self.model.layers}
        self.layers = {theirs: ours for theirs, ours in renamed.items() if ours in config.layers}
        self.layers = {theirs: ours for theirs, ours in self.layers.items() if not config.layers[ours].is_precomputed}
        self.known = self._known_to_store(study) if study else self._known_to_file()

    def voters(self, task: str) -> BorrowedVoters | None:
        """None if the reference has no task of that name."""
        if (shared := self.model.tasks.get(task)) is None:
            return None
        ours = self.config.tasks[task]
        if shared.kind != ours.kind:
            raise InputError(f"its task {task!r} is of the kind {shared.kind}, and the study's is {ours.kind}.")
        training = self.cohort.outcomes[task].among(self.cohort.patients.difference(self.cohort.test))
        if problem := ours.mismatch(shared.vote.vote(shared.task), training):
            raise InputError(f"in the task {task!r}, {problem}")
        whole = self._spec(f"reference.{self.name}", task, shared.vote)
        if not whole.borrowed and shared.vote.inputs:
            raise InputError(
                f"its task {task!r} reads {examples(term.lstrip(':') for term in shared.vote.inputs)}, and the study "
                "shares too few features and no covariate with it. Features are matched by name; if a layer has "
                "another name there, give `layers: {THEIRS: OURS}`."
            )
        clinical = self._spec(f"reference.{self.name}.clinical", task, shared.clinical)
        return BorrowedVoters(whole, clinical if clinical.borrowed else None)

    def _known_to_store(self, study: Contents) -> np.ndarray:
        """With the patients of the cohorts that it has borrowed from in turn."""
        theirs = {ours: study.layer(name) for name, ours in self.layers.items() if self._is_numeric(name)}
        ours = {name: averaged(self.cohort.layers[name].values).filter(table.columns) for name, table in theirs.items()}
        facts = self.cohort.covariates.filter(study.clinical.columns)
        copies = find_copies(theirs, ours, study.clinical, facts, list(facts)).patients
        listed = self.settings.shared_patients
        named = study.clinical.index if listed is None else listed
        heard = [study.store.load(key) for task in study.manifest.fitted_tasks.values() if (key := task.borrowed_from)]
        return np.unique(np.concatenate([digests([*named, *copies]), *(heard if listed is None else [])]))

    def _known_to_file(self) -> np.ndarray:
        if self.settings.shared_patients is None:
            for theirs, ours in self.layers.items():
                table = self.cohort.layers[ours].values
                if self._is_numeric(theirs) and means_are_too_close(table, self.model.layers[theirs]):
                    raise InputError(
                        f"the means of {ours} are so close to the model's that many of the study's patients seem to "
                        "be in its cohort, and a model file cannot say who. Give its store instead, or list them "
                        "under `shared_patients`; an empty list says that there are none."
                    )
        return digests(self.settings.shared_patients or [])

    def _is_numeric(self, layer: str) -> bool:
        return not self.model.layers[layer].levels and self.config.layers[self.layers[layer]].similarity != "gower"

    def _spec(self, name: str, task: str, stand_in: StandIn) -> ReferenceSpec:
        matched, notes = {}, list[Note]()
        for term in stand_in.inputs:
            if (
                found := self._layer(term, stand_in, notes)
                if layers_of(term)
                else self._covariate(term, task, stand_in)
            ):
                matched[term] = found
        # The inputs that the study has also stand in for those that it lacks.
        gains = stand_in.gains(np.array([term in matched for term in stand_in.inputs], bool))
        borrowed = {
            ours: BorrowedInput(own.features, gain * own.coefficients)
            for (ours, own), gain in zip(matched.values(), gains, strict=True)
        }
        if lacking := [term.lstrip(":") for term in stand_in.inputs if term not in matched]:
            notes.append(Note(f"it does without {examples(lacking)}, which the study lacks or codes otherwise"))
        if shared := np.isin(digests(self.cohort.patients), self.known).sum():
            notes.append(Note(f"{shared} patients are in its cohort too, and are not scored with it", "warning"))
        layers = [term for term in borrowed if layers_of(term)]
        covariates = self.config.covariates_of(task) if len(layers) < len(borrowed) else []
        return ReferenceSpec(
            *(name, "reference", {}, layers, [], [], covariates, None, ""),
            borrowed=borrowed,
            evidence=stand_in.evidence,
            known=self.known,
            notes=notes,
        )

    def _layer(self, theirs: str, stand_in: StandIn, notes: list[Note]) -> tuple[str, BorrowedInput] | None:
        if theirs not in self.layers:
            return None
        ours, shared = self.layers[theirs], self.model.layers[theirs]
        table = self.cohort.layers[ours].values
        columns = table.columns if self._is_numeric(theirs) else self._encoded(table, [])
        coefficients, has = stand_in.coefficients(theirs, shared.names), shared.names.isin(columns)
        share = np.square(coefficients[has]).sum() / (np.square(coefficients).sum() or 1)
        notes.append(Note(f"{ours} has {has.sum()} of its {len(has)} features, with {share:.0%} of their weight"))
        if share < _LEAST_WEIGHT:
            return None
        return ours, BorrowedInput(_features(shared)[has], passed_on(coefficients, shared.loadings, has))

    def _covariate(self, term: str, task: str, stand_in: StandIn) -> tuple[str, BorrowedInput] | None:
        theirs, shared = term[1:], self.model.tasks[task].covariates
        ours = next((name for name in self.config.covariates_of(task) if fold(name) == fold(theirs)), None)
        if ours is None or shared is None:
            return None
        names, columns = columns_of(theirs, shared)
        features = _features(shared).loc[names].rename(lambda name: ours + name.removeprefix(theirs))
        encoded = self._encoded(self.cohort.covariates[[ours]], self.config.categorical)
        if not features.index.isin(encoded).any():
            return None
        return covariate_term(ours), BorrowedInput(features, stand_in.coefficients(term, columns))

    def _encoded(self, table: pd.DataFrame, categorical: list[str]) -> pd.Index:
        training = table.drop(self.cohort.test, errors="ignore")
        return Encoder().fit(training, "covariates", categorical).transform(training[:1])[0].columns


def _features(shared: SharedTable) -> pd.DataFrame:
    columns = {"mean": shared.scaler.mean_, "deviation": shared.scaler.scale_, "is_graded": shared.is_graded}
    return pd.DataFrame(columns, shared.names)
