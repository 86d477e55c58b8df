"""Which specimen a label stands for, and the one specimen that stands for a patient in every table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from psn.errors import InputError, examples

_BARCODE = re.compile(r"(TCGA[-._]\w\w[-._]\w{4}|TARGET[-._]\d\d[-._]\w{6})[-._](\d\d)(?:[A-Z]?$|[A-Z]?[-._])", re.I)
_PRIMARY_CODES, _NORMAL_CODES = (1, 3, 9), range(10, 30)  # the GDC's table of sample types; 20 to 29 are controls


class Sample(NamedTuple):
    donor: str
    name: str  # aliquots of one sample share it
    is_normal: bool = False
    is_primary: bool = True
    study_id: str = ""  # what the table's label becomes in the study


def of_barcode(label: str) -> Sample | None:
    """The sample that a TCGA or TARGET barcode names, also with R's dots."""
    if not (found := _BARCODE.match(label)):
        return None
    donor, code = re.sub("[._]", "-", found[1].upper()), int(found[2])
    return Sample(donor, f"{donor}-{found[2]}", code in _NORMAL_CODES, code in _PRIMARY_CODES)


def described(donor: str, name: str, kind: str) -> Sample:
    """A sample from a table's row. `kind` is its type in words, such as "Solid Tissue Normal"."""
    if coded := of_barcode(name):
        return coded._replace(donor=donor)
    kind = kind.casefold()
    return Sample(donor, name, bool(re.search(r"\bnormal\b(?!-like)", kind)), not re.search("metast|recur|relap", kind))


class SampleChoice:
    """One sample per patient: a tumour before normal tissue, a primary before others, then the one in most layers.

    Parameters
    ----------
    layers, clinical
        Each table's samples, with None for a label that names none.
    per_donor
        Also choose between a donor's samples that have different IDs in the study, and so would count as two patients.
    """

    def __init__(
        self, layers: Iterable[Sequence[Sample | None]], clinical: Sequence[Sample | None] = (), *, per_donor: bool
    ) -> None:
        self.per_donor = per_donor
        measured = Counter(sample for layer in layers for sample in set(layer) if sample)
        listed = {sample for sample in clinical if sample}

        def rank(sample: Sample) -> tuple[bool, bool, bool, bool, int, Sample]:
            unusable = sample.is_normal, sample not in measured, sample not in listed
            return *unusable, not sample.is_primary, -measured[sample], sample

        self.chosen = {self._owner(sample): sample for sample in sorted({*measured, *listed}, key=rank, reverse=True)}

    def _owner(self, sample: Sample) -> str:
        return sample.donor if self.per_donor else sample.study_id

    def keeps(self, sample: Sample | None) -> bool:
        if sample is None:
            return True
        chosen = self.chosen.get(self._owner(sample), sample)
        return (chosen.name, chosen.study_id) == (sample.name, sample.study_id)

    def for_clinical(self, samples: Sequence[Sample | None]) -> "SampleChoice":
        """A patient whose chosen sample has no clinical row keeps another row, since it holds the outcome."""
        choice = SampleChoice([], samples, per_donor=self.per_donor)
        listed = {(sample.name, sample.study_id) for sample in samples if sample}
        choice.chosen |= {owner: own for owner, own in self.chosen.items() if (own.name, own.study_id) in listed}
        return choice


def select(
    labels: Sequence[str], samples: Sequence[Sample | None], choice: SampleChoice | None, normals: bool, where: str
) -> tuple[np.ndarray, list[str]]:
    """The positions of the labels to keep, and notes on the others."""
    is_normal = np.array([bool(sample and sample.is_normal and not normals) for sample in samples], bool)
    is_spare = np.array([choice is not None and not choice.keeps(sample) for sample in samples], bool) & ~is_normal
    if len(labels) and is_normal.all():
        raise InputError(
            f"{where} holds only normal tissue or controls, such as {examples(labels, 3)}, and no tumour. "
            "To use them, set the table's `normals: true`."
        )
    if len(labels) and (is_normal | is_spare).all():
        raise InputError(
            f"{where} holds none of the samples that stand for its patients in the other tables: it has "
            f"{examples(labels, 3)}. Give all tables the same `ids`, or name the clinical table's `group`."
        )
    reasons = {
        "samples of normal tissue or controls": is_normal,
        "samples of patients for whom another sample stands": is_spare,
    }
    notes = [f"left out {found.sum()} {why}" for why, found in reasons.items() if found.any()]
    return np.flatnonzero(~is_normal & ~is_spare), notes
