"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import CONFIG, evaluate, evaluate_files, refusal, value, values
from pytest import approx

from evalreport.tables import text_file

REGRESSION = "task: regression\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: p}}\n"
LABELS = "task: multiclass\ndata: {path: p.csv, truth: y}\nmodels: {m: {prediction: p}}\n"


def saved(frame, method, **options):
    stream = io.BytesIO()
    getattr(frame, method)(stream, **options)
    return stream.getvalue()


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book, "save")


def plain(frame):
    return frame.drop(columns="note")


DIALECTS = {
    "bom": ("p.csv", lambda f: "\ufeff" + csv(f)),
    "crlf": ("p.csv", lambda f: csv(plain(f), lineterminator="\r\n")),
    "cr": ("p.csv", lambda f: csv(plain(f), lineterminator="\r")),
    "no last line end": ("p.csv", lambda f: csv(plain(f)).rstrip()),
    "tab": ("p.tsv", lambda f: csv(f, sep="\t")),
    "semicolons and decimal commas": ("p.csv", lambda f: csv(plain(f), sep=";", decimal=",")),
    "quoted decimal commas": ("p.csv", lambda f: csv(plain(f), decimal=",")),
    "all quoted": ("p.csv", lambda f: csv(plain(f), quoting=1)),
    "spaces": ("p.csv", lambda f: csv(plain(f)).replace(",", " , ")),
    "spaces around quotes": ("p.csv", lambda f: csv(plain(f), quoting=1).replace(",", " , ")),
    "header case and width": ("p.csv", lambda f: csv(f.rename(columns={"y": "Y", "p": "ｐ"}))),
    "titles": ("p.csv", lambda f: 'Results, "final\nExported;2026\n\n' + csv(f)),
    "title that names a column": ("p.csv", lambda f: "target,y\n" + csv(plain(f))),
    "bars": ("p.csv", lambda f: "sep=|\n" + csv(plain(f), sep="|")),
    "a very long cell": ("p.csv", lambda f: csv(f.assign(note=["x" * 200_000, *f.note[1:]]))),
    "sep line": ("p.csv", lambda f: "sep=;\n" + csv(f, sep=";")),
    "empty rows": ("p.csv", lambda f: csv(plain(f)).replace("\n", "\n\n,,\n  \n", 3) + ",,\n"),
    "trailing separators": ("p.csv", lambda f: csv(plain(f)).replace("\n", ",\n")),
    "trailing separators in the rows alone": (
        "p.csv",
        lambda f: csv(plain(f)).replace("\n", ",\n").replace(",\n", "\n", 1),
    ),
    "index": ("p.csv", lambda f: csv(f, index=True)),
    "equal copies": ("p.csv", lambda f: csv(f[["id", "y", "p", "p"]])),
    "full-width digits": ("p.csv", lambda f: csv(f).translate(str.maketrans("0123456789", "０１２３４５６７８９"))),
    "capitals, spaces, Japanese": ("予測 1.CSV", csv),
    "gzip": ("p.csv.GZ", lambda f: gzip.compress(csv(f).encode())),
    "parquet": ("p.parquet", lambda f: saved(f.astype({"y": "category"}), "to_parquet")),
    "excel": ("p.XLSX", lambda f: saved(f, "to_excel", startrow=2, startcol=1)),
    "json lines": ("p.jsonl", lambda f: f.to_json(orient="records", lines=True)),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_format_gives_the_same_results(tmp_path, dialect):
    name, write = DIALECTS[dialect]
    for seed in range(2):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"id": [f"k{row}" for row in range(30)], "y": random.choice(["None", "陽性"], 30)})
        frame = frame.assign(p=random.random(30).round(4), note=random.choice(["ok", 'a, "b";\nc'], 30))
        config = CONFIG + "positive: 陽性\nintervals: {resamples: 50}\n"
        clean = evaluate_files(tmp_path, config, {"p.csv": csv(plain(frame))})
        results = evaluate_files(tmp_path, config.replace("p.csv", name), {name: write(frame)})
        assert value(clean, "brier") == approx(np.mean((frame.p - (frame.y == "陽性")) ** 2))
        assert results.estimates == clean.estimates


