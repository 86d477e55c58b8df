"""What a validation says of the new cohort's inputs, and when they are too unlike the model's to go on."""

from collections.abc import Iterator

import pandas as pd

from psn.analyses.locked import Applied, LockedModel
from psn.errors import InputError, examples
from psn.explain.shifts import MISSING, SHIFTED
from psn.notes import Note

_LEAST_SHARE = 0.1  # of a layer's features, or of its weight in the model
_FLAGS = {
    "batch_shift": "are as a batch unlike the training patients in {}. Only their ranking is scored: probabilities, "
    "labels, times and all that rests on them are withheld. If they were measured on another scale, use --adapt",
    "ranked_in_batch": "have {} on another scale, so their ranking uses each feature's order within this cohort",
    "adapted": "had {} mapped onto the training distribution, which assumes a similar mix of patients",
    "other_scale": "seem to have {} in another unit or on another scale, so it is not used for them",
    "out_of_range": "have {} far outside the training range, so it is not used for them",
    "unseen_category": "have a value of {} that training did not have, which counts as a gap",
    "unseen_batch": "are from a batch of {} that ComBat does not know, and are not corrected",
}


def with_layers(applied: Applied) -> pd.Index:
    """The patients for whom any layer was given, usable or not."""
    holders = [table.index[table.notna().any(axis=1)] for table in applied.layers.values()]
    return applied.predictions.index[:0].append(holders).unique()


def _flag_counts(applied: Applied) -> pd.Series:
    return applied.predictions["flags"].str.split(";").explode().value_counts(sort=False)


def _features(applied: Applied) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in applied.layers:
        yield name, applied.inputs[applied.inputs["input"] == name]


def check_overlap(applied: Applied) -> None:
    """With next to nothing of any layer, the scores would be those of the covariates and of imputed values."""
    found, is_enough = [], False
    for name, rows in _features(applied):
        present = rows[rows["status"] != MISSING]
        is_enough |= max(len(present) / len(rows), present["weight"].sum()) >= _LEAST_SHARE
        found.append(
            f"{len(present)} of the {len(rows)} features of {name} ({present['weight'].sum():.0%} of its weight)"
        )
    if not is_enough:
        raise InputError(
            f"The cohort shares too little with the model: {', and '.join(found)}. It takes {_LEAST_SHARE:.0%} of one "
            "layer. Name the features as in training, or train a model on those that both cohorts have."
        )
    if (applied.predictions["layers_used"] == "").all():
        flags = [flag for flag in _flag_counts(applied).index if flag.partition(":")[2] in applied.layers]
        raise InputError(
            f"The cohort shares too little with the model, which can use no patient's {examples(applied.layers)}"
            f"{f' (flagged {examples(flags)})' if flags else ''}. Give layers that it reads, on the scale of training."
        )


def usable_covariates(applied: Applied, covariates: list[str]) -> list[str]:
    """Those that the model could read for anyone."""
    lacking = applied.inputs.query("input == 'clinical'").set_index("feature")["share_missing"]
    unused = _flag_counts(applied).reindex([f"other_scale:{name}" for name in covariates], fill_value=0)
    shares = lacking[covariates].to_numpy() + unused.to_numpy() / len(applied.predictions)
    return [name for name, share in zip(covariates, shares, strict=True) if share < 1 - 1e-9]


def input_notes(model: LockedModel, applied: Applied) -> list[Note]:
    warnings, remarks, named = [], [], list[str]()
    for reason, patients in applied.in_training.items():
        if len(patients := patients.difference(named)):
            named += list(patients)
            warnings.append(
                f"{len(patients)} patients are not external, and are not scored ({reason}): {examples(patients)}"
            )
    if absent := [name for name in model.layers if name not in applied.layers]:
        warnings.append(f"the cohort lacks the model's layers {examples(absent, 10)}")
    for name, rows in _features(applied):
        rows = rows.sort_values("weight", ascending=False, kind="stable")
        if len(missing := rows[rows["status"] == MISSING]):
            warnings.append(
                f"{len(missing)} of the {len(rows)} features of {name} are missing, with "
                f"{missing['weight'].sum():.0%} of its weight in the model: {examples(missing['feature'])}"
            )
        if len(shifted := rows[rows["status"] == SHIFTED]):
            remarks.append(
                f"as they were read, {len(shifted)} features of {name} are shifted by over a standard deviation: "
                f"{examples(shifted['feature'])}"
            )
    covariates = applied.inputs.query("input == 'clinical'")
    if len(missing := covariates.loc[covariates["status"] == MISSING, "feature"]):
        warnings.append(
            f"the covariates {examples(missing, 10)} are missing or coded otherwise for most patients, which weakens "
            "the model and its clinical baseline. If a column has another name, give --column STORED=THEIRS"
        )
    for row in covariates[covariates["status"] == SHIFTED].itertuples():
        remarks.append(f"the covariate {row.feature} is shifted by {row.shift:+.1f} training standard deviations")
    for flag, count in _flag_counts(applied).items():
        kind, _, subject = flag.partition(":")
        if kind in _FLAGS:
            warnings.append(f"{count} patients {_FLAGS[kind].format(subject)} ({kind})")
    return [*(Note(text, "warning") for text in warnings), *map(Note, remarks)]
