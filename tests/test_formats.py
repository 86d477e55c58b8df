"""Real files as the field publishes them, each beside a reading by other means."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_study, written
from ruamel.yaml import YAML

import psn
from psn.readers.layers import LayerFile
from psn.readers.settings import TableSettings
from psn.readers.text import read_text_table

ES, LUNG = "cbioportal_study_es_0", "cbioportal_nsclc_pd1_msk_2018"


def layer(path, known=(), **options):
    file = LayerFile(TableSettings(path=path, **options), "")
    return file.read(file.orientation(list(known))).values


def clinical(path, **options):
    return read_text_table(TableSettings(path=path, **options), "")


@pytest.mark.parametrize(
    ("name", "options", "annotations", "shape"),
    [
        ("geo/GSE42872_series_matrix.txt.gz", {"comment": "!"}, 0, (6, 33297)),
        ("geo/GSE14520-GPL571_series_matrix.txt.gz", {"comment": "!"}, 0, (43, 22268)),
        ("gct/Leukemia_hgu95av2.trim.gct", {"skiprows": 2}, 1, (48, 9020)),
        ("gct/test_p100.gct", {"skiprows": [0, 1, *range(3, 22)]}, 11, (96, 96)),
        ("featurecounts/counts.txt", {"skiprows": 1}, 5, (9, 3683)),
        ("xena/BLCA_RPPA", {}, 0, (344, 245)),
        ("r_write_table/GLIO_Mirna_Expression.txt", {"sep": " "}, 0, (274, 534)),
        (f"{LUNG}/data_cna.txt", {}, 0, (240, 517)),
        (f"{ES}/data_cna_log2.txt", {}, 1, (778, 7)),
        (f"{ES}/data_expression_median.txt", {}, 1, (526, 6)),
        (f"{ES}/data_methylation_hm27.txt", {}, 1, (311, 8)),
    ],
)
def test_layers(shared, name, options, annotations, shape):
    path = shared / "formats" / name
    expected = pd.read_csv(path, **{"sep": "\t", "index_col": 0, "dtype": object} | options).iloc[:, annotations:]
    expected = expected.rename(index=str).T.astype(float)
    if name.startswith("cbioportal"):
        samples = pd.read_csv(next(path.parent.glob("data_clinical_s*")), sep="\t", skiprows=4, index_col="SAMPLE_ID")
        expected = expected.sort_index().rename(index=samples["PATIENT_ID"].to_dict())
        expected = expected[~expected.index.duplicated()]
    expected = expected.rename(index=lambda sample: sample.split("/")[-1].split("Aligned")[0])
    actual = layer(path, expected.index if name.startswith(("xena", "r_write")) else (), duplicates="first")
    assert actual.shape == expected.shape == shape
    np.testing.assert_array_equal(actual, expected.loc[actual.index, actual.columns])


@pytest.mark.parametrize(
    ("name", "key", "options"),
    [
        ("xena/TCGA-LUAD.survival.tsv", "sample", {}),
        ("xena/survive_BLCA.csv", "sample", {}),
        ("r_write_table/GLIO_Survival.txt", "PatientID", {}),
        ("cbioportal_nbl_target/data_clinical_patient.txt", "PATIENT_ID", {}),
        (f"{LUNG}/data_clinical_patient.txt", "PATIENT_ID", {}),
        (f"{LUNG}/data_clinical_sample.txt", "PATIENT_ID", {}),
        (f"{ES}/data_clinical_patients.txt", "PATIENT_ID", {}),
        (f"{ES}/data_clinical_samples.txt", "PATIENT_ID", {}),
        ("xlsx/GLIO_Survival.xlsx", "PatientID", {}),
        ("xlsx/TCGA-CDR-SupplementalTableS1.xlsx", "bcr_patient_barcode", {"sheet": "TCGA-CDR"}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_clinical_tables(shared, name, key, options):
    path = shared / "formats" / name
    gaps = ["", "NA", "#N/A", "[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]"]
    text = {"dtype": str, "keep_default_na": False, "na_values": gaps}
    if name.startswith("xlsx"):
        expected = pd.read_excel(path, engine="openpyxl", **text).drop(columns="Unnamed: 0", errors="ignore")
    else:
        expected = pd.read_csv(
            path, sep="," if name.endswith("csv") else "\t", skiprows=4 * name.startswith("cbio"), **text
        )
    expected = expected.sort_values(list(expected.filter(["SAMPLE_ID", key]))).drop_duplicates(key).set_index(key)
    actual, expected = clinical(path, normals=True, **options), expected.drop(columns="SAMPLE_ID", errors="ignore")
    assert sorted(actual.index) == sorted(expected.index)
    np.testing.assert_array_equal(
        actual.loc[expected.index, expected.columns].fillna(""), expected.fillna("").map(str.strip)
    )


def test_sample_annotations_of_geo_and_gct(shared):
    known = pd.read_csv(shared / "cohorts/seqc_os/clinical.csv", index_col="geo_accession")
    first, second = (
        clinical(shared / "formats/geo" / name)
        for name in ("GSE49711_series_matrix.txt.gz", "GSE62564_series_matrix.txt")
    )
    assert (first.loc[known.index, "age at diagnosis"].astype(float) == known["age_at_diagnosis"]).all()
    assert second["os day"].astype(int).tolist() == known["os_days"].tolist()
    assert (second["high risk"] == "HR").tolist() == (known["high_risk"] == "Y").tolist()  # its rows do not line up
    assert (second["tissue"] == "neuroblastoma").all()
    with pytest.raises(psn.InputError, match="holds no values"):
        layer(shared / "formats/geo/GSE62564_series_matrix.txt")
    plate = clinical(shared / "formats/gct/test_p100.gct")
    assert (plate.shape, plate.set_index("det_well").loc["A4", "pert_iname"]) == ((96, 19), "flavopiridol")


def test_h5_files(shared):
    h5py = pytest.importorskip("h5py")
    for name, modality, place in [
        ("10x_pbmc68k_reduced.h5ad", None, "X"),
        ("mdata_axis0_v0.3.10.h5mu", "mod1", "mod/mod1/X"),
    ]:
        actual = layer(shared / "formats/h5" / name, modality=modality).to_numpy()
        with h5py.File(shared / "formats/h5" / name) as file:
            for axis in (0, 1):
                np.testing.assert_allclose(
                    np.sort(actual.sum(axis)), np.sort(file[place][:].astype(float).sum(axis)), atol=1e-9
                )
    assert clinical(shared / "formats/h5/10x_pbmc68k_reduced.h5ad").shape == (700, 8)


@pytest.mark.parametrize(
    ("paths", "task", "patients", "covariates"),
    [
        ([LUNG], "pfs", 240, ["SEX", "AGE", "SMOKER"]),
        (["r_write_table"], "survival", 274, []),
        (["xena/BLCA_RPPA", "xena/survive_BLCA.csv"], "os", 412, []),
        ([ES], "os", 841, []),
    ],
)
def test_init_then_run_gives_a_survival_result(shared, tmp_path, paths, task, patients, covariates):
    config = YAML().load(psn.init(*(shared / "formats" / path for path in paths), output=tmp_path / "study.yaml"))
    assert config["clinical"]["covariates"] == covariates
    study = psn.run(tmp_path / "study.yaml", tasks=[task], progress=False)
    assert study.info()["patients"] >= patients
    assert 0.4 < study.metrics.query("model == 'vote' and measure == 'c_index'")["value"].item() < 0.75


def test_init_maps_ids_and_never_proposes_what_gives_the_outcome_away(tmp_path):
    config = quick_study(60)
    table = config["clinical"]["path"].rename(lambda name: f"TCGA-AB-00{name[3:]}")
    table = table.assign(
        grade=table["died"] + 1, age_at_last_contact=table["age"] + table["days"] // 365, benefit=table["days"] > 180
    )
    layers = {"rna": config["layers"]["expression"].rename(lambda name: f"TCGA.AB.00{name[3:]}.01A").T}
    written({"clinical": {"path": table.iloc[:, ::-1]}, "layers": layers}, tmp_path).unlink()
    drafted = YAML().load(psn.init(tmp_path, output=tmp_path / "study.yaml"))
    assert drafted["clinical"]["covariates"] == ["sex", "age"]
    assert drafted["tasks"] == {"survival": {"time": "days", "event": "died", "unit": "days"}}
    assert psn.run(tmp_path / "study.yaml", progress=False).info()["test_patients"] == 20
    with pytest.raises(psn.InputError, match="exists already"):
        psn.init(tmp_path, output=tmp_path / "study.yaml")
