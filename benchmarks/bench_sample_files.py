"""A layer of 1,000 per-sample files of 60,000 simulated counts, beside a pandas loop over the same two columns."""

from timing import header, report, timed  # isort: skip

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from psn.readers.layers import LayerFile
from psn.readers.settings import TableSettings

FILES, GENES, DISTINCT = 1000, 60_000, 5


def write(folder, gdc):
    """Most files are links to a few, which spares the disk."""
    random, names = np.random.default_rng(0), [f"ENSG{at:011}.5" for at in range(GENES)]
    for at in range(FILES):
        if at >= DISTINCT:
            (folder / f"S{at:04}.tsv").hardlink_to(folder / f"S{at % DISTINCT:04}.tsv")
            continue
        counts = random.lognormal(3, 3, GENES).astype(int)
        table = pd.DataFrame(
            {"gene_id": names, "gene_name": "ABCD1", "gene_type": "protein_coding", "unstranded": counts}
        )
        table = table.assign(stranded_first=counts // 2, stranded_second=counts // 2)
        table = table.assign(**dict.fromkeys(["tpm", "fpkm", "fpkm_uq"], (counts / 37).round(4)))
        (table if gdc else table.iloc[:, [0, 3]]).to_csv(folder / f"S{at:04}.tsv", sep="\t", index=False, header=gdc)


def with_pandas(folder, gdc):
    options = {"usecols": [0, 3]} if gdc else {"header": None}
    columns = {
        file.stem: pd.read_csv(file, sep="\t", index_col=0, **options).iloc[:, 0] for file in sorted(folder.iterdir())
    }
    return pd.concat(columns, axis=1).T


if __name__ == "__main__":
    header()
    for name, gdc in (("GDC STAR", True), ("HTSeq", False)):
        with tempfile.TemporaryDirectory() as scratch:
            write(folder := Path(scratch), gdc)
            theirs, expected = timed(lambda: with_pandas(folder, gdc), 1)
            ours, layer = timed(lambda: LayerFile(TableSettings(path=folder), "").read("columns"), 1)
            report(name, "pandas", theirs, ours, 2, f"equal: {np.array_equal(layer.values, expected)}")
            del expected, layer
