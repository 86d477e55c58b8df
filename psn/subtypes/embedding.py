"""The patients as points: their coordinates in the network, beside each layer's principal components."""

from itertools import combinations

import numpy as np

from psn.scaling import reciprocal, z_scores
from psn.subtypes.space import Layer, principal_components, side_by_side

_AXES = 10  # of each layer, and of the network
_NETWORK_SHARE = 0.5  # the variance along the network's first axis, against that along the layers' first


class Embedding:
    """A layer counts for more if it is clustered by itself, and if other layers agree with it.

    Parameters
    ----------
    clustering
        How clustered each layer is by itself: see `Structure.of_layers`.
    eigenvalues, vectors, degree
        Of the network's normalised Laplacian.

    Attributes
    ----------
    scores, known
        The coordinates, which are 0 where a patient lacks the layer, and 0/1 for those that it has.
    variances
        Along the principal axes of `scores`, largest first.
    """

    def __init__(
        self,
        layers: list[Layer],
        clustering: np.ndarray,
        eigenvalues: np.ndarray,
        vectors: np.ndarray,
        degree: np.ndarray,
        most: int,
    ) -> None:
        held, axes = [layer.held for layer in layers], max(_AXES, most)
        found = [principal_components(layer.space.transform(layer.values), axes) for layer in layers]
        blocks = [own.scores * own.weight for own in found]
        weights = np.exp(clustering) * np.maximum(_agreement(held, blocks), np.minimum(clustering, 1))
        blocks = [block * np.sqrt(weight) for block, weight in zip(blocks, weights, strict=True)]
        longest = _variances(side_by_side(held, blocks)[0])[0]
        diffusion = _diffusion_map(eigenvalues[: axes + 1], vectors[:, : axes + 1], degree)
        blocks.append(diffusion * np.sqrt(_NETWORK_SHARE * longest))
        scores, known = side_by_side([*held, np.ones(len(degree), bool)], blocks)
        self.scores, self.known, self.variances = (
            scores.astype(np.float32),
            known.astype(np.float32),
            _variances(scores),
        )
        self.distances = _distances(scores, known.astype(float))
        self._of_layers = slice(-diffusion.shape[1])

    def separation(self, labels: np.ndarray) -> float:
        """The least distance between two subtypes' centroids, in standard deviations along the line that joins them.

        It is a lower bound, about three standard errors below the estimate. The network's coordinates are left out,
        since they draw any cloud together into clumps.
        """
        scores, known = self.scores[:, self._of_layers], self.known[:, self._of_layers]
        members = np.eye(labels.max() + 1)[labels].T
        centroids = members @ scores * reciprocal(members @ known)
        residuals, bounds = (scores - centroids[labels]) * known, []
        for first, second in combinations(range(len(members)), 2):
            pair = (labels == first) | (labels == second)
            line = (centroids[first] - centroids[second]) * (members[[first, second]] @ known).all(axis=0)
            seen = known[pair] @ np.square(line)  # how much of the line each patient's layers hold
            spread = np.square(residuals[pair] @ line).sum() * pair.sum() / max(pair.sum() - 2, 1)
            bounds.append(np.sqrt(seen @ seen / (spread + 1e-12)) * (1 - 2 / np.sqrt(pair.sum())))
        return float(np.clip(min(bounds), 0, 100))


def _variances(scores: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.eigvalsh(scores.T @ scores)[::-1] / len(scores), 0)


def _agreement(held: list[np.ndarray], blocks: list[np.ndarray]) -> np.ndarray:
    """Each layer's weight in STATIS's compromise, from its RV coefficients with the other layers. The largest is 1."""
    if len(blocks) < 3:
        return np.ones(len(blocks))
    tables = [side_by_side([own], [block])[0] for own, block in zip(held, blocks, strict=True)]
    shared = np.array([[np.square(a.T @ b).sum() * (a is not b) for a in tables] for b in tables])
    weights = np.abs(np.linalg.eigh(shared)[1][:, -1]) if shared.any() else np.ones(len(blocks))
    return np.maximum(weights / weights.max(), 0.01)  # a patient may have no other layer


def _diffusion_map(eigenvalues: np.ndarray, vectors: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """Where two steps of a random walk lead (Coifman and Lafon, 2006). The first axis has variance 1."""
    coordinates = vectors / np.sqrt(degree)[:, None]
    # In a connected network the first vector is constant. In any other it marks the largest component.
    first = int(eigenvalues[1] > 0)
    return z_scores(coordinates[:, first:]) * np.square((1 - eigenvalues[first:]) / max(1 - eigenvalues[1], 1e-9))


def _distances(scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Over the coordinates that both patients have, scaled up to all of them."""
    variances = np.square(scores).sum(axis=0) / known.sum(axis=0)
    squares, shared = np.square(scores) @ known.T, (known * variances) @ known.T
    return np.sqrt(np.maximum(squares + squares.T - 2 * scores @ scores.T, 0) * reciprocal(shared) * variances.sum())
