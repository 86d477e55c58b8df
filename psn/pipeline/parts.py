"""Fitted parts, and how patients pass through them one by one.

Test patients and new ones go through the very same steps, so a reported score is what a new patient gets.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from psn.engine.steps import Step
from psn.graph import Edges
from psn.networks.fusion import onto
from psn.pipeline.batch_check import shifted_in
from psn.pipeline.missing import count_missing
from psn.pipeline.predictions import assign_subtypes, tabulate, vote_on
from psn.prepare.layer import Profiles
from psn.store.folder import Store
from psn.store.manifest import PartEntry

CLINICAL = ""  # the clinical table's name among the sources; no layer can have it


def batches_of(layer: str) -> str:
    """The name of the source that holds a layer's batch columns."""
    return f"{layer}/batches"


def similarities_of(layer: str) -> str:
    """The name of the source that holds a precomputed layer's similarities. The layer's own says only who has it."""
    return f"{layer}/similarities"


@dataclass(eq=False)
class Part:
    """Something fitted, what it does to patients, and where its inputs come from.

    Parameters
    ----------
    action
        A key of `ACTIONS`, or `explain` for what `reasons_step` takes.
    inputs
        Other parts, or the names of source tables.
    name
        The layer, network, voter or task that it belongs to.
    """

    action: str
    fitted: Step
    inputs: list["Part | str"]
    name: str = ""

    def upstream(self) -> Iterator["Part"]:
        """This part and all that feed it, each once and after its own inputs."""
        parts = {part.key: part for item in self.inputs if isinstance(item, Part) for part in item.upstream()}
        yield from parts.values()
        yield self

    @cached_property
    def key(self) -> int:
        """Equal parts have equal keys. The same featurizer may be fed by several networks."""
        return hash(
            (self.action, self.fitted.key, *(item.key if isinstance(item, Part) else item for item in self.inputs))
        )

    def entries(self, key_of: Callable[[Step], str]) -> list[PartEntry]:
        """For the manifest: this part, last, and all that feed it."""
        parts = list(self.upstream())
        position = {part.key: at for at, part in enumerate(parts)}
        return [
            PartEntry(
                part.action,
                part.name,
                key_of(part.fitted),
                [position[item.key] if isinstance(item, Part) else item for item in part.inputs],
            )
            for part in parts
        ]

    @staticmethod
    def from_entries(entries: list[PartEntry], store: Store) -> "Part":
        parts: list[Part] = []
        for entry in entries:
            inputs = [parts[item] if isinstance(item, int) else item for item in entry.inputs]
            parts.append(Part(entry.action, Step.stored(store, entry.step), inputs, entry.name))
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
    flags
        What was found of them as a batch, if they were looked at as one.
    """

    tables: Mapping[str, Step]
    are_nodes: bool = False
    in_graph: bool = False
    flags: Step | None = None
    _outputs: dict[int, Step] = field(default_factory=dict)

    def without(self, source: str) -> "Patients":
        """The same patients, had they come without one layer or without covariates."""
        emptied = {
            name: Step(_emptied, name, table) for name, table in self.tables.items() if name.partition("/")[0] == source
        }
        return Patients({**self.tables, **emptied}, flags=self.flags)

    def shifted(self, *parts: "Part | str") -> Step | None:
        """Those of them for whom these parts read a layer of a shifted batch."""
        behind = (own for part in parts if isinstance(part, Part) for own in part.upstream())
        layers = sorted({part.name for part in behind if part.action == "prepare"})
        return Step(shifted_in, layers, self.flags) if self.flags else None

    def through(self, part: Part | str) -> Step:
        """The step that gives what a part makes of these patients."""
        if isinstance(part, str):
            return self.tables[part]
        if part.key not in self._outputs:
            if part.action == "attach" and self.are_nodes:
                self._outputs[part.key] = Step(_own_edges, part.fitted)
            else:
                action = _in_graph_features if part.action == "extend" and self.in_graph else ACTIONS[part.action]
                inputs = [*self._of_batch(part), *map(self.through, part.inputs)]
                self._outputs[part.key] = Step(
                    action, part.fitted, *inputs, about=part.name, keep=part.action == "score"
                )
        return self._outputs[part.key]

    def _of_batch(self, part: Part) -> list[Any]:
        """What an action is told of the batch, before its inputs."""
        if part.action == "vote":
            return [self.shifted(part)]
        if part.action == "assign":
            return [[item.name for item in part.inputs if isinstance(item, Part)], self.flags or {}]
        return [self.flags or {}] if part.action == "tabulate" else []


def _emptied(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The clinical table keeps its rows, since it lists the patients."""
    return table[[]] if name == CLINICAL else table[:0]


def _prepare(preparation: Any, *inputs: pd.DataFrame | Profiles) -> Profiles:
    return preparation.transform(*inputs)


def _reduce(reduction: Any, profiles: Profiles) -> Profiles:
    return replace(profiles, values=reduction.transform(profiles.values))


def _attach(network: Any, *inputs: Profiles | Edges) -> Edges:
    return network.attach(*inputs)


def _redirect(network: Any, edges: Edges) -> Edges:
    return onto(network.graph_, edges)


def _own_edges(network: Any) -> Edges:
    return network.graph_.own_edges()


def _extend(featurizer: Any, edges: Edges) -> Profiles:
    return Profiles(featurizer.extend(edges)[edges.linked])


def _in_graph_features(featurizer: Any, edges: Edges) -> Profiles:
    return Profiles(featurizer.values_[edges.linked])


def _pick(column: str, features: Profiles) -> Profiles:
    return Profiles(features.values[[column]])


def _score(voter: Any, *inputs: Profiles | Edges) -> Any:
    return voter.scores(*inputs)


# Manifests hold these names, so they never change.
ACTIONS: dict[str, Callable[..., Any]] = {
    "normalize": _prepare,
    "prepare": _prepare,
    "correct": _prepare,
    "reduce": _reduce,
    "attach": _attach,
    "redirect": _redirect,
    "extend": _extend,
    "borrow": _extend,
    "pick": _pick,
    "score": _score,
    "vote": vote_on,
    "assign": assign_subtypes,
    "count_missing": count_missing,
    "tabulate": tabulate,
}
