"""psn's two parsers beside one call of Arrow or pandas, on 15 million simulated numbers in several shapes. Linux only.

A cell holds the wall-clock seconds, and the peak memory above the imports in multiples of the array. Every reader runs
in a fresh process and returns labels and one array. "Layer" is psn as it is used: it also checks and sorts both axes.
"""

import gzip
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import csv as arrow

from psn.readers import chunks
from psn.readers.cells import MISSING
from psn.readers.delimited import read_delimited, text_lines
from psn.readers.layers import LayerFile
from psn.readers.settings import TableSettings

SHAPES = [(250, 60_000), (3_900, 3_900), (15_000, 1_000), (30_000, 500), (300_000, 50)]
GZIPPED = [(250, 60_000), (3_900, 3_900), (30_000, 500)]


def psn_parser(path, wide_from):
    chunks._WIDE = wide_from
    with text_lines(path) as lines:
        grid = read_delimited(lines, str(path), "auto", as_text=False)
    return grid.text, grid.numbers


def psn_layer(path, width):
    file = LayerFile(TableSettings(path=path), "")
    table = file.read(file.orientation(["P1", "P2"])).values
    return table.index, table.to_numpy()


def arrow_options(width, block_size):
    types = {"name": pyarrow.string()} | {f"G{at}": pyarrow.float64() for at in range(width)}
    return (
        arrow.ReadOptions(block_size=block_size),
        arrow.ParseOptions(delimiter="\t"),
        arrow.ConvertOptions(column_types=types, null_values=list(MISSING)),
    )


def arrow_whole(path, width):
    """Blocks of 16 MB, which are faster than the default 1 MB."""
    table = arrow.read_csv(path, *arrow_options(width, 2**24))
    numbers = np.empty((len(table), width), order="F")
    for at in range(width):
        numbers[:, at] = table[at + 1].to_numpy()
    return table[0].to_pylist(), numbers


def arrow_streamed(path, width):
    labels, numbers = [], np.empty((0, width))
    for batch in arrow.open_csv(path, *arrow_options(width, 2**22)):
        labels += batch[0].to_pylist()
        numbers.resize((len(labels), width), refcheck=False)
        numbers[-len(batch) :] = batch.remove_column(0).to_tensor(null_to_nan=True).to_numpy()
    return labels, numbers


def pandas_whole(path, width):
    table = pd.read_csv(path, sep="\t", index_col=0)
    return table.index, table.to_numpy()


READERS = {
    "psn, wide": lambda path, width: psn_parser(path, 0),
    "psn, tall": lambda path, width: psn_parser(path, width + 1),
    "Arrow `read_csv`": arrow_whole,
    "Arrow `open_csv`": arrow_streamed,
    "pandas": pandas_whole,
    "Layer": psn_layer,
}


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def measure(reader, path, width):
    before, start = peak_bytes(), time.perf_counter()
    _, numbers = READERS[reader](Path(path), int(width))
    print(time.perf_counter() - start, (peak_bytes() - before) / numbers.nbytes)


def compare(name, path, width):
    """Readers take turns, and the fastest of three runs counts. One that takes over 3 s runs once."""
    runs = {reader: [] for reader in READERS if reader != "psn, tall" or width < 10_000}  # far too slow beyond
    for _ in range(3):
        for reader, done in runs.items():
            if not done or done[0][0] < 3:
                output = subprocess.check_output([sys.executable, __file__, reader, path, str(width)])
                done.append(tuple(map(float, output.split())))
    cells = ["{:.2f} ({:.1f}×)".format(*min(runs[reader])) if reader in runs else "" for reader in READERS]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def main(scratch):
    random = np.random.default_rng(0)
    cells = random.normal(8, 2, 200_000).round(4).astype(str).astype(object)
    print("| Rows × columns |", " | ".join(READERS), "|\n" + "|---" * (1 + len(READERS)) + "|")
    for height, width in SHAPES:
        with (scratch / "t.tsv").open("w") as file:
            print("name", *map("G{}".format, range(width)), sep="\t", file=file)
            file.writelines("\t".join([f"P{at}", *random.choice(cells, width)]) + "\n" for at in range(height))
        compare(f"{height:,} × {width:,}", scratch / "t.tsv", width)
        if (height, width) in GZIPPED:
            (scratch / "t.tsv.gz").write_bytes(gzip.compress((scratch / "t.tsv").read_bytes(), 1))
            compare("the same, gzipped", scratch / "t.tsv.gz", width)


if sys.argv[1:]:
    measure(*sys.argv[1:])
else:
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
