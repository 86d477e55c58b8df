"""Straight-line stand-ins for the scores that no model can trace back to features, such as those from a network."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from psn import limits
from psn.pipeline.evidence import Evidence
from psn.scaling import Scaler
from psn.stored import Stored
from psn.tasks.scores import layers_of

_PENALTY = 0.1  # times the number of features


@dataclass(eq=False)
class Surrogates(Stored):
    """Ridge regressions of such scores on the standardised features behind them. They read no outcome.

    Attributes
    ----------
    scalers
        Of each layer and of the covariates.
    terms, coefficients
        For each of those, the voters' positions and terms that it explains, and an array (terms × outputs × features).
    """

    scalers: dict[str, Scaler]
    terms: dict[str, list[tuple[int, str]]]
    coefficients: dict[str, np.ndarray]

    def standardised(self, name: str, evidence: Evidence, patients: pd.Index) -> np.ndarray:
        return self.scalers[name].transform(evidence.tables[name].reindex(patients).to_numpy())


def fit_surrogates(nodes: Evidence, seed: int) -> Surrogates:
    patients = nodes.patients[
        np.sort(np.random.default_rng(seed).permutation(len(nodes.patients))[: limits.EXACT_UP_TO])
    ]
    fitted = Surrogates({name: Scaler().fit(table.to_numpy()) for name, table in nodes.tables.items()}, {}, {})
    targets: dict[tuple[str, ...], dict[tuple[int, str], np.ndarray]] = defaultdict(dict)
    for at in np.flatnonzero(nodes.vote.weights_).tolist():
        voter = nodes.voters[at]
        joins_covariates = voter.spec.covariates and voter.spec.tags.reads != "blocks"
        for term, values in voter.unattributed(nodes.inputs[at], patients).items():
            targets[(*layers_of(term), *([""] if joins_covariates else []))][at, term] = values
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    for names, by_term in targets.items():
        tables = [fitted.standardised(name, nodes, patients) for name in names]
        scores = np.hstack(list(by_term.values()))
        design = np.hstack(tables)
        coefficients = ridge(design, Scaler().fit(scores).centre(scores), _PENALTY * design.shape[1]).T
        parts = np.split(coefficients, np.cumsum([table.shape[1] for table in tables])[:-1], axis=1)
        for name, part in zip(names, parts, strict=True):
            fitted.terms.setdefault(name, []).extend(by_term)
            found[name].append(part.reshape(len(by_term), -1, part.shape[1]))
    fitted.coefficients = {name: np.concatenate(parts) for name, parts in found.items()}
    return fitted


def ridge(X: np.ndarray, Y: np.ndarray, penalty: float) -> np.ndarray:
    is_wide = X.shape[1] > len(X)
    gram = X @ X.T if is_wide else X.T @ X
    gram.flat[:: len(gram) + 1] += penalty
    factor = linalg.cho_factor(gram, overwrite_a=True)
    return X.T @ linalg.cho_solve(factor, Y) if is_wide else linalg.cho_solve(factor, X.T @ Y)
