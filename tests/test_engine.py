"""No step is reused after the code behind it has changed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import psn
from psn.engine.steps import Step
from psn.registry import source_of

# Finds the packages beside psn/ as an editable install does, which needs no links.
HASH_OF_CHECKOUT = """
import importlib.util, sys
class Beside:
    def find_spec(name, path=None, target=None):
        if name in ("psn.configs", "psn.featurizers", "psn.models"):
            return importlib.util.spec_from_file_location(name, f"{name[4:]}/__init__.py")
sys.meta_path.insert(0, Beside)
from psn.engine.code import code_hash
print(code_hash())
"""


@pytest.fixture
def checkout(tmp_path):
    """As git makes it where there are no links."""
    shutil.copytree(Path(psn.__file__).parent, tmp_path / "psn", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("configs", "featurizers", "models"):
        (tmp_path / "psn" / name).rename(tmp_path / name)
        (tmp_path / "psn" / name).write_text(f"../{name}")
    return tmp_path


def hash_of(checkout):
    return subprocess.check_output([sys.executable, "-c", HASH_OF_CHECKOUT], cwd=checkout)


def test_the_code_hash_sees_every_module_and_no_line_end(checkout):
    hashes = [hash_of(checkout)]
    for file in checkout.rglob("*.py"):
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert hash_of(checkout) == hashes[0]
    for name in ("psn/tasks/survival/vote.py", "models/ridge.py", "featurizers/diffusion.py"):
        with (checkout / name).open("a") as file:
            file.write("EDITED = True")
        hashes.append(hash_of(checkout))
    assert len(set(hashes)) == 4


def test_equally_named_functions_of_two_modules_are_two_steps():
    first, second = (eval("lambda: 1", {"__name__": name}) for name in ("first", "second"))
    assert Step(first).key == Step(first).key != Step(second).key


def test_editing_the_base_of_a_plugin_changes_its_hash(tmp_path, monkeypatch):
    (tmp_path / "plugin_base.py").write_text("class Base: ...")
    (tmp_path / "plugin_top.py").write_text("from plugin_base import Base\nclass Top(Base): ...")
    monkeypatch.syspath_prepend(tmp_path)
    from plugin_top import Top

    before = source_of(Top)
    assert source_of(Top) == before
    (tmp_path / "plugin_base.py").write_text("class Base: edited = True")
    assert source_of(Top) != before
