import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import as_new, quick_study
from sklearn.naive_bayes import GaussianNB

import psn
from psn.featurizers import Featurizer
from psn.models import RidgeCox
from psn.models.tags import ModelTags


@psn.register_featurizer("edge_count")
class EdgeCount(Featurizer):
    def __init__(self, *, scale=1):
        self.scale = scale

    def compute(self, graph):
        return pd.DataFrame({"edges": self.scale * graph.neighbour_counts}, graph.patients)[::-1]


@psn.register_model("cox_as_time")
class CoxAsTime(RidgeCox):
    outputs = "time"

    def predict(self, X):
        return np.exp(-super().predict(X))


def test_foreign_plugins_are_refitted_from_the_store_and_the_user_is_told(tmp_path, caplog):
    voters = {
        "neighbours": {"models": {"name": "ExtraTreesClassifier", "n_estimators": 10}, "layers": "all"},
        "margin": {"models": "RidgeClassifier", "networks": "fused", "features": "edge_count"},
        "risk": {"models": "cox", "layers": "all"},
        "time": {"models": "cox_as_time", "layers": "all"},
    }
    config = quick_study(90, preset="none", voters=voters, features={"edge_count": {"scale": 2}})
    expected = psn.run(config, tmp_path, progress=False).predictions
    assert "refitted" not in caplog.text
    study = psn.open(tmp_path)
    found = study.predict(*as_new(config, expected.index))[expected.columns]
    pd.testing.assert_frame_equal(found.set_axis(expected.index), expected)
    assert "ExtraTreesClassifier is not part of psn, so it is refitted" in caplog.text
    assert study.features()["edge_count.edges"].tolist() == list(2 * study.network().neighbour_counts)
    c_index = study.metrics.query("measure == 'c_index'").set_index("model")["value"]
    assert c_index["time"] == pytest.approx(c_index["risk"])


def test_an_entry_point_offers_a_plugin(tmp_path, monkeypatch):
    (tmp_path / "tiny_plugin.py").write_text("from psn.featurizers import Diffusion\nclass Heat(Diffusion): ...\n")
    (info := tmp_path / "tiny_plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tiny-plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[psn.featurizers]\nheat = tiny_plugin:Heat\n")
    monkeypatch.syspath_prepend(tmp_path)
    study = psn.build(
        {"layers": quick_study(30)["layers"], "preset": "none", "features": {"heat": {"columns": 2}}}, progress=False
    )
    assert list(study.features()) == ["heat.0", "heat.1"]
    del sys.modules["tiny_plugin"]


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(psn.InputError, match="one of psn's own"):
        psn.register_featurizer("centrality")(EdgeCount)


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "frozen.py").write_text("from psn.jit import kernel\nprint(kernel(lambda x: x + 1)(1))")
    (blocked := tmp_path / "__pycache__").touch()  # a file stops even root from making that folder
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert subprocess.check_output([sys.executable, tmp_path / "frozen.py"], env=os.environ | homes).strip() == b"2"


@pytest.mark.parametrize("declared", [True, False])
def test_a_plugin_is_told_whose_specimens_belong_together_also_when_refitted(tmp_path, declared):
    told = []

    class ByConvention(GaussianNB):
        def fit(self, X, y, groups=None):
            told.append(groups)
            return super().fit(X, y)

    class ByTags(ByConvention):
        tags = ModelTags(fit_inputs=("groups",))

        def fit(self, X, y, **keywords):
            return super().fit(X, y, **keywords)

    psn.register_model("grouped")(ByTags if declared else ByConvention)
    config = quick_study(60, preset="none", split=None, features={}, evaluation={"mode": "none"})
    config["clinical"]["path"]["person"], config["clinical"]["group"] = np.arange(60) // 2, "person"
    psn.run(config | {"voters": {"mine": {"models": "grouped", "layers": "all"}}}, tmp_path, progress=False)
    psn.open(tmp_path).predict(*as_new(config, ["SIM03"]))
    assert len(told) == 1 + 5 + 1
    assert all(set(np.unique(groups, return_counts=True)[1]) == {2} for groups in told)
