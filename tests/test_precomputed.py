"""Layers whose similarities the user gives."""

import json
import tracemalloc

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import groups, ids, lifetimes, network, profiles, written
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import psn
from psn.cli import main
from psn.featurizers import Centrality
from psn.graph import as_dense
from psn.networks.settings import NetworkSettings
from psn.pipeline.fitting import fit_network, fit_similarities
from psn.readers.cohort_settings import LayerSettings
from psn.readers.samples import SampleChoice
from psn.readers.similarities import SimilarityFile

N, TRAINING = 90, 66
LIGHT = {"features": [], "voters": dict.fromkeys(["trees", "kernel", "graph_features", "linear", "lasso"], False)}
POINTS, GROUP = groups(N, 12, gap=1.5)
DISTANCES = pd.DataFrame(cdist(POINTS, POINTS), ids(N), ids(N).rename(None))
SIMILARITIES = np.exp(-((DISTANCES / 6) ** 2))
ANY = SampleChoice([], per_donor=False)


def opened(source, **options):
    return SimilarityFile(LayerSettings(path=source, similarity="precomputed", **options), "scans")


def read(source, **options):
    found = opened(source, **options).read(ANY).similarities
    return pd.DataFrame(found.weights.toarray(), found.index, found.columns)


def edge_list(matrix):
    return matrix.rename_axis(index="source", columns="target").stack().rename("weight").reset_index()


def three(*edges):
    return pd.DataFrame(edges, columns=["source", "target", "weight"])


def config_with(similarities, **changes):
    y = lifetimes(1.5 * GROUP, censoring=2)
    clinical = pd.DataFrame({"time": y["time"], "event": y["event"], "side": np.arange(N) >= TRAINING}, ids(N))
    genes = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 25)), ids(N)).add_prefix("gene")
    config = {
        "clinical": {"path": clinical},
        "layers": {"genes": genes, "scans": {"path": similarities, "similarity": "precomputed"}},
        "tasks": {"os": {"time": "time", "event": "event"}},
        "split": {"column": "side", "test": True},
        "evaluation": {"bootstrap": 20},
    }
    return LIGHT | config | changes


@pytest.fixture(scope="module")
def study():
    voters = LIGHT["voters"] | {"graph_features": {}}
    config = config_with(SIMILARITIES, features=["centrality"], voters=voters)
    return psn.run(config, progress=False, jobs=1), config


def new_patients(config):
    test = ids(N)[TRAINING:]
    return config["layers"]["genes"].loc[test], SIMILARITIES.loc[test, ids(TRAINING)]


def test_every_form_gives_the_same_similarities(tmp_path):
    expected = SIMILARITIES.mask(np.eye(N, dtype=bool), 0)
    graph = nx.from_pandas_adjacency(SIMILARITIES)
    upper = SIMILARITIES.where(np.triu(np.ones((N, N), bool), 1))
    SIMILARITIES.iloc[::-1].to_csv(tmp_path / "matrix.csv")
    edge_list(upper).to_csv(tmp_path / "edges.csv.gz", sep=";", decimal=",", index=False)
    edge_list(upper).to_parquet(tmp_path / "edges.parquet")
    objects = [graph, igraph.Graph.from_networkx(graph), psn.Similarities(sparse.csr_matrix(SIMILARITIES), ids(N))]
    objects += [psn.PatientGraph(ids(N), expected.to_numpy()), upper, upper.fillna(0), edge_list(SIMILARITIES)]
    for source in [*tmp_path.iterdir(), *objects]:
        np.testing.assert_allclose(read(source).loc[ids(N), ids(N)], expected, rtol=1e-12)


