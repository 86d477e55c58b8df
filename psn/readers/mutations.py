"""Lists of mutations (MAF, Xena) become genes × samples, with 1 for a call and 0 for wild type."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psn.errors import InputError, examples
from psn.readers import variants
from psn.readers.grid import Grid
from psn.readers.listings import Listing, pivot
from psn.readers.settings import TableSettings

log = logging.getLogger("psn")

_CLASSES = ["variantclassification", "effect", "consequence"]
_NO_MUTATION = ["none", "loh", "wildtype"]  # of Mutation_Status; cBioPortal does not load these
_MOST_FOREIGN = 0.1  # of the rows; beyond it the file speaks another vocabulary
_CERTAINTY = [0.0, np.nan, 1.0]  # of a gene's rows in one sample, the last of these wins


def is_mutations(listing: Listing) -> bool:
    return listing.column(_CLASSES) is not None


def read_rows(listing: Listing) -> pd.DataFrame:
    """`sample`, `feature`, `kind` and `status`."""
    found = {"kind": listing.column(_CLASSES), "status": listing.column(["mutationstatus"])}
    rows = listing.read(**{name: at for name, at in found.items() if at is not None})
    rows = rows[rows["kind"] != listing.header[found["kind"] or 0]]  # files that were joined repeat their header
    return rows if "status" in rows else rows.assign(status="")


def sequenced_samples(listing: Listing) -> list[str]:
    prefix = "#sequenced_samples:"
    return [name for line in listing.comments if line.startswith(prefix) for name in line.removeprefix(prefix).split()]


def calls(rows: pd.DataFrame, sequenced: Sequence[str], table: TableSettings, where: str) -> Grid:
    """`sequenced` samples are kept even if they have no row."""
    if rows.empty and not sequenced:
        raise InputError(
            f"{where} lists no mutation, and so names no sample. Name it in a first line `#sequenced_samples: ID`."
        )
    if table.ignored_variants is None:
        values = _standard_calls(rows, where)
    else:
        values = ~rows["kind"].isin(table.ignored_variants)
    values = values.astype(float)
    certainty = rows.assign(value=values.fillna(0.5) * 2).groupby(["sample", "feature"])["value"].max().reset_index()
    grid = pivot(certainty.assign(value=np.take(_CERTAINTY, certainty["value"].astype(int))), sequenced, 0.0, where)
    grid.learnt["counts"] = False
    grid.notes.append(f"{(values == 1).sum()} of {len(rows)} variants are calls")
    if len(unclear := rows["kind"][values.isna()]):
        grid.notes.append(
            f"{len(unclear)} variants have a class that does not tell ({examples(sorted(set(unclear)))}), "
            "so their gene is unknown in that sample"
        )
        log.warning("%s: %s. `ignored_variants` settles which classes are calls.", where, grid.notes[-1])
    if quiet := len(set(sequenced) - set(rows["sample"])):
        grid.notes.append(f"{quiet} sequenced samples have no variant, and are wild type")
    return grid


def _standard_calls(rows: pd.DataFrame, where: str) -> pd.Series:
    kinds = rows["kind"].unique()
    foreign = rows["kind"][rows["kind"].isin([kind for kind in kinds if variants.is_foreign(kind)])]
    if len(foreign) > max(_MOST_FOREIGN * len(rows), 5) or 0 < len(foreign) == len(rows):
        raise InputError(
            f"{where}: the Variant_Classification of {len(foreign)} of {len(rows)} rows is neither the MAF's nor a "
            f"Sequence Ontology term: {examples(sorted(set(foreign)), 10)}. List the classes that are no call under "
            "the table's `ignored_variants`."
        )
    values = rows["kind"].map({kind: variants.call_of(kind) for kind in kinds})
    in_promoter = (rows["feature"] == "TERT") & rows["kind"].isin(list(filter(variants.is_upstream, kinds)))
    refuted = rows["status"].isin([status for status in rows["status"].unique() if status.casefold() in _NO_MUTATION])
    return values.mask(in_promoter, 1.0).mask(refuted, 0.0)
