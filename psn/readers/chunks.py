"""The rows of a delimited table, parsed by Arrow a chunk of lines at a time.

Chunks bound the memory, and confine the slow search for a bad cell to the lines around it.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise

import numpy as np

from psn.readers.cells import MISSING

Parsed = tuple[np.ndarray, np.ndarray]  # the leading columns as text, and the others as numbers

_CHUNK_CHARACTERS = 2**21
_WIDE = 1000  # columns of numbers; benchmarks/bench_reading.py shows where the two parsers cross
_MOST_LABEL_COLUMNS = 99


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each row's cells, unquoted and trimmed."""
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def parse_chunks(
    lines: Iterator[str], leading: int, width: int, separator: str, decimal: str
) -> Iterator[tuple[list[str], Parsed | None]]:
    """Each chunk's lines, with their `leading` labels and `width` numbers, or with None if they need a closer look."""
    import pyarrow

    # Quoted decimal commas between commas end up cell by cell at any width, so that they are rounded alike.
    parser = _parse_tall if width < _WIDE and decimal != separator else _parse_wide

    def parse(chunk: list[str]) -> Parsed | None:
        if not width or leading > _MOST_LABEL_COLUMNS:
            return None
        try:
            return parser(chunk, leading, width, separator, decimal)
        except pyarrow.ArrowInvalid:
            return None

    with ThreadPoolExecutor(1) as thread:
        jobs = ((chunk, thread.submit(parse, chunk)) for chunk in _chunks(lines, separator))
        # Looking one job ahead reads and decompresses the next chunk while this one is parsed.
        for (chunk, job), _ in pairwise(chain(jobs, [([], Future())])):
            yield chunk, job.result()


def _chunks(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    """Lists of lines that end in a newline. Empty rows and Markdown fences are left out."""
    chunk, size, filler = [], 0, f' \n"`{separator}'
    for line in lines:
        if line.strip(filler):
            chunk.append(line if line.endswith("\n") else line + "\n")
            size += len(line)
        if size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _parse_tall(lines: list[str], leading: int, width: int, separator: str, decimal: str) -> Parsed | None:
    """Parse the lines as the table that they are."""
    import pyarrow
    from pyarrow import csv as arrow

    text = "".join(["\n", *lines]).encode()  # after an empty line, Arrow drops no byte-order mark from a label
    if b'"' in text and (b' "' in text or b'" ' in text):  # Arrow has no option to skip spaces around quotes
        return _parse_wide(lines, leading, width, separator, decimal)
    types = {str(at): pyarrow.string() if at < leading else pyarrow.float64() for at in range(leading + width)}
    (table,) = arrow.read_csv(
        pyarrow.BufferReader(text),
        arrow.ReadOptions(use_threads=False, block_size=len(text), column_names=list(types)),
        arrow.ParseOptions(delimiter=separator),
        arrow.ConvertOptions(column_types=types, null_values=list(MISSING), decimal_point=decimal),
    ).to_batches()
    labels = [label.strip() for at in range(leading) for label in table[at].to_pylist()]
    if len(table) != len(lines) or '"' in "".join(labels):  # a label spans lines, or holds a quote
        return _parse_wide(lines, leading, width, separator, decimal)
    numbers = table.select(range(leading, leading + width)).to_tensor(null_to_nan=True).to_numpy()
    return np.array(labels, object).reshape(leading, -1).T, numbers


def _parse_wide(lines: list[str], leading: int, width: int, separator: str, decimal: str) -> Parsed | None:
    """Cut off the labels and parse all the numbers as one column, which avoids Arrow's cost per column and chunk."""
    import pyarrow
    from pyarrow import csv as arrow

    mark = re.escape(separator)
    label_cells = re.compile(rf'(?:(?: *"(?:[^"]|"")*" *|[^"{mark}]*){mark}){{{leading}}}')
    labels = [match[0] for match in map(label_cells.match, lines) if match]
    if len(labels) != len(lines):
        return None
    rows = [line.removeprefix(label).encode() for line, label in zip(lines, labels, strict=True)]
    text, bounds = np.frombuffer(bytearray().join(rows), np.uint8), np.cumsum([0, *map(len, rows)])
    is_separator = text == ord(separator)
    if any(np.count_nonzero(is_separator[begin:end]) != width - 1 for begin, end in pairwise(bounds)):
        return None
    # Separators become newlines, several times faster than by bytes.replace.
    text += is_separator.view(np.uint8) * np.uint8((ord("\n") - ord(separator)) % 256)
    column = arrow.read_csv(
        pyarrow.BufferReader(text.data),
        arrow.ReadOptions(block_size=2**17, column_names=["cell"]),
        arrow.ParseOptions(delimiter="\x1f", ignore_empty_lines=False),
        arrow.ConvertOptions(
            column_types={"cell": pyarrow.float64()}, null_values=list(MISSING), decimal_point=decimal
        ),
    )["cell"]
    if len(column) != len(lines) * width:
        return None
    return np.array([row[:leading] for row in split(labels, separator)], object), column.to_numpy().reshape(-1, width)