def test_the_rules_for_pairs(caplog, tmp_path):
    found = read(three(("a", "b", 0.2), ("b", "a", 0.4), ("c", "b", 0.5), ("a", "a", 9), ("a", "c", 0)))
    np.testing.assert_allclose(found, [[0, 0.3, 0], [0.3, 0, 0.5], [0, 0.5, 0]])
    assert "not symmetric, as for 'a' and 'b'" in caplog.text
    assert read(three(("a", "b", -0.5), ("b", "c", 0.5)), given_as="correlations").sum().tolist() == [0, 0.5, 0.5]
    assert read(three(("a", "b", 0), ("b", "c", 2)), given_as="distances").loc["a", "b"] > 0  # twins keep their edge
    (tmp_path / "edges.csv").write_text("from,to\n007,08\n08,9\n")
    assert read(tmp_path / "edges.csv").sum().to_dict() == {"007": 1, "08": 2, "9": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (three(("a", "b", -0.5)), "-0.5 for 'a' and 'b'.*given_as: correlations"),
        (three(("a", "b", np.inf)), "inf for 'a' and 'b'"),
        (three(("a", "b", "high")), "edge 1 is 'high'"),
        (three(("a", None, 1)), "lacks its source or its target"),
        (three(("a", "b", 1)).rename(columns={"weight": "w"}), "value_column"),
        (three(("a", "b", 1)).rename(columns={"weight": "distance"}), "given_as: distances"),
        (DISTANCES, "given_as: distances"),
        (DISTANCES.iloc[:8, :8], "given_as: distances"),
        (edge_list(DISTANCES**2).query("source < target"), "given_as: distances"),
        (psn.Similarities(kneighbors_graph(POINTS, 10, mode="distance"), ids(N)), "given_as: distances"),
        (SIMILARITIES.iloc[:, 1:], "neither a square matrix"),
        (SIMILARITIES.rename(index={"P00001": "P00000"}), "more than once"),
        (sparse.eye_array(3), r"psn.Similarities\(matrix, ids\)"),
    ],
)
def test_bad_similarities_are_refused(source, message):
    with pytest.raises(psn.InputError, match=message):
        read(source)


def test_misplaced_settings_are_refused():
    for layer, message in [
        (SIMILARITIES, "same IDs in its rows and its columns.*similarity: precomputed"),
        (edge_list(SIMILARITIES).set_index("source"), "lists edges.*similarity: precomputed"),
        (nx.path_graph(4), "similarity: precomputed"),
        ({"path": SIMILARITIES, "similarity": "precomputed", "log": True}, "has no features"),
        ({"path": SIMILARITIES, "given_as": "distances"}, "is for a layer with"),
    ]:
        with pytest.raises(psn.InputError, match=message):
            psn.build({"layers": {"scans": layer}}, preset="none", progress=False)


@pytest.mark.parametrize("neighbors", [7, "all"])
def test_euclidean_distances_give_the_euclidean_network(neighbors):
    """Also for attached patients, whose distances to each other and to the nodes must not move its scale."""
    given = opened(DISTANCES, given_as="distances").read(ANY).similarities.to(ids(TRAINING))
    prepared = fit_similarities("scans", True, 0, given[:TRAINING])
    ours = fit_network(NetworkSettings(neighbors=neighbors), prepared.transform(given[:TRAINING]))
    theirs = network(POINTS[:TRAINING], similarity="euclidean", standardize=False, neighbors=neighbors)
    np.testing.assert_allclose(as_dense(ours.graph_.adjacency), as_dense(theirs.graph_.adjacency), atol=1e-9)
    attached = ours.attach(prepared.transform(given[TRAINING:])), theirs.attach(profiles(POINTS[TRAINING:], TRAINING))
    np.testing.assert_allclose(*(as_dense(edges.weights) for edges in attached), atol=1e-9)


def test_coordinates_of_inner_products_are_principal_components():
    centred = POINTS - POINTS.mean(axis=0)
    given = opened(psn.Similarities(200 + centred @ centred.T, ids(N))).read(ANY).similarities
    found = fit_similarities("scans", False, 0, given).transform(given).values.to_numpy()
    for ours, theirs in zip(found.T, PCA(2).fit_transform(POINTS).T, strict=False):
        assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.999  # the self-similarities are left out


