"""Parts, nested values, lists, filters and times, from files and from memory."""

import datetime as dt
import gc
import json
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import refusal
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import feather, parquet

from evalreport.config.paths import data_files, is_pattern
from evalreport.config.schema import FileConfig
from evalreport.tables.dataset import open_table
from evalreport.tables.filtering import keep_rows
from evalreport.tables.memory import read_memory
from evalreport.tables.spelling import same_labels
from evalreport.tables.stray_rows import check_batch, refuse_stray_ends
from evalreport.tables.times import read_times, write_time

MATRIX = [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75]]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parq": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.fixture
def opened(tmp_path):
    def open_(name, files=None, wanted=("y", "p"), **options):
        for file, content in (files or {}).items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                (tmp_path / file).write_bytes(content.encode())
            else:
                WRITERS[file.rpartition(".")[2]](pd.DataFrame(content), tmp_path / file)
        return open_table(tmp_path / name, FileConfig(path=name, **options), wanted.__contains__)

    return open_


def texts(table, column):
    return table.texts(column).to_pylist()


def matrix(table):
    return np.column_stack([table.numbers(name) for name in table.names])


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("path", ["out", "out/part-*"])
def test_parts_stack_in_natural_order_by_name(opened, kind, path):
    files = {
        f"out/part-10.{kind}": {"P": [3.5], "y": [3], "remark": ["late"], "extra": [1]},
        f"out/part-2.{kind}": {"y": [1, 2], "p": [1, 2], "remark": [7, 8]},
        f"out/part-3.{kind}": {"y": [], "p": []},
        "out/_SUCCESS": "",
        "out/README.md": "notes",
    }
    table = opened(path, files)
    assert table.names == ["y", "p", "remark", "extra"]
    assert table.numbers("p").tolist() == [1, 2, 3.5]
    assert (texts(table, "remark"), texts(table, "extra")) == (["7", "8", "late"], [None, None, "1"])
    line = 2 if kind == "csv" else 1
    assert table.take(np.array([2, 0])).namer()(0) == f"part-10.{kind}:{line}"
    assert f"out/part-10.{kind}, {table.unit} {line}, column 'remark'" in refusal(table.numbers, "remark")


def test_patterns_and_real_names(opened, tmp_path):
    assert len(opened("a[1].csv", {"a[1].csv": "y\n1\n", "a1.csv": "y\n1\n2\n"})) == 1
    assert [is_pattern(tmp_path / name) for name in ("a[1].csv", "a[0-9].csv", "b.csv")] == [False, True, False]
    assert data_files(tmp_path / "b*.csv") == []
    assert "no file matches" in refusal(opened, "b*.csv")
    assert texts(opened("x [2]/*/p.csv", {"x [2]/a/p.csv": "y\n1\n", "x [2]/b/p.csv": "y\n2\n"}), "y") == ["1", "2"]


def test_faults_of_parts_are_named(opened):
    assert "a/1.csv has the columns '3', '4'" in refusal(
        opened, "a", {"a/0.csv": "y,p\n1,2\n", "a/1.csv": "3,4\n5,6\n"}
    )
    assert "several formats" in refusal(opened, "b", {"b/0.csv": "y\n1\n", "b/1.parq": {"y": [1]}})
    table = opened("c", {"c/0.csv": "y,p\n1,0.5\n", "c/1.csv": 'y,p\n1,"0,25"\n'})
    assert "mix commas and points" in refusal(table.numbers, "p")
    table = opened("d", {"d/0.csv": "id,y\na,1\nb,2\nTotal,3\n", "d/1.csv": "id,y\nc,1\n"})
    assert "d/0.csv, line 4" in refusal(refuse_stray_ends, table.parts[0], [], [], [])


def test_hive_folders(opened):
    files = {
        "t/city=New%20York/n=01/0.parq": {"y": [1], "city": ["New York"]},
        "t/city=Oslo%2FN/n=__HIVE_DEFAULT_PARTITION__/0.parq": {"y": [2]},
    }
    table = opened("t", files)
    assert (texts(table, "city"), texts(table, "n")) == (["New York", "Oslo/N"], ["01", None])


