"""Reading a config: YAML or a mapping, laid over its preset and checked, with errors that give the line."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import resources
from itertools import count
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError, events

from psn import limits, registry
from psn.errors import InputError, Problems, suggestion
from psn.prepare.reduction import REDUCTIONS
from psn.readers.cells import fold
from psn.readers.settings import is_path
from psn.stored import is_ours
from psn.study.schema import CompareSettings, Config, LayerSettings

FUSED, PATHWAYS = "fused", "pathways"
Place = Sequence[str | int]
Fault = Callable[[Place, str], InputError]


def presets() -> dict[str, Any]:
    files = resources.files("psn.configs").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in sorted(files, key=str) if file.name.endswith(".yaml")}


def load_config(source: str | Path | Mapping[str, Any], preset: str | None, problems: Problems) -> tuple[Config, Fault]:
    """The resolved config, and a maker of errors that point into the user's file.

    Faults are added to `problems`, and raised here only if they leave no config to go on with.
    """
    if isinstance(source, Mapping):
        written, where, folder = source, "config", Path()
    else:
        written, where, folder = _read_yaml(Path(source)), str(source), Path(source).parent
    fault = partial(_fault, written, where)
    own = _plain(written, where, count())
    if is_path(layers := own.get("layers")) and str(layers).endswith(".h5mu"):
        from psn.readers.formats import load_binary

        own["layers"] = {name: {"path": layers, "modality": name} for name in load_binary(folder / layers).mod}
    elif hasattr(layers, "mod"):
        own["layers"] = {name: {"path": layers, "modality": name} for name in layers.mod}
    name = own["preset"] = preset or own.get("preset", "default")
    if name not in ["none", *presets()]:
        raise fault(["preset"], f"there is no preset {name!r}. {suggestion(name, [*presets(), 'none'])}")
    base = {} if name == "none" else YAML(typ="safe").load(presets()[name].read_bytes())
    if isinstance(chosen := own.get("features"), list):  # a list means these alone
        own["features"] = dict.fromkeys(base.get("features", {}), False) | {str(key): {} for key in chosen}
    merged = overlay(base, own)
    _copy_liked(merged.get("voters"), fault)
    for section in ("features", "voters"):
        if isinstance(merged.get(section), dict):
            merged[section] = {key: value for key, value in merged[section].items() if value is not False}
    try:
        config = Config.model_validate(merged)
    except ValidationError as error:
        problems.add("\n".join(_explain(error, merged, fault)))
        problems.check()
    _resolve_layers(config, fault)
    for table in filter(None, [config.clinical, *config.layers.values()]):
        if is_path(table.path):
            table.path = folder / Path(table.path).expanduser()
    for layer in config.layers.values():
        layer.keep, layer.pathways = (
            file and folder / Path(file).expanduser() for file in (layer.keep, layer.pathways)
        )
    config.enrichment.gene_sets = [folder / Path(file).expanduser() for file in config.enrichment.gene_sets]
    for featurizer, options in config.features.items():
        place = ["features", featurizer]
        with problems:
            config.features[featurizer] = checked_options(
                find("featurizer", featurizer, place, fault), options, place, fault
            )
    _check_tasks(config, fault, problems)
    return config, fault


def overlay(base: Any, top: Any) -> Any:
    """Mappings merge key by key, and anything else replaces. So does a mapping that names another plugin."""
    if not (isinstance(base, dict) and isinstance(top, dict)) or top.get("name", base.get("name")) != base.get("name"):
        return top
    return base | {key: overlay(base.get(key), value) for key, value in top.items()}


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


def find(family: registry.Family, name: str, place: Place, fault: Fault) -> type:
    try:
        return registry.find(family, name)
    except InputError as error:
        raise fault(place, str(error)) from None


def checked_options(cls: type, options: Mapping[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    """A plugin's options, checked against its constructor's signature."""
    parameters, checked = inspect.signature(cls).parameters, dict(options)
    for key, value in options.items():
        if key not in parameters:
            raise fault([*place, key], f"unknown option. {suggestion(key, parameters)}")
        if is_ours(cls):
            try:
                checked[key] = TypeAdapter(parameters[key].annotation).validate_python(value)
            except ValidationError as error:
                raise fault([*place, key], f"found {value!r}. {error.errors()[0]['msg']}.") from None
        if value is not None and (nested := getattr(cls, "nested_options", {}).get(key)):
            checked[key] = checked_options(nested, value, [*place, key], fault)
    try:
        cls(**checked)
    except (TypeError, ValueError) as error:
        raise fault(place, str(error)) from None
    return checked


def checked_plugin(cls: type, plugin: dict[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    options = {key: value for key, value in plugin.items() if key != "name"}
    return {"name": plugin["name"], **checked_options(cls, options, place, fault)}


def checked_reduction(plugin: dict[str, Any], place: Place, fault: Fault) -> dict[str, Any]:
    if (method := plugin["name"]) in REDUCTIONS:
        return checked_plugin(REDUCTIONS[method], plugin, place, fault)
    if method != "none":
        raise fault(place, f"there is no reduction {method!r}. {suggestion(method, [*REDUCTIONS, 'none'])}")
    return plugin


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


def _fault(written: Any, where: str, place: Place, message: str) -> InputError:
    line = ""
    for key in place:
        if not _holds(written, key):
            break
        if key in (getattr(getattr(written, "lc", None), "data", None) or ()):
            line = f", line {written.lc.data[key][0] + 1}"
        written = written[key]
    return InputError(f"{where}{line}: {'.'.join(map(str, place))}: {message}")


def _holds(section: Any, key: str | int) -> bool:
    return key in section if isinstance(section, Mapping) else isinstance(section, list) and key in range(len(section))


def _explain(error: ValidationError, merged: Any, fault: Fault) -> list[str]:
    """One line for each faulty key, with the alternatives of a union joined."""
    problems: dict[tuple[str | int, ...], list[str]] = {}
    for found in error.errors():
        place, section = [], merged
        for key in found["loc"]:  # which also names the branches of unions
            if _holds(section, key):
                place.append(key)
                section = section[key]
        if found["type"] == "extra_forbidden" and place[-1] != found["loc"][-1]:  # in a list that became a mapping
            place = [*found["loc"][:3], found["loc"][-1]]
        message = found["msg"].removeprefix("Value error, ").replace("Input should be", "should be")
        if found["type"] == "extra_forbidden":
            message = f"unknown key. {suggestion(place[-1], _keys_at(place[:-1]))}"
        elif found["type"] == "missing":
            place, message = [*place, found["loc"][-1]], "this key is required."
        elif found["type"] == "model_type":
            message = f"should be a mapping of keys to values, not {found['input']!r}."
        elif isinstance(found["input"], str | int | float | None):
            message += f" (found {found['input']!r})"
        problems.setdefault(tuple(place), []).append(message)
    return [str(fault(place, ", or ".join(messages))) for place, messages in problems.items()]


def _keys_at(place: Place) -> list[str]:
    def section(annotation: Any) -> Any:
        inner = filter(None, map(section, get_args(annotation)))
        return annotation if hasattr(annotation, "model_fields") else next(inner, None)

    model, keys = Config, iter(place)
    for key in keys:
        annotation = model.model_fields[str(key)].annotation
        if get_origin(annotation) is dict or model is CompareSettings:
            next(keys, None)  # the user's own name for a layer, a task, a group of voters or a level
        model = section(annotation)
    return list(model.model_fields)


def _resolve_layers(config: Config, fault: Fault) -> None:
    """Give each layer the study's `prepare` and `network` settings where it has none of its own."""
    shared = config.prepare.model_dump() | config.network.model_dump()
    for name, layer in config.layers.items():
        if name in (FUSED, PATHWAYS):
            raise fault(["layers", name], f"that is the name of the {name} network. Choose another.")
        own = layer.model_dump(exclude_unset=True, exclude={"path"})
        place = ["layers", name, "reduction"] if "reduction" in own else ["prepare", "reduction"]
        layer = config.layers[name] = LayerSettings.model_validate(overlay(shared, own) | {"path": layer.path})
        layer.reduction = checked_reduction(layer.reduction, place, fault)


def _check_tasks(config: Config, fault: Fault, problems: Problems) -> None:
    if not config.clinical and (config.tasks or config.split):
        raise fault(["tasks" if config.tasks else "split"], "its columns need a table. Add `clinical: {path: ...}`.")
    batches = [column for layer in config.layers.values() for column in [*layer.batch, *layer.batch_covariates]]
    for name, task in config.tasks.items():
        for role, columns in {"its covariates": config.covariates_of(name), "a layer's batch columns": batches}.items():
            if leaked := [column for column in columns if fold(column) in map(fold, task.columns)]:
                problems.add(
                    fault(["tasks", name], f"its own outcome {leaked[0]!r} is among {role}. Leave it out there.")
                )
