"""Over-representation of gene sets in a list of genes."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import stats

COLUMNS = [
    "gene_set",
    "hits",
    "list_size",
    "set_size",
    "background",
    "fold",
    "p_ease",
    "q_ease",
    "p_fisher",
    "q_fisher",
    "genes",
]


def ease(
    hits: np.ndarray, list_size: np.ndarray | int, set_size: np.ndarray, background: np.ndarray | int
) -> np.ndarray:
    """DAVID's EASE score: Fisher's one-sided p with one hit taken out of the list."""
    return np.where(hits > 1, stats.hypergeom.sf(hits - 2, background, set_size, list_size - 1), 1.0)


def enrichment(
    genes: Collection[str], candidates: Collection[str], gene_sets: Mapping[str, Collection[str]]
) -> pd.DataFrame:
    """The sets with a hit, best first.

    The background is the `candidates`, the genes that could have been chosen, that are in any set.
    Benjamini–Hochberg's q counts every set with a gene in the background, hit or not.
    """
    candidates = set(candidates)
    sets = {name: members for name, listed in gene_sets.items() if (members := candidates.intersection(listed))}
    background = set().union(*sets.values())
    chosen = background.intersection(genes)
    if not chosen:
        return pd.DataFrame(columns=COLUMNS)
    shared = [sorted(members & chosen) for members in sets.values()]
    hits, sizes = np.array([len(found) for found in shared]), np.array([len(members) for members in sets.values()])
    n, total = len(chosen), len(background)
    p_ease, p_fisher = ease(hits, n, sizes, total), stats.hypergeom.sf(hits - 1, total, sizes, n)
    adjusted = stats.false_discovery_control
    values = [
        list(sets),
        hits,
        n,
        sizes,
        total,
        hits / n * total / sizes,
        p_ease,
        adjusted(p_ease),
        p_fisher,
        adjusted(p_fisher),
    ]
    table = pd.DataFrame(dict(zip(COLUMNS, [*values, [";".join(found) for found in shared]], strict=True)))
    return table[hits > 0].sort_values(["p_ease", "p_fisher", "gene_set"], ignore_index=True)
