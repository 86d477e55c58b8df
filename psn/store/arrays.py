"""Arrays on disk, with a checksum for each block of the file, so that a reader verifies just what it reads."""

import threading
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

_BLOCK = 2**18  # bytes
_MAPPED_FROM = 2**20
Checksums = list[int] | int  # format 1 has one, of the values alone
_parsing = threading.Lock()  # NumPy reads a header with `ast`, which in Python 3.11 can fail in two threads at once


def save_array(file: Path, array: np.ndarray) -> list[int]:
    np.save(file, array, allow_pickle=False)
    with file.open("rb") as saved:
        return [zlib.crc32(block) for block in iter(lambda: saved.read(_BLOCK), b"")]


def load_array(file: Path, checksums: Checksums) -> np.ndarray:
    """Verified whole. A large array is mapped, not copied."""
    if isinstance(checksums, list):
        _verify(file, checksums, range(len(checksums)))
    array = _opened(file)
    if isinstance(checksums, int):
        in_file_order = np.ascontiguousarray(array.T if array.flags.f_contiguous else array)
        if zlib.crc32(in_file_order.reshape(-1).view(np.uint8).data) != checksums:
            raise ValueError(f"{file.name} has changed")
    return array


def load_rows(file: Path, checksums: Checksums, reporting: Callable[[], AbstractContextManager[None]]) -> Any:
    """Like `load_array`, but a large array is verified as its rows are read, within `reporting`."""
    if isinstance(checksums, int) or file.stat().st_size <= _MAPPED_FROM:
        return load_array(file, checksums)
    _verify(file, checksums, [0])  # the header
    array = _opened(file)
    return VerifiedRows(array, file, checksums, reporting) if array.flags.c_contiguous else load_array(file, checksums)


def _opened(file: Path) -> np.ndarray:
    with _parsing:
        return np.asarray(np.load(file, "c" if file.stat().st_size > _MAPPED_FROM else None, allow_pickle=False))


def _verify(file: Path, checksums: list[int], blocks: range | list[int]) -> None:
    with file.open("rb") as saved:
        for block in blocks:
            saved.seek(block * _BLOCK)
            if zlib.crc32(saved.read(_BLOCK)) != checksums[block]:
                raise ValueError(f"{file.name} has changed")


class VerifiedRows:
    """A mapped array. Indexing verifies the blocks that hold those rows, and `np.asarray` verifies all."""

    def __init__(
        self, array: np.ndarray, file: Path, checksums: list[int], reporting: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._array, self._file, self._checksums, self._reporting = array, file, checksums, reporting
        self._header = file.stat().st_size - array.nbytes

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: int | slice | np.ndarray) -> Any:
        if isinstance(rows, slice):
            positions = np.arange(*rows.indices(len(self)))
        else:
            positions = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.ravel(rows) % len(self)
        width = self._array.nbytes // len(self)
        first, last = ((self._header + positions * width + offset) // _BLOCK for offset in (0, width - 1))
        spans = set(zip(first.tolist(), last.tolist(), strict=True))
        with self._reporting():
            _verify(self._file, self._checksums, sorted({block for a, b in spans for block in range(a, b + 1)}))
        return self._array[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        with self._reporting():
            _verify(self._file, self._checksums, range(len(self._checksums)))
        return np.array(self._array, dtype, copy=copy)
