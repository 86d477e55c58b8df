"""report.html: one file that needs no server and no network."""

import json
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from psn.report import summary


def render_report(manifest: dict[str, Any], results: dict[str, pd.DataFrame]) -> str:
    metrics, weights = results["metrics"], results["weights"]
    template = Environment(loader=PackageLoader("psn.report", ""), autoescape=True).get_template("report.html")
    tasks = {
        task: (
            summary.score_table(metrics, task),
            weights[weights["task"] == task].drop(columns=["task", "model"]).round(3),
        )
        for task in manifest["tasks"]
    }
    return template.render(
        manifest=manifest,
        protocol=summary.protocol(manifest),
        tasks=tasks,
        layers=summary.layer_table(manifest),
        networks=summary.network_table(manifest),
        notes=list(summary.notes(manifest)),
        config=json.dumps(manifest["config"], indent=2, ensure_ascii=False),
    )
