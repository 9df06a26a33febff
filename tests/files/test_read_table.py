import csv
import gzip
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sympatry import InputError
from sympatry.files import delimited, reading, sources
from sympatry.files.reading import header_key, read_table
from sympatry.files.writing import write_table

CLEAN = "site,Isoëtes × hickeyi,shrub\n007,1.5,None\n008,,Few\n009,1200.25,Many\n"
ROWS = [["007", "1.5", "None"], ["008", None, "Few"], ["009", "1200.25", "Many"]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TABS = CLEAN.replace(",", "\t")


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.fixture
def read(tmp_path):
    def saved_and_read(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name)

    return saved_and_read


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


RESAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("1200.25", '"1200,25"'),
    "tabs": TABS,
    "quoted tabs": TABS.replace("Few", '"Few"').replace("site", '"site"'),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + SEMICOLONS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": TABS.encode("utf-16"),
    "utf-16 without a mark": TABS.encode("utf-16-be"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "Plots of 2020, north side\n\n" + CLEAN,
    "wordy title": "Plots\nby me, myself, and I, too\n\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN,
    "padded titles": "Plots;;\nExported;2024-01-01;\n;;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("008", ",,\n\n  \n008") + ",,\n",
    "padding": CLEAN.replace(",", " , ").replace("Few", "Few\xa0"),
    "separator ends rows": CLEAN.replace("\n", ",\n"),
    "separator ends data rows": CLEAN.replace("\n", ",\n").replace("shrub,", "shrub"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"README.txt": "Notes", "a/table.csv": CLEAN, "__MACOSX/a/._table.csv": "\0"}),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", "#N/A", "NaN", "null")},
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_gives_the_clean_result(read, form):
    table = read(RESAVED[form])
    assert list(table.columns) == ["site", "Isoëtes × hickeyi", "shrub"]
    assert cells(table) == ROWS
    assert table.attrs["name"] == "table.csv"


@pytest.mark.parametrize(
    "text", ['"","a"\n"s1",1\n"s2",2\n', '"a"\n"s1",1\n"s2",2\n', "a\ns1;1\ns2;2\n", '""\t"a"\n"s1"\t1\n"s2"\t2\n']
)
def test_row_names_from_r(read, text):
    table = read(text)
    assert list(table.columns) == ["Unnamed: 0", "a"]
    assert cells(table) == [["s1", "1"], ["s2", "2"]]


def test_space_separated_table_from_r(read):
    assert cells(read('"a" "b"\n"s 1" "x" NA\n"s 2" "y" 3\n')) == [["s 1", "x", None], ["s 2", "y", "3"]]


def test_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these plots"])
    sheet = book.create_sheet("plots")
    for row in (["Plots"], [], ["site", "cover", "shrub"], ["007", 1.5, "None"], [8, None, "Few"]):
        sheet.append(row)
    book.save(tmp_path / "plots.xlsx")
    assert cells(read_table(tmp_path / "plots.xlsx")) == [["007", "1.5", "None"], ["8", None, "Few"]]


def test_typed_tables_keep_their_types(tmp_path):
    frame = pd.DataFrame({" count ": [1, 2], "cover": [0.5, np.nan]})
    frame.to_parquet(tmp_path / "table.parquet")
    for source in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), tmp_path / "table.parquet"):
        pd.testing.assert_frame_equal(read_table(source), frame.rename(columns=str.strip))
    assert frame.columns[0] == " count "


def test_our_own_output_reads_back(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "-x", "@y", "'quoted'"], "value": ["a", "b", "c", "d"]})
    write_table(frame, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv"), frame)


def test_stray_quotes_lose_no_rows(read):
    assert cells(read('a\tb\tc\n1\t"north\tx\n2\tsouth"\ty\n')) == [["1", '"north', "x"], ["2", 'south"', "y"]]
    assert cells(read('a,b\n1,5" tall\n2,6" tall\n')) == [["1", '5" tall'], ["2", '6" tall']]


def test_quotes_that_r_escapes(read):
    assert cells(read('"a","b"\n1,"x \\"y\\", z"\n2,"\\"Peace\\""\n')) == [["1", 'x "y", z'], ["2", "Peace"]]
    assert cells(read('a,b\n"C:\\",1\n"{""k"":""\\""""}",2\n')) == [["C:\\", "1"], ['{"k":"\\""}', "2"]]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ('a,b,c\r\n0,"<;\n>",<;>\r\n', ["0", "<;\n>", "<;>"]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["1.5", "2.5"]),
        ("Plots, north\nby me, you\na;b;c\nx;1,5;Poa L., 1753\n", ["x", "1.5", "Poa L., 1753"]),
        ("a,b,issue\n" + "x,1,ROUNDED;ASSUMED\n" * 30, ["x", "1", "ROUNDED;ASSUMED"]),
        ("id,taxonomy\n" + "x,k__A; p__B; c__C\n" * 3, ["x", "k__A; p__B; c__C"]),
        ("Plots\nid,taxonomy\n" + "x,k__A; p__B; c__C\n" * 3, ["x", "k__A; p__B; c__C"]),
        ("a;b;c\nx;1.516;0.25\n", ["x", "1.516", "0.25"]),
        ("a;b;c\nx;1.516;0,25\n", ["x", "1516", "0.25"]),
    ],
)
def test_other_marks_in_cells(read, text, row):
    assert cells(read(text))[0] == row


