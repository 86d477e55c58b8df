"""The model card: what a reader of a model file needs to know, in plain sentences."""

from typing import Any

from psn.sharing.model import SharedModel, SharedTask
from psn.store.manifest import Manifest
from psn.tasks.calibration import FEWEST_BEHIND
from psn.tasks.scores import layers_of

_PRECOMPUTED = "a precomputed layer, whose columns are patients. The study's full vote reads it; this model does not"
_FIXED = {
    "use": "For research. It is no medical device. Score it on your own cohort with `psn validate` before "
    "you rely on it.",
    "holds": "Rounded means, standard deviations and main patterns of features, a weight for each feature, and each "
    "task's calibration. A patient's predictor is the sum of weight × z-score, and `calibration` turns it "
    "into a prediction.",
    "privacy": "It holds no ID, row, minimum, maximum or exact time of an event. Features and categories in which "
    f"fewer than {FEWEST_BEHIND} patients differ from the rest are left out. This is no formal guarantee: as with any "
    "published averages of many features, someone who already has a person's full profile may be able to tell "
    "whether that person was in the cohort.",
}


def card(model: SharedModel, manifest: Manifest) -> dict[str, Any]:
    left_out = {name: _PRECOMPUTED for name in manifest.layers if name not in model.layers}
    return {
        "title": manifest.title or "A patient similarity network model",
        "made_by": f"psn {manifest.versions['psn']}, preset {manifest.preset}",
        "layers": {
            name: f"{len(table.features)} features, from {table.patients} patients"
            for name, table in model.layers.items()
        },
        **({"left_out": left_out} if left_out else {}),
        "tasks": {name: describe(task, is_whole=not left_out) for name, task in model.tasks.items()},
        "borrowed_from": list(manifest.config.get("references", {})),
    } | _FIXED


def describe(shared: SharedTask, *, is_whole: bool = True) -> str:
    task, found = shared.task, shared.held_out
    inputs = ", ".join(term if layers_of(term) else term[1:] for term in shared.vote.inputs)
    reason = "no voter beat chance" if is_whole else "none of the inputs that it may hold has a weight"
    reads = f"from {inputs}" if inputs else f"as the cohort's average, since {reason}"
    text = f"Predicts {', '.join(task.outcome_columns)} {reads}. Trained on {shared.patients} patients."
    if not found:
        return f"{text} It has no held-out score."
    bounds = "" if found.lower is None else f" (95 % interval {found.lower:+.3f} to {found.upper:+.3f})"
    return (
        f"{text} On {found.patients} held-out patients its {task.headline_name} was {found.shared:.3f} and the full "
        f"vote's {found.vote:.3f}, a loss of {found.loss:+.3f}{bounds}."
    )
