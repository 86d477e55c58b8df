"""Whether subtypes matter: their outcomes, and their ties to clinical columns. Any cohort with subtypes will do."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from psn.errors import InputError
from psn.explain.cohort_checks import as_amounts
from psn.measures.agreement import cross_table
from psn.measures.multiplicity import holm
from psn.measures.permutation import cramers_v, independence_test, mean_test
from psn.outcomes import Outcome
from psn.prepare.encoding import Encoder

_TEST = ["test", "patients", "statistic", "p"]
_MOST_LEVELS = 12  # of a column, in the table of profiles


def relevance_tables(
    subtypes: pd.Series,
    outcomes: Mapping[str, Outcome],
    clinical: pd.DataFrame,
    *,
    adjust_for: Mapping[str, Sequence[str]] | None = None,
    categorical: Collection[str] = (),
    groups: pd.Series | None = None,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """Test subtypes, which must not have been found from these outcomes or columns.

    Parameters
    ----------
    subtypes
        By patient ID, with a gap for a patient who has none.
    outcomes
        By task. Each supplies its own test, curve and effects.
    clinical
        The columns to test against, by patient ID.
    adjust_for
        By task, the columns that its effects are adjusted for.
    categorical
        The columns whose numbers are codes.
    groups
        Each patient's person. Only a person's first specimen counts, since the tests take patients as independent.

    Returns
    -------
    Those of `subtype_outcomes`, `subtype_curves`, `subtype_effects`, `subtype_associations` and `subtype_profiles` that
    have rows. `p_holm` is corrected for the rows of its table.
    """
    subtypes = subtypes.dropna().astype(int)
    clinical = clinical.reindex(subtypes.index)

    def independent(patients: pd.Index) -> pd.Index:
        patients = patients[patients.isin(subtypes.index)]
        return patients if groups is None else patients[~groups[patients].duplicated().to_numpy()]

    tests, curves, effects, associations, profiles = [], [], [], [], []
    for task, whole in outcomes.items():
        outcome = whole.among(independent(whole.patients))
        names, labels = np.unique(subtypes[outcome.patients], return_inverse=True)
        if len(names) > 1:
            test = outcome.test_between(labels, seed) or mean_test(outcome.residuals, labels, seed)
            tests.append([task, test.name, len(labels), test.statistic, test.p])
            curves += [_led_by(table, task=task, subtype=name) for name, table in _curves(outcome, subtypes)]
            covariates = clinical[list((adjust_for or {}).get(task, []))]
            effects += [_led_by(table, task=task) for table in _effects(outcome, subtypes, covariates, categorical)]
    for name, column in clinical.items():
        column = column[independent(column.dropna().index)]
        if column.nunique() > 1 and subtypes[column.index].nunique() > 1:
            amounts = None if name in categorical else as_amounts(column)
            own = subtypes[column.index]
            row, profile = _of_categories(column, own, seed) if amounts is None else _of_amounts(amounts, own)
            associations.append([name, *row])
            profiles.append(_led_by(profile, variable=name))
    tables = {
        "subtype_outcomes": _corrected(pd.DataFrame(tests, columns=["task", *_TEST])),
        "subtype_associations": _corrected(pd.DataFrame(associations, columns=["variable", "strength", *_TEST])),
    }
    stacks = {"subtype_curves": curves, "subtype_effects": effects, "subtype_profiles": profiles}
    tables |= {name: pd.concat(parts, ignore_index=True) for name, parts in stacks.items() if parts}
    return {name: table for name, table in tables.items() if len(table)}


def presence_columns(layers: Mapping[str, pd.DataFrame], patients: pd.Index) -> pd.DataFrame:
    """Who has which layer, as columns for `relevance_tables`."""
    holders = {name: table.index[table.notna().any(axis=1)] for name, table in layers.items()}
    columns = {f"has {name}": np.where(patients.isin(who), "yes", "no") for name, who in holders.items()}
    return pd.DataFrame(columns, patients, dtype=object)


def _led_by(table: pd.DataFrame, **front: Any) -> pd.DataFrame:
    return table.assign(**front)[[*front, *table]]


def _corrected(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.assign(p_holm=holm(np.array(tests["p"], float)))


def _curves(outcome: Outcome, subtypes: pd.Series) -> Iterator[tuple[int, pd.DataFrame]]:
    for name, members in subtypes[outcome.patients].groupby(subtypes):
        if (curve := outcome.among(members.index).curve()) is not None:
            yield name, curve


def _effects(
    outcome: Outcome, subtypes: pd.Series, covariates: pd.DataFrame, categorical: Collection[str]
) -> Iterator[pd.DataFrame]:
    """Of each subtype against the first: alone, and then among the patients whose covariates are all known."""
    designs = {"": pd.DataFrame(index=outcome.patients)}
    if len(covariates.columns) and len(complete := covariates.loc[outcome.patients].dropna().astype(str)):
        with suppress(InputError):  # a column that no model can read, which `psn run` refuses and `psn build` allows
            designs[";".join(complete)] = Encoder().fit(complete, "covariates", categorical).transform(complete)[0]
    for adjusted_for, design in designs.items():
        known = outcome.among(design.dropna().index)
        names, labels = np.unique(subtypes[known.patients], return_inverse=True)
        if len(names) > 1 and (found := known.effects(labels, design.loc[known.patients].to_numpy(float))) is not None:
            yield _led_by(found, subtype=names[1:], against=names[0], adjusted_for=adjusted_for, patients=len(labels))


def _of_categories(column: pd.Series, subtypes: pd.Series, seed: int) -> tuple[list[Any], pd.DataFrame]:
    (rows, names), (columns, levels) = pd.factorize(subtypes, sort=True), pd.factorize(column.astype(str), sort=True)
    counts = cross_table(rows, columns)
    test, sizes = independence_test(counts, seed), counts.sum(axis=1, keepdims=True)
    shares, elsewhere = counts / sizes, (counts.sum(axis=0) - counts) / (sizes.sum() - sizes)
    profile = pd.DataFrame(
        {
            "subtype": np.repeat(names, len(levels)),
            "level": np.tile(levels, len(names)),
            "patients": counts.ravel(),
            "value": shares.ravel(),
            "value_of_others": elsewhere.ravel(),
        }
    )
    commonest = profile.sort_values("patients", ascending=False, kind="stable").groupby("subtype").head(_MOST_LEVELS)
    return [cramers_v(counts), test.name, len(column), test.statistic, test.p], commonest.sort_index()


def _of_amounts(amounts: pd.Series, subtypes: pd.Series) -> tuple[list[Any], pd.DataFrame]:
    """The strength is the correlation ratio of the ranks, less what chance gives."""
    names = np.unique(subtypes)
    parts = [amounts[subtypes == name] for name in names]
    statistic, p = stats.kruskal(*parts)
    strength = np.sqrt(max(statistic - len(names) + 1, 0) / max(len(amounts) - len(names), 1))
    rows = [
        [name, "", len(part), part.median(), amounts[subtypes != name].median()]
        for name, part in zip(names, parts, strict=True)
    ]
    profile = pd.DataFrame(rows, columns=["subtype", "level", "patients", "value", "value_of_others"])
    return [strength, "Kruskal–Wallis", len(amounts), statistic, p], profile
