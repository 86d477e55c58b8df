"""The second move of every step: handling patients with what was fitted, one by one.

Test patients and new ones go through the very same steps, so a reported score is what a new patient gets.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from psn.graph import Edges
from psn.prepare.layer import Profiles
from psn.store.folder import Store
from psn.stored import Stored
from psn.study.fitting import in_graph_features, own_edges
from psn.study.steps import Step

CLINICAL = ""  # the clinical table's name among the sources; no layer can have it


def batches_of(layer: str) -> str:
    """The name of the source that holds a layer's batch columns."""
    return f"{layer}/batches"


@dataclass(eq=False)
class Part:
    """A fitted step, its move, and the parts whose output the move takes. A string is a source table."""

    move: str
    fitted: Step
    inputs: list["Part | str"]
    name: str = ""

    def upstream(self) -> Iterator["Part"]:
        """This part and all that feed it, each once and after its own inputs."""
        parts = {part.key: part for item in self.inputs if isinstance(item, Part) for part in item.upstream()}
        yield from parts.values()
        yield self

    @property
    def key(self) -> str:
        return self.fitted.key

    def to_json(self) -> list[dict[str, Any]]:
        """For the manifest, where each step becomes its key."""
        parts = list(self.upstream())
        at = {part.key: position for position, part in enumerate(parts)}
        return [
            {
                "move": part.move,
                "name": part.name,
                "step": part.fitted,
                "inputs": [at[item.key] if isinstance(item, Part) else item for item in part.inputs],
            }
            for part in parts
        ]

    @staticmethod
    def from_json(listed: list[dict[str, Any]], store: Store) -> "Part":
        parts: list[Part] = []
        for part in listed:
            inputs = [parts[item] if isinstance(item, int) else item for item in part["inputs"]]
            parts.append(Part(part["move"], Step.stored(store, part["step"]), inputs, part["name"]))
        return parts[-1]


@dataclass(eq=False)
class Patients:
    """Some patients' source tables, and the steps that carry them through fitted parts.

    Parameters
    ----------
    are_nodes
        They are the graph's nodes, so their edges are their own and not attached.
    in_graph
        They also take their features from the graph, not by extension.
    """

    tables: Mapping[str, Step]
    are_nodes: bool = False
    in_graph: bool = False
    _views: dict[str, Step] = field(default_factory=dict)

    def through(self, part: Part | str) -> Step:
        if isinstance(part, str):
            return self.tables[part]
        if part.key not in self._views:
            if part.move == "attach" and self.are_nodes:
                self._views[part.key] = Step(own_edges, part.fitted)
            else:
                move = in_graph_features if part.move == "extend" and self.in_graph else MOVES[part.move]
                self._views[part.key] = Step(
                    move, part.fitted, *map(self.through, part.inputs), about=part.name, keep=part.move == "score"
                )
        return self._views[part.key]


@dataclass(eq=False)
class Prediction(Stored):
    columns: pd.DataFrame
    flags: dict[str, pd.Index]
    shares: np.ndarray  # patients × voters
    opinions: np.ndarray


def _prepare(step: Any, *inputs: pd.DataFrame | Profiles) -> Profiles:
    return step.transform(*inputs)


def _reduce(reduction: Any, profiles: Profiles) -> Profiles:
    return replace(profiles, values=reduction.transform(profiles.values))


def _attach(network: Any, *views: Profiles | Edges) -> Edges:
    return network.attach(*views)


def _extend(featurizer: Any, edges: Edges) -> Profiles:
    return Profiles(featurizer.extend(edges)[edges.linked])


def _pick(column: str, features: Profiles) -> Profiles:
    return Profiles(features.values[[column]])


def _score(voter: Any, *views: Profiles | Edges) -> Any:
    return voter.scores(*views)


def _vote(vote: Any, clinical: pd.DataFrame, *scores: Any) -> Prediction:
    patients = clinical.index
    voters = [own.of(patients) for own in scores]
    columns, flags = vote.predict(voters, len(patients))
    return Prediction(
        columns.set_axis(patients),
        {flag: patients[rows] for flag, rows in flags.items()},
        *vote.explain(voters, columns),
    )


def _tabulate(names: list[str], clinical: pd.DataFrame, *views: Prediction | Profiles | Edges) -> pd.DataFrame:
    """The table that users get, from each task's prediction and the layers and networks behind it."""
    patients, tables = clinical.index, []
    used: dict[str, pd.Index] = {}
    flags: dict[str, pd.Index] = {}
    for name, view in zip(names, views, strict=True):
        if isinstance(view, Prediction):
            tables.append(view.columns.add_prefix(f"{name}_"))
            flags |= {f"{flag}:{name}": who for flag, who in view.flags.items()}
        elif isinstance(view, Edges):
            flags[f"no_neighbours:{name}"] = view.patients[~view.linked]
        else:
            flags |= view.flags
            used |= {name: view.values.index} if name else {}
    layers_used = _listed(used, patients)
    flags["no_layers"] = patients[(layers_used == "") & bool(used)]
    return pd.concat(tables, axis=1).assign(layers_used=layers_used, flags=_listed(flags, patients))


def _listed(members: dict[str, pd.Index], patients: pd.Index) -> np.ndarray:
    """For each patient the names that hold it, joined by semicolons."""
    names = np.array(list(members), object)
    holds = np.array([patients.isin(who) for who in members.values()], bool).reshape(len(names), len(patients))
    return np.array([";".join(names[column]) for column in holds.T], object)


MOVES: dict[str, Callable[..., Any]] = {
    "prepare": _prepare,
    "correct": _prepare,
    "reduce": _reduce,
    "attach": _attach,
    "extend": _extend,
    "pick": _pick,
    "score": _score,
    "vote": _vote,
    "tabulate": _tabulate,
}
