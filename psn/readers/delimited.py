"""Delimited text as people save it: any separator, decimal commas, titles and comments, R's short header."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from psn import limits
from psn.errors import InputError
from psn.readers.cells import FEATURE_HEADINGS, PATIENT_HEADINGS, fold, to_numbers
from psn.readers.chunks import parse_chunks, split
from psn.readers.grid import Grid, header_row

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_LINES, _HEAD_CHARACTERS = 60, 2**20
_MOST_WORDS = 100_000
_COMMA_NUMBER, _POINT_NUMBER = re.compile(r"[-−+]?\d*,\d+([eE].?\d+)?"), re.compile(r"[-−+]?\d*\.\d+([eE].?\d+)?")
_BOTH_MARKS = re.compile(r"[-−+]?\d{1,3}(,\d{3})+\.\d+")
_THOUSANDS = re.compile(r"[-−+]?[1-9]\d{0,2}[,.]\d{3}")


def plain_suffix(path: Path) -> str:
    """The format's suffix, whether or not the file is compressed: `.tsv` for `genes.TSV.gz`."""
    return Path(path.stem if path.suffix.lower() in OPENERS else path).suffix.lower()


@contextmanager
def text_lines(path: Path, encoding: str = "utf-8-sig", errors: str = "strict") -> Iterator[Iterator[str]]:
    """The decompressed and decoded lines of a file. A failure while they are read becomes an `InputError`."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding, errors=errors) as lines:
            yield lines
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not {encoding} text ({error}). Save it as UTF-8, or set its `encoding`.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_delimited(lines: Iterator[str], where: str, decimal: str, *, as_text: bool) -> Grid:
    """Read a table, finding its separator, header and decimal mark from the first lines.

    `where` names the file in messages. With `as_text` every cell stays text. Otherwise only the leading columns do, up
    to the last one that holds text or is headed like an identifier.
    """
    head: list[str] = []
    comments: list[str] = []
    for line in lines:
        (head if head or not line.startswith(("#", "sep=", "```")) else comments).append(line)
        if len(head) >= _HEAD_LINES or (len(head) > 10 and sum(map(len, head)) > _HEAD_CHARACTERS):
            break
    separator = _separator(head, where)
    rows = [next(split([line], separator), []) for line in head]
    if comments and _is_header(marked := next(split([comments[-1].removeprefix("#")], separator), []), rows[0]):
        head, rows = [comments.pop(), *head], [marked, *rows]
    at = header_row(rows, where)
    header, sample = rows[at], [row for row in rows[at + 1 :] if any(row)]
    if len(header) > limits.FEATURES:
        raise InputError(f"{where} has {len(header)} columns, and the limit is {limits.FEATURES}. Filter them first.")
    if sample and all(len(row) == len(header) + 1 for row in sample) and any(row[-1] for row in sample):
        header = ["", *header]  # R's write.table does not name the column of row names
    body = chain(head[at + 1 :], lines)
    if as_text:
        found = whole_rows(body, separator, len(header), where, len(comments) + at + 2)
        sample = [_checked_row(row, len(header), where) for row in islice(found, limits.PATIENTS + 1) if any(row)]
        _check_row_limit(len(sample), limits.PATIENTS, where)
    decimal = decimal_mark(sample, separator, where) if decimal == "auto" else decimal
    if as_text:
        return Grid.of_text(header, sample, decimal=decimal)
    complete = [row for row in sample if len(row) == len(header)]
    has_text = to_numbers(chain.from_iterable(complete[:3]), decimal)[1].reshape(-1, len(header)).any(axis=0)
    id_columns = [
        at for at, name in enumerate(header[:20]) if name.casefold().endswith(("id", "symbol", "name", "chr", "batch"))
    ]
    leading = 1 + max([0, *np.flatnonzero(has_text).tolist(), *id_columns])
    return _read_numbers(body, header, leading, separator, decimal, where)


def _is_header(comment: list[str], below: list[str]) -> bool:
    """Whether the last comment names the columns, as `#OTU ID` does, so that the row below it is data."""
    headings = {*PATIENT_HEADINGS, *FEATURE_HEADINGS}
    if len(comment) != len(below) or len(set(comment) - {""}) < max(len(below), 2) or fold(below[0]) in {*headings, ""}:
        return False
    return fold(comment[0]) in headings or not np.isnan(to_numbers(below[1:50])[0]).all()


def whole_rows(
    lines: Iterable[str], separator: str, width: int, where: str, first: int | None = None
) -> Iterator[list[str]]:
    """Each row's cells. An error where a stray quotation mark would swallow rows. `first` numbers the first line."""
    taken: list[str] = []  # the lines of the row that is being read

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    def stray_quote() -> InputError:
        return InputError(
            f"{where}{'' if first is None else f', line {first}'}: a quotation mark opens in the row "
            f"{taken[0][:40].strip()!r} and does not close there, which hides the rows after it. Remove or close it."
        )

    try:
        for row in split(noted(), separator):
            if len(taken) > 1:
                rows_within = sum(line.count(separator) == width - 1 > 0 for line in taken)
                if rows_within > 1 or ("".join(taken).count('"') % 2 and "".join(taken[1:]).strip()):
                    raise stray_quote()
            first = None if first is None else first + len(taken)
            taken.clear()
            yield row
    except csv.Error:
        if len(taken) > 1:
            raise stray_quote() from None
        raise


