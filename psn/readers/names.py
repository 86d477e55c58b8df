"""Feature names: those that name no feature, and when two spellings name the same one."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psn.errors import examples

log = logging.getLogger("psn")

COUNT_SUMMARIES = {
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),  # STAR
    *(
        prefix + name  # HTSeq, whose early versions wrote no underscores; R puts an X before them
        for prefix in ("", "__", "X__")
        for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
    ),
}
# What Excel makes of MARCH1, SEPT2, DEC1 and the like, in the months that gene symbols resemble.
_MONTH = "(?:feb|mar|mär|mrz|apr|sep|oct|okt|nov|dec|dez)"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}t?(?:[-. /]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?: 00:00:00)?|\d\d?[./]\d\d?[./]\d{{4}}",
    re.I,
)
_TWO_GENES = re.compile(r"0?[12][-. /]+(?:m|0?3[./])|mar-0[12]|\d{4}-03-0[12]|0?3/0?[12]/", re.I)  # MARC1 and MARCH1
_DAY_NUMBER = re.compile(r"(?:3[6-9]|4\d)\d{3}")  # such a date, formatted as a number again
_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*\d+)\.\d+", re.I)
_INNER_SEPARATOR = re.compile(r"(?<=[^\W_])[-._\s](?=[^\W_])")


def real_features(names: pd.Index, where: str) -> tuple[np.ndarray, list[str]]:
    """Which of a training table's names are features, and notes on the others."""
    nameless, summaries, repeated = names.isin(["", "Unknown"]), names.isin(COUNT_SUMMARIES), names.duplicated(False)
    dates = [name for name in names if _DATE.fullmatch(name)]
    dates = dates if len(set(dates)) <= 40 and len(dates) < len(names) else []  # or else the features are days
    ambiguous = [name for name in dates if _TWO_GENES.match(name)]
    if sum(map(str.isdigit, names)) < len(names) / 2:
        dates += [name for name in names[repeated] if _DAY_NUMBER.fullmatch(name)]
    lost, notes = names.isin(ambiguous) | (names.isin(dates) & repeated), []
    if nameless.any():
        notes.append(f"left out {nameless.sum()} features without a name")
    if summaries.any():
        notes.append(f"left out {summaries.sum()} summary rows of the counting, such as {names[summaries][0]!r}")
    if dates:
        notes.append(
            f"{len(dates)} names look like genes that Excel made into dates ({examples(dict.fromkeys(dates), 3)}); "
            f"left out the {lost.sum()} that may stand for more than one gene"
        )
        log.warning("%s: %s. Restore the symbols from the original file.", where, notes[-1])
    return ~(nameless | summaries | lost), notes


def feature_key(name: str) -> str:
    """The name apart from an Ensembl version, letter case, and which separator stands in a place.

    Separators are never dropped, since MT-TP and MTTP are two genes. miR-21 is the product of mir-21, and not the same.
    """
    return _INNER_SEPARATOR.sub("-", _ENSEMBL_VERSION.sub(r"\1", name)).casefold() + (
        "|mature" if "miR" in name else ""
    )


def respelled(names: pd.Index, known: Sequence[str]) -> pd.Index:
    """`names`, each in the spelling of `known` where exactly one name on either side has its key."""
    ours, theirs = pd.Index(known).difference(names), names.difference(known)
    if ours.empty or theirs.empty:
        return names
    by_key = [pd.Series(side, side.map(feature_key)) for side in (theirs, ours)]
    pairs = pd.concat([side[~side.index.duplicated(False)] for side in by_key], axis=1, join="inner")
    spelling = dict(pairs.itertuples(index=False))
    return names.map(lambda name: spelling.get(name, name))
