"""Flags, similarity measures and centralities in plain words."""

# None marks a flag that the prediction's own words already cover. {} is the layer, covariate or task concerned.
_FLAGS = {
    "median_not_reached": None,
    "horizon_beyond_follow_up": "For {}, a requested time lies beyond the study's follow-up, and has no prediction.",
    "no_interval": None,
    "tie": "For {}, two classes are tied, and the first in sorted order is named.",
    "unsupported": "For {}, the model can make no use of this patient's layers.",
    "no_layers": "The patient has no usable layer of data.",
    "no_neighbours": "No patient is similar to this one in the network {}.",
    "missing_value": "{} is missing for this patient.",
    "unseen_category": "The patient's {} is a category that no training patient had, and counts as missing.",
    "many_missing_features": "Much of {} is missing for this patient, so what rests on it is less sure.",
    "unlike_cohort": "In {}, the patient is unlike any training patient, so what rests on it may not hold.",
    "out_of_range": "The values of {} are far outside the training patients' range, and were not used.",
    "other_scale": "{} seems to be in another unit or on another scale, and was not used.",
    "batch_shift": (
        "In {}, the patient's batch differs from the training patients as a whole. Risk scores can be compared only "
        "within that batch, and the neighbours may be misleading."
    ),
    "ranked_in_batch": "The values of {} were replaced by their order within the patient's batch.",
    "adapted": "{} was mapped onto the training patients' distribution, which assumes a similar mix of patients.",
    "unseen_batch": "The patient's batch of {} is not one of the study's, so it was not corrected.",
    "training_patient": "The model was trained on a patient with this ID, so its predictions are no test of it.",
}
UNUSED_COVARIATE = ("missing_value", "unseen_category", "other_scale")

MEASURES = {
    "precomputed": "the similarity that was given",
    "pearson": "Pearson's correlation, from -1 to 1",
    "spearman": "Spearman's rank correlation, from -1 to 1",
    "cosine": "the cosine of the two profiles, from -1 to 1",
    "jaccard": "the share of either patient's alterations that both have (Jaccard), from 0 to 1",
    "gower": "one minus the mean difference over the variables (Gower), from 0 to 1",
    "euclidean": "a score that falls with the Euclidean distance",
    "affinity": "a score that falls with the distance, scaled to the local density",
}

CENTRALITIES = {
    "degree": "Strength of its links (degree)",
    "closeness": "Nearness to all others, by shortest paths (closeness)",
    "current_flow_closeness": "Nearness to all others, by all paths (current-flow closeness)",
    "current_flow_betweenness": "Lying between others, on all paths (current-flow betweenness)",
    "eigenvector": "Links to well-linked patients (eigenvector)",
    "katz": "Reach through chains of links (Katz)",
    "hits": "Links to the network's core (HITS)",
    "pagerank": "Visits by a random walk (PageRank)",
    "load": "Lying between others, on shortest paths (load)",
    "clustering": "Links among its neighbours (clustering)",
    "iterative_degree": "Strength of its links, as patients are removed in turn (iterative degree)",
    "iterative_clustering": "Links among its neighbours, as patients are removed in turn (iterative clustering)",
}


def flag_text(flag: str) -> str | None:
    """A flag without words is shown as it is, since dropping a warning would be worse."""
    name, _, subject = flag.partition(":")
    text = _FLAGS.get(name, f"The patient is flagged {name.replace('_', ' ')}" + (" in {}." if subject else "."))
    return text and text.format(subject)
