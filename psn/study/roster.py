"""Who votes on a task: the config's groups of voters, spelled out one by one."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from psn.config.faults import Fault, Place
from psn.config.plugins import checked_options, checked_plugin, find
from psn.config.schema import FUSED, PATHWAYS, Choice, Config, VoterSettings
from psn.errors import InputError, examples, suggestion
from psn.featurizers.centrality import METRICS
from psn.models.similarity import LearntSimilarity
from psn.models.tags import tags_of
from psn.pipeline.parts import CLINICAL
from psn.pipeline.voter_spec import VoterSpec
from psn.registry import source_of
from psn.sharing.references import BorrowedVoters
from psn.tasks.kinds import TASKS
from psn.tasks.scores import layers_of

log = logging.getLogger("psn")
Columns = Sequence[Iterable[str]]  # each layer's features
BASELINES = ("clinical", "no_graph", "no_reference")


@dataclass
class Roster:
    voters: dict[str, VoterSpec]
    votes: dict[str, list[str]]  # every row of the results that is a vote, with its members

    @property
    def models(self) -> list[str]:
        """The rows of the results: the votes, then each voter alone."""
        return list(dict.fromkeys([*self.votes, *self.voters]))

    @property
    def baselines(self) -> list[str]:
        return [name for name in BASELINES if name in self.votes]

    @property
    def selecting(self) -> dict[str, VoterSpec]:
        """The voters whose models select features."""
        return {name: spec for name, spec in self.voters.items() if spec.tags.selects}

    @property
    def inputs(self) -> list[str]:
        """The layers behind the vote, and then the covariates, which have no name."""
        specs = self.members("vote")
        layers = dict.fromkeys(layer for spec in specs for source in spec.sources for layer in layers_of(source.term))
        return [*layers, *([CLINICAL] if any(spec.covariates for spec in specs) else [])]

    def members(self, model: str) -> list[VoterSpec]:
        return [self.voters[name] for name in self.votes.get(model, [model])]


def rosters_of(
    config: Config,
    tasks: Sequence[str],
    columns: Columns,
    fault: Fault,
    borrowed: Mapping[str, list[BorrowedVoters]] | None = None,
) -> dict[str, Roster]:
    """The voters of each task. A task that no voter suits is left out."""
    rosters = {task: _roster_for(config, task, columns, fault, (borrowed or {}).get(task, [])) for task in tasks}
    if skipped := [task for task, roster in rosters.items() if not roster.votes["vote"]]:
        problem = f"No voter of the preset {config.preset!r} or the config suits the task {examples(skipped)}"
        if len(skipped) == len(rosters):
            raise InputError(f"{problem}. Choose another preset, or add `voters`.")
        log.warning("%s, so it is left out.", problem)
    return {task: roster for task, roster in rosters.items() if task not in skipped}


def _roster_for(config: Config, task: str, columns: Columns, fault: Fault, borrowed: list[BorrowedVoters]) -> Roster:
    groups = {name: _expand(name, group, config, task, columns, fault) for name, group in config.voters.items()}
    voting = [spec for name, specs in groups.items() if config.voters[name].vote for spec in specs]
    votes = {
        "vote": voting,
        "no_graph": list(filter(None, map(_without_graph, voting))),
        "clinical": _clinical_baseline(config, task, groups, voting),
    }
    if borrowed and voting:
        # The baselines borrow too, or what another cohort knows of the covariates would be credited to the layers.
        whole = [voters.whole for voters in borrowed if voters.whole.borrowed]
        votes = {
            "vote": [*voting, *whole],
            "no_graph": [*votes["no_graph"], *whole],
            "clinical": [*votes["clinical"], *(voters.clinical for voters in borrowed if voters.clinical)],
            "no_reference": voting,
        }
    for name, members in config.vote.subsets.items():
        place = ["vote", "subsets", name]
        if name in votes:
            raise fault(place, "psn forms that vote itself. Choose another name.")
        if unknown := [member for member in members if member not in groups]:
            raise fault(place, f"there are no voters {unknown[0]!r}. {suggestion(unknown[0], groups)}")
        if specs := [spec for member in members for spec in groups[member]]:
            votes[name] = specs
    voters = {spec.name: spec for specs in [*groups.values(), *votes.values()] for spec in specs}
    for name in votes.keys() & voters.keys():
        if votes[name] != [voters[name]]:
            raise fault(["voters", name], "that is the name of a vote over other voters. Choose another.")
    roster = Roster(voters, {name: [spec.name for spec in specs] for name, specs in votes.items()})
    for name, members in config.enrichment.unions.items() if roster.selecting else ():
        if unknown := [member for member in members if member not in voters]:
            problem = f"there is no voter {unknown[0]!r}. {suggestion(unknown[0], voters)}"
            raise fault(["enrichment", "unions", name], problem)
    return roster


def _clinical_baseline(
    config: Config, task: str, groups: dict[str, list[VoterSpec]], voting: list[VoterSpec]
) -> list[VoterSpec]:
    """The voters on covariates alone. Whatever the vote can make of covariates, this baseline can too.

    Otherwise a curved effect of age, found by trees that also read a layer, would be credited to that layer.
    """
    covariates = config.covariates_of(task)
    baseline = [spec for specs in groups.values() for spec in specs if not spec.layers and not spec.networks]
    added: list[VoterSpec] = []
    for spec in voting:
        is_there = any((spec.model, spec.options) == (other.model, other.options) for other in baseline + added)
        if spec.covariates and spec.tags.reads != "network" and not spec.tags.is_linear and not is_there:
            added.append(replace(spec, name=f"clinical.like_{spec.name}", layers=[], networks=[], features=[]))
    if covariates and not baseline and not added:
        model = {"name": "similarity"}
        added.append(voter_spec("clinical.similarity", model, LearntSimilarity, config, task, [], [], [], covariates))
    for spec in baseline if added else ():
        if spec.name == "clinical":  # which is now the name of a vote over several
            spec.name = f"clinical.{spec.model}"
    return baseline + added


def _without_graph(spec: VoterSpec) -> VoterSpec | None:
    """A voter that weighs networks beside layers is fitted again without them, so that the baseline loses no more."""
    if not spec.networks:
        return spec
    if spec.tags.reads == "blocks" and spec.layers:
        return replace(spec, name=f"{spec.name}.no_graph", networks=[], features=[], layers_behind={})
    return None


def single_centralities(config: Config) -> list[str]:
    metrics = config.features["centrality"].get("metrics", METRICS) if "centrality" in config.features else []
    return [f"centrality.{metric}" for metric in metrics]


def _expand(
    name: str, group: VoterSettings, config: Config, task: str, columns: Columns, fault: Fault
) -> list[VoterSpec]:
    place = ["voters", name]
    models = suited_models(group.models, config, task, columns, [*place, "models"], fault)
    covariates = config.covariates_of(task) if group.covariates else []
    layers = list(config.layers)
    if not (group.layers or group.networks or group.covariates):
        raise fault(place, "give it `layers`, `networks` or `covariates` to read.")
    if group.features and not group.networks:
        raise fault([*place, "features"], "say under `networks` whose features to read.")
    if PATHWAYS in group.networks and not config.has_pathways:
        return []
    featurizers, specs = list(config.features), []
    for *inputs, (label, model, cls) in product(
        _alternatives(group.layers, layers, layers, [*place, "layers"], fault),
        _alternatives(group.networks, layers, [*layers, FUSED, PATHWAYS], [*place, "networks"], fault),
        _alternatives(
            group.features, featurizers, [*featurizers, *single_centralities(config)], [*place, "features"], fault
        ),
        models,
    ):
        labels, (of_layers, networks, features) = zip(*inputs, strict=True)
        if tags_of(cls).reads == "network":
            if len(networks) != 1 or of_layers or group.features:
                raise fault(
                    place, f"{model['name']} reads one network itself. Give it that, and no layers or features."
                )
        elif tags_of(cls).reads == "blocks" and not group.features:
            if group.networks == "all" and len(networks) > 1:
                networks = [*networks, FUSED]
            if not (of_layers or networks or covariates):
                continue
        elif networks and not group.features:
            raise fault(place, f"{model['name']} reads columns. Say under `features` which of the network's.")
        elif (networks and not features) or not (of_layers or networks or covariates):
            continue
        full_name = ".".join(filter(None, [name, *labels, label]))
        reads = of_layers, networks, features, covariates
        spec = voter_spec(full_name, model, cls, config, task, *reads)
        specs.append(replace(spec, most_patients=group.most_patients, features_from=group.features_from))
    return specs


def voter_spec(name: str, model: dict[str, Any], cls: type, config: Config, task: str, *inputs: list[str]) -> VoterSpec:
    """`inputs` are the layers, networks, features and covariates."""
    options = {
        key: value for key, value in config.tasks[task].model_options.items() if key in tags_of(cls).task_options
    }
    options |= {key: value for key, value in model.items() if key != "name"}
    layers, networks, features, covariates = inputs
    joined = {FUSED: list(config.layers), PATHWAYS: [name for name, layer in config.layers.items() if layer.pathways]}
    behind = {network: joined.get(network, [network]) for network in networks}
    return VoterSpec(name, model["name"], options, layers, networks, features, covariates, None, source_of(cls), behind)


def suited_models(
    models: list[dict[str, Any]], config: Config, task: str, columns: Columns, place: Place, fault: Fault
) -> list[tuple[str, dict[str, Any], type]]:
    """The models that suit the task, each with what it adds to a voter's name."""
    suited = []
    for at, model in enumerate(models):
        cls = find("model", model["name"], [*place, at], fault)
        if not tags_of(cls).any_kind and not any(kind.suits(cls) for kind in TASKS.values()):
            raise InputError(f"{cls.__name__} must be {', or '.join(kind.suited_models for kind in TASKS.values())}.")
        tags, options = tags_of(cls), {key: value for key, value in model.items() if key not in ("as", "unpenalized")}
        checked = checked_plugin(cls, options, [*place, at], fault)
        for key, nested in tags.nested_options:
            if checked.get(key) is not None:
                checked[key] = checked_options(nested, checked[key], [*place, at, key], fault)
        if names := model.get("unpenalized"):  # estimators take positions, which the voter works out
            known = {feature for layer in columns for feature in layer}
            if (
                "unpenalized" not in tags.column_options
                or not isinstance(names, list)
                or not set(map(str, names)) <= known
            ):
                raise fault([*place, at, "unpenalized"], "give a linear model a list of the layers' features by name.")
            checked["unpenalized"] = list(map(str, names))
        if tags.any_kind or config.tasks[task].suits(cls):
            suited.append((str(model.get("as", model["name"])), checked, cls))
    seen: Counter[str] = Counter()
    labelled = []
    for label, model, cls in suited:
        seen[label] += 1
        numbered = f"{label}_{seen[label]}" if seen[label] > 1 else label
        labelled.append((numbered if len(suited) > 1 else "", model, cls))
    return labelled


def _alternatives(
    choice: Choice, everything: list[str], known: list[str], place: Place, fault: Fault
) -> list[tuple[str, list[str]]]:
    if choice == "each":
        return [(name, [name]) for name in everything]
    names = everything if choice == "all" else list(dict.fromkeys(choice))
    if unknown := [name for name in names if name not in known]:
        raise fault(place, f"the study has no {unknown[0]!r}. {suggestion(unknown[0], [*known, 'all', 'each'])}")
    return [("", names)]
