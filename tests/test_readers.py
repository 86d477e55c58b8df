import gzip
import re

import numpy as np
import pandas as pd
import pytest

from psn import InputError
from psn.readers.outcomes import read_labels, read_survival
from psn.readers.tables import read_table


def test_ids_are_text_and_sorted_and_gaps_are_nan(tmp_path):
    (tmp_path / "a.tsv.gz").write_bytes(
        gzip.compress("\ufeffid\tx\ty\r\n10\t1\tNA\r\n007\t2\t3\r\nNA\t\t4\r\n\t\t\r\n".encode())
    )
    table = read_table(tmp_path / "a.tsv.gz", "a")
    assert list(table.index) == ["007", "10", "NA"]
    np.testing.assert_array_equal(table, [[2, 3], [1, np.nan], [np.nan, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\nP07,1\nP07,2\n", "a.csv: the patient ID 'P07' appears more than once"),
        ("id,x,x\nA,1,2\n", "the column name 'x' appears more than once"),
        ("id,x\nA,1\nB,high\n", "column 'x' holds 'high' for patient 'B'"),
        ("id,x\nA,-inf\n", "infinite for patient 'A'"),
        ("id,x\nA,1\n,2\n", "has no patient ID"),
        ("id,x\n", "has no patients"),
        ("", "a.csv"),
    ],
)
def test_bad_tables_are_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(tmp_path / "a.csv", "a")


def test_a_dataframe_needs_ids():
    with pytest.raises(InputError, match="has no patient IDs"):
        read_table(pd.DataFrame({"x": [1.0, 2.0]}), "genes")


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
