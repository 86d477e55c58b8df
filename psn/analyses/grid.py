"""The cells of `psn compare`: the config's axes, crossed."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from psn.config.faults import Fault
from psn.config.plugins import checked_reduction
from psn.config.presets import overlay
from psn.config.schema import FUSED, Config
from psn.errors import suggestion
from psn.limits import GRID_CELLS
from psn.models.tags import tags_of
from psn.networks.settings import FusionSettings
from psn.pipeline.voter_spec import VoterSpec
from psn.prepare.reduction import outcome_read_by
from psn.readers.cohort_settings import LayerSettings
from psn.study.roster import Columns, single_centralities, suited_models, voter_spec

RAW, ITSELF = "classical", "network"  # as inputs: the layers' own columns; the network, for models that read one
AS_CONFIGURED = "config"


class Cell(NamedTuple):
    """One level of each axis. An axis that makes no difference to a pipeline is blank."""

    task: str
    reduction: str
    network: str
    sources: str
    fusion: str
    features: str
    model: str


class Variant(NamedTuple):
    """All that decides a voter's networks."""

    reduction: str
    network: str
    layers: tuple[str, ...]
    fusion: str


class Grid:
    """Each axis as a mapping from its levels' names to checked values."""

    def __init__(self, config: Config, tasks: list[str], columns: Columns, fault: Fault) -> None:
        self.config, self.fault, axes = config, fault, config.compare
        self.config_of = cache(self._config_of)
        self.reductions: dict[str, Any] = {
            name: checked_reduction(plugin, ["compare", "reduction"], fault)
            for name, plugin in (axes.reduction or {}).items()
        } or {AS_CONFIGURED: None}
        self.networks = {name: level.model_dump(exclude_unset=True) for name, level in (axes.network or {}).items()}
        self.networks = self.networks or {AS_CONFIGURED: {}}
        self.fusions = axes.fusion or {"vote": "vote", config.fusion.method: config.fusion}
        layers, featurizers = list(config.layers), list(config.features)
        self.sources = self._sets("sources", layers, {"all": layers}, {"each": layers})
        singles = single_centralities(config)
        self.features = self._sets(
            "features",
            [RAW, *featurizers, *singles],
            {"topological": featurizers, "integrated": [RAW, *featurizers] if featurizers else []},
            {"each": featurizers, "each_centrality": singles},
        )
        self.models = {
            task: {
                str(model.get("as", name)): suited[0][1:]
                for name, model in axes.models.items()
                if (suited := suited_models([model], config, task, columns, ["compare", "models"], fault))
            }
            for task in tasks
        }
        size = sum(map(len, self.models.values()))
        for axis in (self.reductions, self.networks, self.sources, self.fusions, self.features):
            size *= len(axis)
        if size > GRID_CELLS:
            raise fault(["compare"], f"that is {size} cells, and {GRID_CELLS} are the most. Split the grid.")

    def _sets(
        self, axis: str, known: list[str], groups: dict[str, list[str]], spans: dict[str, list[str]]
    ) -> dict[str, tuple[str, ...]]:
        """A level lists names and `groups` of names. One of the `spans` stands for several levels."""
        levels: dict[tuple[str, ...], str] = {}
        for name, members in getattr(self.config.compare, axis).items():
            if len(members) == 1 and members[0] in spans and members[0] not in known:
                levels |= {(member,): member for member in spans[members[0]] if (member,) not in levels}
                continue
            if unknown := [member for member in members if member not in [*known, *groups]]:
                hint = suggestion(unknown[0], [*known, *groups, *spans])
                raise self.fault(["compare", axis], f"the study has no {unknown[0]!r}. {hint}")
            listed = {item for member in members for item in ([member] if member in known else groups[member])}
            levels.setdefault(tuple(item for item in known if item in listed), name)
        return {name: members for members, name in levels.items() if members}

    def crossed(self) -> Iterator[tuple[Cell, Cell]]:
        """Every combination that suits its task, and the pipeline that it comes down to."""
        for reduction, network, task in product(self.reductions, self.networks, self.models):
            for sources, *rest in product(self.sources, self.fusions, self.features, self.models[task]):
                cell = Cell(task, reduction, network, sources, *rest)
                if self._suits(cell):
                    yield cell, self._pipeline(cell)

    def _suits(self, cell: Cell) -> bool:
        reductions = (
            self.reductions[cell.reduction] or self.config.layers[name].reduction for name in self.sources[cell.sources]
        )
        return set(map(outcome_read_by, reductions)) <= {None, self.config.tasks[cell.task].kind}

    def _pipeline(self, cell: Cell) -> Cell:
        if tags_of(self.models[cell.task][cell.model][1]).reads == "network":
            cell = cell._replace(features=ITSELF)
        elif self.features[cell.features] == (RAW,):
            cell = cell._replace(network="", fusion="")
        return cell._replace(fusion="") if len(self.sources[cell.sources]) == 1 else cell

    def voters(self, cell: Cell) -> Iterator[tuple[Variant, VoterSpec]]:
        """One per input and layer, or per input of the fused network."""
        layers, fuses = self.sources[cell.sources], self.fusions.get(cell.fusion, "vote") != "vote"
        model, cls = self.models[cell.task][cell.model]
        covariates = self.config.covariates_of(cell.task) if self.config.compare.covariates else []
        for kind in (ITSELF,) if cell.features == ITSELF else self.features[cell.features]:
            for read in [layers] if fuses and kind != RAW else [(layer,) for layer in layers]:
                source = [FUSED if len(read) > 1 else read[0]]
                inputs = (source, [], []) if kind == RAW else ([], source, [] if kind == ITSELF else [kind])
                name = ".".join([*source, kind, cell.model])
                network, fusion = "" if kind == RAW else cell.network, cell.fusion if len(read) > 1 else ""
                variant = Variant(cell.reduction, network, read, fusion)
                yield variant, voter_spec(name, model, cls, self.config_of(variant), cell.task, *inputs, covariates)

    def _config_of(self, variant: Variant) -> Config:
        """The study with those layers alone. What an axis says wins over a layer's own settings."""

        def changed(layer: LayerSettings) -> LayerSettings:
            settings = overlay(layer.model_dump(exclude={"path"}), self.networks.get(variant.network, {}))
            reduction = self.reductions[variant.reduction] or layer.reduction
            return LayerSettings.model_validate(settings | {"path": layer.path, "reduction": reduction})

        fusion = self.fusions.get(variant.fusion)
        changes = fusion.model_dump(exclude_unset=True) if isinstance(fusion, FusionSettings) else {}
        return self.config.model_copy(
            update={
                "layers": {name: changed(self.config.layers[name]) for name in variant.layers},
                "fusion": FusionSettings.model_validate(overlay(self.config.fusion.model_dump(), changes)),
            }
        )