def test_npz_uses_only_the_arrays_that_are_named(opened, tmp_path):
    odd = {"loss": np.zeros(9), "lr": np.zeros(9), "steps": np.zeros(9), "args": np.array([{}, {}]), "seed": 1}
    np.savez_compressed(tmp_path / "a.npz", y=["a", "b"], p=MATRIX, **odd)
    table = opened("a.npz")
    assert (table.names, texts(table, "y"), matrix(table.expand("p")).tolist()) == (["y", "p"], ["a", "b"], MATRIX)
    assert "pickled" in refusal(opened("a.npz", wanted=["y", "args"]).texts, "args")
    assert "'loss' has 9 rows, but 'y' has 2" in refusal(opened("a.npz", wanted=["y", "p", "loss"]).numbers, "loss")


def test_a_repeated_json_key_matters_only_in_use(opened):
    table = opened("a.jsonl", {"a.jsonl": '{"y":1,"x":1}\n{"y":2,"x":1,"x":[2]}\n'})
    assert texts(table, "y") == ["1", "2"]
    assert "line 2, column 'x': a key is repeated" in refusal(table.texts, "x")


def test_types_of_pandas_read_the_same_without_pandas(tmp_path):
    frame = pd.DataFrame({"m": pd.period_range("2024-01", periods=2, freq="M"), "d": pd.to_timedelta(["1D", "90min"])})
    frame = frame.assign(i=pd.interval_range(0, 2), t=pd.to_datetime(["2024-01-05 00:00", "2024-01-05 06:30"]))
    frame.set_axis(pd.RangeIndex(10, 14, 2, name="id")).to_parquet(tmp_path / "a.parquet")
    expected = {"m": ["2024-01", "2024-02"], "d": ["1 day", "1:30:00"], "i": ["(0, 1]", "(1, 2]"]}
    expected["t"] = ["2024-01-05", "2024-01-05 06:30:00"]
    assert {name: texts(read_memory("frame", frame), name) for name in frame} == expected
    program = """
import json, pathlib, sys
from evalreport.config.schema import FileConfig
from evalreport.tables.dataset import open_table
table = open_table(pathlib.Path(sys.argv[1]), FileConfig(path="a"), bool)
print(json.dumps({name: table.texts(name).to_pylist() for name in table.names}))
"""
    printed = subprocess.run([sys.executable, "-c", program, tmp_path / "a.parquet"], capture_output=True, check=True)
    assert json.loads(printed.stdout) == expected | {"id": ["10", "12"]}


@pytest.mark.parametrize("kind", ["parq", "feather", "jsonl", "memory", "arrow"])
def test_dotted_names(opened, kind):
    columns = {
        "doc": [{"gold": "a", "x": 1, "meta": {"n": 1}}, {"gold": "b", "x": 1, "meta": {"n": 2}}, None],
        "doc.x": [7, 8, 9],
        "probs": [{"cat": 0.25, "dog": 0.75}] * 3,
    }
    given = {"memory": pd.DataFrame(columns), "arrow": pa.table(columns)}
    table = read_memory("a", given[kind]) if kind in given else opened(f"a.{kind}", {f"a.{kind}": columns})
    assert {"doc.gold", "doc.meta.n", "probs.cat"} <= set(table.names)
    assert (texts(table, "DOC.gold"), texts(table, "doc.meta.n")) == (["a", "b", None], ["1", "2", None])
    assert table.numbers("doc.x").tolist() == [7, 8, 9]
    assert table.holds_lists("probs") and not table.holds_lists("probs.cat")
    assert (table.expand("probs").names, table.expand("probs").numbers("dog")[2]) == (["cat", "dog"], 0.75)
    assert "one value is needed" in refusal(table.coded, "doc")


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("cell", [list, np.array, lambda row: list(np.array(row))], ids=["list", "array", "scalars"])
def test_lists_of_numbers(opened, kind, cell):
    table = opened(f"a.{kind}", {f"a.{kind}": {"y": range(4), "p": [*map(cell, MATRIX), None, cell([1.0])]}})
    assert table.holds_lists("p") and not table.holds_lists("y")
    assert f"{table.place(3, 'p')}: this list has a length of 1" in refusal(table.expand, "p")
    expanded = table.take(np.array([2, 1, 0])).expand("p")
    assert expanded.is_array
    assert_array_equal(matrix(expanded), [[np.nan] * 3, *MATRIX[::-1]])
    assert expanded.take(np.array([2])).place(0, "1") == table.place(0, "p.1")
    assert table.take(np.array([3])).numbers("p").tolist() == [1]


