"""Each function takes the fields of a stored type from one version to the next. None is ever changed or removed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psn.store.format1 import split_note

State = dict[str, Any]
Revive = Callable[[str, int, State], Any]  # makes another stored object from its tag, version and fields
Migration = Callable[[State, Revive], State]


def typed_notes(state: State, revive: Revive) -> State:
    """Notes were strings with a prefix, and absent where a featurizer had none."""
    return state | {"notes_": [revive("note", 1, split_note(note)) for note in state.get("notes_", [])]}


def plugin_keywords(state: State, revive: Revive) -> State:
    """A plugin was fitted without keywords, and its refit must give the same."""
    return state | {"keywords": {}}


def voter_score_form(state: State, revive: Revive) -> State:
    """`classes` was None for a survival voter, and a voter that abstained had no `means`."""
    classes = state.pop("classes")
    form = revive("risk_scores", 1, {}) if classes is None else revive("class_scores", 1, {"classes": classes})
    return {"means": []} | typed_notes(state, revive) | {"score_form": form}


def without_times(state: State, revive: Revive) -> State:
    """Votes on labels carried two options of the survival vote."""
    return {name: value for name, value in state.items() if name not in ("own_time", "horizons")}


def adding(**fields: Any) -> Migration:
    """New fields, with the values under which a stored object does what it did."""
    return lambda state, revive: state | fields


def equal_fusion_weights(state: State, revive: Revive) -> State:
    return state | {"weights_": np.ones(state["held_"].shape[1])}
