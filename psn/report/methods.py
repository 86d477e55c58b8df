"""A methods paragraph, written from the resolved config and from what the steps did."""

from typing import Any

from psn.report.summary import protocol


def _listed(items: Any) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def methods_paragraph(manifest: dict[str, Any]) -> str:
    config, layers = manifest["config"], manifest["layers"]
    sizes = (f"{name} ({own['features']} features, {own['patients']} patients)" for name, own in layers.items())
    sentences = [
        f"We analysed {manifest['patients']} patients with psn {manifest['versions']['psn']} "
        f"(preset {config['preset']}, seed {manifest['seed']}), using {_listed(sizes)}."
    ]
    for name, entry in manifest["networks"].items():
        if done := [note.removeprefix("warning: ") for note in entry["notes"]]:
            neighbours = config["layers"].get(name.partition("@")[0], {}).get("neighbors")
            shape = {None: "", "all": "dense "}.get(neighbours, f"union {neighbours}-nearest-neighbour ")
            sentences.append(f"For the {shape}network {name}: {'; '.join(done)}.")
    if config["features"]:
        sentences.append(f"Node features were {_listed(config['features'])}.")
    vote = config["vote"]
    for name, task in manifest.get("tasks", {}).items():
        voters = _listed(task["voters"]) if len(task["voters"]) <= 10 else f"{len(task['voters'])} voters"
        sentences.append(f"The {task['kind']} task {name} was predicted by a weighted vote of {voters}.")
        if done := [note for note in task["notes"] if not note.startswith("warning: ")]:
            sentences.append(f"For that task: {'; '.join(done)}.")
    sentences.append(
        f"Weights came from {vote['repeats']} × {vote['folds']}-fold cross-validation among the training patients "
        "(out of bag for bagged models), and every step that reads an outcome saw training patients only."
    )
    return " ".join([*sentences, protocol(manifest)])
