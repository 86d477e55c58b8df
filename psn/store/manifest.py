"""The manifest: what a store holds, and under which keys. A change of its fields is a new store format."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

from psn.errors import InputError, suggestion
from psn.notes import Note
from psn.store import format1

FORMAT = 2
_UPGRADES = [format1.upgrade_manifest]  # the first leads from format 1 to format 2
Key = str  # of a step's output in the store


@dataclass
class LayerEntry:
    step: Key  # the table as it was read
    patients: int
    features: int


@dataclass
class PartEntry:
    """A `psn.pipeline.parts.Part`. An input is an earlier part's position in the list, or a source table's name."""

    action: str
    name: str
    step: Key
    inputs: list[Any]


@dataclass
class NetworkSize:
    nodes: int
    edges: int
    fewest_neighbours: int
    most_neighbours: int


@dataclass
class NetworkEntry:
    step: Key
    parts: list[PartEntry]  # what attaches a new patient
    attached: Key  # the test patients' edges
    features: dict[str, Key]
    layers: dict[str, str]  # the network of each layer behind this one
    sheet: Key
    layer_sheet: Key | None  # if this is one layer's network
    size: NetworkSize
    notes: list[Note]


@dataclass
class TaskEntry:
    kind: str
    settings: dict[str, Any]  # only the kind's own code reads them


@dataclass
class FittedTask:
    training_patients: int
    scored_patients: int
    vote: Key
    voters: list[str]
    sheet: Key
    notes: list[Note]
    baseline_covariates: list[str]  # without any, the baseline `clinical` is chance
    explainer: list[PartEntry] = field(default_factory=list)  # format 1 has none, and no reasons
    reasons: Key | None = None
    shared: Key | None = None  # the model that `psn export --model` writes; format 1 has none
    borrowed_from: Key | None = None  # digests of the IDs in its references' cohorts
    presence_notes: list[Note] = field(default_factory=list)  # layers whose presence is related to the outcome
    baselines: dict[str, list[PartEntry]] = field(default_factory=dict)  # their votes; format 1 has none


@dataclass
class Results:
    results: Key  # tables by name
    steps: list[Key]  # all that the store keeps for them


@dataclass
class Fit(Results):
    """What `psn run` adds to the networks."""

    tasks: dict[str, FittedTask]
    predictor: list[PartEntry]
    trained_on: Key
    flags: Key
    networks: dict[str, NetworkEntry] = field(default_factory=dict)  # those that tasks have learnt


@dataclass
class SubtypeEntry(Results):
    assigner: Key
    predictor: list[PartEntry]  # what gives a new patient its subtype
    sheet: Key
    heat_map: Key
    notes: list[Note]  # all that is said of them


@dataclass
class Manifest:
    config: dict[str, Any]  # resolved; read it through the properties below
    versions: dict[str, str]
    patients: int
    test_patients: int
    nodes: Key
    people: Key
    covariates: Key
    outcomes: Key
    layers: dict[str, LayerEntry]
    networks: dict[str, NetworkEntry]
    tasks: dict[str, TaskEntry]  # all of the config's, fitted or not
    steps: list[Key] = field(default_factory=list)  # all that the store keeps for the networks
    fit: Fit | None = None
    comparison: Results | None = None
    tables: list[str] = field(default_factory=list)  # the files in results/
    sample_checks: Key | None = None  # tables of duplicates and swaps; format 1 has none
    sample_notes: list[Note] = field(default_factory=list)
    described: Key | None = None  # the columns of `clinical.describe`
    subtypes: SubtypeEntry | None = None  # format 1 has none
    format: int = FORMAT  # in which it was written

    @classmethod
    def from_json(cls, written: dict[str, Any]) -> "Manifest":
        """Of any format up to today's."""
        written = {name: value for name, value in written.items() if name != "checksum"}
        for upgrade in _UPGRADES[written["format"] - 1 :]:
            written = upgrade(written)
        return _typed(cls, written)

    def to_json(self) -> dict[str, Any]:
        return {"format": self.format} | asdict(self) | {"checksum": self.checksum}

    @property
    def checksum(self) -> str:
        return checksum(asdict(self))

    @property
    def title(self) -> str | None:
        return self.config["title"]

    @property
    def preset(self) -> str:
        return self.config["preset"]

    @property
    def seed(self) -> int:
        return self.config["seed"]

    @property
    def mode(self) -> str:
        """Inductive, transductive or none."""
        return self.config["evaluation"]["mode"]

    @property
    def outer_folds(self) -> int | str | None:
        """Their number or their column. None under a fixed split."""
        return None if self.config["split"] else self.config["evaluation"]["folds"]

    @property
    def outer_repeats(self) -> int:
        return self.config["evaluation"].get("repeats", 1)

    @property
    def inner_folds(self) -> tuple[int, int]:
        """Repeats and folds."""
        return self.config["vote"]["repeats"], self.config["vote"]["folds"]

    @property
    def featurizers(self) -> list[str]:
        return list(self.config["features"])

    @property
    def clinical_settings(self) -> dict[str, Any]:
        return self.config["clinical"] or {}

    @property
    def layer_settings(self) -> dict[str, dict[str, Any]]:
        return self.config["layers"]

    @property
    def fitted_tasks(self) -> dict[str, FittedTask]:
        return self.fit.tasks if self.fit else {}

    @property
    def all_networks(self) -> dict[str, NetworkEntry]:
        return self.networks | (self.fit.networks if self.fit else {})

    @property
    def results(self) -> list[Results]:
        return [results for results in (self.fit, self.comparison, self.subtypes) if results]

    @property
    def needed_steps(self) -> set[Key]:
        return {*self.steps, *(key for results in self.results for key in results.steps)}

    def notes(self) -> Iterator[tuple[str, Note]]:
        """What was done to the data, each with the network or task that it concerns."""
        yield from (("samples", note) for note in self.sample_notes)
        yield from ((name, note) for name, network in self.all_networks.items() for note in network.notes)
        if self.subtypes:
            yield from (("subtypes", note) for note in self.subtypes.notes if note.level != "remark")
        for name, task in self.fitted_tasks.items():
            yield from ((name, note) for note in [*task.notes, *task.presence_notes])

    @property
    def approximations(self) -> list[str]:
        return list(dict.fromkeys(note.text for _, note in self.notes() if note.level == "approximate"))

    def network_name(self, name: str | None) -> str:
        """The given name, checked, or else the fused network's."""
        if name and name not in self.all_networks:
            raise InputError(f"The study has no network {name!r}. {suggestion(name, self.all_networks)}")
        return name or next(name for name in self.networks if name.partition("@")[0] == "fused")

    def layer(self, name: str) -> LayerEntry:
        if name not in self.layers:
            raise InputError(f"The study has no layer {name!r}. {suggestion(name, self.layers)}")
        return self.layers[name]


def checksum(content: dict[str, Any]) -> str:
    """Of a manifest's or a step's JSON."""
    listed = [item for item in content.items() if item[0] not in ("format", "checksum")]
    return f"{zlib.crc32(json.dumps(listed).encode()):08x}"


def _typed(annotation: Any, value: Any) -> Any:
    """Dataclasses from their JSON. pydantic would do this too, but takes as long to import as a look-up may take."""
    container, arguments = get_origin(annotation), get_args(annotation)
    if container is UnionType:
        return None if value is None else _typed(arguments[0], value)
    if container is list:
        return [_typed(arguments[0], item) for item in value]
    if container is dict:
        return {name: _typed(arguments[1], item) for name, item in value.items()}
    if isinstance(annotation, type) and is_dataclass(annotation):
        fields = annotation.__dataclass_fields__
        return annotation(**{name: _typed(fields[name].type, item) for name, item in value.items()})
    return value
