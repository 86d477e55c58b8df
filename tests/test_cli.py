import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import as_new

from psn.cli import main


@pytest.fixture
def psn(capsys):
    def call(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return call


def test_demo_says_that_it_is_simulated_and_where_the_report_is(psn, tmp_path):
    printed = psn("demo", tmp_path)
    assert "Simulated" in printed.out
    assert str(tmp_path / "store" / "report.html") in printed.out
    assert "voters" in printed.err
    metrics = pd.read_csv(tmp_path / "store/results/metrics.csv")
    assert list(metrics) == ["task", "model", "measure", "value", "lower", "upper"]
    assert metrics.dropna().eval("lower <= value <= upper").all()
    assert metrics.query("model == 'vote'").notna().all(axis=None)
    assert (
        psn("run", tmp_path / "study.yaml", "--store", tmp_path / "store", "--task", "survival", "subtype").out
        == printed.out
    )
    (tmp_path / "study.yaml").write_text("mine")
    assert "edited demo" in psn("demo", tmp_path, status=2).err


def test_info(psn, fitted):
    info = json.loads(psn("info", fitted[0].path, "--json").out)
    assert info["patients"] == 120
    assert info["networks"] == ["expression", "methylation", "mutations", "fused", "fused@os", "fused@subtype"]
    assert "jaccard similarity" in psn("info", fitted[0].path).out


@pytest.mark.parametrize("patient", ["SIM001", "SIM003"], ids=["node", "test-patient"])
def test_neighbours_are_the_most_correlated_training_patients(psn, fitted, patient):
    study, config = fitted
    expression = config["layers"]["expression"]
    train = expression[config["clinical"]["path"]["set"] == "train"]
    correlation = ((expression - train.mean()) / train.std()).T.corr()[patient]
    found = json.loads(psn("neighbors", study.path, patient, "-k", 5, "--network", "expression", "--json").out)
    assert found["patient"] == patient
    assert [row["sample_id"] for row in found["neighbors"]] == list(
        correlation[train.index.difference([patient])].nlargest(5).index
    )
    assert "Similarity in mutations" in psn("neighbors", study.path, patient).out


def test_exported_features_are_those_of_the_exported_network(psn, fitted, tmp_path):
    for what in ("network", "features"):
        psn("export", fitted[0].path, f"--{what}", "expression", "--output", tmp_path / f"{what}.csv")
    edges, features = (
        pd.read_csv(tmp_path / "network.csv"),
        pd.read_csv(tmp_path / "features.csv", index_col="sample_id"),
    )
    graph = nx.from_pandas_edgelist(edges.assign(length=1 / edges["weight"]), edge_attr=True)
    assert (list(edges), graph.number_of_edges()) == (["source", "target", "weight"], len(edges))
    load = pd.Series(nx.load_centrality(graph, weight="length"))[features.index]
    np.testing.assert_allclose(features["centrality.load"], (load - load.mean()) / load.std(), atol=1e-8)
    assert len(fitted[0].features("fused.centrality", attached=True)) == 120
    assert fitted[0].edges(attached=True)["source"].isin(["SIM003"]).any()


def test_predict_writes_what_python_returns(psn, fitted, tmp_path):
    study, config = fitted
    layers, clinical = as_new(config, study.predictions.index)
    clinical.to_csv(tmp_path / "clinical.csv")
    layers["expression"].to_csv(tmp_path / "a.csv")
    psn(
        "predict",
        study.path,
        "--layer",
        f"expression={tmp_path / 'a.csv'}",
        "--clinical",
        tmp_path / "clinical.csv",
        "--output",
        tmp_path / "out.csv",
    )
    expected = study.predict({"expression": layers["expression"]}, clinical)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["os_risk"], expected["os_risk"], rtol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["neighbors", "SIM01"], "Did you mean 'SIM"),
        (["neighbors", "SIM001", "--network", "expresion"], "Did you mean 'expression'"),
        (["neighbors", "SIM001", "-k", "many"], "many"),
        (["predict", "--layer", "x.csv", "--output", "o.csv"], "NAME=FILE"),
        (["predict", "--layer", "expression=missing.csv", "--output", "o.csv"], "no such file"),
        (["export", "--network", "fused", "--output", "o.png"], "must end in"),
    ],
)
def test_bad_input_exits_2_with_one_message(psn, fitted, arguments, message):
    printed = psn(arguments[0], fitted[0].path, *arguments[1:], status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
