"""What each fitted step did, in a manuscript's words. A step is known by its tag in `psn.store.types`.

Each text is written from the fitted object, so it tells what happened to the data and not what the config allowed.
"""

from collections.abc import Callable
from typing import Any

from psn.report.wording import listed, options_text
from psn.store.types import declaration
from psn.stored import Stored

SIMILARITIES = {
    "auto": "a measure chosen from the data",
    "pearson": "the Pearson correlation",
    "spearman": "the Spearman correlation",
    "cosine": "the cosine similarity",
    "euclidean": "a decreasing function of the Euclidean distance",
    "affinity": "a locally scaled Gaussian kernel of the Euclidean distance (Wang et al., 2014)",
    "jaccard": "the Jaccard index",
    "gower": "Gower's coefficient (Gower, 1971)",
}
SNF = "similarity network fusion (Wang et al., 2014)"
_KNOWN_FOR_BOTH = ("jaccard", "gower")  # these fill no gap and standardise nothing
_PARTITIONS = {
    "spectral": "spectral clustering",
    "block_model": "a degree-corrected stochastic block model (Peixoto, 2017)",
    "leiden": "the Leiden algorithm (Traag et al., 2019)",
}


def tag_of(step: Any) -> str:
    """Blank for a step that is a plain value, such as the name of a column."""
    return declaration(type(step)).tag if isinstance(step, Stored) else ""


def _prepared(layer: Any) -> list[str]:
    done = []
    if dropped := int((~layer.kept_).sum()):
        reasons = [note.text.split(" ", 2)[2] for note in layer.notes_ if note.text.startswith("dropped")]
        done.append(f"{listed(reasons)} were removed ({dropped} of {len(layer.kept_)})")
    if layer.logged_.any():
        which = f"{layer.logged_.sum()} skewed variable(s)" if layer.mixed else "values"
        done.append(f"{which} were transformed by log2(1 + x)")
    if any(note.text.endswith("are clipped") for note in layer.notes_):
        done.append("extreme values of heavy-tailed features were clipped")
    if layer.gap_share_:
        done.append(f"{100 * layer.gap_share_:.2g} % of the values were missing")
    return done


def _depth(step: Any) -> list[str]:
    return ["counts were normalised for sequencing depth by the median of ratios (Anders and Huber, 2010)"]


def _batches(step: Any) -> list[str]:
    said = [note.text.removeprefix("ComBat corrects ") for note in step.notes_ if note.level == "remark"]
    kept = f", preserving {listed(step.covariates)}" if step.covariates else ""
    return [f"ComBat (Johnson et al., 2007) was used to correct for {listed(said)}{kept}"] if said else []


def _filter(criterion: str) -> Callable[[Any], list[str]]:
    def text(step: Any) -> list[str]:
        if step.notes_:  # it was skipped, and says why
            return []
        return [f"{len(step.kept_)} features were selected by {criterion}"]

    return text


def _components(step: Any) -> list[str]:
    count, share = step.axes_.shape[1], f"{100 * step.explained:g} %"
    return [f"the features were reduced to {count} principal components, which explained over {share} of the variance"]


_PREPARATIONS: dict[str, Callable[[Any], list[str]]] = {
    "prepared_layer": _prepared,
    "depth_normalization": _depth,
    "batch_correction": _batches,
    "variance_filter": _filter("their variance"),
    "wilcoxon_filter": _filter("Wilcoxon rank-sum tests among the training patients"),
    "cox_filter": _filter("univariate Cox models (Cox, 1972) among the training patients"),
    "log_variation_filter": _filter("the variance of their log values"),
    "pca": _components,
}


def preparation(step: Any) -> list[str]:
    """Clauses on what was done to a layer. Any other step has none."""
    return _PREPARATIONS[tag_of(step)](step) if tag_of(step) in _PREPARATIONS else []


def _measure(network: Any, has_gaps: bool) -> str:
    text = f"by {SIMILARITIES[network.measure_]}"
    if network.measure_ in _KNOWN_FOR_BOTH:
        return text + (" over the features known for both" if has_gaps else "")
    text += " of standardised features" if network.similarity_.standardize else ""
    return text + (", with missing values replaced by the training mean" if has_gaps else "")


def layer_network(network: Any, has_gaps: bool) -> str:
    """Goes on from “patients were compared”."""
    text = "by precomputed similarities" if tag_of(network) == "precomputed_network" else _measure(network, has_gaps)
    if network.nearest_:
        text += f", and two were linked if either was among the other's {network.nearest_.k} nearest neighbours"
    else:
        text += ", and all pairs were linked"
    text += ". Similarities were rescaled to the range from 0 to 1"
    if network.power_ != 1:
        text += f" and raised to the power {network.power_:g}"
    if said := [note for note in network.notes_ if "scale-free" in note.text]:
        met = "met" if said[0].level == "remark" else "came nearest to, but did not meet,"
        text += f"; that power {met} the criterion of scale-free topology (Zhang and Horvath, 2005)"
    return text


def joined_network(network: Any) -> str:
    """Of a network that is made from others."""
    if tag_of(network) == "selected_pathways":
        return (
            f"A network was also built for each gene set, and the {len(network.chosen)} whose neighbours best foretold "
            "the training patients' outcomes were averaged."
        )
    if tag_of(network) == "snf":
        return (
            f"The layers' networks were combined by {SNF}, with K = {network.neighbors} and T = {network.iterations}."
        )
    return "The layers' networks were fused by averaging each weight over the networks that held both patients."


def node_features(featurizer: Any) -> str:
    tag = tag_of(featurizer)
    if tag == "plugin":
        return plugin(featurizer.name, featurizer.options)
    if tag == "centrality":
        return f"{len(featurizer.metrics)} centrality measures (Tranchevent et al., 2018)"
    if tag == "node2vec":
        return f"a node2vec embedding in {featurizer.values_.shape[1]} dimensions (Grover and Leskovec, 2016)"
    if tag == "diffusion":
        return f"{featurizer.values_.shape[1]} diffusion scores from random seed sets (Picart-Armada et al., 2018)"
    return f"membership of the modules found by {listed(_PARTITIONS[method] for method in featurizer.methods)}"


def plugin(name: str, options: dict[str, Any]) -> str:
    """What is no part of psn can only be named."""
    return f"“{name}”" + (f" ({options_text(options)})" if options else "")