def _separator(head: list[str], where: str) -> str:
    """The first separator that splits most lines. The semicolon is tried before the comma, which may mark decimals."""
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


def decimal_mark(rows: Sequence[Sequence[str]], separator: str, where: str) -> str:
    """The decimal mark that the rows use. An error if it might as well separate thousands."""
    cells = [cell for row in rows for cell in row[:2000]]
    commas, points = (list(filter(form.fullmatch, cells)) for form in (_COMMA_NUMBER, _POINT_NUMBER))
    if not commas or (len(points) > len(commas) and not all(map(_THOUSANDS.fullmatch, points))):
        return "."
    if all(map(_THOUSANDS.fullmatch, commas)) and any(map(_BOTH_MARKS.fullmatch, cells)):
        return "."
    if points or (separator != ";" and all(map(_THOUSANDS.fullmatch, commas))):
        raise InputError(
            f"{where}: in {(points or commas)[0]!r} the mark may separate thousands or decimals. Save the numbers "
            "without thousands separators, or set the table's `decimal`."
        )
    return ","


def _checked_row(row: list[str], width: int, where: str) -> list[str]:
    """The row without empty cells past the header's end. An error if it is shorter, or has values there."""
    if len(row) < width or any(row[width:]):
        raise InputError(
            f"{where}: the row of {row[0][:40]!r} has {len(row)} cells, and the header {width}. "
            "The file may be cut short, or a value may hold the separator without quotes."
        )
    return row[:width]


def _check_row_limit(rows: int, limit: int, where: str) -> None:
    if rows > limit:
        raise InputError(f"{where} has more than {limit} rows, which is the limit.")


def _read_numbers(
    lines: Iterator[str], header: list[str], leading: int, separator: str, decimal: str, where: str
) -> Grid:
    """The first `leading` columns as text, and the others as numbers."""
    width = len(header) - leading
    grid, text = Grid(header, np.empty(0), np.empty((0, width)), decimal), [np.empty((0, leading), object)]
    for chunk, parsed in parse_chunks(lines, leading, width, separator, decimal):
        start = len(grid.numbers)
        if parsed is None:  # cell by cell, which also finds what is wrong
            found = whole_rows(chunk, separator, len(header), where)
            rows = [_checked_row(row, len(header), where) for row in found if any(row)]
            labels = np.array([row[:leading] for row in rows], object).reshape(-1, leading)
            numbers, is_word = to_numbers((cell for row in rows for cell in row[leading:]), decimal)
            grid.words += [
                (start + row, column, rows[row][leading + column])
                for row, column in np.argwhere(is_word.reshape(len(rows), width)).tolist()
            ]
            if len(grid.words) > _MOST_WORDS:
                raise InputError(f"{where} is full of cells such as {grid.words[0][2]!r}, which are no numbers.")
        else:
            labels, numbers = parsed
        text.append(labels)
        grid.numbers.resize((start + len(labels), width), refcheck=False)  # grows in place, so no second copy exists
        grid.numbers[start:] = numbers.reshape(len(labels), width)
        _check_row_limit(len(grid.numbers), limits.FEATURES, where)
    grid.text = np.concatenate(text)
    return grid
