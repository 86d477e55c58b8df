"""Gene panels: a gene that a sample's panel did not cover is unknown, and not wild type."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.readers.names import feature_key

log = logging.getLogger("psn")

WHOLE_EXOME = "WXS"
_FEWEST_TO_SHOW = 0.05  # of the samples; a rarer panel shows too few of its genes to decide which ones all keep


@dataclass
class Panels:
    """Each sample's panel where it is stated, and the genes of those panels whose lists are at hand."""

    of_sample: dict[str, str]
    genes: dict[str, list[str]]


def _covered(features: pd.Index, genes: Sequence[str]) -> np.ndarray:
    return features.map(feature_key).isin(set(map(feature_key, genes)))


def _masked(table: pd.DataFrame, panels: np.ndarray, coverage: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A finding stays, even outside the panel."""
    values = table.to_numpy(copy=True)
    for panel, covered in coverage.items():
        values[(panels == panel)[:, None] & ~covered & (values == 0)] = np.nan
    return pd.DataFrame(values, table.index, table.columns)


def in_training(
    table: pd.DataFrame, panels: Sequence[str], listed: Mapping[str, list[str]], where: str
) -> tuple[pd.DataFrame, dict[str, list[str]], list[str]]:
    """The table with its gaps, each panel's genes in it, and notes. `panels` has one name for each row, or "".

    A panel without a list is known to cover only the genes in which one of its samples has a finding.
    """
    used = np.array([panel or WHOLE_EXOME for panel in panels], object)
    names, features, found = sorted(set(used)), table.columns, table.fillna(0).to_numpy() != 0
    if names == [WHOLE_EXOME]:
        return table, {}, []
    unlisted = [name for name in names if name not in listed and name != WHOLE_EXOME]
    coverage = {name: _covered(features, listed[name]) for name in names if name in listed}
    kept = np.any([np.full(len(features), WHOLE_EXOME in names and not unlisted), *coverage.values()], axis=0)
    coverage |= {name: found[used == name].any(axis=0) | (len(names) == 1) for name in unlisted}
    if unlisted:
        common = [name for name in unlisted if (used == name).mean() >= _FEWEST_TO_SHOW]
        kept |= np.all([np.ones(len(features), bool), *(coverage[name] for name in common)], axis=0)
    if not kept.any():
        raise InputError(
            f"{where}: no gene is known to be on all of its panels ({examples(names)}). Put their gene lists beside "
            "it as data_gene_panel_NAME.txt, or give them under the table's `gene_panels`."
        )
    coverage = {name: covered[kept] for name, covered in coverage.items()}
    masked, notes = _masked(table.loc[:, kept], used, coverage), []
    if unlisted and len(names) > 1:
        notes.append(
            f"the panels {examples(unlisted)} have no gene list, so left out {(~kept).sum()} of {len(kept)} genes "
            "that not every panel is known to cover"
        )
        log.warning("%s: %s. To keep them, put the lists beside it as data_gene_panel_NAME.txt.", where, notes[-1])
    elif not kept.all():
        notes.append(f"left out {(~kept).sum()} genes that are on no panel")
    if gaps := masked.isna().to_numpy().sum() - table.loc[:, kept].isna().to_numpy().sum():
        notes.append(f"{gaps} values are unknown, since the sample's panel is not known to cover the gene")
    return masked, {name: list(masked.columns[covered]) for name, covered in coverage.items()}, notes


def for_new_patients(
    table: pd.DataFrame,
    panels: Sequence[str],
    listed: Mapping[str, list[str]],
    trained: Mapping[str, list[str]],
    where: str,
) -> pd.DataFrame:
    """`trained` holds the study's own panels. A sample need not name its panel if these all cover the same genes."""
    coverage = {name: _covered(table.columns, genes) for name, genes in {**listed, **trained}.items()}
    if "" in panels and not all(coverage[name].all() for name in trained):
        raise InputError(
            f"{where} does not say on which gene panel {table.index[list(panels).index('')]!r} was sequenced, and the "
            f"study's panels cover different genes. Put a data_gene_panel_matrix.txt beside it, with the columns "
            f"SAMPLE_ID and mutations (or cna), and one of {examples([*trained, WHOLE_EXOME], 10)} for each sample."
        )
    if unknown := sorted(set(panels) - {*coverage, WHOLE_EXOME, ""}):
        raise InputError(
            f"{where}: the gene panel {examples(unknown)} is new to the study. Put its gene list beside the file as "
            "data_gene_panel_NAME.txt."
        )
    return _masked(table, np.array(panels, object), coverage) if coverage else table
