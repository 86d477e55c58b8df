"""Reading store format 1, which named classes in place of tags. What it holds is version 1 of each type."""

from typing import Any

TAGS = {
    "Centrality": "centrality",
    "Diffusion": "diffusion",
    "Modularity": "modularity",
    "Node2Vec": "node2vec",
    "Edges": "edges",
    "PatientGraph": "graph",
    "StepFunction": "step_function",
    "Forest": "trees",
    "AcceleratedFailureTime": "aft",
    "BaggedAFT": "bagged_aft",
    "Neighbourhoods": "neighbourhoods",
    "LinearDiscriminant": "lda",
    "RandomForest": "random_forest",
    "SurvivalForest": "survival_forest",
    "GeneticSelector": "genetic_selector",
    "NeighbourhoodHazard": "neighbourhood_hazard",
    "LabelPropagation": "label_propagation",
    "RidgeCox": "ridge_cox",
    "RidgeLogistic": "ridge_logistic",
    "SupportVectorMachine": "svm",
    "SupportVectorSurvival": "svr",
    "Calibration": "calibration",
    "HardVote": "hard_vote",
    "SoftVote": "soft_vote",
    "SurvivalVote": "survival_vote",
    "NearestNeighbours": "nearest_neighbours",
    "MeanFusion": "mean_fusion",
    "SimilarityNetworkFusion": "snf",
    "LayerNetwork": "layer_network",
    "Affinity": "affinity",
    "Cosine": "cosine",
    "Euclidean": "euclidean",
    "Gower": "gower",
    "Jaccard": "jaccard",
    "Pearson": "pearson",
    "Spearman": "spearman",
    "Labels": "labels",
    "Survival": "survival",
    "BatchCorrection": "batch_correction",
    "ComBat": "combat",
    "Encoder": "encoder",
    "PreparedLayer": "prepared_layer",
    "CoxScreen": "cox_filter",
    "LogVariation": "log_variation_filter",
    "PrincipalComponents": "pca",
    "Variance": "variance_filter",
    "Wilcoxon": "wilcoxon_filter",
    "Refitted": "plugin",
    "Scaler": "scaler",
    "Pathway": "pathway",
    "SelectedPathways": "selected_pathways",
    "VoterSpec": "voter_spec",
    "Scores": "scores",
    "Voter": "voter",
}


def split_note(note: str) -> dict[str, str]:
    level, _, text = note.partition(": ")
    return {"text": text, "level": level} if level in ("warning", "approximate") else {"text": note, "level": "remark"}


def upgrade_manifest(old: dict[str, Any]) -> dict[str, Any]:
    """The same study as a manifest of format 2."""

    def parts(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{"action": part["move"]} | _only(part, "name step inputs") for part in listed]

    def notes(entry: dict[str, Any]) -> dict[str, Any]:
        return {"notes": [split_note(note) for note in entry["notes"]]}

    new = _only(old, "format config versions patients test_patients nodes people covariates outcomes layers")
    new |= {"steps": [], "tables": old.get("tables", []), "fit": None, "comparison": None}
    new["tasks"] = {
        name: {"kind": "label" if task["label"] else "survival", "settings": task | old["time_scales"][name]}
        for name, task in old["config"]["tasks"].items()
    }
    new["networks"] = {
        name: _only(entry, "step attached features layers sheet")
        | {"layer_sheet": entry.get("layer_sheet"), "parts": parts(entry["parts"]), "size": entry["summary"]}
        | notes(entry)
        for name, entry in old["networks"].items()
    }
    if "results" in old:
        tasks = {
            name: _only(entry, "training_patients scored_patients vote voters sheet")
            | notes(entry)
            | {"baseline_covariates": _baseline_covariates(old["config"], name)}
            for name, entry in old["tasks"].items()
        }
        new["fit"] = _only(old, "trained_on flags") | {"tasks": tasks, "predictor": parts(old["predictor"])}
        new["fit"] |= {"results": old["results"], "steps": []}
    if "comparison" in old:
        new["comparison"] = {"results": old["comparison"], "steps": []}
    return new


def _baseline_covariates(config: dict[str, Any], task: str) -> list[str]:
    """The baseline was made of the voters that read nothing else, and there may have been none."""
    if all(group["layers"] or group["networks"] for group in config["voters"].values()):
        return []
    listed = config["tasks"][task]["covariates"]
    return config["clinical"]["covariates"] if listed is None else listed


def _only(entry: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: entry[name] for name in names.split()}