@pytest.mark.parametrize("form", [nx.Graph, nx.DiGraph, igraph.Graph.from_networkx, nx.to_scipy_sparse_array])
def test_featurizers_take_other_graphs(form):
    club = nx.karate_club_graph()
    found = Centrality(metrics=["degree"], standardize=False).fit(form(club)).values_["degree"]
    assert found.to_dict() == dict(club.degree(weight="weight"))


def test_featurizers_refuse_what_is_no_graph():
    partly = nx.Graph([(0, 1, {"weight": 2}), (1, 2)])
    for graph, message in [(np.ones((3, 2)), "square"), (-np.ones((3, 3)), "at least 0"), (partly, "have no `weight`")]:
        with pytest.raises(psn.InputError, match=message):
            Centrality().fit(graph)


def test_it_votes_and_new_patients_get_what_test_patients_got(study):
    study, config = study
    assert np.corrcoef(study.predictions["os_risk"], GROUP[TRAINING:])[0, 1] > 0.85
    genes, scans = new_patients(config)
    for form in (scans, scans.T, edge_list(scans), edge_list(scans.T), SIMILARITIES):
        found = study.predict({"genes": genes, "scans": form})
        pd.testing.assert_frame_equal(found[study.predictions.columns], study.predictions, atol=1e-9)
    assert (found["layers_used"] == "genes;scans").all()


def test_no_column_of_a_held_out_patient_reaches_a_fit():
    """With the other patients of its fold scrambled, and then with one gone, a patient's prediction stays the same."""
    scrambled, noise = SIMILARITIES.copy(), np.random.default_rng(0).uniform(0, 3, (N - TRAINING - 1, N))
    scrambled.iloc[TRAINING + 1 :], scrambled.iloc[:, TRAINING + 1 :] = noise, noise.T
    folds, found = {"split": None, "evaluation": {"folds": "side", "bootstrap": 20}, "subtypes": False}, []
    for matrix in (SIMILARITIES, scrambled.iloc[:-1, :-1]):
        config = config_with(matrix, **folds)
        config["layers"] = {"scans": config["layers"]["scans"] | {"given_as": "similarities"}}
        found.append(psn.run(config, progress=False, jobs=1).predictions.iloc[TRAINING])
    pd.testing.assert_series_equal(*found, rtol=1e-12)


def test_new_patients_that_do_not_fit_are_flagged(study, caplog):
    study, config = study
    scans = new_patients(config)[1][:4].copy()
    scans.iloc[0] *= 100
    scans.iloc[1, 5:] = np.nan
    scans.iloc[2] = 0
    found = study.predict({"scans": scans.assign(stranger=1.0)})
    assert found["layers_used"].tolist() == ["", "", "", "scans"]
    assert "out_of_range:scans" in found["flags"].iloc[0]
    assert "too_few_similarities:scans" in found["flags"].iloc[1]
    assert "'stranger' are not in the study" in caplog.text
    with pytest.raises(psn.InputError, match="lists distances"):
        study.predict({"scans": edge_list(scans).rename(columns={"weight": "distance"})})
    with pytest.raises(psn.InputError, match="names none of the study's patients"):
        study.predict({"scans": scans.add_prefix("x")})


def test_reasons_and_pages_name_no_feature_of_it(study):
    study, config = study
    genes, scans = new_patients(config)
    predicted, reasons = study.explain({"genes": genes, "scans": scans})
    np.testing.assert_allclose(reasons.groupby("sample_id")["contribution"].sum(), predicted["os_risk"], atol=1e-6)
    assert set(reasons.query("input == 'scans'")["feature"]) == {"(similarities)"}
    first = study.result("importance").iloc[0]
    assert (first["input"], first["feature"], first["share_of_folds"]) == ("scans", "(similarities)", 1)
    patient = scans.index[0]
    for options in ({}, {"exact": True}, {"layers": {"scans": scans}}):
        near = study.neighbors(patient, 5, "scans", **options).table
        np.testing.assert_allclose(near["similarity_scans"], scans.loc[patient].nlargest(5), rtol=1e-6)
        assert list(near["sample_id"]) == list(scans.loc[patient].nlargest(5).index)
    assert any("not searched for duplicated" in note.text for note in study.manifest.networks["scans"].notes)


