"""All that a user can get from a store, as JSON values, through the documented interface alone."""

import base64
import gzip
import html
import io
import json
import re
from contextlib import redirect_stdout, suppress

import networkx as nx
import pandas as pd

import psn
from psn.cli import main

NODE, TEST_PATIENT, NEW_PATIENT = "SIM01", "SIM03", "new-SIM06"


def observe(folder, scratch):
    """`folder` holds `store`, the new patients' files and perhaps a model file."""
    store = folder / "store"
    study = psn.open(store)
    info = study.info()
    layers = {name: folder / f"{name}.csv" for name in info["layers"]}
    found = {
        "info": {key: value for key, value in info.items() if key != "format"},
        "overview": _printed("info", store).replace(str(store), "STORE").splitlines(),
        "clinical": _columns(study.clinical),
        "layers": {name: _columns(study.layer(name)) for name in layers},
        "results": {name: _columns(study.result(name)) for name in info["results"]},
        "networks": {name: _network(study, name, layers, folder, scratch) for name in info["networks"]},
    }
    if info["tasks"]:
        predictions = study.predict(layers, folder / "clinical.csv")
        found["predictions"] = _columns(predictions)
        found["from_one_layer"] = _columns(study.predict(dict(list(layers.items())[:1])))
        with suppress(psn.InputError):  # format 1 has no reasons
            found["reasons"] = _columns(study.explain(layers, folder / "clinical.csv")[1][:60])
        if "os" in info["tasks"]:
            found["curves"] = _columns(study.survival_curves(predictions[:2]))
    if (folder / "model.json").exists():
        predictions, reasons = psn.open(folder / "model.json").explain(layers, folder / "clinical.csv")
        found["model_file"] = {"predictions": _columns(predictions), "reasons": _columns(reasons[:60])}
    if info["results"]:
        study.report(scratch / "report.html")
        found["report"] = _report((scratch / "report.html").read_text("utf-8"), study)
    # A page's numbers are frozen, and not its words, which also hold the day's date.
    return json.loads(json.dumps(found), object_hook=lambda item: {k: v for k, v in item.items() if k != "wording"})


def _printed(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert main(list(map(str, arguments))) == 0
    return printed.getvalue()


def _columns(table):
    return json.loads(table.reset_index().to_json(orient="columns", double_precision=15))


def _network(study, name, layers, folder, scratch):
    study.export(scratch / "edges.csv", network=name, attached=True)
    study.export(scratch / "graph.graphml", network=name, attached=True)
    found = {
        "edges": _columns(pd.read_csv(scratch / "edges.csv")),
        "nodes": dict(nx.read_graphml(scratch / "graph.graphml").nodes(data=True)),
        "node": json.loads(_printed("neighbors", study.path, NODE, "--network", name, "--json", "-k", 3)),
        "test_patient": study.neighbors(TEST_PATIENT, 3, name, exact=True).data,
        "new_patient": study.neighbors(NEW_PATIENT, 3, name, layers=layers, clinical=folder / "clinical.csv").data,
    }
    with suppress(psn.InputError):  # not every network has features
        study.export(scratch / "features.csv", features=name, attached=True)
        found["features"] = _columns(pd.read_csv(scratch / "features.csv"))
    return found


def _report(page, study):
    """Its sentences and table rows, and what the network's panel shows. Where things are drawn is left out."""
    packed = re.search(r'id="explorer-data"[^>]*>(.*?)<', page)[1]
    explorer = json.loads(gzip.decompress(base64.b64decode(packed)))
    body = re.search(r"<main.*</main>", page, re.DOTALL)[0]
    return {
        "text": [
            " ".join(html.unescape(re.sub(r"<.*?>", " ", content)).split())
            for _, content in re.findall(r"<(tr|li|p)>(.*?)</\1>", body, re.DOTALL)
        ],
        "figures": re.findall(r'<img alt="(.*?)"', body),
        "patients": explorer["patients"],
        "places": {
            name: [
                study.neighbors(patient, 10, name).data | place
                for patient, place in zip(network["ids"][:5], network["places"], strict=False)
            ]
            for name, network in explorer["networks"].items()
        },
    }
