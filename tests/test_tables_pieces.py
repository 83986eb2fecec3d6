"""Batches of a stream hold what the whole table holds, and name their rows as it does."""

import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import refusal
from numpy.testing import assert_array_equal
from pyarrow import parquet

from evalreport.config.schema import FileConfig
from evalreport.tables import tidy
from evalreport.tables.formats import open_table
from evalreport.tables.pieces import cannot_stream, estimate, open_pieces

ROWS = 5000
FRAME = pd.DataFrame({"id": [f"k{row}" for row in range(ROWS)], "y": np.arange(ROWS) % 3, "p": np.arange(ROWS) / 8192})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", decimal=",", quoting=1, lineterminator="\r\n"),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=1500),
    "feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path, chunksize=700),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(tidy, "_BLOCK_BYTES", 4096)


def arguments(path, **options):
    return path, FileConfig(path=path.name, **options), {"id", "y", "p"}.__contains__


def from_text(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text)
    return open_pieces(*arguments(tmp_path / "a.csv", **options))


def column(pieces, name):
    return np.concatenate([batch.numbers(name) for batch in pieces.batches(0, pieces.length, 500)])


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("cuts", [None, [0, 3, 3, 10, 4000, ROWS]])
def test_any_run_of_rows(tmp_path, kind, cuts):
    path = tmp_path / ("parts" if cuts else f"a.{kind}")
    for at in range(len(cuts) - 1) if cuts else ():
        (path / f"fold={at}").mkdir(parents=True)
        WRITERS[kind](FRAME[cuts[at] : cuts[at + 1]], path / f"fold={at}" / f"0.{kind}")
    if not cuts:
        WRITERS[kind](FRAME, path)
    pieces, whole = pickle.loads(pickle.dumps(open_pieces(*arguments(path)))), open_table(*arguments(path))
    assert (pieces.length, pieces.names, len(pieces.head())) == (ROWS, whole.names, 1000)
    assert estimate(*arguments(path)[:2])[0] == pytest.approx(ROWS, rel=0.1)
    spans = pieces.spans(1400)
    assert [start for start, _ in spans] + [ROWS] == [0] + [stop for _, stop in spans]
    assert all(stop - start <= 2100 for start, stop in spans) and len(spans) <= 5
    for start, stop, rows in [(0, ROWS, 1300), (2, 13, 1), (1499, 4567, 333), (4999, ROWS, 7)]:
        batches = list(pieces.batches(start, stop, rows))
        assert {len(batch) for batch in batches[:-1]} <= {rows}
        with ThreadPoolExecutor(3) as pool:
            backwards = list(pool.map(lambda batch: batch.numbers("p"), batches[::-1]))
        assert_array_equal(np.concatenate(backwards[::-1]), FRAME.p[start:stop])
        for low, batch in zip(range(start, stop, rows), batches, strict=True):
            last = low + len(batch) - 1
            assert batch.texts("id")[-1].as_py() == f"k{last}"
            assert (batch.place(0, "p"), batch.namer()(last - low)) == (whole.place(low, "p"), whole.namer()(last))


def test_one_huge_row_group_is_never_held(tmp_path):
    values = np.random.default_rng(0).random(2_000_000)
    parquet.write_table(pa.table({"p": values}), tmp_path / "a.parquet", row_group_size=len(values))
    pieces, before, total = open_pieces(*arguments(tmp_path / "a.parquet")), pa.total_allocated_bytes(), 0
    for batch in pieces.batches(1_000_001, pieces.length, 20_000):
        total += batch.numbers("p").sum()
        assert pa.total_allocated_bytes() - before < values.nbytes / 3
    assert total == pytest.approx(values[1_000_001:].sum())


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (",,\nk,1,0.5\n", ["line 5002 is empty", "Parquet"]),
        ('"a\nb",1,0.5\n', ["line 5002 has a line break"]),
        ("Total,1,0.5\n", ["line 5002", "totals"]),
        (f"k,{FRAME.y.sum()},{FRAME.p.sum()}\n", ["line 5002", "sums"]),
        (f",{FRAME.y.mean()},{FRAME.p.mean()}\n", ["line 5002", "means"]),
        ("Mean,1,0.5\n", ["line 5002", "totals"]),
        ("id,y,p\nk,1,0.5\n", ["line 5002 repeats the header"]),
        ("k,1\n", ["line 5002", "2 fields"]),
    ],
)
def test_what_is_not_data_is_refused_at_once(tmp_path, ending, words):
    message = refusal(from_text, tmp_path, FRAME.to_csv(index=False) + ending)
    assert all(word in message for word in words), message


def test_an_unnamed_total_in_a_short_file(tmp_path):
    assert "sums" in refusal(from_text, tmp_path, "id,y,p\n1,1,2\n2,2,3\n,3,5\n")


def test_a_fault_in_the_middle_names_its_line(tmp_path):
    text = FRAME.to_csv(index=False)
    assert "line 2502, column 'y'" in refusal(column, from_text(tmp_path, text.replace("k2500,", "k2500,x")), "y")
    assert "line 2502: this row has 4" in refusal(column, from_text(tmp_path, text.replace("k2500,", "k,2,")), "y")


def test_one_decimal_mark_holds_for_all_batches(tmp_path):
    assert column(from_text(tmp_path, "y;p\n1;0,5\n" + "1;1,250\n" * 2000), "p")[-1] == 1.25
    assert "mix commas" in refusal(column, from_text(tmp_path, "y;p\n" + "1;0,5\n" * 1500 + "1;1.25\n" * 500), "p")
    late = "y;p\n" + "1;950\n" * 1500 + "1;1.250\n" * 500
    assert "decimal" in refusal(column, from_text(tmp_path, late), "p")
    assert column(from_text(tmp_path, late, decimal=","), "p")[-1] == 1250


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.xlsx", None), ("a.jsonl", None), ("a.npy", None), ("a.csv.gz", None), ("a.csv", "utf-16")],
)
def test_what_cannot_stream_says_so_unread(tmp_path, name, encoding):
    (tmp_path / name).write_text("not even valid")
    path, options, wanted = arguments(tmp_path / name, encoding=encoding)
    assert name in cannot_stream(path, options) and "Parquet" in refusal(open_pieces, path, options, wanted)
    assert min(estimate(path, options)) >= 0


def test_estimates(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(FRAME.to_csv().encode()))
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert estimate(*arguments(tmp_path / "a.csv.gz")[:2])[0] == pytest.approx(ROWS, rel=0.1)
    assert estimate(*arguments(tmp_path / "a.parquet")[:2]) == (ROWS, 0)
    assert estimate(*arguments(tmp_path / "absent.csv")[:2]) == (0, 0)
