import gzip
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ids, quick_study

import psn
from psn import InputError
from psn.readers import chunks
from psn.readers.layers import LayerFile
from psn.readers.settings import TableSettings
from psn.readers.text import read_text_table
from psn.tasks.label.outcome import read_labels
from psn.tasks.survival.reading import read_survival


def read(source, known=(), **options):
    file = LayerFile(TableSettings(path=source, **options), "genes")
    return file.read(file.orientation(list(known)))


@pytest.fixture(params=["tall", "wide"])
def either_parser(request, monkeypatch):
    """Small tables go through the parser of tall files, and through that of wide ones."""
    if request.param == "wide":
        monkeypatch.setattr(chunks, "_WIDE", 0)


@pytest.mark.usefixtures("either_parser")
def test_ids_are_text_and_sorted_and_gaps_are_nan(tmp_path):
    text = "\ufeffid\ty\tx\r\n10\tNA\t1\r\n007\t3\t2\r\nNA\t4\t[Not Available]\r\n\t\t\r\n"
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(text.encode()))
    table = read(tmp_path / "a.tsv.gz").values
    assert list(table.index) == ["007", "10", "NA"]
    np.testing.assert_array_equal(table, [[2, 3], [1, np.nan], [np.nan, 4]])


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize("seed", range(150))
def test_however_a_table_is_saved_it_reads_the_same(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(chunks, "_CHUNK_CHARACTERS", 300)
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    n, p = random.integers(3, 90), random.integers(2, 12)
    values = np.where(random.random((n, p)) < 0.1, np.nan, random.normal(size=(n, p)).round(4) * pick(1, 1e-7, 100))
    clean = pd.DataFrame(values, ids(n), sorted(f"{pick('g', 'a b', 'x,y', 'é')}{at}" for at in range(p)))
    saved = clean.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    saved, (separator, decimal) = pick(saved, saved.T), pick(",.", "\t.", ";,", "\t,", ";.", " .")
    gap = pick("NA", "NaN", *[""] * (separator != " "))
    label = pick(False, "name", *[None] * (separator != " ")) if gap else "name"
    text = saved.to_csv(sep=separator, decimal=decimal, na_rep=gap, index_label=label, quoting=pick(0, 1))
    above = (
        pick("", "My table\n\n", "# exported\n", f"Results{separator * saved.shape[1]}\n") if separator != " " else ""
    )
    (tmp_path / "t.txt").write_text(
        pick("", "\ufeff") + above + text + pick("", "\n\n"), "utf-8", newline=pick("\n", "\r\n", "\r")
    )
    pd.testing.assert_frame_equal(read(tmp_path / "t.txt", clean.index).values, clean, check_exact=True)


def read_with_row(tmp_path, monkeypatch, row):
    """A table in which `row` comes after the lines that settle the format, and in a later chunk."""
    monkeypatch.setattr(chunks, "_CHUNK_CHARACTERS", 100)
    rows = [f"P{at:02},{at}.5,1" for at in range(90)]
    (tmp_path / "a.csv").write_text("\n".join(["id,x,y", *rows[:75], row, *rows[75:]]), "utf-8")
    return read(tmp_path / "a.csv").values


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("row", "patient", "values"),
    [
        (" Z , 1.5 , 2 ", "Z", [1.5, 2]),
        ('"Z","1.5","2"', "Z", [1.5, 2]),
        (' "Z", "1.5", "2"', "Z", [1.5, 2]),
        (' "Z",1.5,2', "Z", [1.5, 2]),
        ('"Z,1",1.5,2', "Z,1", [1.5, 2]),
        (' "Z,1",1.5,2', "Z,1", [1.5, 2]),
        ('"Z ""b""",1.5,2', 'Z "b"', [1.5, 2]),
        ('Z 5",1.5,2', 'Z 5"', [1.5, 2]),
        ('"Z\nb",1.5,2', "Z\nb", [1.5, 2]),
        ("Zoë\xa0,−1.5,+2e3", "Zoë", [-1.5, 2000]),
        ("\ufeffZ" + "z" * 100 + ",1.5,2\n\ufeffY,3,4", "\ufeffY", [3, 4]),  # the mark starts a chunk
        ("null,,[Not Available]", "null", [np.nan, np.nan]),
        ("Z, NA ,.", "Z", [np.nan, np.nan]),
        ("Z,1.5,2,,", "Z", [1.5, 2]),
        (",,\n\nZ,1.5,2", "Z", [1.5, 2]),
        ("Z,0.30000000000000004,0.00012345678901234567", "Z", [0.30000000000000004, 0.00012345678901234567]),
    ],
)
def test_an_awkward_row_far_down_is_read(tmp_path, monkeypatch, row, patient, values):
    table = read_with_row(tmp_path, monkeypatch, row)
    np.testing.assert_array_equal(table.loc[patient], values)
    np.testing.assert_array_equal(table.filter(regex="^P", axis=0), np.c_[np.arange(90) + 0.5, np.ones(90)])


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Z,1,high", "a.csv: column 'y' holds 'high' for patient 'Z', which is not a number. Leave unknown"),
        ('Z,"1,5",2', "column 'x' holds '1,5' for patient 'Z'"),
        ("Z,1", "a.csv: the row of 'Z' has 2 cells, and the header 3. The file may be cut short"),
        ("Z", "the row of 'Z' has 1 cells"),
        ("Y,1,2,3\nZ,1", "the row of 'Y' has 4 cells"),  # together they have the right number
        ('"Z,1,2', "a quotation mark opens in the row '\"Z,1,2'"),
        ("Z,1,Inf", "column 'y' is infinite for patient 'Z'"),
    ],
)
def test_a_bad_row_far_down_is_named(tmp_path, monkeypatch, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_with_row(tmp_path, monkeypatch, row)


@pytest.mark.parametrize("width", [chunks._WIDE - 1, chunks._WIDE])
@pytest.mark.parametrize(("separator", "decimal"), [",.", "\t.", ";,"])
def test_clean_rows_are_never_parsed_cell_by_cell(width, separator, decimal):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3, width)), ["007", "a;b,c", "NA"]).mask(lambda x: x > 2)
    lines = table.to_csv(sep=separator, decimal=decimal, na_rep="NA", header=False).splitlines()
    [(_, (labels, numbers))] = chunks.parse_chunks(iter(lines), 1, width, separator, decimal)
    assert labels.tolist() == [["007"], ["a;b,c"], ["NA"]]
    np.testing.assert_array_equal(numbers, table)


