"""The manual's examples, run in order page by page, and the files that are generated from the code.

A YAML block that opens with a file's name in a comment is saved under it. Of shell blocks, the `psn` lines are run.
"""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
from helpers import quick_study, written
from ruamel.yaml import YAML

from psn.cli import main
from psn.config.presets import presets
from psn.demo import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)  # "python untested" is none


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


@pytest.fixture(scope="module")
def schema():
    return json.loads((ROOT / "configs/schema.json").read_bytes())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, request, schema):
    write_demo(tmp_path)
    if page.stem == "tutorial":
        download = request.getfixturevalue("shared") / "formats/cbioportal_nsclc_pd1_msk_2018"
        shutil.copytree(download, tmp_path / "nsclc_pd1_msk_2018")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "yaml":
            jsonschema.validate({"layers": {"genes": "genes.csv"}} | YAML(typ="safe").load(text), schema)
            if file := re.match(r"# (\S+\.yaml)", text):
                Path(file[1]).write_text(text, "utf-8")
        else:
            for line in re.findall(r"^psn (.*)", text, re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]


def test_the_schema_and_the_reference_are_current(schema):
    generate = runpy.run_path(ROOT / "docs/generate.py")
    pages = {generate["reference"](own) for own in (schema, generate["json_schema"]())}
    assert pages == {(ROOT / "docs/reference.md").read_text("utf-8")}, "run python docs/generate.py"


def test_the_schema_takes_real_configs_and_finds_slips(schema, tmp_path, capsys):
    assert main(["schema"]) == 0
    assert json.loads(capsys.readouterr().out) == schema
    base = YAML(typ="safe").load(written(quick_study(20), tmp_path))
    for file in [*presets().values(), *ROOT.glob("examples/**/*.yaml")]:
        jsonschema.validate(base | YAML(typ="safe").load(file.read_bytes()), schema)
    for slip in [{"seeds": 1}, {"network": {"neighbors": 0}}, {"fusion": "sum"}, {"features": {"diffusion": {"x": 1}}}]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(base | slip, schema)
