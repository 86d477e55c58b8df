"""The whole method as one estimator."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from psn.config.presets import overlay
from psn.errors import InputError, examples, suggestion
from psn.estimators.columns import AS_GIVEN, Columns, as_table
from psn.estimators.fitted import fit_vote
from psn.estimators.targets import TARGETS, kind_of
from psn.models.curves import as_functions
from psn.readers.cells import spell
from psn.settings import listed

_TASK, _GROUP = "y", "psn group"
_OWN_KEYS = ("layers", "clinical", "tasks", "split", "evaluation", "preset", "seed")


def _serves(*kinds: str) -> Callable[[Any], Any]:
    return available_if(lambda model: model._kind in (*kinds, "auto"))


class PatientNetworkModel(BaseEstimator):
    """Networks, their features, the voters and the vote, as `psn run` fits them and `psn predict` applies them.

    `X` is a DataFrame with a row for each patient. A patient who lacks a layer has gaps in all its columns.

    Parameters
    ----------
    layers
        By name, a list of columns, a regular expression that finds them, or a mapping with `columns` and any key of a
        config's layer. By default all columns but the covariates are one layer.
    covariates
        The clinical columns, which may hold text.
    categorical
        The covariates whose numbers are codes.
    kind
        `label`, `value`, `survival` or `competing`. By default `y` tells: text and whole numbers are labels.
    horizons
        The times at which `predict_table` gives survival or incidence. Under competing risks, the risk ranks the
        incidence at the first.
    preset
        The config that `config` is laid over.
    config
        Other sections of a config, such as `network` or `voters`. A grid reaches into it as in
        ``config__network__neighbors``.
    n_jobs
        Threads. Results do not depend on it.
    random_state
        The config's `seed`.

    Attributes
    ----------
    kind_ : str
    classes_ : array, for labels
    unique_times_ : array of the training times, for survival and competing risks
    vote_weights_ : Series of each voter's weight

    Examples
    --------
    >>> model = PatientNetworkModel({"rna": "^rna_"}, covariates=["age"])
    >>> cross_val_score(model, X, survival_target(time, event), cv=5)
    """

    def __init__(
        self,
        layers: Mapping[str, Any] | None = None,
        *,
        covariates: Sequence[Any] = (),
        categorical: Sequence[Any] = (),
        kind: str = "auto",
        horizons: Sequence[float] = (),
        preset: str = "default",
        config: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.layers = layers
        self.covariates = covariates
        self.categorical = categorical
        self.kind = kind
        self.horizons = horizons
        self.preset = preset
        self.config = config
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups`, or else with the same ID, stay together in the inner folds.

        A row whose `y` is a gap is a node of the networks, and is not trained on.
        """
        table, y = as_table(X), np.asarray(y)
        for name, values in {"y": y, "groups": y if groups is None else np.asarray(groups)}.items():
            if values.shape != (len(table),):
                raise InputError(
                    f"X has {len(table)} rows, and {name} has the shape {values.shape}. Give one value each."
                )
        if (kind := kind_of(y) if self.kind == "auto" else self.kind) not in TARGETS:
            raise InputError(f"There is no `kind` {kind!r}. {suggestion(kind, [*TARGETS, 'auto'])}")
        columns = Columns(table, self.layers, self.covariates)
        people = getattr(X, "index", table.index) if groups is None and isinstance(X, pd.DataFrame) else groups
        outcomes = TARGETS[kind].columns(y) | {_GROUP: list(table.index if people is None else people)}
        settings = self._settings(kind, columns, table, columns.clinical_table(table).assign(**outcomes))
        self._fitted, self._columns, self.kind_ = fit_vote(settings, effective_n_jobs(self.n_jobs)), columns, kind
        validate_data(self, table, skip_check_array=True)
        self.vote_weights_ = pd.Series(self._fitted.vote.weights_, self._fitted.voters)
        if kind == "label":
            self.classes_ = np.unique(y[[spell(label) != "" for label in y]])
        elif kind != "value":
            times = y[y.dtype.names[1]]
            self.unique_times_ = np.unique(times[np.isfinite(times)]).astype(float)
        return self

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns of `psn predict` without the task's name, with `layers_used` and `flags`, indexed as `X` is."""
        check_is_fitted(self)
        table = as_table(X)
        layers, clinical = self._columns.layers(table), {"path": self._columns.clinical_table(table)} | AS_GIVEN
        found = self._fitted.predict(layers, clinical, effective_n_jobs(self.n_jobs)).loc[table.index]
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(table))
        return found.rename(columns=lambda name: name.removeprefix(f"{_TASK}_")).set_axis(index)

    def predict(self, X: Any) -> np.ndarray:
        """The label, the value, or a risk that is higher for a worse outcome."""
        check_is_fitted(self)
        column = TARGETS[self.kind_].predicted
        found = self._complete(X, column)[column]
        if self.kind_ == "label":
            return self.classes_[pd.Index(map(spell, self.classes_)).get_indexer(found)]
        return found.to_numpy(float)

    @_serves("label")
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. `predict` favours rare classes, and so need not give the likeliest."""
        table = self._complete(X, "label")
        return table[[f"prob_{spell(name)}" for name in self.classes_]].to_numpy(float)

    @_serves("survival", "competing")
    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Each patient's chance of no event of any kind: step functions, or their values at `unique_times_`."""
        check_is_fitted(self)
        if self.kind_ == "competing":
            curves = np.maximum(1 - self._incidences(X).sum(axis=2), 0)
        else:
            curves = self._fitted.vote.survival(self._complete(X, "time_lower"), self.unique_times_)
        return curves if return_array else as_functions(self.unique_times_, curves, 1.0)

    @_serves("competing")
    def predict_cumulative_incidence(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Each patient's chance of having had the event, in the forms of `predict_survival_function`."""
        curves = self._incidences(X)[:, :, 0]
        return curves if return_array else as_functions(self.unique_times_, curves, 0.0)

    def score(self, X: Any, y: Any) -> float:
        """The kind's headline measure: balanced accuracy, R², or the C-index."""
        predicted = self.predict(X)
        return TARGETS[self.kind_].score(np.asarray(y), predicted)

    def set_params(self, **params: Any) -> Self:
        inside = {name: params.pop(name) for name in list(params) if name.startswith("config__")}
        super().set_params(**params)
        for name, value in inside.items():
            change = reduce(lambda inner, key: {key: inner}, name.split("__")[:0:-1], value)
            self.config = overlay(dict(self.config or {}), change)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.estimator_type = TARGETS[self._kind].estimator_type if self._kind in TARGETS else None
        tags.classifier_tags = ClassifierTags() if tags.estimator_type == "classifier" else None
        tags.regressor_tags = RegressorTags() if tags.estimator_type == "regressor" else None
        return tags

    @property
    def _kind(self) -> str:
        return getattr(self, "kind_", self.kind)

    def _settings(self, kind: str, columns: Columns, table: pd.DataFrame, clinical: pd.DataFrame) -> dict[str, Any]:
        """The config that `psn run` would take."""
        if taken := [key for key in self.config or {} if key in _OWN_KEYS]:
            raise InputError(f"`config` cannot hold {examples(taken)}, which the estimator sets from its parameters.")
        seed, horizons = self.random_state, np.ravel(self.horizons).tolist()
        roles = {"covariates": columns.covariates, "categorical": listed(self.categorical)}
        roles = {role: list(map(spell, names)) for role, names in roles.items()}
        return {
            **(self.config or {}),
            "preset": self.preset,
            "seed": seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31),
            "clinical": {"path": clinical, "group": _GROUP} | roles | AS_GIVEN,
            "layers": {name: columns.options[name] | source for name, source in columns.layers(table).items()},
            "tasks": {_TASK: TARGETS[kind].settings | ({"horizons": horizons} if horizons else {})},
            "evaluation": {"mode": "none"},
        }

    def _incidences(self, X: Any) -> np.ndarray:
        table = self._complete(X, "time_lost")
        return self._fitted.vote.incidences_.at(table, self.unique_times_)

    def _complete(self, X: Any, column: str) -> pd.DataFrame:
        """The predictions, unless that column is withheld for anyone."""
        table = self.predict_table(X)
        if len(withheld := table[table[column].isna() | (table[column] == "")]):
            raise InputError(
                f"{len(withheld)} patients are as a batch unlike the training patients ({withheld['flags'].iloc[0]}), "
                "so only their ranking is given, by `predict_table`. Put both sets on one scale."
            )
        return table
