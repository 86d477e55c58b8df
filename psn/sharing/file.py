"""Writing and reading a model file. It is plain JSON, so opening it runs no code from it."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from psn.errors import InputError
from psn.files import replacing
from psn.sharing.model import SharedModel
from psn.tasks.calibration import FEWEST_BEHIND

FORMAT = 1
_UPGRADES: list[Callable[[dict[str, Any]], dict[str, Any]]] = []  # the first will lead from format 1 to format 2
_KIND = "psn model"
_FEWEST_PATIENTS = 4 * FEWEST_BEHIND
_MOST_BYTES = 2**30
_NUMBERS = re.compile(r"\[\n[-+.,\de\s]*\]")  # text in JSON holds no line break, so this matches lists alone


def write_model(model: SharedModel, path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise InputError(f"{path}: the name of a model file must end in .json.")
    for name, task in model.tasks.items():
        if task.patients < _FEWEST_PATIENTS:
            raise InputError(
                f"The task {name!r} was trained on {task.patients} patients, whom its averages would not hide. "
                f"A shared model needs {_FEWEST_PATIENTS} or more."
            )
    content = {"kind": _KIND, "format": FORMAT} | model.model_dump(mode="json")
    text = json.dumps(content | {"checksum": _checksum(content)}, indent=1, ensure_ascii=False, allow_nan=False)
    with replacing(path) as aside:
        aside.write_text(_NUMBERS.sub(lambda found: f"[{' '.join(found[0][1:-1].split())}]", text) + "\n", "utf-8")


def read_model(path: Path) -> SharedModel:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is larger than a model file may be ({_MOST_BYTES} bytes). Is it a data file?")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is no model file, or is damaged: it is not JSON ({error}).") from None
    if not isinstance(content, dict) or content.get("kind") != _KIND or not isinstance(content.get("format"), int):
        raise InputError(f"{path} is no model file. Make one with `psn export STORE --model --output FILE.json`.")
    if content["format"] > FORMAT:
        raise InputError(f"{path} has format {content['format']}, and this psn reads up to {FORMAT}. Update psn.")
    if content.pop("checksum", None) != _checksum(content):
        raise InputError(f"{path} is damaged or was edited: its checksum does not match. Get a new copy.")
    try:
        return SharedModel(**{key: value for key, value in upgraded(content).items() if key not in ("kind", "format")})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """From any earlier format to today's, in memory."""
    for upgrade in _UPGRADES[content["format"] - 1 :]:
        content = upgrade(content)
    return content


def _checksum(content: dict[str, Any]) -> str:
    """Of the values, so that other line ends or indentation change nothing."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
