"""What psn says of a cohort's subtypes, in sentences."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from psn.notes import Note
from psn.subtypes.discovery import FEWEST_TO_CHOOSE, GAP, LEVEL, STABLE
from psn.terminal import cell

_STRONG = 0.3  # a tie's strength, or how much larger a level's share is in one subtype than in the others
_NULL = "one cloud with the same correlations between features"


def structure_notes(
    subtypes: pd.Series,
    p: float,
    evidence: pd.DataFrame,
    untested: Sequence[str] = (),
    gap: float = GAP,
    *,
    is_fixed: bool,
) -> Iterator[Note]:
    """Whether there are subtypes, and how far they can be trusted. `untested` are the precomputed layers."""
    null = f"{_NULL}, in the layers that have features" if untested else _NULL
    if untested:
        yield Note(f"the given similarities of {', '.join(untested)} cannot be tested against one cloud")
    sizes = np.bincount(subtypes.dropna().astype(int))[1:]
    if len(sizes) < 2:
        if is_fixed:
            yield Note("there is one subtype, as the config asks")
        elif np.isnan(p) and untested and len(evidence) and len(subtypes.dropna()) >= FEWEST_TO_CHOOSE:
            yield Note(
                "there is one subtype, since no stable division has clear gaps. A number of `clusters` gives more"
            )
        elif np.isnan(p):
            yield Note(f"there is one subtype, since finding more takes {FEWEST_TO_CHOOSE} linked patients")
        elif p > LEVEL:
            yield Note(f"there is one subtype: the patients are no more clustered than {null} (p = {p:.2g})")
        else:
            yield Note("there is one subtype: a few patients stand apart, but too few to be another")
        return
    listed = f"{', '.join(map(str, sizes[:-1]))} and {sizes[-1]}"
    yield Note(f"there are {len(sizes)} subtypes, of {listed} patients{', as the config asks' if is_fixed else ''}")
    if p <= LEVEL:
        yield Note(f"the patients are more clustered than {null} (p = {p:.2g})")
    elif untested and not is_fixed:
        yield Note("the subtypes rest on the gaps between them and on no test, so they may be arbitrary", "warning")
    else:
        why = "were not tested" if untested else "are too few to test"
        why = why if np.isnan(p) else f"are no more clustered than {null} (p = {p:.2g})"
        yield Note(f"the patients {why}, so these subtypes may be arbitrary", "warning")
    (chosen,) = evidence[evidence["chosen"]].itertuples()
    if chosen.stability >= STABLE:
        yield Note(f"resamples of the patients give much the same subtypes (stability {chosen.stability:.2f})")
    else:
        yield Note(f"resamples of the patients often give other subtypes (stability {chosen.stability:.2f})", "warning")
    if chosen.separation < gap:
        yield Note("not all subtypes are parted by a clear gap, so they may be regions of a continuum")


def relevance_notes(tables: Mapping[str, pd.DataFrame], technical: Collection[str] = ()) -> Iterator[Note]:
    """Of what `relevance_tables` gave. Any tie to a `technical` column, such as a batch, is a warning."""
    outcomes, ties = (tables.get(name, pd.DataFrame()) for name in ("subtype_outcomes", "subtype_associations"))
    for row in outcomes.itertuples():
        verdict = "the subtypes differ" if row.p_holm < LEVEL else "the subtypes were not shown to differ"
        yield Note(f"{verdict} in the outcome {row.task} ({row.test} test, {_p(row, outcomes)})")
    found = ties[ties["p_holm"] < LEVEL].sort_values("strength", ascending=False, kind="stable") if len(ties) else ties
    for row in found.itertuples():
        profile = tables["subtype_profiles"]
        detail, excess = _most_telling(profile[profile["variable"] == row.variable])
        verb = "follow" if max(row.strength, excess) >= _STRONG else "are weakly tied to"
        text = f"the subtypes {verb} “{cell(row.variable)}”: {detail} (strength {row.strength:.2f}, {_p(row, ties)})"
        if row.variable in technical:
            yield Note(f"{text}. They may reflect how the data were collected, and not the disease", "warning")
        else:
            yield Note(text)
    if len(found) and not found["variable"].isin(technical).all():
        yield Note("if such a column is a batch, a site or a platform, the subtypes may reflect it and not the disease")
    if len(others := ties[~ties.index.isin(found.index)]):
        yield Note(f"no tie was shown to {', '.join(f'“{cell(name)}”' for name in others['variable'])}")


def _p(row: Any, tests: pd.DataFrame) -> str:
    return f"p = {max(row.p_holm, 1e-300):.2g}" + (f", corrected for {len(tests)} tests" if len(tests) > 1 else "")


def _most_telling(profile: pd.DataFrame) -> tuple[str, float]:
    """The subtype that differs most from the others and, for categories, by how large a share."""
    excess = profile["value"] - profile["value_of_others"]
    if (profile["level"] == "").all():
        row = profile.loc[excess.abs().idxmax()]
        return (
            f"its median is {cell(row.value)} in subtype {row.subtype}, and {cell(row.value_of_others)} in the rest",
            0,
        )
    row = profile.loc[excess.idxmax()]
    detail = f"it is “{cell(row.level)}” for {row.value:.0%} of subtype {row.subtype}"
    return f"{detail}, and for {row.value_of_others:.0%} of the rest", excess.max()
