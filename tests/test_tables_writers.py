"""Files as R, NumPy, pandas, Spark and spreadsheet libraries write them."""

import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from helpers import refusal

from evalreport.config.schema import FileConfig
from evalreport.tables import text_file
from evalreport.tables.dataset import open_table

ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
><office:body><office:spreadsheet><table:table table:name="s">{}</table:table></office:spreadsheet></office:body>
</office:document-content>"""


def opened(path, text=None, wanted=("y", "p")):
    if text is not None:
        path.write_bytes(text.encode())
    return open_table(path, FileConfig(path=path.name), wanted.__contains__)


def savetxt(**options):
    np.savetxt(
        stream := io.StringIO(), [[10, 11], [20, 23]], header=options.get("delimiter", " ").join("yp"), **options
    )
    return stream.getvalue()


@pytest.mark.parametrize("wanted", [("y", "p"), ("y",), ()])
@pytest.mark.parametrize(
    "text",
    [
        '"y" "p"\n"1" 10 11\n"2" 20 23\n',
        '"y" "p" "note"\n"Mazda RX4" 10 11 "a, b"\n"Valiant" 20 23 "5\\" disk"\n',
        '"y","p"\n"7",10,11\n"3",20,23\n',
        "y\tp\n7\t10\t11\n3\t20\t23\n",
        "y   p\n10  11 \n20  23 \n",
        savetxt(),
        savetxt(delimiter=","),
        'y,p,note\n10,11,"say \\"hi\\", then go"\n20,23,ok\n',
    ],
)
def test_text_from_other_tools(tmp_path, text, wanted):
    table = opened(tmp_path / "a.txt", text, wanted)
    assert (table.numbers("y").tolist(), table.numbers("p").tolist(), table.line(1)) == ([10, 20], [11, 23], 3)


def test_what_only_resembles_those(tmp_path):
    assert opened(tmp_path / "a.csv", "true y\nclass 1\nclass 2\n").names == ["true y"]
    assert opened(tmp_path / "a.csv", "# of rooms,y\n1,2\n").names == ["# of rooms", "y"]
    assert opened(tmp_path / "a.csv", "id,y\n1,5,\n2,6,\n3,7,\n").numbers("y").tolist() == [5, 6, 7]
    assert "row names" in refusal(opened, tmp_path / "a.tsv", "y\tp\tnote\n1\t10\t11\t\n2\t20\t23\t\n3\t30\t32\t\n")
    assert "3 fields" in refusal(opened, tmp_path / "a.tsv", "id\ty\n1\t10\t11\n2\t20\t23\n")


@pytest.mark.parametrize("name", [None, "y_true"])
@pytest.mark.parametrize("wanted", [(), ("0", "y_true")])
def test_a_series_with_its_index(tmp_path, name, wanted):
    table = opened(tmp_path / "a.csv", pd.Series([1, 0, 1], name=name).to_csv(), wanted)
    assert (table.numbers(name or "0").tolist(), table.header_looks_like_data) == ([1, 0, 1], False)


@pytest.mark.parametrize(
    ("text", "is_data"),
    [
        ("True\nFalse\nTrue\n", True),
        ("0.9\n0.2\n", True),
        ("0\n1\n1\n", True),
        ("cat,dog\ndog,dog\n", True),
        ("k1,0.9\nk2,0.2\n", True),
        ("y,p\ncat,dog\n", False),
        ("0,1\n0.25,0.75\n", False),
        ("y,1,2\n1,0.25,0.75\n", False),
        ("y,0,1\ncat,0.25,0.75\n", False),
    ],
)
def test_a_missing_header_shows(tmp_path, text, is_data):
    assert opened(tmp_path / "a.csv", text, ()).header_looks_like_data == is_data


@pytest.mark.parametrize(("results", "is_read"), [(["", ""], False), (["0", "0"], False), (["0", "4"], True)])
def test_formulas_need_their_results(tmp_path, results, is_read):
    book = openpyxl.Workbook()
    for row in (["y", "p"], [0, "=A2*2"], [2, "=A3*2"]):
        book.active.append(row)
    book.save(stream := io.BytesIO())
    with zipfile.ZipFile(stream) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            for result in results:
                content = content.replace(b"<v></v>", f"<v>{result}</v>".encode(), 1)
            target.writestr(name, content)
    table = opened(tmp_path / "a.xlsx")
    assert table.numbers("y").tolist() == [0, 2]
    if is_read:
        assert table.numbers("p").tolist() == [0, 4]
    else:
        assert all("row 2, column 'p': the formula" in refusal(read, "p") for read in (table.numbers, table.coded))


def test_an_error_cell_in_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("s")
    for row, column, value in [(0, 0, "y"), (0, 1, "p"), (1, 0, 1), (1, 1, 2), (2, 0, 3)]:
        sheet.write(row, column, value)
    sheet.row(2).set_cell_error(1, "#DIV/0!")
    book.save(tmp_path / "a.xls")
    assert "row 3, column 'p': '#DIV/0!'" in refusal(opened(tmp_path / "a.xls").numbers, "p")


def test_merged_cells_errors_and_formulas_in_ods(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    gap, formula = '<table:table-cell table:number-columns-repeated="2"/>', '<table:table-cell table:formula="of:=1"/>'
    rows = [
        [gap, *map(cell, ["site", "y", "p"])],
        [gap, cell("A", 'table:number-rows-spanned="2"'), cell(1), formula],
        [gap, "<table:covered-table-cell/>", cell("Err:502", 'calcext:value-type="error"'), cell(2)],
    ]
    content = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    content += "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.format(content))
    table = opened(tmp_path / "a.ods")
    assert table.texts("site").to_pylist() == ["A", "A"]
    assert "row 5, column 'y'" in refusal(table.coded, "y") and "formula" in refusal(table.numbers, "p")


@pytest.fixture
def parsed(monkeypatch):
    """The columns of each pass over a text file."""
    passes, parse = [], text_file._ParsedBlocks._parse
    monkeypatch.setattr(
        text_file._ParsedBlocks, "_parse", lambda run, types: passes.append(list(types)) or parse(run, types)
    )
    return passes


def test_a_wide_file_is_not_parsed_again_for_each_columns_text(tmp_path, parsed):
    names = [f"x{at}" for at in range(300)]
    rows = [names, [f"{at}.50" for at in range(300)], ["0.250"] * 300]
    table = opened(tmp_path / "a.csv", "".join(",".join(row) + "\n" for row in rows))
    expected = [[at + 0.5, 0.25] for at in range(300)]
    assert [table.numbers(name).tolist() for name in names] == expected
    assert [table.texts(name).to_pylist() for name in names] == [[text, "0.250"] for text in rows[1]]
    assert [table.numbers(name).tolist() for name in names] == expected
    assert len(parsed) < 25


def test_a_tidy_file_is_parsed_once_and_only_where_used(tmp_path, parsed):
    table = opened(tmp_path / "a.csv", "x,y,p\n7,1,0.5\n8,0,0.25\n")
    assert (table.coded("y").values, table.holds_lists("p"), table.numbers("p")[1]) == (["1", "0"], False, 0.25)
    assert parsed == [["1", "2"]]


def test_plain_files_are_read_without_pandas(tmp_path):
    frame = pd.DataFrame({"y": ["a", "b"] * 5, "n": [1, 0] * 5, "p": [0.5, 0.25] * 5})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    program = """
import pathlib, sys, numpy
from evalreport.config.schema import FileConfig
from evalreport.tables import dataset, stray_rows
for name in ("a.csv", "a.parquet"):
    arguments = pathlib.Path(name), FileConfig(path=name), {"y", "n", "p"}.__contains__
    for table in (dataset.open_table(*arguments), dataset.open_dataset(*arguments).head()):
        stray_rows.check_batch(table, numpy.ones(len(table), bool), ["y"], ["p"], [])
        view = table.take(numpy.arange(3))
        view.holds_lists("y"), view.coded("y"), view.coded("n"), view.texts("y"), view.numbers("p"), view.numbers("n")
assert "pandas" not in sys.modules
"""
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | path, check=True)