@pytest.mark.parametrize(
    ("config", "text", "words"),
    [
        (CONFIG, "y,p\n1,0.9\n0\n1,0.3\n", ["line 3", "1 field,"]),
        (CONFIG, "y,p\n1,0,9\n0,0,2\n", ["line 2", "3 fields"]),
        (CONFIG, 'y,p,note\n1,0.9,ok\n0,0.2,"5 inch\n1,0.1,ok\n', ["line 3", "quote"]),
        (CONFIG, 'y,p,note\n1,0.9,"a\nb"\n\n0,1.75,c\n', ["line 5", "'p'", "1.75"]),
        (CONFIG, "y,p\n", ["no rows"]),
        (CONFIG, "", ["no rows"]),
        (CONFIG, "y,p\n1,90%\n0,20%\n", ["90%", "percent"]),
        (CONFIG, "y,p,p\n1,0.9,0.1\n0,0.2,0.8\n", ["'p' is repeated"]),
        (CONFIG, "y,p\n1,0.9\n0,\n", ["line 3", "missing: drop"]),
        (CONFIG, "y,p\n1,0.9\n0,NA\n", ["line 3", "missing"]),
        (CONFIG, "y,p\n1,0.9\n#N/A,0.2\n", ["line 3", "spreadsheet error"]),
        (CONFIG, "y,p\n陽性,0.9\n".encode("cp932"), ["encoding: cp932", "cp1252", "utf-16"]),
        (CONFIG, "y,p\n1,0.9\n".encode("utf-16-le"), ["utf-16"]),
        (REGRESSION, "y,p\n1,1\n2,#DIV/0!\n", ["line 3", "#DIV/0!", "spreadsheet error"]),
        (REGRESSION, "y,p\n1,1\n2,-inf\n", ["line 3", "infinite"]),
        (REGRESSION, "y,p\nkg,kg\n1,1\n2,3\n", ["line 2", "'kg'", "units"]),
        (REGRESSION, 'y,p\n"1,250",1\n2,3\n', ["1,250", "thousands", "decimal"]),
        (REGRESSION, "y;p\n1.250;1.300\n950;900\n", ["1.250", "thousands"]),
        (REGRESSION, "y;p\n1.250;1,5\n2.000;2,5\n", ["mix commas and points"]),
        (REGRESSION, "name,y,p\na,1,2\nb,2,3\n合計,3,5\n", ["line 4", "totals"]),
        (REGRESSION, "y,p\n1,2\n2,3\n3,3\n4,5\n5,4\n15,17\n", ["line 7", "totals"]),
        (LABELS, "y,p\n(true),(predicted)\na,a\nb,a\n", ["line 2", "units"]),
        (LABELS, "y,p\na,a\ny,p\nb,a\n", ["line 3", "header is repeated"]),
        (LABELS, "y,p\na,a\nb,a\nTotal,2\n", ["line 4", "totals"]),
        (REGRESSION, "id,y,p\n1,1,2\n2,2,3\n3,4,4\n平均,2.3,3\n標準偏差,1.5,1\n", ["line 5", "平均"]),
        (REGRESSION, "id,y,p\n1,1,2\n2,2,3\n3,4,4\nMax,4,4\n", ["line 5", "Max"]),
        (REGRESSION, "id,y,p\nTotal (n=2),3,5\na,1,2\nb,2,3\n", ["line 2", "totals"]),
        (REGRESSION, "y,p,note\n1,2,\n2,3,\n3,5,合　計\n", ["line 4", "totals"]),
        (REGRESSION, "id,y,p\na,1,2\n小計,1,2\n" + "b,2,3\n" * 9, ["line 3", "小計"]),
        (REGRESSION, "id,y,p\na,1,2\nb,2,3\n,3,5\n", ["line 4", "sums"]),
        (REGRESSION, "id,y,p\na,1,2\nb,2,3\n\n,1.5,2.5\n", ["line 5", "means"]),
        (LABELS, "y,p\n1,1\n2,2\n3,3\n1,2\n2,1\n3,2\n12,11\n", ["line 8", "sums"]),
        (LABELS, "id,y,p\n番号,正解,予測\n1,cat,cat\n2,dog,dog\n3,fox,cat\n", ["line 2", "second header"]),
        (LABELS, "y,p\na,a\n\ufeffy, p\nb,a\n", ["line 3", "header is repeated"]),
        (LABELS, "y,p\na,a\nb,#スピル!\n", ["line 3", "spreadsheet error"]),
        (CONFIG, 'y,p,note\n1,0.9,ok\n0,0.2,"\n1,0.1,"\n0,0.8,ok\n', ["line 3", "quote"]),
    ],
)
def test_faults_get_a_message(tmp_path, config, text, words):
    message = refusal(evaluate_files, tmp_path, config, {"p.csv": text})
    assert all(word in message for word in ["p.csv", *words]), message