def test_it_never_enters_a_model_file(study, tmp_path):
    study, config = study
    study.export(tmp_path / "model.json", model=True)
    text = (tmp_path / "model.json").read_text("utf-8")
    assert "P000" not in text
    assert list(json.loads(text)["layers"]) == ["genes"]
    model = psn.open(tmp_path / "model.json")
    assert list(model.info()["left_out"]) == ["scans"]
    assert len(model.predict({"genes": new_patients(config)[0]})) == N - TRAINING


def test_validation_and_exports(study, tmp_path):
    study, config = study
    genes, scans = new_patients(config)
    validated = study.validate({"genes": genes, "scans": edge_list(scans)}, config["clinical"]["path"][TRAINING:])
    query = "model == 'vote' and measure == 'c_index'"
    assert validated.metrics.query(query)["value"].item() == study.metrics.query(query)["value"].item()
    study.export(tmp_path / "all.h5mu")
    study.export(tmp_path / "edges.csv", network="scans")
    np.testing.assert_allclose(read(tmp_path / "edges.csv"), study.network("scans").adjacency.toarray(), rtol=1e-5)


def test_subtypes_are_found_but_not_claimed_to_be_tested(study):
    study, _ = study
    assert adjusted_rand_score(GROUP, study.result("subtypes")["subtype"].fillna(0)) > 0.9
    assert "subtype_markers" not in study.results or "scans" not in set(study.result("subtype_markers")["layer"])
    assert any("cannot be tested" in note.text for note in study.manifest.subtypes.notes)


def test_the_graph_of_a_continuum_has_one_subtype():
    random = np.random.default_rng(0)
    points = np.c_[random.uniform(0, 12, 150), random.normal(size=(150, 3))]
    layer = {"path": psn.Similarities(kneighbors_graph(points, 10), ids(150)), "similarity": "precomputed"}
    built = psn.build({"layers": {"scans": layer}}, preset="none", progress=False, jobs=1)
    assert set(built.result("subtypes")["subtype"]) == {1}


def test_init_finds_networks(tmp_path):
    config = config_with(SIMILARITIES)
    written(
        config | {"layers": {"matrix": SIMILARITIES, "edges": edge_list(SIMILARITIES).set_index("source")}}, tmp_path
    )
    assert main(["init", *map(str, tmp_path.glob("*.csv")), "--output", str(tmp_path / "drafted.yaml")]) == 0
    assert (tmp_path / "drafted.yaml").read_text("utf-8").count("similarity: precomputed") == 2


def test_a_large_graphs_coordinates_span_its_leading_eigenvectors():
    points = np.random.default_rng(0).uniform(size=(2500, 2)) * [3, 1]
    given = opened(psn.Similarities(kneighbors_graph(points, 8), ids(2500))).read(ANY).similarities
    first = fit_similarities("scans", False, 0, given).transform(given).values["axis_01"]
    assert abs(np.corrcoef(first, np.cos(np.pi * points[:, 0] / 3))[0, 1]) > 0.9  # a rectangle's slowest mode


def test_a_large_sparse_graph_stays_sparse():
    n, random = 8000, np.random.default_rng(0)
    ends = np.repeat(np.arange(n), 4), random.integers(n, size=4 * n)
    given = psn.Similarities(sparse.coo_array((random.uniform(size=4 * n), ends), (n, n)), ids(n))
    tracemalloc.start()
    given = opened(given).read(ANY).similarities
    prepared = fit_similarities("scans", False, 0, given).transform(given)
    built = [fit_network(NetworkSettings(neighbors=k), prepared) for k in (5, "all")]
    attached = [own.attach(prepared) for own in built]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n  # an eighth of one dense matrix
    assert all(sparse.issparse(edges.weights) for edges in attached)