@pytest.mark.parametrize("kind", WRITERS)
def test_labels_with_scores_and_label_lists(opened, kind):
    pairs = [[{"label": "b", "score": 0.75}, {"label": "a", "score": 0.25}], [{"label": "a", "score": 1.0}], None]
    tags = [np.array(["it's", "b, c"]), [], None]
    table = opened(f"a.{kind}", {f"a.{kind}": {"y": [1, 2, 3], "p": pairs, "tags": tags}})
    assert_array_equal(table.expand("p").numbers("a"), [0.25, 1, np.nan])
    assert_array_equal(table.expand("p").numbers("b"), [0.75, np.nan, np.nan])
    labels, rows, null = table.label_lists("tags")
    assert [labels.values[code] for code in labels.codes] == ["it's", "b, c"]
    assert (rows.tolist(), null.tolist()) == ([0, 0], [False, False, True])


def test_maps_and_faulty_lists():
    cells = pa.array([[("a", 1.0), ("b", 2.0)], [("b", 3.0), ("b", 4.0)]], pa.map_(pa.string(), pa.float64()))
    table = read_memory("t", {"p": cells, "text": ["[CLS]", "word"], "bad": [[1, "x"], [2, 3]]})
    assert matrix(table.take(np.array([0])).expand("p")).tolist() == [[1, 2]]
    assert "row 2, column 'p': the label 'b' is there twice" in refusal(table.expand, "p")
    assert not table.holds_lists("text")
    assert "row 1, column 'bad.1': 'x' is not a number" in refusal(table.expand("bad").numbers, "1")


def test_a_wide_matrix_from_every_source(opened, tmp_path):
    values = np.random.default_rng(0).random((50, 70), np.float32)
    np.save(tmp_path / "a.npy", np.asfortranarray(values).astype(">f4"))
    parquet.write_table(pa.table({"p": list(values)}), tmp_path / "a.pq", row_group_size=16)
    for table in (opened("a.npy"), opened("a.pq").expand("p"), read_memory("t", {"p": values}).expand("p")):
        assert_array_equal(matrix(table), values)


def test_arrow_streams_and_views(opened, tmp_path):
    views = pa.array(["a", "b"], pa.string_view())
    data = pa.table({"y": views, "tags": pa.ListArray.from_arrays([0, 2, 2], views), "odd": pa.nulls(2)})
    with pa.ipc.new_stream(tmp_path / "a.arrow", data.schema) as writer:
        writer.write(data)
    feather.write_feather(data, tmp_path / "a.feather")
    for table in (opened("a.arrow"), opened("a.feather"), read_memory("t", data.to_reader())):
        view = table.take(np.array([1, 0]))
        assert (texts(view, "y"), view.label_lists("tags")[1].tolist()) == (["b", "a"], [1, 1])


def test_series_pair_by_index_or_are_refused():
    y, p = pd.Series([1, 2], ["a", "b"]), pd.Series([20, 10], ["b", "a"])
    table = read_memory("t", {"y": y, "p": p})
    assert (table.numbers("p").tolist(), table.place(1)) == ([10, 20], "t, index b")
    assert "index of 'p'" in refusal(read_memory, "t", {"y": y, "p": p.reset_index(drop=True)})
    assert "index of 'p'" in refusal(read_memory, "t", {"y": y, "p": p, "w": [1, 2]})
    assert "'p' has 3 rows" in refusal(read_memory, "t", {"y": y, "p": [1, 2, 3]})
    assert "Give an array" in refusal(read_memory, "t", {"y": 1})
    assert "not list" in refusal(read_memory, "t", [1])


@pytest.mark.parametrize(
    ("index", "name"),
    [
        (None, "2"),
        ([70, 5], "5"),
        (pd.to_datetime(["2024-01-05", "2024-01-06"]), "2024-01-06"),
        (pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]), "b, 2"),
    ],
)
def test_saved_columns_read_and_are_named_the_same(opened, tmp_path, index, name):
    columns = {"y": pd.Categorical(["a", None]), "p": MATRIX, "doc": [{"k": 1}, {"k": "x"}], "unused": [object(), 1j]}
    table = read_memory("t", pd.DataFrame(columns, index))
    (tmp_path / "a.parquet").write_bytes(table.to_parquet(["Y", "p", "doc.k"]))
    again = opened("a.parquet")
    assert (again.names, texts(again, "y"), texts(again, "doc.k")) == (["y", "p", "doc.k"], ["a", None], ["1", "x"])
    assert matrix(again.expand("p")).tolist() == MATRIX
    assert again.unit == table.unit == ("row" if index is None else "index")
    assert again.namer()(1) == table.namer()(1) == name


