"""The report's account of duplicated and swapped samples: what was found, and what could not be checked."""

from typing import Any

import numpy as np
import pandas as pd

from psn.explain.cohort_checks import check_samples
from psn.explain.duplicates import find_duplicates
from psn.explain.swaps import FEWEST_PATIENTS, LEAST_POWER
from psn.results.contents import Contents


def sample_section(study: Contents) -> dict[str, Any]:
    """A store from before these checks is checked now, though its results took no account of them."""
    manifest = study.manifest
    if manifest.sample_checks:
        checks = study.store.load(manifest.sample_checks)
    else:
        layers = {name: study.layer(name) for name in manifest.layers}
        found = find_duplicates(layers)
        checks = check_samples(found.pairs, len(found.checked), list(layers), *layers.values())
    pairs, swaps, power = checks["duplicates"], checks["swaps"], checks["power"]
    return {
        "is_suspect": bool(len(pairs) or len(swaps)),
        "on_duplicates": on_duplicates(len(pairs), checks["checked"], manifest.patients, bool(manifest.sample_checks)),
        "duplicates": pairs,
        "on_swaps": on_swaps(len(swaps), power),
        "swaps": swaps,
        "power": _power_table(power),
    }


def on_duplicates(pairs: int, checked: int, patients: int, were_grouped: bool) -> str:
    if not checked:
        return "Duplicates could not be checked: there are too few patients, or too few graded values for each."
    rest = f" The other {patients - checked} have too few graded values to be checked." if checked < patients else ""
    if not pairs:
        return f"No near-duplicates were found among {checked} patients.{rest}"
    handling = (
        "Copies stay together in folds and resamples, and a test patient with a copy in training is not scored."
        if were_grouped
        else "The version of psn that made this store did not keep them together, so its scores may be too high."
    )
    return f"{pairs} pair(s) of near-duplicates were found among {checked} patients. {handling}{rest}"


def on_swaps(suspects: int, power: pd.DataFrame) -> str:
    if power.empty:
        return "Swaps could not be checked: that takes two layers."
    is_checked, names = _is_checked(power), power["first"] + " and " + power["second"]
    sentences = [f"{suspects} pair(s) of patients may be swapped, and are used as they are."] if suspects else []
    if is_checked.any():
        shares = (power["found"] / power["planted"])[is_checked]
        listed = "; ".join(f"{name} ({share:.0%})" for name, share in zip(names[is_checked], shares, strict=True))
        opening = "Checked were" if suspects else "No swap was found between"
        sentences.append(f"{opening} these layers, with the share of planted swaps that the check finds: {listed}.")
    if not is_checked.all():
        sentences.append(f"Swaps cannot be ruled out between {'; '.join(names[~is_checked])}.")
    return " ".join(sentences)


def _is_checked(power: pd.DataFrame) -> pd.Series:
    return (power["planted"] > 0) & (power["found"] >= LEAST_POWER * power["planted"])


def _power_table(power: pd.DataFrame) -> pd.DataFrame:
    too_few = f"no: under {FEWEST_PATIENTS} patients have graded values in both"
    verdict = np.select([_is_checked(power), power["planted"] > 0], ["yes", "no: the link is too weak"], too_few)
    titles = {"patients": "patients with graded values", "planted": "swaps planted", "found": "found again"}
    return power.rename(columns=titles).assign(checked=verdict)
