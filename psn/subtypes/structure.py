"""Whether patients fall into groups more than those of one cloud with the same correlations do.

As in SigClust (Liu et al., 2008), the statistic is the share of variance that k-means explains. A Gaussian null would
take any flat gradient or skewed feature for subtypes. So features count by their ranks, and each principal axis of
the null keeps the cohort's own shape, but for its dips.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from psn.scaling import principal_axes
from psn.subtypes._kernels import between_squares, by_rank
from psn.subtypes.space import Layer, LayerSpace, principal_components, side_by_side

DRAWS = 99
_AXES, _MOST_CLUSTERS, _STARTS = 10, 8, 3
_LAYER_DRAWS, _LAYER_CLUSTERS = 12, 6
_WIDE = 10  # features; fewer may hold subtypes without any correlation between them
_FEWEST = 10  # patients
_ABOVE_NOISE = 1.1  # times the largest eigenvalue of independent features (Marchenko and Pastur)


class Structure(NamedTuple):
    """What the test found.

    Attributes
    ----------
    excess
        By number of clusters, the cohort's statistic in standard deviations of the null's.
    of_layers
        For each layer alone, the log of how many times less variance k-means leaves than in the layer's own null.
    """

    p: float
    excess: dict[int, float]
    of_layers: np.ndarray


def structure_test(layers: list[Layer], seed: int) -> Structure:
    """A Monte Carlo test by the largest of several standardised statistics (Westfall and Young, 1993)."""
    random, signals = np.random.default_rng(seed), list(map(_signal, layers))
    of_layers = np.array([_clustering_of(signal, random) if len(layers) > 1 else 0.0 for signal in signals])
    scores, _ = side_by_side([layer.held for layer in layers], signals)
    if not scores.any():
        return Structure(1.0, {}, of_layers)
    scores = scores @ principal_axes(scores, 1e-6)[0][:, :_AXES]
    pattern = np.unique(np.column_stack([layer.held for layer in layers]), axis=0, return_inverse=True)[1]
    found = _statistics(scores, pattern, DRAWS, _MOST_CLUSTERS, random)
    # The mean over all numbers finds many weak groups, which no single number does.
    found = np.concatenate([found, found.mean(axis=2, keepdims=True)], axis=2)
    largest = ((found - found.mean(axis=0)) / (found.std(axis=0) + 1e-9)).max(axis=(1, 2))
    excess = ((found[0] - found[1:].mean(axis=0)) / (found[1:].std(axis=0) + 1e-9))[:, :-1].max(axis=0)
    return Structure(float(np.mean(largest >= largest[0])), dict(enumerate(excess.tolist(), 2)), of_layers)


def _clustering_of(signal: np.ndarray, random: np.random.Generator) -> float:
    if not signal.any():
        return 0.0
    found = _statistics(signal, np.zeros(len(signal)), _LAYER_DRAWS, _LAYER_CLUSTERS, random)
    return max(float((found[0] - found[1:].mean(axis=0)).mean(axis=0).max()), 0.0)


def _statistics(
    scores: np.ndarray, pattern: np.ndarray, draws: int, most: int, random: np.random.Generator
) -> np.ndarray:
    """Those of the cohort, and then of each null cohort."""
    clouds = chain([scores], islice(_clouds(scores, pattern, random), draws))
    return np.array([_explained(cloud, int(np.clip(len(scores) // 5, 2, most)), random) for cloud in clouds])


def _signal(layer: Layer) -> np.ndarray:
    """The layer's principal components that independent features would not give."""
    values, (n, width) = layer.values, layer.values.shape
    if n < _FEWEST:
        return np.zeros((n, 0))
    is_calls = layer.space.measure == "jaccard"
    is_wide = width >= _WIDE or is_calls
    if is_wide and not is_calls:
        values = normal_scores(values)
    rows = LayerSpace(layer.space.measure, standardize=True).fit(values).deviations(values)
    found = principal_components(rows, _AXES)
    noise = found.total / width * (1 + np.sqrt(width / n)) ** 2
    return found.weight * found.scores[:, found.variances > (_ABOVE_NOISE if is_wide else 1e-5) * noise]


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each column's ranks as quantiles of the normal distribution. Gaps stay."""
    features = np.ascontiguousarray(values.T, np.float32)
    counts, scores = np.count_nonzero(~np.isnan(features), axis=1), np.empty(features.shape)
    for count in np.unique(counts):
        quantiles = np.r_[special.ndtri(np.arange(1, count + 1) / (count + 1)), np.full(len(values) - count, np.nan)]
        alike = features[counts == count]
        scores[counts == count] = by_rank(alike, np.argsort(alike, axis=1), quantiles)
    return scores.T


def _clouds(scores: np.ndarray, pattern: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Null cohorts. Patients with the same `pattern` of layers keep their sums of squares and products exactly."""
    blocks = [np.flatnonzero(pattern == own) for own in np.unique(pattern)]
    whitened, factors = np.zeros(scores.shape), []
    for block in blocks:
        frame, factor = _orthogonalised(scores[block])
        whitened[block, : frame.shape[1]] = frame * np.sqrt(len(block))
        factors.append(factor)
    shapes = np.column_stack([unimodal(axis) for axis in whitened.T])
    while True:
        drawn = np.take_along_axis(shapes, random.integers(len(scores), size=scores.shape), axis=0)
        drawn -= drawn.mean(axis=0)
        for block, factor in zip(blocks, factors, strict=True):
            drawn[block] = _orthogonalised(drawn[block, : len(factor)])[0] @ factor
        yield drawn


def _orthogonalised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The QR decomposition in which no column changes its sign, since that would mirror a skewed shape."""
    frame, factor = np.linalg.qr(columns)
    signs = np.where(np.diag(factor) < 0, -1, 1)
    return frame * signs, factor * signs[:, None]


def unimodal(values: np.ndarray) -> np.ndarray:
    """The nearest sorted sample whose spacings only shrink and then only grow: Grenander's estimate, with any mode."""
    ordered = np.sort(values)
    spacings, fits = np.diff(ordered), []
    for mode in np.linspace(0, len(spacings), 12).astype(int):
        sides = ((spacings[:mode], False), (spacings[mode:], True))
        smooth = [optimize.isotonic_regression(side, increasing=rises).x for side, rises in sides if len(side)]
        fits.append(np.cumsum(np.concatenate([ordered[:1], *smooth])))
    return min(fits, key=lambda fit: np.square(fit - ordered).sum())


def _explained(scores: np.ndarray, most: int, random: np.random.Generator) -> list[np.ndarray]:
    """−log of the share of variance left within 2 … `most` clusters: as it is, and with far patients drawn in."""
    squares, found = np.square(scores).sum(axis=1, keepdims=True), []
    for points in (scores, scores / np.sqrt(squares + squares.mean())):
        points = points - points.mean(axis=0)
        starts = random.integers(len(points), size=(_STARTS, most))
        between = between_squares(np.ascontiguousarray(points.T, np.float32), starts)
        found.append(-np.log(np.maximum(1 - between / np.square(points).sum(), 1e-4)))
    return found
