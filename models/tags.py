"""What a model can do, and what it needs from a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from sklearn.utils.validation import has_fit_parameter

from psn.stored import is_ours


@dataclass(frozen=True)
class ModelTags:
    """A model declares these as its class attribute `tags`.

    Attributes
    ----------
    reads
        Its `X`: a table of `columns`, the `Neighbourhoods` of one `network`, or all its inputs apart as `blocks`.
    any_kind
        It suits every kind of task.
    is_linear
        Its score is linear in its columns.
    attributes
        It has a method `contributions(X, baseline, direction)`, which says what each column adds to a patient's
        risk or log odds, along a `direction` (patients × outputs).
    fit_inputs
        Keywords of `fit`, with an entry per patient. `groups` is equal for specimens of one person, which a model must
        keep on one side of any split of its own. `subgroup` marks a survival task's subgroup.
    task_options
        Parameters that the task fills in: `horizons`, and `year` for the length of a year.
    column_options
        Parameters that get column positions: `unpenalized` the covariates', and `blocks` those of each other input.
    out_of_fold
        How it scores its training patients. It is `refitted` for each fold, or has a method `fit_out_of_fold` that
        scores them in `one_pass` or `out_of_bag`.
    selects
        Its `selection_` lists the columns that it chose.
    search_option
        The parameter that, if set, makes it search for a signature. It then has `signature_` and `search_fitness_`.
    nested_options
        Parameters that hold the options of another estimator, each with that estimator's class.
    """

    reads: Literal["columns", "network", "blocks"] = "columns"
    any_kind: bool = False
    is_linear: bool = False
    attributes: bool = False
    fit_inputs: tuple[str, ...] = ()
    task_options: tuple[str, ...] = ()
    column_options: tuple[str, ...] = ()
    out_of_fold: Literal["refitted", "one_pass", "out_of_bag"] = "refitted"
    selects: bool = False
    search_option: str | None = None
    nested_options: tuple[tuple[str, type], ...] = ()

    def searches(self, options: Mapping[str, Any]) -> bool:
        return self.search_option is not None and options.get(self.search_option) is not None


def tags_of(model: type) -> ModelTags:
    """A plugin need not declare any. It gets `groups` if its `fit` takes them, as scikit-learn's estimators do."""
    declared = getattr(model, "tags", None)
    tags = declared if isinstance(declared, ModelTags) else ModelTags()
    if is_ours(model):
        return tags
    inputs = ("groups",) if has_fit_parameter(model, "groups") else ()
    # A store refits a plugin from the inputs of `fit`, so no other method may fit it.
    return replace(
        tags, fit_inputs=tuple(dict.fromkeys(tags.fit_inputs + inputs)), out_of_fold="refitted", attributes=False
    )
