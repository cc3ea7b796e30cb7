import gzip
import lzma
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unbraid import InputError, delimited, numerals
from unbraid.result_tables import read_result_table, table_text, write_table
from unbraid.tables import read_table
from unbraid.threads import spare_threads

CLEAN = "gene,a,b\n007,1.5,-2\nNA,0.25,1e3\nx,,4\n"
VALUES = [[1.5, -2], [0.25, 1000], [np.nan, 4]]


def assert_clean(table):
    assert list(table.text(table.frame.columns[0])) == ["007", "NA", "x"]
    np.testing.assert_array_equal(table.numbers([table.column("a"), table.column("b")]), VALUES)
    assert table.frame.shape == (3, 3)


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n  "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "title": "Expression of my genes\n\n" + CLEAN,
    "padded title": "Expression,,\n,,\n" + CLEAN,
    "comments": "# made by hand, on Monday\n" + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "upper case": CLEAN.replace("gene,a,b", "GENE,A,B"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "delimiter ends the rows": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "empty corner": CLEAN.removeprefix("gene"),
    "no corner": CLEAN.removeprefix("gene,"),
    "quoted": '"gene","a","b"\n"007","1,5",-2\n"NA","0,25",1000\n"x","",4',
    "thousands and minus sign": CLEAN.replace("1e3", '"1,000"').replace("-", "−"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
@pytest.mark.parametrize("known", [(), ("a", "b")])
def test_variants_read_like_the_clean_file(saved, content, known):
    assert_clean(read_table(saved(content), known=known))


def test_excel_parquet_and_frames_read_like_the_clean_file(tmp_path):
    frame = pd.DataFrame(VALUES, ["007", "NA", "x"], ["a", "b"])
    frame.to_excel(tmp_path / "table.xlsx", startrow=2)
    frame.to_parquet(tmp_path / "table.parquet")
    for source in (frame, frame.astype(str), tmp_path / "table.xlsx", tmp_path / "table.parquet"):
        assert_clean(read_table(source))


@pytest.mark.parametrize(
    ("content", "has_header"),
    [("Sample\tPop\nT0\tT\nID\tU\n", True), ("T0\tT\nID\tU\n", False), ("T0 T\nID\tU\n", False)],
)
def test_an_optional_header_is_told_by_its_names(saved, content, has_header):
    table = read_table(saved(content), known=("sample", "id", "pop"), header=None)
    assert table.has_header == has_header
    assert table.frame.to_numpy().tolist() == [["T0", "T"], ["ID", "U"]]


def test_columns_without_names_are_counted_from_one(saved):
    with pytest.raises(InputError, match="line 2, column 2: expected a number"):
        read_table(saved("a 1\nb x\n"), header=False).numbers(1)


def test_short_rows_are_padded_only_on_request(saved):
    path = saved("regulator,gene,effect\nfur,a\nfur,b,+\ncrp,c\n")
    assert list(read_table(path, ragged=True).text("effect")) == ["", "+", ""]
    with pytest.raises(InputError, match="line 2: expected 3 columns but found 2"):
        read_table(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("Title\n\n" + CLEAN.replace("1e3", "high"), "line 5, column 'b': expected a number but found 'high'"),
        ('gene,a,b\nx,"1,234",5\n', "line 2, column 'a'.*decimals or for thousands"),
        ("gene;a;b\nx;1.234;5\n", "decimals or for thousands"),
        ("gene;a;b\nx;1.5;2,5\n", "another decimal mark"),
        (CLEAN + "y,1", "line 5: expected 3 columns.*cut short"),
        ("gene,a,a,b\nx,1,2,3\n", "more than one column is named 'a'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot be read"),
    ],
)
def test_refusals_name_the_place_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(saved(content)).numbers(["a", "b"])


@settings(max_examples=150)
@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.binary(max_size=4) | st.text(',;\t "\n#.1').map(str.encode))
def test_damaged_bytes_give_a_table_or_an_input_error(tmp_path_factory, start, removed, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(CLEAN.encode()[:start] + inserted + CLEAN.encode()[start + removed :])
    with suppress(InputError):
        table = read_table(path)
        assert len(table.numbers(table.frame.columns[1:])) == len(table.frame)


def test_result_tables_keep_names_as_text(tmp_path):
    names = ["=1+1", "@cmd", "-x", "'quoted", "007", "NA", 'a,"b', "a\r=b", " =c"]
    frame = pd.DataFrame({"+name": names, "value": np.linspace(-1, 1, len(names))}, index=names)
    write_table(frame, tmp_path / "result.csv", index=True)
    as_a_spreadsheet = pd.read_csv(tmp_path / "result.csv", header=None, dtype=str, na_filter=False)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in as_a_spreadsheet[[0, 1]].to_numpy().flat)
    pd.testing.assert_frame_equal(read_result_table(tmp_path / "result.csv", text=["+name"], index=True), frame)


def test_result_tables_round_to_significant_digits():
    frame = pd.DataFrame({"x": [0, -0.00123456, 987654.3, np.nan], "whole": 2.0, "n": 7, "flag": [True, False] * 2})
    assert table_text(frame, digits=3).splitlines() == [
        "x,whole,n,flag",
        "0,2.0,7,True",
        "-0.00123,2.0,7,False",
        "988000,2.0,7,True",
        ",2.0,7,False",
    ]


@pytest.mark.parametrize("delimiter", [",", "   "])
def test_blocks_and_threads_change_neither_cells_nor_line_numbers(saved, delimiter, monkeypatch):
    rows = [delimiter.join([f"g{number}", str(number), "0.5 "]) for number in range(300)]
    rows[100:100] = ["", "# comment"]
    path = saved("\n".join([delimiter.join(["gene", "a", "b"]), *rows, ""]))
    whole = read_table(path)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(numerals, "_CELLS_AT_ONCE", 70)
    with spare_threads(3):
        table = read_table(path)
        assert table.frame.equals(whole.frame)
        assert table.numbers(["a", "b"]).tolist() == [[number, 0.5] for number in range(300)]
        with pytest.raises(InputError, match="line 304: expected 3 columns"):
            read_table(saved(path.read_text() + "cut\n"))


def test_a_block_never_ends_inside_a_quoted_cell(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_PER_COLUMN", 0)
    table = read_table(saved('gene,note\na,x\nb,y\nc,"two\nlines"\nd,z\n'), ragged=True)
    assert list(table.text("note")) == ["x", "y", "two\nlines", "z"]
