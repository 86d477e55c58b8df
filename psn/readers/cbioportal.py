"""A cBioPortal study folder: clinical data in a table of patients and one of samples, layers keyed by sample."""

from pathlib import Path

import pandas as pd

from psn.errors import InputError
from psn.readers.formats import read_grid
from psn.readers.grid import Grid
from psn.readers.settings import Source, TableSettings, is_path


def _table(folder: Path, kind: str) -> pd.DataFrame | None:
    for path in sorted(folder.glob(f"data_clinical_{kind}*")):
        grid = read_grid(TableSettings(path=path), str(path), as_text=True)
        table = pd.DataFrame(grid.text, columns=grid.header)
        if not {"PATIENT_ID", f"{kind.upper()}_ID"} <= set(table):
            raise InputError(f"{path} needs the column {'PATIENT_ID' if 'PATIENT_ID' not in table else 'SAMPLE_ID'}.")
        return table
    return None


def study_folder(source: Source) -> Path | None:
    """The study to which a path belongs, if any."""
    if not is_path(source):
        return None
    path = Path(source)
    folder = path if path.is_dir() else path.parent if path.name.startswith("data_") else None
    return folder if folder and any(folder.glob("data_clinical_[ps]a[tm]*")) else None


def clinical_grid(source: Source) -> Grid | None:
    """Patients' attributes, with those of each one's first sample by ID."""
    if not (folder := study_folder(source)) or not (
        Path(source).is_dir() or Path(source).name.startswith("data_clinical_")
    ):
        return None
    patients, samples = _table(folder, "patient"), _table(folder, "sample")
    if samples is not None:
        samples = samples.sort_values("SAMPLE_ID").drop_duplicates("PATIENT_ID").drop(columns="SAMPLE_ID")
        patients = (
            samples if patients is None else patients.merge(samples, "outer", "PATIENT_ID", suffixes=("", "_SAMPLE"))
        )
    assert patients is not None
    return Grid.of_frame(patients.set_index("PATIENT_ID"), as_text=True, patients="rows")


def patients_of_samples(source: Source) -> dict[str, str]:
    samples = _table(folder, "sample") if (folder := study_folder(source)) else None
    return {} if samples is None else dict(zip(samples["SAMPLE_ID"], samples["PATIENT_ID"], strict=True))
