"""A layer's source becomes a grid, by the reader of its kind and with what its study says about it."""

from pathlib import Path

import pandas as pd

from psn.errors import InputError
from psn.readers import cbioportal, listings, mutations, sample_files
from psn.readers.delimited import plain_suffix
from psn.readers.formats import BINARY_SUFFIXES, read_grid
from psn.readers.grid import Grid
from psn.readers.panels import Panels
from psn.readers.samples import of_barcode
from psn.readers.settings import TableSettings, is_path


def open_layer(table: TableSettings, where: str) -> tuple[Grid, Panels | None]:
    """The grid, and the gene panels if a 0 in it means that nothing was found."""
    path = Path(table.path) if is_path(table.path) else None
    if path and (
        path.is_dir() or sample_files.is_pattern(path) or (path.exists() and sample_files.is_one_sample(table))
    ):
        grid = sample_files.read(table, where)
        return grid, Panels({}, {}) if grid.sparse else None
    study = cbioportal.study_of(table.path, table.encoding)
    grid, profile = _read(table, path, study, where)
    if study:
        grid.samples = study.samples
    if not path:
        return grid, Panels({}, {}) if grid.sparse else None
    # A new patient's file has its panel matrix beside it, but no study.
    beside = study or cbioportal.Study(path.parent, table.encoding)
    if profile == "mutations":
        return grid, beside.panels(path, profile)
    meta = beside.meta_of(path)
    is_calls = meta.get("datatype", "").startswith("DISCRETE") if meta else path.name.lower().startswith("data_cna.")
    return grid, beside.panels(path, "cna") if is_calls or table.gene_panels else None


def _read(table: TableSettings, path: Path | None, study: cbioportal.Study | None, where: str) -> tuple[Grid, str]:
    """The grid, and whether it holds `mutations` or other `values`."""
    grid = listing = None
    if path and path.is_file() and plain_suffix(path) not in BINARY_SUFFIXES:
        listing = listings.of_file(path, table.encoding)
    elif isinstance(table.path, pd.DataFrame) and listings.is_long(list(map(str, table.path.columns[:1000]))):
        listing = listings.of_grid(Grid.of_frame(table.path, as_text=False))
    else:
        listing = listings.of_grid(grid := read_grid(table, where, as_text=False))
    if listing and mutations.is_mutations(listing):
        rows, sequenced = mutations.read_rows(listing), mutations.sequenced_samples(listing)
        if study:
            sequenced += study.case_list("sequenced")
            # A TCGA study lists samples, and its MAF may name their aliquots.
            aliquots = {name: found.name for name in rows["sample"].unique() if (found := of_barcode(name))}
            known = {name: own for name, own in aliquots.items() if own in study.samples and name not in study.samples}
            rows["sample"] = rows["sample"].map(lambda name: known.get(name, name))
        return mutations.calls(rows, sequenced, table, where), "mutations"
    meta = study.meta_of(path) if study and path else {}
    named_so = path and path.exists() and (".maf" in path.suffixes or path.name.startswith("data_mutations"))
    if named_so or meta.get("datatype") == "MAF" or (listing and "Tumor_Sample_Barcode" in listing.header):
        raise InputError(
            f"{where}: a table of mutations needs the columns 'Hugo_Symbol', 'Tumor_Sample_Barcode' and "
            "'Variant_Classification'."
        )
    if listing and (pivoted := listings.read_values(listing, table, where, study.case_list("cna") if study else [])):
        return pivoted, "values"
    return grid or read_grid(table, where, as_text=False), "values"
