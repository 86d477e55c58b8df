"""A methods paragraph, written from the resolved config and from what the steps did."""

from psn.report.summary import listed, protocol
from psn.store.manifest import Manifest
from psn.subtypes.consensus import METHODS, SHARE
from psn.subtypes.structure import DRAWS


def methods_paragraph(manifest: Manifest) -> str:
    sizes = (
        f"{name} ({layer.features} features, {layer.patients} patients)" for name, layer in manifest.layers.items()
    )
    sentences = [
        f"We analysed {manifest.patients} patients with psn {manifest.versions['psn']} "
        f"(preset {manifest.preset}, seed {manifest.seed}), using {listed(sizes)}."
    ]
    for name, network in manifest.networks.items():
        if done := [note.text if note.level == "warning" else str(note) for note in network.notes]:
            neighbours = manifest.layer_settings.get(name.partition("@")[0], {}).get("neighbors")
            shape = {None: "", "all": "dense "}.get(neighbours, f"union {neighbours}-nearest-neighbour ")
            sentences.append(f"For the {shape}network {name}: {'; '.join(done)}.")
    if manifest.featurizers:
        sentences.append(f"Node features were {listed(manifest.featurizers)}.")
    if manifest.subtypes:
        sentences.append(_subtypes(manifest))
    if not (manifest.fit or manifest.comparison):
        return " ".join(sentences)
    for name, task in manifest.fitted_tasks.items():
        voters = listed(task.voters) if len(task.voters) <= 10 else f"{len(task.voters)} voters"
        sentences.append(f"The {manifest.tasks[name].kind} task {name} was predicted by a weighted vote of {voters}.")
        if done := [str(note) for note in task.notes if note.level != "warning"]:
            sentences.append(f"For that task: {'; '.join(done)}.")
    repeats, folds = manifest.inner_folds
    sentences.append(
        f"Weights came from {repeats} × {folds}-fold cross-validation among the training patients "
        "(out of bag for bagged models), and every step that reads an outcome saw training patients only."
    )
    return " ".join([*sentences, protocol(manifest)])


def _subtypes(manifest: Manifest) -> str:
    settings = manifest.config["subtypes"]
    number = (
        f"chosen from 1 to {settings['max_clusters']} by stability, silhouette and separation"
        if settings["clusters"] == "auto"
        else f"fixed at {settings['clusters']}"
    )
    return (
        f"Subtypes were found without any outcome, as the consensus of {len(METHODS)} resamples of {SHARE:.0%} of the "
        f"patients in the network {settings['network']} (spectral clustering, Leiden and a block model, each "
        f"refined by soft k-means). Their number was {number}, and clustering was tested against {DRAWS} simulated "
        "unimodal cohorts with the same correlations."
    )
