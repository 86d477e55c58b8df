"""`psn neighbors` for the cohort's own patients, without importing pandas or SciPy."""

import json
import logging
from functools import partial
from pathlib import Path
from typing import Any

from psn.explain.lookup import Lookup, Sheets
from psn.explain.text import page_text
from psn.explain.wording import Wording
from psn.store.folder import Store


def look_up(folder: Path, patient: str, k: int, network: str | None) -> dict[str, Any]:
    store = Store(folder)
    manifest = store.manifest()
    name = manifest.network_name(network)
    sheets = Sheets.of_cohort(manifest, partial(store.load, by_rows=True), name)
    return Wording(store, manifest, Lookup(sheets, manifest.tasks), name).page(patient, k)


def show_page(page: dict[str, Any], k: int, *, as_json: bool, html: Path | None) -> None:
    if len(page["neighbors"]) < k:
        logging.getLogger("psn").warning(
            "%s has only %d neighbours in this network.", page["patient"], len(page["neighbors"])
        )
    if html:
        from psn.report.page import write_patient_page

        write_patient_page(page, html)
    print(json.dumps(page, indent=2, allow_nan=False) if as_json else page_text(page))
