"""The Methods text. It is written from the steps behind the results, so it describes nothing that they did not use."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from psn.pipeline.reference_voter import ReferenceSpec
from psn.report import step_texts
from psn.report.evaluation_methods import evaluation_design, task_evaluation
from psn.report.grid_methods import GridMethods
from psn.report.kinds import renderer_of
from psn.report.model_texts import voter_inputs, voter_model
from psn.report.references import cited_in
from psn.report.scored import Scored, known_outcomes, task_entry
from psn.report.steps_run import StepsRun
from psn.report.summary import task_notes
from psn.report.wording import capitalised, enumerated, listed
from psn.results.validated import Validated
from psn.store.manifest import Manifest, PartEntry
from psn.subtypes.consensus import METHODS, SHARE
from psn.subtypes.structure import DRAWS

_VOTES = {
    "stacked": "The models' scores were added with non-negative weights that were fitted to their out-of-fold "
    "predictions (stacking; Wolpert, 1992). The contribution of an input that a patient lacked was replaced by its "
    "expectation given the others.",
    "soft": "The models' predictions were averaged, with weights that followed their out-of-fold performance.",
    "hard": "Models voted for a class, and other predictions were averaged, with weights that followed their "
    "out-of-fold performance.",
}


class Methods(NamedTuple):
    paragraphs: dict[str, str]  # by heading
    references: list[str]


def _methods(paragraphs: dict[str, Iterable[str]]) -> Methods:
    joined = {heading: text for heading, sentences in paragraphs.items() if (text := " ".join(filter(None, sentences)))}
    return Methods(joined, cited_in(" ".join(joined.values())))


def study_methods(steps: StepsRun) -> Methods:
    study, manifest = steps.study, steps.manifest
    grid = GridMethods(steps) if manifest.comparison else None
    parts = _parts_used(steps, grid)
    tasks = list(dict.fromkeys([*manifest.fitted_tasks, *(grid.levels("task") if grid else [])]))
    return _methods(
        {
            "Data": [_data(manifest), *(_endpoint(study, task) for task in tasks)],
            "Preprocessing": _preprocessing(steps, parts),
            "Networks": [*_networks(steps, parts), _features(steps)],
            "Subtypes": [_subtypes(manifest)] if manifest.subtypes else [],
            "Prediction": _prediction(steps) if manifest.fit else [],
            "Comparison of pipelines": [grid.paragraph()] if grid else [],
            "Evaluation": [evaluation_design(manifest), *task_evaluation(study, manifest.fitted_tasks)]
            if tasks
            else [],
            "Software": [_software(manifest)],
        }
    )


def validation_methods(found: Validated, version: str) -> Methods:
    opening = (
        f"We applied a locked model to {len(found.predictions)} patients with psn {version}. Its predictions were made "
        "without these patients' outcomes, and the scores are those of the model as it was trained."
    )
    # Mapping a cohort onto the training distribution changes what was validated.
    adapted = [text for text in task_notes(found.results, "", "remark", "warning") if "mapped onto" in text]
    trained = [
        f"For {name}, it had been trained on {task.training_patients} patients"
        + (f", and its clinical baseline read {listed(task.baseline_covariates)}." if task.baseline_covariates else ".")
        for name, task in found.tasks.items()
    ]
    intervals = (
        "Intervals of scores are 95 % percentile intervals of a bootstrap over patients (Efron and Tibshirani, 1993), "
        "widened for small samples, and differences are paired."
    )
    return _methods(
        {
            "Model": [opening, *adapted, *trained],
            "Endpoints": [_endpoint(found, task) for task in found.tasks],
            "Evaluation": [intervals, *task_evaluation(found, found.tasks)],
        }
    )


def _parts_used(steps: StepsRun, grid: GridMethods | None) -> list[PartEntry]:
    """Without a fit or a comparison, the networks are the result."""
    manifest = steps.manifest
    parts = [part for task in manifest.fitted_tasks for part in steps.behind_vote(task)]
    parts += grid.parts() if grid else []
    for name, network in manifest.networks.items():
        is_clustered = manifest.subtypes and name == manifest.config["subtypes"]["network"]
        if is_clustered or not (manifest.fit or grid):
            parts += network.parts
    kept = (part for part in parts if part.action not in ("score", "vote", "extend", "redirect"))
    return list({part.step: part for part in kept}.values())


def _data(manifest: Manifest) -> str:
    sizes = (
        f"{name} ({f'{layer.features} features' if layer.features else 'similarities'}, {layer.patients} patients)"
        for name, layer in manifest.layers.items()
    )
    return f"We analysed {manifest.patients} patients, with data on {listed(sizes)}."


def _endpoint(study: Scored, task: str) -> str:
    outcomes = known_outcomes(study, task)
    defined = renderer_of(study, task).endpoint(task_entry(study, task).settings, outcomes)
    counted = "scored in" if isinstance(study, Validated) else "known for"
    return f"The endpoint {task}, {counted} {len(outcomes)} patients, was {defined}."


def _alike(texts: dict[str, str]) -> list[tuple[str, str]]:
    """Names that have the same text, listed together."""
    names = defaultdict(list)
    for name, text in texts.items():
        names[text].append(name)
    return [(listed(group), text) for text, group in names.items()]


def _preprocessing(steps: StepsRun, parts: list[PartEntry]) -> list[str]:
    done: dict[str, list[str]] = defaultdict(list)
    for part in parts:
        if part.action != "attach" and part.name:
            done[part.name] += step_texts.preparation(steps.load(part.step))
    texts = {name: enumerated(dict.fromkeys(clauses)) for name, clauses in done.items() if clauses}
    sentences = [f"In {names}, {text}." for names, text in _alike(texts)]
    if sentences:
        nodes = len(steps.load(steps.manifest.nodes))
        sentences.append(f"These figures are those of the fit to {nodes} patients.")
    return sentences


def _layers_with_gaps(steps: StepsRun, parts: list[PartEntry]) -> set[str]:
    prepared = (part for part in parts if part.action == "prepare")
    return {part.name for part in prepared if getattr(steps.load(part.step), "gap_share_", 0)}


def _networks(steps: StepsRun, parts: list[PartEntry]) -> list[str]:
    gaps, of_layers, joined = _layers_with_gaps(steps, parts), {}, []
    for part in parts:
        if part.action == "attach":
            if step_texts.tag_of(network := steps.load(part.step)) in ("layer_network", "precomputed_network"):
                of_layers[part.name] = step_texts.layer_network(network, part.name in gaps)
            elif len(part.inputs) > 1 or step_texts.tag_of(network) == "selected_pathways":
                joined.append(step_texts.joined_network(network))
    if not of_layers and not joined:
        return []
    sentences = [f"For {names}, patients were compared {text}." for names, text in _alike(of_layers)]
    opening = [f"We built one patient similarity network per layer for {listed(of_layers)}."] if of_layers else []
    manifest, closing = steps.manifest, []
    if manifest.mode == "inductive" and (manifest.fit or manifest.comparison):
        closing = ["Held-out patients were attached to the training patients' networks, and changed nothing in them."]
    return [*opening, *sentences, *dict.fromkeys(joined), *closing]


def _features(steps: StepsRun) -> str:
    manifest = steps.manifest
    read = [name for task in manifest.fitted_tasks for spec in steps.voters(task) for name in spec.features]
    names = dict.fromkeys(read if manifest.fit or manifest.comparison else manifest.featurizers)
    texts = [
        f"the centrality “{name.partition('.')[2]}”"
        if "." in name
        else step_texts.node_features(steps.featurizer(name))
        for name in names
    ]
    return f"Each patient's place in a network was described by {enumerated(texts)}." if texts else ""


def _prediction(steps: StepsRun) -> list[str]:
    manifest, sentences, texts = steps.manifest, [], {}
    for task in manifest.fitted_tasks:
        inputs: dict[str, dict[str, None]] = defaultdict(dict)
        specs = steps.voters(task)
        borrowed = [spec for spec in specs if isinstance(spec, ReferenceSpec)]
        fitted = [spec for spec in specs if not isinstance(spec, ReferenceSpec)]
        for spec in fitted:
            inputs[voter_model(spec)][voter_inputs(spec)] = None
        models = [f"{capitalised(model)} was fitted {_each_of(list(reads))}." for model, reads in inputs.items()]
        models += [f"{capitalised(voter_model(spec))} was applied to {voter_inputs(spec)}." for spec in borrowed]
        text = f"we used {len(specs)} model{'' if len(specs) == 1 else 's'}"
        text = " ".join([f"{text}.", *models])
        covariates = dict.fromkeys(name for spec in specs for name in spec.covariates)
        text += f" The covariates were {listed(covariates)}." if covariates else " No covariate was used."
        parts = steps.behind_vote(task)
        for part in parts:
            if (part.action, part.name) == ("prepare", "") and (done := step_texts.preparation(steps.load(part.step))):
                text += f" Among them, {listed(done)}."
        filled = _layers_with_gaps(steps, parts) & {layer for spec in specs for layer in spec.layers}
        if filled:
            text += f" Models that read {listed(sorted(filled))} directly took the training mean for a missing value."
        if not steps.load(manifest.fitted_tasks[task].vote).weights_.any():
            text += " No model beat chance out of fold, so every patient was given the cohort's average."
        texts[task] = text
    sentences += [f"To predict {tasks}, {text}" for tasks, text in _alike(texts)]
    if any(len(task.voters) > 1 for task in manifest.fitted_tasks.values()):
        repeats, folds = manifest.inner_folds
        inner = f"{f'{repeats} repeats of ' if repeats > 1 else ''}{folds}-fold cross-validation"
        sentences += [
            _VOTES[manifest.config["vote"]["rule"]],
            f"Out-of-fold predictions came from {inner} among the training patients, or else were out of bag.",
        ]
    return sentences


def _each_of(inputs: list[str]) -> str:
    """One model was fitted to each."""
    places = enumerated(f"to {read}" for read in inputs)
    return f"separately {places}" if len(inputs) > 1 else places


def _subtypes(manifest: Manifest) -> str:
    settings, has_features = manifest.config["subtypes"], any(layer.features for layer in manifest.layers.values())
    tested = f", and clustering was tested against {DRAWS} simulated unimodal cohorts with the same correlations"
    number = (
        f"chosen from 1 to {settings['max_clusters']} by stability, silhouette and separation"
        if settings["clusters"] == "auto"
        else f"fixed at {settings['clusters']}"
    )
    return (
        f"Subtypes were sought without any outcome, as the consensus of {len(METHODS)} resamples of {SHARE:.0%} of the "
        f"patients in the {settings['network']} network. A resample was divided by spectral clustering, the Leiden "
        "algorithm (Traag et al., 2019) or a stochastic block model (Peixoto, 2017), and refined by soft k-means. "
        f"The number of subtypes was {number}{tested if has_features else ''}."
    )


def _software(manifest: Manifest) -> str:
    text = f"All analyses used psn {manifest.versions['psn']} (preset {manifest.preset}, seed {manifest.seed})."
    if named := manifest.approximations:
        text += f" Some steps were approximate at this size. {capitalised('; '.join(named))}."
    return text