@pytest.mark.parametrize("form", ["xlsx", "parquet", "AnnData", "MuData", "DataFrame"])
@pytest.mark.filterwarnings("ignore::FutureWarning")  # mudata's own
def test_other_containers(tmp_path, form):
    clean = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 3)).round(6), ids(8), list("abc"))
    source, options = tmp_path / f"t.{form}", {}
    if form == "xlsx":
        with pd.ExcelWriter(source) as book:
            clean.to_excel(book, sheet_name="other")
            clean.T.to_excel(book, sheet_name="genes", startrow=2, startcol=1)
        with pytest.raises(InputError, match="Say which to read"):
            read(source)
        options = {"sheet": "genes"}
    elif form == "parquet":
        clean.reset_index().to_parquet(source)
    elif form == "DataFrame":
        source = clean.T
    else:
        source = pytest.importorskip("anndata").AnnData(clean)
        source, options = (
            (source, {})
            if form == "AnnData"
            else (pytest.importorskip("mudata").MuData({"rna": source}), {"modality": "rna"})
        )
    pd.testing.assert_frame_equal(read(source, clean.index, **options).values, clean)


@pytest.mark.usefixtures("either_parser")
def test_annotations_and_repeats_are_handled_and_counted(tmp_path):
    (tmp_path / "a.txt").write_text(
        "Hugo_Symbol\tEntrez_Gene_Id\tBand\tS1.a\tS1.b\tS2.a\nA\t1\tp1\t1\t3\t5\nA\t2\tq\t3\t5\t7\n\t9\tq\t0\t2\t4\n"
    )
    layer = read(tmp_path / "a.txt", ids={"pattern": r"^S\d"}, duplicates="first")
    assert layer.values.to_dict("index") == {"S1": {"9": 0, "A": 2}, "S2": {"9": 4, "A": 6}}
    assert layer.notes == [
        "left out 1 repeats of a patient's ID",
        "left out the annotation columns 'Entrez_Gene_Id', 'Band'",
        "averaged the repeats of 1 feature names",
    ]