def test_a_namer_holds_no_data():
    values = np.arange(3.0)
    alive, namer = weakref.ref(values), read_memory("t", {"y": values}).take(np.array([2])).namer()
    del values
    gc.collect()
    assert (alive(), namer(0)) == (None, "3")


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [True],
        [3, -100, 3, 7],
        [1, None],
        [2**40, 1],
        np.array([-128, 127], np.int8),
        [" a", "a", "", "b"],
    ],
)
def test_codes_give_back_the_cells(values):
    coded = read_memory("t", {"y": values}).coded("y")
    expected = ["" if value is None else str(value).strip() for value in values]
    assert [[*coded.values, ""][code] for code in coded.codes] == expected
    assert sorted(coded.values) == sorted(set(expected) - {""})


def test_filters(opened):
    table = opened("a.csv", {"a.csv": "year,site,p\n2023,Kobe,oops\n2024.0,kyoto,0.5\n#N/A,Nara,inf\n2025,Kobe,1\n"})
    kept = keep_rows(table, {"year": ["2024", "2025", "2026"]})
    check_batch(table, np.ones(4, bool), [], ["p"], [])
    assert (kept.numbers("p").tolist(), kept.line(1)) == ([0.5, 1], 5)
    assert texts(keep_rows(table, {"site": ["KYOTO"]}), "p") == ["0.5"]
    message = refusal(keep_rows, table, {"year": ["2025"], "site": ["Nara"]})
    assert all(word in message for word in ("'Nara'", "'2025'", "'Kobe'"))
    assert len(keep_rows(table, {"site": ["Osaka"], "year": ["2025"]}, allow_empty=True).coded("p").codes) == 0


def test_spellings_of_r(opened):
    assert [same_labels(text, ["TRUE", "FALSE"]) for text in "TF1"] == [["TRUE"], ["FALSE"], ["TRUE"]]
    assert [same_labels(text, ["T", "1"]) for text in "T1"] == [["T"], ["1"]]
    assert same_labels("1", ["T", "F"]) == same_labels("ab", ["Ab", "AB"]) == []
    assert texts(opened("a.csv", {"a.csv": "y\n1e+05\n1.2e+07\n1e5\n"}), "y") == ["100000", "12000000", "1e5"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-05", "2024-01-05T09:30:00+09:00", "2024-02"], ["2024-01-05", "2024-01-05 00:30", "2024-02-01"]),
        (["2024/1/5 9:05", "2024.01.06"], ["2024-01-05 09:05", "2024-01-06"]),
        (["05.01.2024", "13.01.2024"], ["2024-01-05", "2024-01-13"]),
        (["1/5/2024 1:00:30 PM", "1/13/2024 12:00 AM"], ["2024-01-05 13:00:30", "2024-01-13"]),
        (["2024年1月5日", "２０２４年２月", "2024年1月5日 9時30分"], ["2024-01-05", "2024-02-01", "2024-01-05 09:30"]),
        (pd.period_range("2024Q2", periods=1, freq="Q"), ["2024-04-01"]),
        (pd.period_range("2024-01-01", periods=1, freq="W"), ["2024-01-01"]),
        (pd.to_datetime(["2024-01-05 09:00"]).tz_localize("Asia/Tokyo"), ["2024-01-05"]),
        (pa.array([dt.date(1960, 1, 5)]), ["1960-01-05"]),
        (np.array(["2024-01-05"], "M8[D]"), ["2024-01-05"]),
    ],
)
def test_dates(cells, expected):
    seconds, is_date = read_times(read_memory("t", {"t": cells}), "t")
    assert is_date and [write_time(value, True) for value in seconds] == expected
    assert seconds.tolist() == [pd.Timestamp(text).timestamp() for text in expected]


def test_times_that_are_numbers_empty_or_in_doubt(opened):
    table = opened("a.csv", {"a.csv": "n,d,e,f\n1.5,01/02/2024,2024-01-05,13/01/2024\n,03/03/2024,,01/13/2024\n"})
    assert_allclose(read_times(table, "n")[0], [1.5, np.nan])
    assert not read_times(table, "n")[1] and np.isnan(read_times(table, "e")[0][1])
    assert "column 'd': '01/02/2024' may be 2024-02-01 or 2024-01-02" in refusal(read_times, table, "d")
    assert "line 3, column 'f'" in refusal(read_times, table, "f")
    assert "'soon' is not a date" in refusal(read_times, read_memory("t", {"t": ["2024-01-05", "soon"]}), "t")
