"""Delimited text as people save it: any separator, decimal commas, titles and comments, R's short header."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from psn import limits
from psn.errors import InputError
from psn.readers.cells import MISSING, to_numbers
from psn.readers.grid import Grid, header_row

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_LINES, _HEAD_CHARACTERS, _CHUNK_CHARACTERS = 60, 2**20, 2**21
_MOST_WORDS = 100_000
_COMMA_NUMBER, _POINT_NUMBER = re.compile(r"[-−+]?\d*,\d+([eE].?\d+)?"), re.compile(r"[-−+]?\d*\.\d+([eE].?\d+)?")
_THOUSANDS = re.compile(r"[-−+]?[1-9]\d{0,2}[,.]\d{3}")


def plain_suffix(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def text_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[Iterator[str]]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as lines:
            yield lines
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not {encoding} text ({error}). Save it as UTF-8, or set its `encoding`.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def read_delimited(lines: Iterator[str], where: str, decimal: str, *, as_text: bool) -> Grid:
    head: list[str] = []
    for line in lines:
        head += [line] if head or not line.startswith(("#", "sep=", "```")) else []
        if len(head) >= _HEAD_LINES or (len(head) > 10 and sum(map(len, head)) > _HEAD_CHARACTERS):
            break
    separator = _separator(head, where)
    rows = [next(split([line], separator), []) for line in head]
    at = header_row(rows, where)
    header, sample = rows[at], [row for row in rows[at + 1 :] if any(row)]
    if len(header) > limits.FEATURES:
        raise InputError(f"{where} has {len(header)} columns, and the limit is {limits.FEATURES}. Filter them first.")
    if sample and all(len(row) == len(header) + 1 for row in sample) and any(row[-1] for row in sample):
        header = ["", *header]  # R's write.table does not name the column of row names
    body = chain(head[at + 1 :], lines)
    if as_text:
        sample = [
            _fitted(row, len(header), where) for row in islice(split(body, separator), limits.PATIENTS + 1) if any(row)
        ]
        _require_few(len(sample), limits.PATIENTS, where)
    decimal = _decimal(sample, separator, where) if decimal == "auto" else decimal
    if as_text:
        return Grid.of_text(header, sample, decimal=decimal)
    widest = [row for row in sample if len(row) == len(header)]
    wordy = to_numbers(chain.from_iterable(widest[:3]), decimal)[1].reshape(-1, len(header)).any(axis=0)
    named = [
        at for at, name in enumerate(header[:20]) if name.casefold().endswith(("id", "symbol", "name", "chr", "batch"))
    ]
    return _read_numbers(body, header, 1 + max([0, *np.flatnonzero(wordy), *named]), separator, decimal, where)


def _separator(head: list[str], where: str) -> str:
    """The one that cuts most lines into equally many cells. A decimal comma never beats a semicolon."""
    lines = [line for line in head if line.strip()]
    for separator in "\t;,| ":
        widths = Counter(
            len(row) if '"' in line else line.count(separator) + 1
            for line in lines[-8:]
            for row in split([line if '"' in line else ""], separator)
        )
        if widths and sum(count for width, count in widths.items() if width > 1) > 0.7 * widths.total():
            return separator
    if len(lines) > 1:
        return ","  # one column, or too few rows to tell
    raise InputError(f"{where} has no patients. It needs a header and at least one row.")


def _decimal(rows: Sequence[Sequence[str]], separator: str, where: str) -> str:
    cells = [cell for row in rows for cell in row[:2000]]
    commas, points = (list(filter(form.fullmatch, cells)) for form in (_COMMA_NUMBER, _POINT_NUMBER))
    if not commas or (len(points) > len(commas) and not all(map(_THOUSANDS.fullmatch, points))):
        return "."
    if points or (separator != ";" and all(map(_THOUSANDS.fullmatch, commas))):
        raise InputError(
            f"{where}: in {(points or commas)[0]!r} the mark may separate thousands or decimals. Save the numbers "
            "without thousands separators, or set the table's `decimal`."
        )
    return ","


def _fitted(row: list[str], width: int, where: str) -> list[str]:
    if len(row) < width or any(row[width:]):
        raise InputError(
            f"{where}: the row of {row[0][:40]!r} has {len(row)} cells, and the header {width}. "
            "The file may be cut short, or a value may hold the separator without quotes."
        )
    return row[:width]


def _require_few(rows: int, limit: int, where: str) -> None:
    if rows > limit:
        raise InputError(f"{where} has more than {limit} rows, which is the limit.")


def _read_numbers(
    lines: Iterator[str], header: list[str], leading: int, separator: str, decimal: str, where: str
) -> Grid:
    grid, text = Grid(header, np.empty(0), np.empty((0, len(header) - leading)), decimal), list[list[str]]()
    for chunk, labels, block in _parsed_chunks(lines, leading, len(header) - leading, separator, decimal):
        if block is None:  # cell by cell, which also finds what is wrong
            rows = [_fitted(row, len(header), where) for row in split(chunk, separator) if any(row)]
            block, words = (
                own.reshape(len(rows), len(header) - leading)
                for own in to_numbers((cell for row in rows for cell in row[leading:]), decimal)
            )
            grid.words += [
                (len(text) + row, column, rows[row][leading + column]) for row, column in np.argwhere(words).tolist()
            ]
            if len(grid.words) > _MOST_WORDS:
                raise InputError(f"{where} is full of cells such as {grid.words[0][2]!r}, which are no numbers.")
        else:
            rows = list(split(labels, separator))
        text += [row[:leading] for row in rows]
        grid.numbers.resize((len(text), block.shape[1]), refcheck=False)  # grows in place, so no second copy exists
        grid.numbers[len(text) - len(block) :] = block
        _require_few(len(text), limits.FEATURES, where)
    grid.text = np.array(text, object).reshape(-1, leading)
    return grid


def _parsed_chunks(
    lines: Iterator[str], leading: int, width: int, separator: str, decimal: str
) -> Iterator[tuple[list[str], list[str], np.ndarray | None]]:
    """Lines, their leading text, and their numbers if those parse at once. That runs while the next lines are read."""
    mark, waiting = re.escape(separator), list[tuple[list[str], list[str], Future[np.ndarray | None]]]()
    start = re.compile(rf'(?:(?: *"(?:[^"]|"")*" *|[^"{mark}]*){mark}){{{leading}}}')
    with ThreadPoolExecutor(1) as parser:
        for chunk in chain(_chunks(lines, separator), [[]]):
            labels = [own[0] for own in map(start.match, chunk if width and leading < 100 else []) if own]
            cells = list(map(str.removeprefix, chunk, labels)) if len(labels) == len(chunk) else []
            parsing = parser.submit(_parse, cells, width, separator, decimal)
            yield from ((own, named, numbers.result()) for own, named, numbers in waiting)
            waiting = [(chunk, labels, parsing)]


def _chunks(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    chunk, size = [], 0
    for line in lines:
        if line.strip(f' \n"`{separator}'):
            chunk.append(line if line.endswith("\n") else line + "\n")
            size += len(line)
        if size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    yield from filter(None, [chunk])


def _parse(lines: list[str], width: int, separator: str, decimal: str) -> np.ndarray | None:
    """All cells as one column, which Arrow parses equally fast whatever the table's shape. None if it cannot."""
    import pyarrow
    from pyarrow import csv as arrow

    encoded = list(map(str.encode, lines))
    cells, bounds = np.frombuffer(bytearray().join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])
    marks = cells == ord(separator)
    if not lines or any(np.count_nonzero(marks[begin:end]) != width - 1 for begin, end in pairwise(bounds)):
        return None
    cells += marks.view(np.uint8) * np.uint8((ord("\n") - ord(separator)) % 256)  # several times faster than replace
    try:
        column = arrow.read_csv(
            pyarrow.BufferReader(cells.data),
            arrow.ReadOptions(block_size=2**17, column_names=["cell"]),
            arrow.ParseOptions(delimiter="\x1f", ignore_empty_lines=False),
            arrow.ConvertOptions(
                column_types={"cell": pyarrow.float64()}, null_values=list(MISSING), decimal_point=decimal
            ),
        )["cell"]
    except pyarrow.ArrowInvalid:
        return None
    return column.to_numpy().reshape(-1, width) if len(column) == len(lines) * width else None
