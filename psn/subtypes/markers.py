"""The features that set each subtype apart. The subtypes were found from these features, so there is no p-value."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from psn.scaling import Scaler, reciprocal, z_scores
from psn.subtypes.assigner import FEWEST

COLUMNS = ["subtype", "layer", "feature", "effect", "mean", "mean_of_others"]
_LEAST_EFFECT = 0.5
_MOST = 100  # for each subtype, layer and direction
_SHOWN_PATIENTS, _SHOWN_FEATURES = 400, 48


def marker_table(layers: Mapping[str, pd.DataFrame], subtypes: pd.Series) -> pd.DataFrame:
    """`effect` is Cohen's d against all other subtypes, in the prepared values.

    A feature is listed from an effect of 0.5, if that is also more than the layer's largest would be by chance.
    """
    found = [rows for name, table in layers.items() for rows in _markers(name, table, subtypes.reindex(table.index))]
    if not found:
        return pd.DataFrame(columns=COLUMNS)
    return pd.concat(found).sort_values("subtype", kind="stable", ignore_index=True)


def _markers(layer: str, table: pd.DataFrame, subtypes: pd.Series) -> Iterator[pd.DataFrame]:
    table, subtypes = table[subtypes.notna()], subtypes.dropna()
    names, values = np.unique(subtypes), table.to_numpy()
    members, scaler = (names[:, None] == subtypes.to_numpy()).astype(float), Scaler().fit(values)
    centred = scaler.centre(values)
    counts, sums, total = members @ ~np.isnan(values), members @ centred, np.einsum("ij,ij->j", centred, centred)
    for name, inside, own in zip(names, counts, sums, strict=True):
        outside = counts.sum(axis=0) - inside
        mean, others = own * reciprocal(inside), -own * reciprocal(outside)
        # A call that all of a subtype have, and nobody else, would have no spread and an infinite effect.
        within = np.maximum(total - inside * mean**2 - outside * others**2, 0.01 * total)
        effect = (mean - others) * reciprocal(np.sqrt(within / np.maximum(inside + outside - 2, 1)))
        chance = np.sqrt(2 * np.log(20 * len(effect)) * (reciprocal(inside) + reciprocal(outside)))
        is_listed = (np.abs(effect) >= np.maximum(_LEAST_EFFECT, chance)) & (np.minimum(inside, outside) >= FEWEST)
        columns = int(name), layer, table.columns, effect, mean + scaler.mean_, others + scaler.mean_
        rows = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))[is_listed]
        rows = rows.sort_values("effect", key=np.abs, ascending=False, kind="stable")
        if len(rows):
            yield rows.groupby(rows["effect"] > 0).head(_MOST)


def marker_scores(layers: Mapping[str, pd.DataFrame], subtypes: pd.Series, markers: pd.DataFrame) -> pd.DataFrame:
    """For a heat map: z-scores of each subtype's strongest markers, for a sample of the patients, by subtype."""
    if markers.empty:
        return pd.DataFrame()
    ranked = markers.sort_values("effect", key=np.abs, ascending=False, kind="stable")
    # Layers take turns, and high values come before low ones.
    ranked["turn"] = ranked.groupby(["subtype", "layer", ranked["effect"] > 0]).cumcount() + _MOST * (
        ranked["effect"] < 0
    )
    ranked = ranked.sort_values("turn", kind="stable").drop_duplicates(["layer", "feature"])
    shown = ranked.groupby("subtype").head(max(min(_SHOWN_FEATURES // int(subtypes.max()), 15), 1))
    sample = np.sort(np.random.default_rng(0).permutation(len(subtypes))[:_SHOWN_PATIENTS])
    patients, columns = subtypes.iloc[sample].sort_values(kind="stable").index, {}
    for row in shown.sort_values(["subtype", "layer"], kind="stable").itertuples():
        values = layers[row.layer][row.feature].dropna()
        columns[f"{row.feature} ({row.layer})"] = pd.Series(z_scores(values.to_numpy()[:, None])[:, 0], values.index)
    return pd.DataFrame({name: column.reindex(patients) for name, column in columns.items()})
