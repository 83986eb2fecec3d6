"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import command, evaluate_files, refusal, value, values, write_files
from pytest import approx

from evalreport.inputs import grid

CONFIG = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"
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
        (CONFIG, "y,p\n1,0.9\n0\n1,0.3\n", ["line 3", "1 fields"]),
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


@pytest.mark.parametrize("text", ["y,p\n1,0.9\n0,0.2\n", 'Title\r\n"y","p"\r\n"1",0.9\r\n"0",0.2\r\n\r\n'])
def test_a_tidy_file_is_not_read_row_by_row(tmp_path, monkeypatch, text):
    monkeypatch.delattr(grid, "from_rows")
    assert values(evaluate_files(tmp_path, CONFIG, {"p.csv": text}))["m", "accuracy", None] == 1


def test_an_ascii_locale(tmp_path):
    write_files(
        tmp_path, CONFIG.replace("p.csv", "予測.csv") + "title: 評価\n", {"予測.csv": "y,p\n陽性,0.9\n陰性,0.2\n"}
    )
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (["run", "config.yaml", "--out", "out", "--with-inputs"], ["verify", "out", "--recompute"]):
        done = command(*arguments, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "評価" in (tmp_path / "out/report.html").read_text("utf-8")
