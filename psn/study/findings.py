"""What the fitted voters selected: features, their enrichment, and each signature feature on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn.explain.enrichment import enrichment
from psn.explain.signature import coexpressed, median_split
from psn.outcomes import Labels, Survival
from psn.prepare.layer import Profiles
from psn.readers.genes import genes_of
from psn.stored import Stored
from psn.study.tables import stacked
from psn.study.voter import View, Voter


@dataclass
class Annotation(Stored):
    """The user's gene sets, and for each layer how its features name their genes."""

    gene_sets: dict[str, list[str]]
    patterns: dict[str, str | None]

    def genes(self, source: str, features: Any) -> list[str]:
        return genes_of(features, self.patterns[source]) if source in self.patterns else []


def selected_features(voter: Voter, *views: View) -> pd.DataFrame:
    """A row per selected column, strongest first. Covariates are always in a model, so they are not listed."""
    selection = dict(getattr(voter.model, "selection_", {"column": np.empty(0, int)}))
    table = voter.columns(views).iloc[selection.pop("column")].assign(**selection)
    return (table if voter.spec.searches else table[table["input"] != ""]).replace({"input": {"": "covariates"}})


def enriched(annotation: Annotation, layers: list[str], *tables: Any) -> pd.DataFrame:
    """From the layers before any reduction, which are the background, and then tables of selected features."""
    before, selected = tables[: len(layers)], pd.concat(tables[len(layers) :])
    candidates = [
        gene for name, own in zip(layers, before, strict=True) for gene in annotation.genes(name, own.values.columns)
    ]
    genes = [gene for name, rows in selected.groupby("input") for gene in annotation.genes(name, rows["feature"])]
    return _with_list("selected", enrichment(genes, candidates, annotation.gene_sets))


def _with_list(name: str, table: pd.DataFrame) -> pd.DataFrame:
    table.insert(0, "list", name)
    return table


def signature_tables(
    voter: Voter, selected: pd.DataFrame, outcome: Survival, who: str, *views: View
) -> dict[str, pd.DataFrame]:
    """Each signature feature split at its median, among these patients."""
    tables, rows, curves = dict(zip(voter.spec.sources, views, strict=True)), [], []
    for source, feature in zip(selected["input"], selected["feature"], strict=True):
        view = tables.get(source) or tables[""]
        assert isinstance(view, Profiles)
        values = view.values[feature].dropna()
        if len((known := outcome.among(values.index)).patients):
            row, curve = median_split(values[known.patients].to_numpy(), known)
            key = {"input": source, "feature": feature, "patients": who}
            rows.append(key | row)
            curves.append(pd.DataFrame(key, curve.index).assign(**curve))
    return {"signature": pd.DataFrame(rows), "signature_curves": stacked(*curves)}


def coexpression_tables(
    annotation: Annotation, selected: pd.DataFrame, layers: list[str], *before: Profiles
) -> dict[str, pd.DataFrame]:
    """Each signature feature's partners in its whole layer, and their enrichment."""
    pairs, enrichments = [], []
    for name, own in zip(layers, before, strict=True):
        features = [feature for feature in selected["feature"][selected["input"] == name] if feature in own.values]
        candidates = annotation.genes(name, own.values.columns)
        for feature, partners in coexpressed(own.values, features).items():
            pairs.append(
                pd.DataFrame(
                    {"input": name, "feature": feature, "partner": partners.index, "correlation": partners.to_numpy()}
                )
            )
            found = enrichment(annotation.genes(name, partners.index), candidates, annotation.gene_sets)
            enrichments.append(_with_list(f"coexpressed with {feature}", found))
    return {"coexpression": stacked(*pairs), "enrichment": stacked(*enrichments)}


def classify_subgroup(voter: Voter, outcome: Survival, test: pd.Index, *views: View) -> pd.DataFrame:
    """SVR-NB's risk classifier: Gaussian naive Bayes for the subgroup, on this voter's signature.

    The first half of `views` are the training patients', the second half the test patients'.
    """
    from sklearn.naive_bayes import GaussianNB

    train, labels = views[: len(views) // 2], subgroup_labels(outcome)
    model = GaussianNB().fit(voter.filled(train, labels.patients)[:, voter.model.columns_], labels.label)
    probabilities = model.predict_proba(voter.filled(views[len(views) // 2 :], test)[:, voter.model.columns_])
    table = pd.DataFrame(probabilities, test, [f"prob_{name}" for name in model.classes_])
    return table.assign(label=model.classes_[probabilities.argmax(axis=1)])


def subgroup_labels(outcome: Survival) -> Labels:
    known = outcome.subgroup >= 0
    return Labels(
        outcome.patients[known], outcome.group[known], np.where(outcome.subgroup[known] == 1, "subgroup", "rest")
    )


def search_fitness(*voters: Voter) -> float:
    return float(np.mean([voter.model.selector_.search_fitness_ if voter.model else np.nan for voter in voters]))
