"""What the GDC, cBioPortal, Xena and GEO serve, as small simulated files, and two real downloads."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import psn
from psn import InputError
from psn.prepare.depth import DepthNormalization, are_counts
from psn.readers.layers import LayerFile
from psn.readers.names import respelled
from psn.readers.settings import TableSettings
from psn.readers.text import TextFile, read_text_table
from psn.tasks.survival.reading import read_survival
from psn.tasks.survival.task import SurvivalTask

MAF = ["Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification"]
PATIENTS, GENES = [f"P{at:02}" for at in range(40)], [f"G{at:02}" for at in range(30)]
EARLY = np.arange(40) % 4 < 2  # these patients have short times, and differ in the first three genes


def write(path, rows, above="", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(above + "".join("\t".join(map(str, row)) + "\n" for row in rows), encoding)
    return path


def read(path, among=None, **options):
    file = LayerFile(TableSettings(path=path, **options), "")
    return file.read(file.orientation(PATIENTS), among=among)


def matrix(path, samples, genes=GENES):
    values = np.random.default_rng(0).normal(size=(len(genes), len(samples))).round(3)
    return write(path, [["gene", *samples], *([gene, *row] for gene, row in zip(genes, values, strict=True))])


def outcomes():
    times = np.random.default_rng(0).integers(9, 400, 40) + 500 * ~EARLY
    return pd.DataFrame({"days": times, "died": np.arange(40) % 2}, pd.Index(PATIENTS, name="sample_id"))


def study_folder(folder, samples=None):
    samples = samples or [[patient, f"{patient}-T1", "G1"] for patient in PATIENTS]
    write(folder / "data_clinical_sample.txt", [["PATIENT_ID", "SAMPLE_ID", "GRADE"], *samples])
    write(folder / "data_clinical_patient.txt", [["PATIENT_ID", "days", "died"], *outcomes().itertuples()])
    return folder


def build(layers, clinical=None):
    return psn.build({"preset": "none", "layers": layers, "clinical": clinical}, progress=False, jobs=1)


def fit(layers, clinical=None):
    config = {
        "preset": "none",
        "clinical": {"path": outcomes() if clinical is None else clinical},
        "layers": layers,
        "tasks": {"os": {"time": "days", "event": "died"}},
        "voters": {"cox": {"models": "cox", "layers": "all"}},
        "evaluation": {"mode": "none"},
        "vote": {"folds": 2, "repeats": 1},
    }
    study = psn.run(config, progress=False, jobs=1)
    assert "beat chance" not in notes(study)  # or else all predictions would be equal
    return study


def notes(study):
    return "; ".join(note.text for _, note in study.manifest.notes())


def counts(seed=0):
    random = np.random.default_rng(seed)
    means = np.exp(np.linspace(8, 1, 30) + random.normal(0, 0.5, (40, 30)) + random.normal(0, 0.7, (40, 1)))
    means[EARLY, :3] *= 8
    return pd.DataFrame(random.poisson(means), pd.Index(PATIENTS, name="sample_id"), GENES, float)


def variants(samples=PATIENTS):
    random = np.random.default_rng(0)
    genes = [[*GENES[:3] * int(early), *random.choice(GENES[3:], 6 - 3 * early, False)] for early in EARLY]
    return [[gene, sample, "Missense_Mutation"] for sample, own in zip(samples, genes, strict=True) for gene in own]


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.filterwarnings("ignore")  # PyDESeq2's own
def test_size_factors_match_pydeseq2_also_for_new_patients(real, request):
    oracle, table = pytest.importorskip("pydeseq2.preprocessing"), counts()
    if real:
        table = pd.read_csv(
            request.getfixturevalue("shared") / "cohorts/tcga_crc_counts/mrna_counts.csv.gz", index_col=0
        )
    training, new = table[:30].astype(float), table[30:].astype(float)
    new.iloc[0, :5] = 0
    expected = oracle.deseq2_norm_transform(new.to_numpy(), *oracle.deseq2_norm_fit(training.to_numpy()))[0]
    np.testing.assert_allclose(DepthNormalization("rna").fit(training).transform(new), expected, rtol=1e-12)


@pytest.mark.parametrize("zeros", [False, True])
def test_planted_depths_are_recovered(zeros):
    depth = np.array([0.5, 1, 2, 1])
    values = np.outer(depth, np.arange(1, 25) * 10.0) * ((np.arange(24) % 4 != np.arange(4)[:, None]) | (not zeros))
    factors = DepthNormalization("rna").fit(table := pd.DataFrame(values)).size_factors(table)
    np.testing.assert_allclose(factors, depth, rtol=0.1 if zeros else 1e-12)  # zeros bias the reference a little


@pytest.mark.filterwarnings("ignore")
def test_sparse_counts_match_pydeseq2s_poscounts():
    table = counts() * (np.random.default_rng(0).random((40, 30)) > 0.3)
    oracle = pytest.importorskip("pydeseq2.dds").DeseqDataSet(counts=table, metadata=outcomes(), design="~1", n_cpus=1)
    oracle.fit_size_factors("poscounts")
    np.testing.assert_allclose(DepthNormalization("rna").fit(table).size_factors(table), oracle.obs["size_factors"])


def test_only_raw_counts_are_taken_for_counts():
    raw = counts().to_numpy()
    per_million = raw / raw.sum(axis=1, keepdims=True) * 1e6
    assert are_counts(raw)
    for other in (per_million, per_million.round(), np.log2(1 + raw), raw / 1.37, raw - 50, raw[:, :5], raw % 3):
        assert not are_counts(other)


@pytest.mark.parametrize("options", [{}, {"columns": GENES[:4]}])
def test_sequencing_deeper_changes_no_prediction(options):
    study = fit({"rna": {"path": counts().T, **options}})
    new = counts(1).rename(index="new{}".format)
    batch, alone = study.predict({"rna": new}), study.predict({"rna": 4 * new[:1]})
    assert batch["os_risk"].std() > 0
    assert alone["os_risk"].item() == pytest.approx(batch["os_risk"].iloc[0], rel=1e-9)
    assert not study.predict({"rna": 40 * new})["flags"].str.contains("batch_shift").any()
    assert "normalised for depth by the median of ratios" in notes(study)
    with pytest.raises(InputError, match="trained on raw counts"):
        study.predict({"rna": np.log2(1.5 + new)})
    logged = np.log2(1.5 + new[:1])
    logged.iloc[:, ::4] = 1  # the logarithm of a single read is whole
    with pytest.raises(InputError, match="trained on raw counts"):
        study.predict({"rna": logged})


def test_summary_rows_and_excels_dates_are_no_genes(tmp_path):
    names = ["TP53", "__no_feature", "N_unmapped", "1-Mar", "1-Mar", "2-Sep"]
    layer = read(matrix(tmp_path / "a.tsv", PATIENTS, names))
    assert list(layer.values) == ["2-Sep", "TP53"]
    assert "2 summary rows" in layer.notes[0]
    assert "Excel" in layer.notes[1]


def test_variant_classes(tmp_path):
    expected = {
        ("TERT", "5'Flank"): 1,
        ("A", "5'Flank"): 0,
        ("B", "Splice_Region"): 0,
        ("C", "silent"): 0,
        ("D", ""): np.nan,
        ("E", "splice_region_variant&missense_variant"): 1,
        ("F", "synonymous_variant"): 0,
        ("G", "odd"): np.nan,
    }
    rows = [MAF, ["Unknown", "a", "IGR"], *([gene, "a", kind] for gene, kind in expected)]
    table = read(write(tmp_path / "mc3.maf.txt", rows, "#sequenced_samples: a b\n")).values
    assert len(table.columns) == len(expected)
    np.testing.assert_array_equal(table[[gene for gene, _ in expected]], [list(expected.values()), [0] * 8])
    with pytest.raises(InputError, match="'odd'"):
        read(write(tmp_path / "b.maf", [MAF, *([gene, "a", "odd"] for gene in GENES)]))


def test_a_wide_maf_is_not_held_in_memory(tmp_path):
    path = write(tmp_path / "a.maf", [[*MAF, *range(137)], *([*row, *["annotation"] * 137] for row in variants() * 20)])
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_a_new_patients_maf_gives_the_risk_of_the_cohorts_file(tmp_path):
    study = fit({"mutations": (cohort := write(tmp_path / "all.maf", [MAF, *variants()]))})
    alone = write(tmp_path / "one.maf", [MAF, *variants()[:6]])
    pd.testing.assert_frame_equal(study.predict({"mutations": alone}), study.predict({"mutations": cohort})[:1])


def test_a_store_without_the_reading_keys_reads_as_it_was_trained(tmp_path):
    silent = ["Silent", "Intron", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "IGR", "RNA"]
    path = write(tmp_path / "all.maf", [MAF, *([gene, sample, "Splice_Region"] for gene, sample, _ in variants())])
    study = fit({"mutations": {"path": path, "ignored_variants": silent}})
    expected = study.predict({"mutations": path})
    for key in ("ignored_variants", "gene_panels", "normals", "verbatim", "counts"):
        del study.manifest.layer_settings["mutations"][key]
    assert "ignored_variants" not in study.manifest.layer_settings["mutations"]
    assert expected["os_risk"].std() > 0
    pd.testing.assert_frame_equal(study.predict({"mutations": path}), expected)


@pytest.mark.parametrize("listed", [True, False])
def test_a_gene_outside_a_panel_is_never_wild_type(tmp_path, listed):
    folder, panels = study_folder(tmp_path / "study"), {"SMALL": GENES[:12], "LARGE": GENES}
    used = {f"{patient}-T1": "SMALL" if at < 20 else "LARGE" for at, patient in enumerate(PATIENTS)}
    rows = [row for row in variants(used) if row[0] in panels[used[row[1]]]]
    write(folder / "data_gene_panel_matrix.txt", [["SAMPLE_ID", "mutations"], *used.items()])
    write(folder / "case_lists/cases_sequenced.txt", [["stable_id: a_sequenced"], ["case_list_ids:", *used]])
    for name, genes in panels.items() if listed else ():
        write(folder / f"data_gene_panel_{name}.txt", [[f"stable_id: {name}"], ["gene_list:", *genes]])
    study = fit({"mutations": (cohort := write(folder / "data_mutations.txt", [MAF, *rows]))}, folder)
    table = study.layer("mutations")
    assert (len(table), len(table.columns) > 12) == (40, listed)
    assert table[:20].filter(GENES[12:]).isna().all(axis=None)
    assert table[20:].notna().all(axis=None)
    alone = {"mutations": write(tmp_path / "new/a.maf", [MAF, *(row for row in rows if row[1] == "P00-T1")])}
    if listed:
        with pytest.raises(InputError, match="on which gene panel"):
            study.predict(alone)
        write(tmp_path / "new/data_gene_panel_matrix.txt", [["SAMPLE_ID", "mutations"], ["P00-T1", "SMALL"]])
    assert study.predict(alone)["os_risk"].item() == pytest.approx(
        study.predict({"mutations": cohort})["os_risk"]["P00"]
    )


def test_long_tables_and_arm_calls(tmp_path):
    rows = [["Hugo_Symbol", "Sample_Id", "Value"], ["A", "a", 2], ["B", "a", -2], ["A", "b", 1]]
    np.testing.assert_array_equal(read(write(tmp_path / "a.txt", rows)).values, [[2, -2], [1, 0]])
    with_zero = write(tmp_path / "b.txt", [*rows, ["C", "b", 0]])
    np.testing.assert_array_equal(read(with_zero).values, [[2, -2, np.nan], [1, np.nan, 0]])
    with pytest.raises(InputError, match="different values"):
        read(write(tmp_path / "c.txt", [*rows, ["A", "b", 2]]))
    xena = [["sample", "start", "gene", "effect"], ["a", 5, "A", "stop_gained"], ["b", 7, "A", "Silent"]]
    assert read(write(tmp_path / "d.tsv", xena)).values.to_dict() == {"A": {"a": 1, "b": 0}}
    arms = [["ENTITY_STABLE_ID", "NAME", "a", "b"], ["1p", "p", "Gain", "NA"], ["1q", "q", "Loss", "Unchanged"]]
    np.testing.assert_array_equal(read(write(tmp_path / "e.txt", arms)).values, [[1, -1], [np.nan, 0]])


@pytest.mark.parametrize("order", [1, -1])
def test_one_tumour_stands_for_a_donor(tmp_path, order):
    tumours = [f"TCGA-AA-{at:04}-01" for at in range(8)]
    samples = [*tumours, "TCGA-AA-0000-11", "TCGA-AA-0001-06", "TCGA-AA-0099-11"][::order]
    clinical = write(tmp_path / "c.tsv", [["sample", "OS"], *([sample, 1] for sample in samples)])
    study = build({"rna": matrix(tmp_path / "a.tsv", samples)}, {"path": clinical})
    assert list(study.clinical.index) == list(read_text_table(TableSettings(path=clinical), "").index) == tumours
    assert "left out 2 samples of normal tissue" in notes(study)
    assert len(read(tmp_path / "a.tsv", normals=True).values) == 11


def test_a_samples_attributes_go_with_its_own_layers(tmp_path):
    samples = [["P00", "P00-T2", "G3"], *([patient, f"{patient}-T1", "G1"] for patient in PATIENTS)]
    folder, names = study_folder(tmp_path, samples), [sample for _, sample, _ in samples]
    layers = {"a": matrix(folder / "data_a.txt", names), "b": matrix(folder / "data_b.txt", names[:1] + names[2:])}
    study = build(layers, {"path": folder, "covariates": "GRADE"})
    assert study.clinical.loc["P00", "GRADE"] == "G3"
    np.testing.assert_array_equal(study.layer("a").loc["P00"], pd.read_csv(layers["a"], sep="\t")["P00-T2"])


def test_init_drafts_one_layer_for_each_assay(tmp_path):
    folder, samples = study_folder(tmp_path / "s"), [f"{patient}-T1" for patient in PATIENTS]
    for name in ("cna", "log2_cna", "linear_cna", "RNA_Seq_v2_mRNA_median_Zscores", "other"):
        matrix(folder / f"data_{name}.txt", samples)
    meta = "genetic_alteration_type: COPY_NUMBER_ALTERATION\ndatatype: LOG2-VALUE\ndata_filename: data_other.txt\n"
    (folder / "meta_other.txt").write_text(meta)
    rows = [["Hugo_Symbol", "Entrez_Gene_Id", *samples], ["", 77, *range(40)], ["A", 1, *range(40, 0, -1)]]
    write(folder / "data_mrna_seq_v2_rsem.txt", rows)
    write(folder / "data_flat.txt", [["Hugo_Symbol", *samples], *([gene, *[0] * 40] for gene in GENES)])
    assert set(YAML().load(psn.init(folder, output=tmp_path / "s.yaml"))["layers"]) == {"cna", "mrna_seq_v2_rsem"}
    assert list(psn.build(tmp_path / "s.yaml", preset="none", progress=False).layer("mrna_seq_v2_rsem")) == ["77", "A"]


def test_a_studys_encoding_is_honoured(tmp_path):
    rows = [["PATIENT_ID", "SAMPLE_ID", "SITE"], *([patient, f"{patient}-1", "Besançon"] for patient in PATIENTS)]
    write(tmp_path / "data_clinical_sample.txt", rows, encoding="latin-1")
    layers = {"cna": matrix(tmp_path / "data_cna.txt", [row[1] for row in rows[1:]])}
    study = build(layers, {"path": tmp_path, "encoding": "latin-1"})
    assert list(study.layer("cna").index) == PATIENTS
    assert set(read_text_table(TableSettings(path=tmp_path, encoding="latin-1"), "")["SITE"]) == {"Besançon"}


@pytest.mark.parametrize("program", ["GDC", "STAR", "HTSeq", "Salmon"])
def test_a_folder_of_files_is_the_matrix_and_one_file_a_new_patient(tmp_path, program):
    table, folder, sheet = counts(), tmp_path / "rna", [["File ID", "File Name", "Case ID", "Sample ID", "Tissue Type"]]
    for at, (patient, row) in enumerate([*table.iterrows(), *[("P00", table.iloc[1])] * (program == "GDC")]):
        pairs = list(row.astype(int).items())[:: 1 - 2 * (at % 2)]
        star = [["N_unmapped", 9, 9, 9], *([gene, count, 1, 2] for gene, count in pairs)]
        if program == "GDC":
            file = write(folder / f"id{at}/f{at}.tsv", [["gene_id", "unstranded", "first", "second"], *star], "# v36\n")
            sheet.append([f"id{at}", file.name, patient, f"S{99 - at}", "Normal" if at == 40 else "Tumor"])
            write(folder / "gdc_sample_sheet.tsv", sheet)
        elif program == "STAR":
            write(folder / f"{patient}_ReadsPerGene.out.tab", star)
        elif program == "HTSeq":
            write(folder / f"{patient}.htseq.counts", [*pairs, ["__no_feature", 5]])
        else:
            rows = [["Name", "Length", "TPM", "NumReads"], *([gene, 9, 0.5, count] for gene, count in pairs)]
            write(folder / patient / "quant.sf", rows)
    outcomes().to_csv(tmp_path / "clinical.csv")
    assert YAML().load(psn.init(tmp_path, output=tmp_path / "s.yaml"))["layers"] == {"rna": {"path": "rna"}}
    study = fit({"rna": folder})
    pd.testing.assert_frame_equal(study.layer("rna"), table)
    one = next(file for file in folder.rglob("*") if file.is_file() and ("P03" in str(file) or file.name == "f3.tsv"))
    assert study.predict({"rna": one})["os_risk"]["P03"] == pytest.approx(
        study.predict({"rna": table})["os_risk"]["P03"]
    )
    with pytest.raises(InputError, match="one sample's file"):
        build({"rna": one})
    one.write_text("".join(one.read_text().splitlines(True)[:-3]))
    with pytest.raises(InputError, match="cut short"):
        read(folder)


def test_a_layer_of_an_anndata_can_be_chosen():
    table = counts()
    data = pytest.importorskip("anndata").AnnData(obs=table[[]], var=table.T[[]], layers={"raw": table.to_numpy()})
    with pytest.raises(InputError, match="'raw'"):
        read(data)
    pd.testing.assert_frame_equal(read(data, layer="raw").values, table)


def test_the_gdcs_table_gives_the_primary_diagnosis(tmp_path):
    rows = [
        ["cases.case_id", "cases.submitter_id", "diagnoses.diagnosis_is_primary_disease", "diagnoses.stage", "drug"],
        *(["x", "A", "false", "IV", "a"], ["x", "A", "true", "I", "b"], ["x", "A", "true", "I", "c"]),
        *(["y", "B", "true", "'--", "a"], ["y", "B", "false", "II", "a"], ["z", "C", "true", "Not Reported", "a"]),
    ]
    table = TextFile(TableSettings(path=write(tmp_path / "clinical.tsv", rows)), "").read()
    assert table.column("stage").fillna("").to_dict() == {"A": "I", "B": "", "C": ""}
    with pytest.raises(InputError, match="'drug' is 'b', 'c' for 'A'"):
        table.column("drug")


@pytest.mark.parametrize("order", [1, -1])
def test_visits_are_never_settled_by_file_order(tmp_path, order):
    rows = [row for name, days, died in outcomes().itertuples() for row in ([name, 1, 0, 0], [name, days, died, died])]
    path = write(tmp_path / "visits.tsv", [["patient_id", "days", "died", "ecog"], *rows[::order]])
    with pytest.raises(InputError, match="disagree"):
        read_text_table(TableSettings(path=path, duplicates="first"), "", ["died"])
    drafted = YAML().load(psn.init(path, matrix(tmp_path / "a.tsv", PATIENTS), output=tmp_path / "s.yaml"))["clinical"]
    assert (drafted["latest"], drafted["covariates"]) == ("days", [])
    study = psn.build(tmp_path / "s.yaml", preset="none", progress=False)
    assert study.clinical["died"].astype(int).tolist() == outcomes()["died"].tolist()
    with pytest.raises(InputError, match="could give the outcome away"):
        read_text_table(TableSettings(path=path, latest="days"), "", ["ecog"])
    with pytest.raises(InputError, match="different values"):
        read(write(tmp_path / "b.tsv", [["id", "x"], ["P00", 1], ["P00", 2]]), duplicates="first")


def test_a_covariate_may_be_written_at_the_first_visit_only(tmp_path):
    path = write(tmp_path / "a.tsv", [["id", "days", "sex"], ["a", 1, "f"], ["a", 9, ""], ["b", 2, "m"]])
    assert read_text_table(TableSettings(path=path, latest="days"), "", ["sex"])["sex"].tolist() == ["f", "m"]


def test_the_time_is_the_first_that_is_not_blank():
    table = pd.DataFrame(
        {"death": ["5", None], "contact": ["3", "8"], "status": ["Dead", "Alive"]}, ["a", "b"], dtype=object
    )
    assert list(SurvivalTask(time=["death", "contact"], event="status").read(table, "").time) == [5, 8]


def test_awkward_text(tmp_path):
    rows = [["id", "stage", "cost"], ["a", "Stage\xa0II", "1,076.93"], ["b", "Stage II", "1,200"], ["c", "--", "3.5"]]
    table = read_text_table(TableSettings(path=write(tmp_path / "a.tsv", rows)), "").fillna("")
    assert table.to_dict("list") == {"stage": ["Stage II", "Stage II", ""], "cost": ["1076.93", "1200", "3.5"]}
    rows = [["id", "note"], *([patient, '"big' if patient == "P07" else "x"] for patient in PATIENTS)]
    with pytest.raises(InputError, match="line 9: a quotation mark"):
        read_text_table(TableSettings(path=write(tmp_path / "b.tsv", rows)), "")
    taxa = write(tmp_path / "c.tsv", [["#OTU ID", "P00", "P01"], ["x", 1, 2], ["y", 3, 4]], "# from biom\n")
    assert read(taxa).values.to_dict("list") == {"x": [1, 2], "y": [3, 4]}
    with pytest.raises(InputError, match="similarity: precomputed"):
        read(matrix(tmp_path / "d.tsv", PATIENTS, PATIENTS))


def test_a_geo_characteristic_of_each_channel_is_kept_apart(tmp_path):
    rows = [["!Series_title", "x"], ["!Sample_geo_accession", "GSM1"]]
    rows += [[f"!Sample_characteristics_ch{channel}", f"age: {age}"] for channel, age in [(1, 61), (1, 62), (2, 30)]]
    table = read_text_table(TableSettings(path=write(tmp_path / "a.txt", rows)), "")
    assert table.loc["GSM1"].to_dict() == {"age": "61", "age_2": "62", "age_ch2": "30"}


def test_no_word_becomes_censored_and_the_dead_are_never_alone():
    def events(words, times="5", **options):
        column = pd.Series(words, dtype=object, name="status")
        times = pd.Series(times, column.index, object, "days")
        return list(read_survival(times, column, options.get("event", "Dead"), "", options.get("censored")).event)

    assert events(["Dead", "Alive", "Not Reported"]) == [True, False]
    with pytest.raises(InputError, match="'Alive', 'Dead of disease'"):
        events(["Dead", "Alive", "Dead of disease"])
    assert events(["1", "0", "2", "3"], event=["1", "3"], censored=["0", "2"]) == [True, False, False, True]
    with pytest.raises(InputError, match="2 of the 2 patients without an event"):
        events(["Dead", "Alive", "Alive"], ["5", None, None])
    with pytest.raises(InputError, match="nobody would be censored"):
        events(["Dead", None, None])


def test_names_match_only_where_they_cannot_be_two_genes():
    known = ["hsa-mir-92", "MTTP", "hsa-miR-21", "ENSG01.4", "HLA-A", "C1orf2", "ENSG02.1"]
    new = ["hsa-mir-9-2", "MT-TP", "hsa-mir-21", "ENSG01.7", "HLA.A", "C1ORF2", "ENSG02.1_PAR_Y"]
    assert list(respelled(pd.Index(new), known)) == [*new[:3], *known[3:6], new[6]]


def test_the_real_gdc_download(shared, tmp_path):
    psn.init(shared / "formats/gdc_lihc", output=tmp_path / "s.yaml")
    study = psn.build(tmp_path / "s.yaml", preset="none", progress=False)
    cases = study.clinical.dropna(subset="demographic.vital_status")
    assert (len(cases), (cases["demographic.vital_status"] == "Dead").sum()) == (377, 132)
    assert cases["diagnoses.ajcc_pathologic_stage"].isna().sum() == 24
    files = (shared / "formats/gdc_lihc/maf").iterdir()
    rows = pd.concat(pd.read_csv(file, sep="\t", comment="#", usecols=MAF) for file in files)
    rows = rows[rows[MAF[2]].str.contains("sense|Frame|Site")]
    calls = study.layer("maf").stack()
    assert set(calls.index[calls == 1]) == set(zip(rows[MAF[1]].str[:12], rows[MAF[0]], strict=True))
