"""Reading a config: YAML or a mapping, laid over its preset and checked, with errors that give the line."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from psn import registry
from psn.errors import InputError, suggestion
from psn.prepare.reduction import REDUCTIONS
from psn.stored import is_ours
from psn.study.schema import Config, LayerSettings

FUSED, PATHWAYS = "fused", "pathways"
Place = Sequence[str | int]
Fault = Callable[[Place, str], InputError]


def presets() -> dict[str, Any]:
    files = resources.files("psn.configs").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in sorted(files, key=str) if file.name.endswith(".yaml")}


def load_config(source: str | Path | Mapping[str, Any], preset: str | None = None) -> tuple[Config, Fault]:
    """The resolved config, and a maker of errors that point into the user's file."""
    if isinstance(source, Mapping):
        written, where, folder = source, "config", Path()
    else:
        written, where, folder = _read_yaml(Path(source)), str(source), Path(source).parent
    fault = partial(_fault, written, where)
    own = _plain(written)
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
        raise InputError("\n".join(_explain(error, merged, fault))) from None
    _resolve_layers(config, fault)
    for table in filter(None, [config.clinical, *config.layers.values()]):
        if not isinstance(table.path, pd.DataFrame):
            table.path = folder / Path(table.path).expanduser()
    for layer in config.layers.values():
        layer.keep, layer.pathways = (
            file and folder / Path(file).expanduser() for file in (layer.keep, layer.pathways)
        )
    config.enrichment.gene_sets = [folder / Path(file).expanduser() for file in config.enrichment.gene_sets]
    for featurizer, options in config.features.items():
        place = ["features", featurizer]
        config.features[featurizer] = checked_options(
            find("featurizer", featurizer, place, fault), options, place, fault
        )
    _check_tasks(config, fault)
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


def _read_yaml(path: Path) -> Mapping[str, Any]:
    try:
        written = YAML().load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}.") from None
    if not isinstance(written, Mapping):
        raise InputError(f"{path} must be a YAML mapping with at least the key `layers`.")
    return written


def _plain(value: Any) -> Any:
    """Without ruamel's subclasses."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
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
        message = found["msg"].removeprefix("Value error, ").replace("Input should be", "should be")
        if found["type"] == "unknown_key":
            place.append(found["ctx"]["key"])
        elif found["type"] == "missing":
            place, message = [*place, found["loc"][-1]], "this key is required."
        elif found["type"] == "model_type":
            message = f"should be a mapping of keys to values, not {found['input']!r}."
        elif isinstance(found["input"], str | int | float | None):
            message += f" (found {found['input']!r})"
        problems.setdefault(tuple(place), []).append(message)
    return [str(fault(place, ", or ".join(messages))) for place, messages in problems.items()]


def _resolve_layers(config: Config, fault: Fault) -> None:
    """Give each layer the study's `prepare` and `network` settings where it has none of its own."""
    shared = config.prepare.model_dump() | config.network.model_dump()
    for name, layer in config.layers.items():
        if name in (FUSED, PATHWAYS):
            raise fault(["layers", name], f"that is the name of the {name} network. Choose another.")
        own = layer.model_dump(exclude_unset=True, exclude={"path"})
        place = ["layers", name, "reduction"] if "reduction" in own else ["prepare", "reduction"]
        layer = config.layers[name] = LayerSettings.model_validate(overlay(shared, own) | {"path": layer.path})
        if (method := layer.reduction["name"]) in REDUCTIONS:
            layer.reduction = checked_plugin(REDUCTIONS[method], layer.reduction, place, fault)
        elif method != "none":
            raise fault(place, f"there is no reduction {method!r}. {suggestion(method, [*REDUCTIONS, 'none'])}")


def _check_tasks(config: Config, fault: Fault) -> None:
    if not config.clinical and (config.tasks or config.split):
        raise fault(["tasks" if config.tasks else "split"], "its columns need a table. Add `clinical: {path: ...}`.")
    for name, task in config.tasks.items():
        if leaked := set(task.columns) & set(config.covariates_of(name)):
            raise fault(
                ["tasks", name],
                f"its own outcome {leaked.pop()!r} is among its covariates. "
                "Give the task a `covariates` list without it.",
            )