def test_mutation_lists_become_calls(tmp_path):
    rows = [
        "Hugo_Symbol Tumor_Sample_Barcode Variant_Classification",
        "TP53 a Missense_Mutation",
        "KRAS a Silent",
        "KRAS b Nonsense_Mutation",
    ]
    (tmp_path / "m.maf").write_text("\n".join(rows).replace(" ", "\t"))
    assert read(tmp_path / "m.maf").values.to_dict("index") == {
        "a": {"KRAS": 0, "TP53": 1},
        "b": {"KRAS": 1, "TP53": 0},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\nP07,1\nP07,2\n", "a.csv: the patient ID 'P07' appears more than once"),
        ("id,x\nA,1\nB,high\n", "column 'x' holds 'high' for patient 'B'"),
        ("id,x\nA,-inf\n", "infinite for patient 'A'"),
        ("id,x\nA,1\n,2\n", "has no patient ID"),
        ("id,x,y\nA,1,2\nB,3,4\nC,5,6\nD,7", "the row of 'D' has 2 cells, and the header 3"),
        ("id,x\nA,1\nB,2\nTotal,3\n", "looks like a summary"),
        ("A,1.5,0.2\nB,3,4\n", "It needs a header"),
        ("id\tx\nA\t1,234\nB\t12,500\n", "may separate thousands or decimals"),
        ("id,x\n", "has no patients"),
        ("", "a.csv"),
    ],
)
@pytest.mark.usefixtures("either_parser")
def test_bad_tables_are_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path / "a.csv")


def test_a_dataframe_needs_ids():
    with pytest.raises(InputError, match="has no patient IDs"):
        read(pd.DataFrame({"x": [1.0, 2.0]}))


def test_clinical_columns_are_found_in_any_case_and_keep_their_text(tmp_path):
    (tmp_path / "c.csv").write_text(" Age Group ;Sample_ID;bmi;drug\nold;01;21,5;None\n young ;02;N/A;a, b\n")
    table = read_text_table(TableSettings(path=tmp_path / "c.csv"), "clinical", ["age_group", "bmi", "drug"])
    assert table.fillna("-").to_dict("split") == {
        "index": ["01", "02"],
        "columns": ["age_group", "bmi", "drug"],
        "data": [["old", "21.5", "None"], ["young", "-", "a, b"]],
    }


def test_ids_that_do_not_match_get_examples_from_both_sides_and_can_be_mapped():
    config = quick_study(30, features=[], tasks={})
    expression = config["layers"]["expression"]
    with pytest.raises(InputError, match=r"the first has 'SIM\.01\.01A'.*the second 'SIM01'"):
        psn.build(config | {"layers": {"a": (barcodes := expression.rename(lambda name: f"SIM.{name[3:]}.01A"))}})
    with pytest.raises(InputError, match=r"has 'SIM_01' where .* has 'SIM01'"):
        psn.build(config | {"layers": {"a": expression.rename({"SIM01": "SIM_01"})}})
    assert psn.build(config | {"layers": {"a": expression.rename(str.lower)}}, progress=False).info()["patients"] == 30
    mapped = {"path": barcodes.T, "ids": {"replace": {".": ""}, "pattern": r"^SIM\d\d"}}
    pd.testing.assert_frame_equal(
        psn.build(config | {"layers": {"a": mapped}}, progress=False).layer("a"), expression.sort_index(axis=1)
    )


def column(*cells):
    return pd.Series(cells, list("abcdef")[: len(cells)], dtype=object, name="x")


def test_zero_and_blank_times_are_unknown_and_named(caplog):
    outcome = read_survival(column("5", "0", None, "2.5", "3"), column("Y", "N", "N", "no", None), None, "file")
    assert (list(outcome.patients), list(outcome.time), list(outcome.event)) == (["a", "d"], [5, 2.5], [True, False])
    assert "'b', 'c', 'e'" in caplog.text


def test_negative_times_and_ambiguous_events_are_errors():
    with pytest.raises(InputError, match="holds '-1' for 'b'"):
        read_survival(column("5", "-1"), column("1", "0"), None, "file")
    with pytest.raises(InputError, match="event_value"):
        read_survival(column("5", "1"), column("1", "2"), None, "file")
    assert list(read_survival(column("5", "1"), column("1", "2.0"), "2", "file").event) == [False, True]


def test_one_class_in_two_spellings_is_an_error():
    with pytest.raises(InputError, match="one class spelled in several ways"):
        read_labels(column("Yes", "yes", "No"), "file")


def test_feature_names_are_found_in_any_column_and_never_taken_from_the_values(tmp_path):
    (tmp_path / "a.csv").write_text("A,B,probe\n1.5,2.5,x\n3.5,4.5,y\n")
    assert read(tmp_path / "a.csv", "AB").values.to_dict("index") == {
        "A": {"x": 1.5, "y": 3.5},
        "B": {"x": 2.5, "y": 4.5},
    }
    for text, message in [
        ("A,B\n1.5,2.5\n3.5,4.5\n", "no column that names"),
        ("gene,A\nx,1\ny,2\nTotal,3\n", "a summary"),
    ]:
        (tmp_path / "a.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            read(tmp_path / "a.csv", "AB")