def test_a_wider_table_further_down_makes_no_title_of_the_first(read):
    with pytest.raises(InputError, match=r"Line 5 .* 5 cells"):
        read("site,a,b\nx,1,2\ny,3,4\n\nsite,soil,slope,rain,snow\nx,1,2,3,4\ny,1,2,3,4\n")


def test_short_rows_keep_their_place(read):
    assert cells(read("a,b,c\n1,2,3\n4,5\n6,7,8\n")) == [["1", "2", "3"], ["4", "5", None], ["6", "7", "8"]]


def test_the_only_accent_ends_a_windows_file(read):
    assert cells(read("a,b\n1,Café".encode("cp1252"))) == [["1", "Café"]]


def test_utf_16_without_a_mark_in_another_alphabet(read):
    assert list(read("Вид,Участок\nPoa annua,1\n".encode("utf-16-le")).columns) == ["Вид", "Участок"]


def test_a_regular_file_is_read_without_duckdb(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert cells(read(SEMICOLONS)) == cells(read("Plots\n" + CLEAN)) == ROWS


def test_an_accent_far_down_a_windows_file(read):
    assert read(("a,b\n" + "plain,1\n" * 20_000 + "Née,2\n").encode("cp1252"))["a"].iloc[-1] == "Née"


@given(
    st.lists(st.lists(st.text('ab,;"\n é', max_size=8), min_size=2, max_size=2), min_size=1, max_size=30),
    st.sampled_from(",;"),
    st.integers(16, 200),
)
def test_rows_survive_wherever_blocks_are_cut(tmp_path_factory, texts, separator, block):
    rows = [[str(number), *(f"<{text}>" for text in row)] for number, row in enumerate(texts)]
    path = tmp_path_factory.mktemp("blocks") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["é", "b", "c"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_FIRST_BLOCK", block)
        patch.setattr(delimited, "_BLOCK", block)
        assert cells(read_table(path)) == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "2 columns called 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "Line 2 .* quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "Line 2 .* quote"),
        ("a,b,c,d\n1,2,3,4\n1,2,3,4\n5,6", "stops in the middle of line 4"),
        ("a\tb\nx\t1,234\n", "decimals or thousands"),
        ("a;b\nx;4\ny;1.516\n", "'1.516', where the point may mark decimals or thousands"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "Cannot read"),
        (zipped(**{"a.csv": CLEAN})[:-10], "Cannot read"),
        (zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), "several tables"),
        ("a,b\né,1\n".encode() + b"x,1\n" * 20_000 + b"\xe9,2\n", "mixes text encodings"),
        (b"PAR1 and no more", "Cannot read"),
        (b"\xd0\xcf\x11\xe0 and no more", "as a workbook"),
    ],
    ids=range(15),
)
def test_unusable_files_are_explained(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(st.binary(max_size=200))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("bytes") / "table.csv"
    path.write_bytes(b"a,b\n1,2\n" + content)
    try:
        assert len(read_table(path))
    except InputError as error:
        assert "table.csv" in str(error)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(sources, "FREE_EXPANSION", 1000)
    bomb = b"a,b\n" + b"0,0\n" * 100_000
    for content in (gzip.compress(bomb), zipped(**{"a.csv": bomb})):
        with pytest.raises(InputError, match="expands past the limit"):
            read(content)
    monkeypatch.setattr(reading, "MOST_CELLS", 5)
    with pytest.raises(InputError, match="limit of 5 cells"):
        read(CLEAN)
    with pytest.raises(InputError, match="line past the limit"):
        read(b"x" * 17_000_000)


def test_header_key():
    assert header_key(" Scientific_Name ") == header_key("SCIENTIFIC NAME") == header_key("scientific.name")
