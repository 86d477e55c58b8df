"""The one look at test or new patients as a batch: whether as a whole they are on another scale than the cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psn.notes import Note
from psn.prepare import adaptation
from psn.prepare.batches import BatchCorrection
from psn.prepare.depth import DepthNormalization
from psn.prepare.layer import PreparedLayer

Flags = dict[str, pd.Index]
PREPARATION = ("normalize", "prepare", "correct")  # the actions of the fitted parts that `checked_layer` takes


@dataclass(eq=False)
class Checked:
    """A source table as the fitted parts are to get it, and what was found."""

    table: pd.DataFrame
    flags: Flags


def checked_layer(
    table: pd.DataFrame,
    annotations: pd.DataFrame | None,
    training: pd.DataFrame,
    depth: DepthNormalization | None,
    layer: PreparedLayer,
    correction: BatchCorrection | None,
) -> Checked:
    """A few patients on another scale shift no batch: each just loses the layer.

    A shifted batch keeps its values if all are usable. If not, it would be ranked by who lost the layer, so each
    feature's order within the batch stands in for them.
    """
    rows = table.notna().any(axis=1).to_numpy()
    if correction and annotations is not None:  # ComBat takes care of the batches that it knows
        rows = rows & ~correction.knows(annotations)
    if layer.mixed or rows.sum() < adaptation.FEWEST:
        return Checked(table, {})
    batch, training = (depth.transform(own) if depth else own for own in (table[rows], training))
    batch = batch.reindex(columns=training.columns)
    flags = layer.transform(batch).flags
    lost = batch.index.isin(flags[f"out_of_range:{layer.name}"].union(flags[f"other_scale:{layer.name}"]))
    can_tell = np.count_nonzero(~lost) >= adaptation.FEWEST
    if not (adaptation.is_shifted(batch[~lost], training) if can_tell else lost.mean() > 0.5):
        return Checked(table, {})
    shifted = {f"batch_shift:{layer.name}": batch.index}
    if not lost.any():
        return Checked(table, shifted)
    return Checked(_with_ranks(table, rows, training, depth), shifted | {f"ranked_in_batch:{layer.name}": batch.index})


def _with_ranks(
    table: pd.DataFrame, rows: np.ndarray, training: pd.DataFrame, depth: DepthNormalization | None
) -> pd.DataFrame:
    """Counts also need the features that only measure the depth, and get the reference's."""
    batch = depth.transform(table[rows]) if depth else table[rows]
    mapped = adaptation.adapted(batch.reindex(columns=training.columns), training)
    if depth:
        mapped = mapped.assign(**np.exp(depth.reference_.drop(mapped.columns, errors="ignore")))
    values = table.to_numpy(float, copy=True)
    values[rows] = mapped.reindex(columns=table.columns).to_numpy()
    return pd.DataFrame(values, table.index, table.columns)


def checked_covariates(table: pd.DataFrame, training: pd.DataFrame, categorical: list[str]) -> Checked:
    """A covariate in another unit is used for nobody, even if some of its values could pass, as an infant's age can."""
    flags = {}
    for name in table.columns.intersection(training.columns).difference(categorical):
        ours, theirs = (pd.to_numeric(own[name], errors="coerce").to_numpy(float) for own in (training, table))
        if adaptation.is_in_another_unit(theirs, ours):
            flags[f"other_scale:{name}"] = table.index[table[name].notna()]
            table = table.assign(**{name: pd.Series(np.nan, table.index, object)})
    return Checked(table, flags)


def table_of(checked: Checked) -> pd.DataFrame:
    return checked.table


def flags_of(*checked: Checked) -> Flags:
    return {flag: who for source in checked for flag, who in source.flags.items()}


def shifted_in(layers: list[str], flags: Flags) -> pd.Index:
    """The patients who have any of these layers from a shifted batch."""
    found = [flags[flag] for layer in layers if (flag := f"batch_shift:{layer}") in flags]
    return pd.Index([], object).append(found).unique()


def batch_notes(inputs: list[str], flags: Flags) -> list[Note]:
    """What to say beside the scores of a task that reads these layers and covariates."""
    notes = []
    for name in inputs:
        if (who := flags.get(f"batch_shift:{name}")) is not None:
            text = (
                f"in {name}, {who.nunique()} test patients are as a batch unlike the training patients (batch_shift). "
                "Only their ranking is given: probabilities, labels, times and the scores that rest on them are left "
                "empty"
            )
            if f"ranked_in_batch:{name}" in flags:
                text += ". The values are on another scale, so the ranking uses each feature's order in the test set"
            notes.append(Note(f"{text}. Put both sets on one scale, or use `psn predict --adapt`", "warning"))
        if (who := flags.get(f"other_scale:{name}")) is not None:
            text = f"{name} seems to be in another unit for the test patients, and is not used for those {len(who)}"
            notes.append(Note(text, "warning"))
    return notes
