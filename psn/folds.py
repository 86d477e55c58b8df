"""Cross-validation folds."""

from collections.abc import Iterator

import numpy as np


def stratified_folds(
    strata: np.ndarray, folds: int, seed: int, repeats: int = 1, groups: np.ndarray | None = None
) -> np.ndarray:
    """A fold number for each repeat (rows) and patient (columns).

    `strata` holds one row of codes per outcome. Patients are sorted by them, shuffled within equal
    codes and dealt out in turn, so that even a rare class is spread over the folds. Those with the same
    value in `groups` share a fold.
    """
    strata = np.atleast_2d(strata)
    if groups is not None:
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        return stratified_folds(strata[:, first], folds, seed, repeats)[:, group]
    n = strata.shape[1]
    random = np.random.default_rng(seed)
    numbers = np.empty((repeats, n), np.int64)
    for row in numbers:
        row[np.lexsort([random.permutation(n), *strata[::-1]])] = np.arange(n) % folds
    return numbers


def held_out_masks(folds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The repeat and the mask of held-out patients, for every fold."""
    for repeat, numbers in enumerate(folds):
        for fold in np.unique(numbers):
            yield repeat, numbers == fold


def random_parts(strata: np.ndarray, size: int, seed: int) -> list[np.ndarray]:
    """Positions of the patients in as few equal parts as have at most `size` each."""
    (part,) = stratified_folds(strata, -(-len(strata) // size), seed)
    return [np.flatnonzero(part == number) for number in range(part.max() + 1)]
