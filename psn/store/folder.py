"""A store on disk."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from psn.errors import InputError
from psn.files import replacing
from psn.store.decoding import decode

FORMAT = 1
_MARK = ".psn-store"  # tells a store, even an unfinished one, from any other folder
_MAPPED_FROM = 2**20  # bytes


class Store:
    """`steps/KEY/` holds one step's output, and `manifest.json` names the current ones."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.checkpoints = self.path / "checkpoints"  # of long steps that have not finished

    def __contains__(self, key: str) -> bool:
        return self._folder(key).is_dir()

    def _folder(self, key: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{32}", key):
            raise InputError(f"{self.path} is damaged: {key!r} is no step's key. Run the study again.")
        return self.path / "steps" / key

    def load(self, key: str) -> Any:
        folder = self._folder(key)

        def array(position: int) -> np.ndarray:
            file = folder / f"{position:d}.npy"
            return np.asarray(np.load(file, "c" if file.stat().st_size > _MAPPED_FROM else None, allow_pickle=False))

        try:
            return decode(json.loads((folder / "state.json").read_bytes()), array)
        except (OSError, ValueError, KeyError, EOFError) as error:
            raise InputError(f"{folder} is damaged ({error}). Delete that folder and run the study again.") from error

    def save(self, key: str, value: Any) -> None:
        from psn.store.encoding import encode  # reading a store must not wait for pandas

        arrays: list[np.ndarray] = []
        state = json.dumps(encode(value, arrays))
        aside = self.path / "unfinished" / key
        try:
            aside.mkdir(parents=True)
            for position, array in enumerate(arrays):
                np.save(aside / f"{position}.npy", array, allow_pickle=False)
            (aside / "state.json").write_text(state, "utf-8")
            aside.rename(self._folder(key))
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
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path}/manifest.json is damaged. Delete it and run the study again.") from error
        if newer:
            raise InputError(f"{self.path} has store format {manifest['format']}, which needs a newer psn.")
        return manifest

    def publish(self, manifest: dict[str, Any]) -> None:
        with replacing(self.path / "manifest.json") as aside:
            aside.write_text(json.dumps({"format": FORMAT, **manifest}, indent=1), "utf-8")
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
