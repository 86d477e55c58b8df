"""A store on disk."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from psn.errors import InputError
from psn.store.arrays import load_array, load_rows, save_array
from psn.store.decoding import decode
from psn.store.manifest import FORMAT, Manifest, checksum

_MARK = ".psn-store"  # tells a store, even an unfinished one, from any other folder
_KEY = re.compile(r"[0-9a-f]{32}")


class Store:
    """`steps/KEY/` holds one step's output, and `manifest.json` names the current ones."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.staged = self.path / "unfinished" / "files"
        self.checkpoints = self.path / "checkpoints"  # of long steps that have not finished

    def __contains__(self, key: str) -> bool:
        return self._folder(key).is_dir()

    def _folder(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise InputError(f"{self.path} is damaged: {key!r} is no step's key. Run the study again.")
        return self.path / "steps" / key

    def load(self, key: str, *, by_rows: bool = False, decode: Callable[..., Any] = decode) -> Any:
        """A step's output, verified.

        With `by_rows`, a large array that is no part of a table or an object is verified only as its rows are read.
        """
        folder = self._folder(key)
        reporting = partial(_reporting_damage, folder)

        def saved(position: int) -> tuple[Path, Any]:
            return folder / f"{position:d}.npy", state["arrays"][position]

        with reporting():
            state = json.loads((folder / "state.json").read_bytes())
            if state["checksum"] != checksum(state):
                raise ValueError("state.json has changed")
            return decode(
                state["value"],
                lambda position: load_array(*saved(position)),
                (lambda position: load_rows(*saved(position), reporting)) if by_rows else None,
            )

    def save(self, key: str, value: Any) -> None:
        from psn.store.encoding import encode  # reading a store must not wait for pandas

        arrays: list[np.ndarray] = []
        form, aside = encode(value, arrays), self.path / "unfinished" / key
        with self._failing_cleanly():
            aside.mkdir(parents=True)
            checksums = [save_array(aside / f"{position}.npy", array) for position, array in enumerate(arrays)]
            state = {"value": form, "arrays": checksums}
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

    def manifest(self) -> Manifest:
        """That of an older format is upgraded in memory, once it is verified."""
        if not self.has_manifest:
            raise InputError(f"{self.path} holds no finished study. Make one with `psn build` or `psn run`.")
        try:
            written = json.loads((self.path / "manifest.json").read_bytes())
            if written["format"] <= FORMAT:
                if written["checksum"] != checksum(written):
                    raise ValueError("it has changed")
                return Manifest.from_json(written)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path}/manifest.json is damaged. Delete it and run the study again.") from error
        raise InputError(f"{self.path} has store format {written['format']}, which needs a newer psn.")

    def publish(self, manifest: Manifest) -> None:
        """The old files go, the manifest is replaced, and the new files come, so no kill leaves two runs' mixed."""
        earlier = self.manifest().tables if self.has_manifest else []
        dropped = [Path("results", f"{Path(name).name}.csv") for name in {*earlier} - {*manifest.tables}]
        with self._failing_cleanly(), ExitStack() as undo:
            self.staged.mkdir(parents=True, exist_ok=True)
            names = [file.relative_to(self.staged) for file in self.staged.rglob("*") if file.is_file()]
            text = json.dumps(manifest.to_json(), indent=1)
            (self.staged / "manifest.json").write_text(text, "utf-8")
            for position, name in enumerate([*names, *dropped]):
                (self.path / name).parent.mkdir(exist_ok=True)
                if (self.path / name).is_file():
                    undo.callback((self.path / name).replace(self.staged / f"old{position}").replace, self.path / name)
            for name in [Path("manifest.json"), *names]:
                (self.staged / name).replace(self.path / name)
                undo.pop_all()
        shutil.rmtree(self.checkpoints, ignore_errors=True)
        self._drop_steps_but(manifest.needed_steps)

    def _drop_steps_but(self, needed: set[str]) -> None:
        """Earlier runs' steps hold their patients. Each is moved aside first, so that no kill leaves half of one."""
        try:
            for folder in list((self.path / "steps").iterdir()):
                if _KEY.fullmatch(folder.name) and folder.name not in needed:
                    shutil.rmtree(folder.rename(self.path / "unfinished" / folder.name))
        except OSError as error:
            raise InputError(
                f"{self.path} has the new results, but still holds data of an earlier run that could not be "
                f"removed: {error}. Close whatever has it open, and run again."
            ) from error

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


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        if not folder.exists():
            raise InputError(
                f"{folder} is gone. If the study was run again since, open the store anew; if not, run it again."
            ) from error
        raise InputError(f"{folder} is damaged ({error}). Delete that folder and run the study again.") from error