@pytest.mark.parametrize(
    ("text", "decimal", "mae"),
    [('y,p\n"1,250","1,000.5"\n', ".", 249.5), ("y;p\n1.250;1.000,5\n", ",", 249.5), ("y;p\n1,250;1,000\n", ",", 0.25)],
)
def test_decimal_settles_thousands(tmp_path, text, decimal, mae):
    config = REGRESSION.replace("truth: y", f'truth: y, decimal: "{decimal}"')
    assert value(evaluate_files(tmp_path, config, {"p.csv": text}), "mae") == mae


def test_a_class_called_average_is_not_a_totals_row(tmp_path):
    assert value(evaluate_files(tmp_path, LABELS, {"p.csv": "y,p\ngood,good\naverage,poor\n"}), "accuracy") == 0.5


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
def test_a_named_encoding(tmp_path, encoding):
    config = CONFIG.replace("truth: y", f"truth: y, encoding: {encoding}")
    results = evaluate_files(tmp_path, config, {"p.csv": "y,p\n陽性,0.9\n陰性,0.2\n陽性,0.4\n".encode(encoding)})
    assert value(results, "recall") == 0.5


def test_workbooks(tmp_path):
    config = REGRESSION.replace("p.csv", "p.xlsx")
    two = workbook(notes=[["read me"]], first=[["y", "p"], [1, 2]], second=[["y", "p"], [1, 4]])
    assert "`sheet`" in refusal(evaluate_files, tmp_path, config, {"p.xlsx": two})
    assert value(evaluate_files(tmp_path, config.replace("truth: y", "truth: y, sheet: second"), {}), "mae") == 3
    broken = {"p.xlsx": workbook(only=[["y", "p"], [1, 2], [2, "#DIV/0!"]])}
    dropping = config.replace("truth: y", "truth: y, missing: drop")
    assert "row 3, column 'p': '#DIV/0!'" in refusal(evaluate_files, tmp_path, dropping, broken)


def test_json_lines_keep_text_and_digits(tmp_path):
    lines = '{"y":"001","p":0.99999999999992}\n\n{"y":"01","p":0.99999999999991}\n'
    config = CONFIG.replace("p.csv", "p.jsonl") + "positive: 001\n"
    assert value(evaluate_files(tmp_path, config, {"p.jsonl": lines}), "roc_auc") == 1
    assert "line 4" in refusal(evaluate_files, tmp_path, config, {"p.jsonl": lines + "{oops\n"})


def test_a_folder_of_parquet_parts_in_natural_order(tmp_path):
    parts = {f"parts/part-{at}.parquet": saved(pd.DataFrame({"p": [p]}), "to_parquet") for at, p in ((2, 1), (10, 2.5))}
    config = REGRESSION.replace("prediction: p", "path: parts, prediction: p")
    assert value(evaluate_files(tmp_path, config, parts | {"parts/_SUCCESS": "", "p.csv": "y\n1\n2.5\n"}), "mae") == 0


def test_npy_by_column_number_and_never_pickled(tmp_path):
    config = LABELS.replace("prediction: p", 'path: m.npy, probability: "{class}"')
    np.save(tmp_path / "m.npy", np.array([[0.5, 0.25, 0.25], [0.25, 0.25, 0.5]], np.float32))
    results = evaluate_files(tmp_path, config, {"p.csv": "y\n0\n1\n"})
    assert (results.data.classes, value(results, "accuracy")) == (["0", "1", "2"], 0.5)
    np.save(tmp_path / "m.npy", np.array([{}, {}]))
    assert "pickled" in refusal(evaluate_files, tmp_path, config, {})


@pytest.mark.parametrize("name", ["p.parquet", "p.xlsx", "p.csv.gz", "p.npy", "p.jsonl"])
def test_a_broken_file_is_named(tmp_path, name):
    assert name in refusal(evaluate_files, tmp_path, CONFIG.replace("p.csv", name), {name: "y,p\n1,0.5\n"})


@pytest.mark.parametrize("text", ["y,p\n1,0.9\n0,0.2\n", 'Title\r\n"y","p"\r\n"1",0.9\r\n"0",0.2\r\n'])
def test_a_tidy_file_is_not_read_row_by_row(tmp_path, monkeypatch, text):
    monkeypatch.delattr(text_file._ParsedBlocks, "_rewrite")
    assert values(evaluate_files(tmp_path, CONFIG, {"p.csv": text}))["m", "accuracy", None] == 1


