import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import as_new, groups, network, quick_study
from scipy import stats

from psn.explain.cohort_checks import associations
from psn.featurizers import Centrality


def test_similarities_features_and_outcomes_are_those_of_the_data(fitted):
    study, config = fitted
    clinical, expression, calls = (
        config["clinical"]["path"],
        config["layers"]["expression"],
        config["layers"]["mutations"],
    )
    train = expression[clinical["set"] == "train"]
    scores = (expression - train.mean()) / train.std()
    scores = scores.sub(scores.mean(axis=1), axis=0)
    page = study.neighbors("SIM001", 15).data
    near = clinical.loc[[own["sample_id"] for own in page["neighbors"]]]
    for own in page["neighbors"]:
        ours, theirs = scores.loc["SIM001"], scores.loc[own["sample_id"]]
        assert own["layers"]["expression"]["similarity"] == pytest.approx(ours.corr(theirs), abs=1e-6)
        strongest = (ours * theirs).nlargest(3).index
        assert own["layers"]["expression"]["features"] == {
            name: "high" if ours[name] > 0 else "low" for name in strongest
        }
        assert all(
            calls.loc[["SIM001", own["sample_id"]], name].all()
            for name in own["layers"].get("mutations", {}).get("features", [])
        )
    assert page["neighbourhood_outcomes"]["subtype"]["labels"] == near["subtype"].value_counts().to_dict()
    curve = stats.ecdf(stats.CensoredData.right_censored(near["days"], near["died"] == 0)).sf
    assert page["neighbourhood_outcomes"]["os"]["at"]["730"] == pytest.approx(curve.evaluate(730))
    assert page["cohort_outcomes"]["os"]["patients"] == 80
    degree = study.features()["centrality.degree"]
    assert page["percentiles"]["degree"] == pytest.approx(stats.percentileofscore(degree, degree["SIM001"], "mean"))
    assert study.features().loc["SIM001", f"modularity.spectral1_{page['module']}"] == 1


def test_the_voters_shares_add_up_to_the_prediction(fitted):
    study = fitted[0]
    for patient, basis in [("SIM001", "out of fold"), ("SIM003", "held out")]:
        vote = study.neighbors(patient).data["predictions"]["os"]
        assert vote["basis"] == basis
        assert sum(own["share"] * (own["opinion"] or 0) for own in vote["voters"]) == pytest.approx(vote["risk"])
    assert vote["risk"] == pytest.approx(study.predictions.loc["SIM003", "os_risk"])


def test_a_new_patient_is_shown_like_a_test_patient(fitted):
    study, config = fitted
    layers, clinical = as_new(config, study.predictions.index)
    test, new = study.neighbors("SIM003"), study.neighbors("new-SIM003", layers=layers, clinical=clinical)
    pd.testing.assert_frame_equal(new.table, test.table, rtol=1e-5)
    assert new.data["percentiles"] == test.data["percentiles"]
    assert new.data["predictions"]["os"]["risk"] == pytest.approx(test.data["predictions"]["os"]["risk"])
    exact, quick = study.neighbors("SIM003", exact=True).data["percentiles"], test.data["percentiles"]
    assert (quick["load"], None in exact.values()) == (None, False)
    assert all(abs(exact[name] - value) < 8 for name, value in quick.items() if value is not None)


def test_a_node_given_again_as_new_does_not_see_its_own_outcome(fitted):
    study, config = fitted
    page = study.neighbors("SIM001", layers=config["layers"]).data
    assert (page["neighbors"][0]["sample_id"], page["neighbourhood_outcomes"]["os"]["patients"]) == ("SIM001", 9)


@pytest.mark.parametrize("neighbors", [6, "all"])
def test_a_nodes_own_edges_give_back_its_centralities(neighbors):
    graph = network(groups(50, gap=0.3)[0], neighbors=neighbors).graph_
    fitted = Centrality().fit(graph)
    found = fitted.from_own_edges(graph.own_edges()).dropna(axis=1)
    assert list(found) == ["degree", "eigenvector", "katz", "hits", "pagerank", "clustering"]
    np.testing.assert_allclose(found, fitted.values_[found.columns], atol=1e-8)


def test_a_look_up_imports_neither_pandas_nor_scipy(fitted):
    program = "import sys; from psn.cli import main; main(sys.argv[1:]);"
    program += "print({'pandas', 'scipy', 'numba'} & set(sys.modules))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, "neighbors", fitted[0].path, "SIM003"], encoding="utf-8"
    )
    assert printed.endswith("set()\n")
    assert "features that they share most" in printed


def test_associations_match_scipy():
    clinical = quick_study()["clinical"]["path"][["sex", "died", "subtype"]].astype(str)
    for row in associations(clinical).itertuples():
        counts = pd.crosstab(clinical[row.first], clinical[row.second])
        assert (row.cramers_v, row.p) == pytest.approx(
            (stats.contingency.association(counts), stats.chi2_contingency(counts).pvalue)
        )


def test_graph_exports_hold_edges_and_node_attributes(fitted, tmp_path):
    study, config = fitted
    for name in ("g.graphml", "g.cyjs"):
        study.export(tmp_path / name, network="fused", attached=True)
    for graph, dot in (
        (nx.read_graphml(tmp_path / "g.graphml"), "."),
        (nx.cytoscape_graph(json.loads((tmp_path / "g.cyjs").read_bytes())), "_"),
    ):
        assert graph.size("weight") == pytest.approx(study.edges(attached=True)["weight"].sum())
        node = graph.nodes["SIM003"]
        assert ("." in "".join(node)) == (dot == ".")
        assert (node["age"], node[f"psn{dot}is_node"]) == (config["clinical"]["path"].loc["SIM003", "age"], False)
        assert node[f"psn{dot}os_risk"] == pytest.approx(study.predictions.loc["SIM003", "os_risk"])


@pytest.mark.filterwarnings("ignore")  # mudata's own
def test_the_whole_graph_as_h5mu(fitted, tmp_path):
    mudata = pytest.importorskip("mudata")
    study, config = fitted
    study.export(tmp_path / "g.h5mu")
    data, graph = mudata.read_h5mu(tmp_path / "g.h5mu"), study.network("methylation")
    np.testing.assert_array_equal(data["methylation"].X, config["layers"]["methylation"].sort_index(axis=1))
    at = data.obs_names.get_indexer(graph.patients)
    np.testing.assert_array_equal(data.obsp["methylation"][at][:, at].toarray(), graph.adjacency.toarray())
    np.testing.assert_array_equal(data.obsm["methylation.centrality"][at], study.features("methylation.centrality"))
    assert list(data.obs["sex"]) == list(config["clinical"]["path"]["sex"])
