"""A hash of the code that computes steps. Other code may compute other values, so it never reuses a step."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

LIBRARIES = ("psn", "numpy", "scipy", "pandas", "numba", "scikit-learn", "igraph")
_INSTALLED_FROM_ELSEWHERE = ("configs", "featurizers", "models")  # in a checkout, these lie beside psn/


@cache
def versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


@cache
def code_hash() -> str:
    """Of every module of psn, wherever Python finds it, and of the libraries' versions."""
    files: dict[str, Path] = {}
    for package in ("", *_INSTALLED_FROM_ELSEWHERE):
        spec = find_spec(f"psn.{package}".rstrip("."))
        assert spec and spec.origin  # noqa: PT018
        folder = Path(spec.origin).parent
        files |= {Path(package, file.relative_to(folder)).as_posix(): file for file in folder.rglob("*.py")}
    names = sorted(files)
    return hashlib.sha256(repr([versions(), names, source_hash(map(files.__getitem__, names))]).encode()).hexdigest()


def source_hash(files: Iterable[Path]) -> str:
    """The same whichever line ends a checkout has."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(b"\n".join(file.read_bytes().splitlines()) + b"\0")
    return digest.hexdigest()