@pytest.mark.parametrize(
    ("config", "text"),
    [
        (REGRESSION, "y,p\n1,2\n-1,-2\n2,1\n-2,-1\n3,3\n-3,-3\n0,0\n"),
        (REGRESSION, "y,p\n" + "1,1\n" * 5 + "5,5\n"),
        (REGRESSION, "name,y,p,rating\nAnn,1,2,good\nBo,2,3,poor\nMax,2,3,average\n"),
        (LABELS, "y,p\n(-),(-)\n(+),(+)\n(+),(+)\n"),
        (LABELS + "classes: [NA, 1, 2]", "y,p\nNA,NA\n" + "1,2\n2,2\n" * 6),
        (LABELS + "classes: [partial, total]", "y,p\npartial,partial\ntotal,partial\n"),
    ],
)
def test_rows_that_only_resemble_totals_or_units_are_data(tmp_path, config, text):
    assert evaluate_files(tmp_path, config, {"p.csv": text}).data.n == text.count("\n") - 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.xlsx", workbook(only=[["y", "p"], [1.125, 1.375], [1000, "1.000"]])),
        ("p.jsonl", '{"y":1.125,"p":1.375}\n{"y":1000,"p":"1.000"}\n'),
    ],
    ids=["excel", "json"],
)
def test_decimal_leaves_real_numbers_alone(tmp_path, name, content):
    config = REGRESSION.replace("p.csv", f'{name}, decimal: ","')
    assert value(evaluate_files(tmp_path, config, {name: content}), "mae") == 0.125


def test_decimal_holds_for_files_saved_alike(tmp_path):
    config = REGRESSION.replace("truth: y", 'truth: y, decimal: ","').replace("prediction", "path: m.csv, prediction")
    files = {"p.csv": "id;y\n1;1.250\n2;2.500\n", "m.csv": "id;p\n1;1.250\n2;2.500\n"}
    assert value(evaluate_files(tmp_path, config, files), "mae") == 0


def test_empty_cells_in_files_of_one_column_never_shift_rows(tmp_path):
    config = REGRESSION.replace("truth: y", "truth: y, missing: drop").replace("prediction", "path: m.csv, prediction")
    files = {"p.csv": 'y\n1\n""\n3\n4\n', "m.csv": 'p\n1\n2\n""\n4\n'}
    results = evaluate_files(tmp_path, config, files)
    assert (results.data.n, value(results, "mae")) == (2, 0)
    blank = {name: text.replace('""', "") for name, text in files.items()}
    assert "empty line" in refusal(evaluate_files, tmp_path, config, blank)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(only=[["site", "y", "p"], ["A", 1, 2], [None, 1, 4], ["B", 1, 1]]))
    )
    book.active.merge_cells("A2:A3")
    results = evaluate_files(
        tmp_path, REGRESSION.replace("csv", "xlsx") + "slices: [site]", {"p.xlsx": saved(book, "save")}
    )
    assert value(results, "mae", slice={"site": "A"}) == 2


def test_partition_folders_keep_leading_zeros(tmp_path):
    pd.DataFrame({"y": ["01", "02", "10"], "p": ["01", "02", "10"]}).to_parquet(
        tmp_path / "parts", partition_cols=["y"]
    )
    assert value(evaluate_files(tmp_path, LABELS.replace("p.csv", "parts"), {}), "accuracy") == 1


@pytest.mark.parametrize(
    "column",
    [
        pd.cut([1, 1, 9], [0, 5, 10]),
        pd.PeriodIndex(["2026-01", "2026-01", "2026-02"], freq="M"),
        pd.Categorical([1, 1, "a"]),
        pd.arrays.SparseArray([0, 0, 1]),
        np.array([0.5, 0.5, 2], np.longdouble),
    ],
    ids=lambda column: str(column.dtype),
)
def test_any_pandas_type_can_be_a_slice(column):
    columns = {"y": [0, 0, 0], "p": [1, 3, 9], "s": column}
    results = evaluate("regression", columns, {"m": {"prediction": "p"}}, slices=["s"])
    assert [(e.slice["s"], e.value) for e in results.estimates if e.slice and e.metric == "mae"] == [
        (str(column[0]), 2),
        (str(column[2]).removesuffix(".0"), 9),
    ]
