"""A store on disk."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from psn.errors import InputError
from psn.store.decoding import decode

FORMAT = 1
_MARK = ".psn-store"  # tells a store, even an unfinished one, from any other folder
_MAPPED_FROM = 2**20  # bytes


def checksum(content: dict[str, Any]) -> str:
    listed = [item for item in content.items() if item[0] not in ("format", "checksum")]
    return f"{zlib.crc32(json.dumps(listed).encode()):08x}"


def _crc(array: np.ndarray) -> int:
    """Of the values in the order in which `np.save` writes them."""
    ordered = array.T if array.flags.f_contiguous else array
    return zlib.crc32(np.ascontiguousarray(ordered).reshape(-1).view(np.uint8).data)


class Store:
    """`steps/KEY/` holds one step's output, and `manifest.json` names the current ones."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.staged = self.path / "unfinished" / "files"
        self.checkpoints = self.path / "checkpoints"  # of long steps that have not finished

    def __contains__(self, key: str) -> bool:
        return self._folder(key).is_dir()

    def _folder(self, key: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", key):
            raise InputError(f"{self.path} is damaged: {key!r} is no step's key. Run the study again.")
        return self.path / "steps" / key

    def load(self, key: str, *, verify: bool = True) -> Any:
        """Large arrays are mapped. Without `verify` their checksums are skipped, so only what is used is read."""
        folder = self._folder(key)

        def array(position: int) -> np.ndarray:
            file = folder / f"{position:d}.npy"
            mapped = file.stat().st_size > _MAPPED_FROM
            values = np.asarray(np.load(file, "c" if mapped else None, allow_pickle=False))
            if (verify or not mapped) and _crc(values) != state["arrays"][position]:
                raise ValueError(f"{file.name} has changed")
            return values

        try:
            state = json.loads((folder / "state.json").read_bytes())
            if state["checksum"] != checksum(state):
                raise ValueError("state.json has changed")
            return decode(state["value"], array)
        except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(f"{folder} is damaged ({error}). Delete that folder and run the study again.") from error

    def save(self, key: str, value: Any) -> None:
        from psn.store.encoding import encode  # reading a store must not wait for pandas

        arrays: list[np.ndarray] = []
        state = {"value": encode(value, arrays), "arrays": list(map(_crc, arrays))}
        aside = self.path / "unfinished" / key
        with self._failing_cleanly():
            aside.mkdir(parents=True)
            for position, array in enumerate(arrays):
                np.save(aside / f"{position}.npy", array, allow_pickle=False)
            (aside / "state.json").write_text(json.dumps(state | {"checksum": checksum(state)}), "utf-8")
            aside.rename(self._folder(key))

    @contextmanager
    def _failing_cleanly(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error}. Its last result is untouched.") from error

    @property
    def has_manifest(self) -> bool:
        return (self.path / "manifest.json").is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.has_manifest:
            raise InputError(f"{self.path} holds no finished study. Make one with `psn build` or `psn run`.")
        try:
            manifest = json.loads((self.path / "manifest.json").read_bytes())
            newer = manifest["format"] > FORMAT
            if not newer and manifest["checksum"] != checksum(manifest):
                raise ValueError("it has changed")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path}/manifest.json is damaged. Delete it and run the study again.") from error
        if newer:
            raise InputError(f"{self.path} has store format {manifest['format']}, which needs a newer psn.")
        return manifest

    def publish(self, manifest: dict[str, Any]) -> None:
        """The old files go, the manifest is replaced, and the new files come, so no kill leaves two runs' mixed."""
        earlier = self.manifest().get("tables", []) if self.has_manifest else []
        dropped = [
            Path("results", f"{Path(name).name}.csv") for name in {*earlier} - {*manifest.get("tables", earlier)}
        ]
        with self._failing_cleanly(), ExitStack() as undo:
            self.staged.mkdir(parents=True, exist_ok=True)
            names = [file.relative_to(self.staged) for file in self.staged.rglob("*") if file.is_file()]
            text = json.dumps({"format": FORMAT, **manifest, "checksum": checksum(manifest)}, indent=1)
            (self.staged / "manifest.json").write_text(text, "utf-8")
            for position, name in enumerate([*names, *dropped]):
                (self.path / name).parent.mkdir(exist_ok=True)
                if (self.path / name).is_file():
                    undo.callback((self.path / name).replace(self.staged / f"old{position}").replace, self.path / name)
            for name in [Path("manifest.json"), *names]:
                (self.staged / name).replace(self.path / name)
                undo.pop_all()
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the store's one writer. A folder that holds anything else is refused."""
        from filelock import FileLock, Timeout

        ours = (self.path / _MARK).exists() or ((self.path / "steps").is_dir() and self.has_manifest)
        if not ours and self.path.exists() and (self.path.is_file() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not a psn store. Choose a new or empty folder.")
        if self.has_manifest:
            self.manifest()
        lock = FileLock(self.path / "steps" / "writer.lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / _MARK).touch()
            lock.acquire()
        except Timeout:
            raise InputError(f"Another psn is writing to {self.path}. Wait for it, or use another store.") from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.") from error
        try:
            shutil.rmtree(self.path / "unfinished", ignore_errors=True)
            yield
        finally:
            shutil.rmtree(self.path / "unfinished", ignore_errors=True)
            lock.release()
