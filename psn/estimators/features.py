"""Graph features from a table, as a transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from psn import registry
from psn.errors import InputError
from psn.graph import Edges, as_graph, as_sparse
from psn.networks.pairs import Similarities
from psn.networks.precomputed import LinkedProfiles
from psn.networks.settings import NetworkSettings
from psn.pipeline.fitting import fit_network
from psn.prepare.layer import Profiles
from psn.settings import listed


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Links the training rows into a network, and gives each row the weighted mean of its neighbours' features.

    `fit_transform` uses each training row's own edges. `transform` attaches rows as new patients, among whose
    neighbours a training row would find itself, so the two differ. A row without edges gets the mean of all nodes.

    Parameters
    ----------
    features
        Featurizers' names, or a mapping from each name to its options.
    similarity, standardize, neighbors, power
        As in a config's `network`. With ``precomputed``, `X` holds similarities to the training rows, sparse or dense.
    random_state
        The featurizers' seed.

    Attributes
    ----------
    graph_ : PatientGraph, whose nodes are the positions of the training rows

    Examples
    --------
    >>> make_pipeline(GraphFeatures(["diffusion"], neighbors=10), LogisticRegression())
    """

    def __init__(
        self,
        features: Sequence[str] | Mapping[str, Mapping[str, Any]] = ("centrality", "diffusion", "modularity"),
        *,
        similarity: str = "auto",
        standardize: bool = True,
        neighbors: int | Literal["all"] = 20,
        power: float | Literal["scale_free"] = 1.0,
        random_state: int = 0,
    ) -> None:
        self.features = features
        self.similarity = similarity
        self.standardize = standardize
        self.neighbors = neighbors
        self.power = power
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is never read."""
        options = self.get_params()
        try:
            settings = NetworkSettings(**{key: options[key] for key in options.keys() & NetworkSettings.model_fields})
        except ValidationError as error:
            name, problem = error.errors()[0]["loc"][0], error.errors()[0]["msg"].replace("Input should", "It should")
            raise InputError(f"GraphFeatures: the parameter `{name}` is {options[name]!r}. {problem}.") from None
        chosen = self.features if isinstance(self.features, Mapping) else {name: {} for name in listed(self.features)}
        if not chosen:
            raise InputError("GraphFeatures: give at least one featurizer under `features`.")
        self.network_: Any = fit_network(settings, self._profiles(X, is_training=True))
        self.graph_ = self.network_.graph_
        self.featurizers_ = {
            name: registry.create("featurizer", name, dict(own), self.random_state).fit(self.graph_)
            for name, own in chosen.items()
        }
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X)._extended(self.graph_.own_edges())

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._extended(self.network_.attach(self._profiles(X, is_training=False)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(
            [f"{name}.{column}" for name, own in self.featurizers_.items() for column in own.values_], object
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.similarity == "precomputed"
        tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags

    def _extended(self, edges: Edges) -> np.ndarray:
        return np.hstack([featurizer.extend(edges).to_numpy() for featurizer in self.featurizers_.values()])

    def _profiles(self, X: Any, *, is_training: bool) -> Profiles:
        checks = {"reset": is_training, "dtype": float, "ensure_min_samples": 3 if is_training else 1}
        if self.similarity != "precomputed":
            return Profiles(pd.DataFrame(validate_data(self, X, ensure_all_finite="allow-nan", **checks)))
        has_ids = is_training and isinstance(X, pd.DataFrame) and set(X.index) == set(X.columns)
        if has_ids and not X.index.equals(X.columns):
            raise InputError("GraphFeatures: the columns of X must be in the order of its rows.")
        values = validate_data(self, X, accept_sparse=True, ensure_non_negative=True, **checks)
        weights = as_graph(values).adjacency if is_training else as_sparse(sparse.csr_array(values))
        rows, nodes = map(pd.RangeIndex, weights.shape)
        return LinkedProfiles(pd.DataFrame(index=rows), similarities=Similarities(weights, rows, nodes))
