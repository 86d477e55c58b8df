"""HTML pages that need no server and no network: the report, and one patient's page."""

import base64
import gzip
import io
import json
import tempfile
import warnings
from functools import partial
from importlib import resources
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from psn.explain import text
from psn.files import replacing, write_table
from psn.tasks import KINDS
from psn.terminal import cell

if TYPE_CHECKING:
    import pandas as pd

    from psn.results.contents import Contents


def write_patient_page(page: dict[str, Any], path: Path) -> None:
    write_page("patient.html", path, page=page, plain=text.page_text(page))


def write_report(study: "Contents", path: Path) -> None:
    from psn.report.sections import sections
    from psn.report.subtypes import subtype_section

    write_page("report.html", path, stamp=study.manifest.checksum, subtypes=subtype_section(study), **sections(study))


def is_current(study: "Contents") -> bool:
    """Whether the store's report was made from this very manifest."""
    path = study.path / "report.html"
    return path.is_file() and study.manifest.checksum.encode() in path.read_bytes()


def write_page(template: str, path: Path, **content: Any) -> None:
    environment = Environment(loader=PackageLoader("psn.report", "assets"), autoescape=True, trim_blocks=True)
    environment.filters |= {"cell": cell, "packed": _packed, "picture": _picture, "packed_csv": _packed_csv}
    environment.globals["next_figure"] = partial(next, count(1))
    environment.globals["asset"] = lambda name: Markup(
        (resources.files("psn.report") / "assets" / name).read_text("utf-8")
    )
    environment.globals["kinds"] = KINDS
    environment.policies["json.dumps_kwargs"] = {"sort_keys": False}
    page = environment.get_template(template).render(**content)
    with replacing(path) as aside:
        aside.write_text(page, "utf-8")


def _packed(data: Any) -> str:
    """Gzipped JSON in base64, in which no user's text can close a tag."""
    from pydantic_core import to_json  # several times faster than json.dumps

    def refuse(constant: str) -> None:
        raise ValueError(f"The report's data holds {constant}, which is not JSON.")

    rounded = json.loads(to_json(data), parse_float=lambda digits: float(f"{float(digits):.4g}"), parse_constant=refuse)
    return _zipped(to_json(rounded))


def _packed_csv(table: "pd.DataFrame") -> str:
    """Written like the results, so that no user's text runs as a formula in a spreadsheet."""
    with tempfile.TemporaryDirectory(prefix="psn-") as folder:
        write_table(table.reset_index(drop=True), Path(folder, "figure.csv"))
        return _zipped(Path(folder, "figure.csv").read_bytes())


def _zipped(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 3, mtime=0)).decode()


def _picture(figure: Any) -> str:
    import matplotlib

    drawn = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "psn"}), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about glyphs that the browser will supply
        figure.savefig(drawn, format="svg", metadata={"Date": None}, dpi=150)
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
