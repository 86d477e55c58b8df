"""Reading a config: YAML or a mapping, laid over its preset and checked, with errors that give the line."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError, events

from psn import limits
from psn.config.faults import Fault, explain_invalid, fault_in
from psn.config.plugins import checked_options, checked_reduction, find
from psn.config.presets import overlay, presets
from psn.config.schema import FUSED, PATHWAYS, Config
from psn.errors import InputError, Problems, suggestion
from psn.readers.cells import fold
from psn.readers.cohort_settings import LayerSettings, PrepareSettings
from psn.readers.settings import is_path

_OF_FEATURES = (*PrepareSettings.model_fields, "columns", "batch", "batch_covariates", "pathways")


def load_config(source: str | Path | Mapping[str, Any], preset: str | None, problems: Problems) -> tuple[Config, Fault]:
    """The resolved config, and a maker of errors that point into the user's file.

    Faults are added to `problems`, and raised here only if they leave no config to go on with.
    """
    if isinstance(source, Mapping):
        written, where, folder = source, "config", Path()
    else:
        written, where, folder = _read_yaml(Path(source)), str(source), Path(source).parent
    fault = partial(fault_in, written, where)
    given = _plain(written, where, count())
    if is_path(layers := given.get("layers")) and str(layers).endswith(".h5mu"):
        from psn.readers.formats import load_binary

        given["layers"] = {name: {"path": layers, "modality": name} for name in load_binary(folder / layers).mod}
    elif hasattr(layers, "mod"):
        given["layers"] = {name: {"path": layers, "modality": name} for name in layers.mod}
    name = given["preset"] = preset or given.get("preset", "default")
    if name not in ["none", *presets()]:
        raise fault(["preset"], f"there is no preset {name!r}. {suggestion(name, [*presets(), 'none'])}")
    base = {} if name == "none" else YAML(typ="safe").load(presets()[name].read_bytes())
    if isinstance(chosen := given.get("features"), list):  # a list means these alone
        given["features"] = dict.fromkeys(base.get("features", {}), False) | {str(key): {} for key in chosen}
    merged = overlay(base, given)
    _copy_liked(merged.get("voters"), fault)
    for section in ("features", "voters"):
        if isinstance(merged.get(section), dict):
            merged[section] = {key: value for key, value in merged[section].items() if value is not False}
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        problems.add("\n".join(explain_invalid(error, merged, fault)))
        problems.check()
    _resolve_layers(config, fault)
    config.tasks = {name: task.resolved(config.evaluation) for name, task in config.tasks.items()}
    for table in filter(None, [config.clinical, *config.layers.values()]):
        if is_path(table.path):
            table.path = folder / Path(table.path).expanduser()
        table.sample_sheet = table.sample_sheet and folder / Path(table.sample_sheet).expanduser()
    for layer in config.layers.values():
        layer.keep, layer.pathways = (
            file and folder / Path(file).expanduser() for file in (layer.keep, layer.pathways)
        )
    for reference in config.references.values():
        reference.path = folder / reference.path.expanduser()
    config.enrichment.gene_sets = [folder / Path(file).expanduser() for file in config.enrichment.gene_sets]
    for featurizer, options in config.features.items():
        place = ["features", featurizer]
        with problems:
            config.features[featurizer] = checked_options(
                find("featurizer", featurizer, place, fault), options, place, fault
            )
    _check_tasks(config, fault, problems)
    _check_categorical(config, fault, problems)
    return config, fault


def _copy_liked(voters: Any, fault: Fault) -> None:
    """A group that is `like` another takes its models and its use of covariates."""
    groups = (
        {name: group for name, group in voters.items() if isinstance(group, dict)} if isinstance(voters, dict) else {}
    )
    for name, group in groups.items():
        if (liked := group.get("like")) is not None:
            if str(liked) not in groups:
                raise fault(["voters", name, "like"], f"there are no voters {liked!r}. {suggestion(liked, groups)}")
            voters[name] = {
                key: value for key, value in groups[liked].items() if key in ("models", "covariates")
            } | group


def _read_yaml(path: Path) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > limits.CONFIG_BYTES:
            raise InputError(f"{path} is larger than a config may be ({limits.CONFIG_BYTES} bytes). Is it a data file?")
        text, depth = path.read_bytes(), 0
        for event in YAML(typ="safe").parse(text):  # which needs no recursion
            depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
            if depth > limits.CONFIG_DEPTH:
                raise InputError(f"{path} is nested more than {limits.CONFIG_DEPTH} levels deep.")
        written = YAML().load(text)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}.") from None
    if not isinstance(written, Mapping):
        raise InputError(f"{path} must be a YAML mapping with at least the key `layers`.")
    return written


def _plain(value: Any, where: str, seen: Iterator[int], depth: int = 0) -> Any:
    """Without ruamel's subclasses, and with aliases expanded up to the limits."""
    if next(seen) > limits.CONFIG_VALUES or depth > limits.CONFIG_DEPTH:
        raise InputError(f"{where} expands to more than {limits.CONFIG_VALUES} values or {limits.CONFIG_DEPTH} levels.")
    if isinstance(value, Mapping) and not hasattr(value, "obs"):
        return {str(key): _plain(item, where, seen, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, where, seen, depth + 1) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)


def _resolve_layers(config: Config, fault: Fault) -> None:
    """Give each layer the study's `prepare` and `network` settings where it has none of its own."""
    shared = config.prepare.model_dump() | config.network.model_dump()
    for name, layer in config.layers.items():
        if name in (FUSED, PATHWAYS):
            raise fault(["layers", name], f"that is the name of the {name} network. Choose another.")
        given = layer.model_dump(exclude_unset=True, exclude={"path"})
        place = ["layers", name, "reduction"] if "reduction" in given else ["prepare", "reduction"]
        layer = config.layers[name] = LayerSettings.model_validate(overlay(shared, given) | {"path": layer.path})
        layer.reduction = checked_reduction(layer.reduction, place, fault)
        if layer.is_precomputed:
            if misplaced := [key for key in given if key in _OF_FEATURES]:
                raise fault(["layers", name, misplaced[0]], "a precomputed layer has no features. Leave this key out.")
            layer.reduction = {"name": "none"}  # the study's `prepare` is for the other layers
        elif layer.given_as != "auto":
            raise fault(["layers", name, "given_as"], "that is for a layer with `similarity: precomputed`.")


def _check_tasks(config: Config, fault: Fault, problems: Problems) -> None:
    if not config.clinical and (config.tasks or config.split):
        raise fault(["tasks" if config.tasks else "split"], "its columns need a table. Add `clinical: {path: ...}`.")
    batches = [column for layer in config.layers.values() for column in [*layer.batch, *layer.batch_covariates]]
    for name, task in config.tasks.items():
        for role, columns in {"its covariates": config.covariates_of(name), "a layer's batch columns": batches}.items():
            if leaked := [column for column in columns if fold(column) in map(fold, task.outcome_columns)]:
                problems.add(
                    fault(["tasks", name], f"its own outcome {leaked[0]!r} is among {role}. Leave it out there.")
                )


def _check_categorical(config: Config, fault: Fault, problems: Problems) -> None:
    for name in config.categorical:
        if name not in [*config.all_covariates, *config.described]:
            problem = f"{name!r} is no covariate. Add it to `covariates` or `describe`, or leave it out here."
            hint = suggestion(name, config.all_covariates) if config.all_covariates else ""
            problems.add(fault(["clinical", "categorical"], f"{problem} {hint}".strip()))
