"""Batches of a stream hold what the whole table holds, and name their rows as it does."""

import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import refusal
from numpy.testing import assert_array_equal
from pyarrow import parquet

from evalreport.config.schema import FileConfig
from evalreport.tables import text_file
from evalreport.tables.dataset import open_dataset, open_table

ROWS = 5000
FRAME = pd.DataFrame({"id": [f"k{row}" for row in range(ROWS)], "y": np.arange(ROWS) % 3, "p": np.arange(ROWS) / 8192})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", decimal=",", quoting=1, lineterminator="\r\n"),
    "txt": lambda frame, path: path.write_text(frame.assign(note='a,\n"b"').to_csv().replace("\n7", "\n\n7")),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, double_precision=15),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=1500),
    "feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path, chunksize=700),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 4096)


def arguments(path, **options):
    return path, FileConfig(path=path.name, **options), {"id", "y", "p"}.__contains__


def from_text(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text)
    path, file, wanted = arguments(tmp_path / "a.csv", **options)
    return open_dataset(path, file, wanted).for_batches(wanted)


def every(rows, start, stop):
    return [*range(start, stop, rows), stop]


def column(dataset, name):
    return np.concatenate([batch.numbers(name) for batch in dataset.batches(every(500, 0, len(dataset)))])


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("cuts", [None, [0, 3, 3, 10, 4000, ROWS]])
def test_any_run_of_rows(tmp_path, kind, cuts):
    path = tmp_path / ("parts" if cuts else f"a.{kind}")
    for at in range(len(cuts) - 1) if cuts else ():
        (path / f"fold={at}").mkdir(parents=True)
        WRITERS[kind](FRAME[cuts[at] : cuts[at + 1]], path / f"fold={at}" / f"0.{kind}")
    if not cuts:
        WRITERS[kind](FRAME, path)
    dataset, whole = pickle.loads(cloudpickle.dumps(open_dataset(*arguments(path)))), open_table(*arguments(path))
    assert (len(dataset), dataset.names, len(dataset.head())) == (ROWS, whole.names, 1000)
    for start, stop, rows in [(0, ROWS, 1300), (2, 13, 1), (1499, 4567, 333), (4999, ROWS, 7)]:
        batches = list(dataset.batches(every(rows, start, stop)))
        assert {len(batch) for batch in batches[:-1]} <= {rows}
        backwards = [batch.numbers("p") for batch in batches[::-1]]
        assert_array_equal(np.concatenate(backwards[::-1]), FRAME.p[start:stop])
        for low, batch in zip(range(start, stop, rows), batches, strict=True):
            last = low + len(batch) - 1
            assert batch.texts("id")[-1].as_py() == f"k{last}"
            assert (batch.place(0, "p"), batch.namer()(last - low)) == (whole.place(low, "p"), whole.namer()(last))


def test_one_huge_row_group_is_never_held(tmp_path):
    values = np.random.default_rng(0).random(2_000_000)
    parquet.write_table(pa.table({"p": values}), tmp_path / "a.parquet", row_group_size=len(values))
    dataset, before, total = open_dataset(*arguments(tmp_path / "a.parquet")), pa.total_allocated_bytes(), 0
    for batch in dataset.batches(every(20_000, 1_000_001, len(dataset))):
        total += batch.numbers("p").sum()
        assert pa.total_allocated_bytes() - before < values.nbytes / 3
    assert total == pytest.approx(values[1_000_001:].sum())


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


def test_lines_are_counted_through_breaks_in_quotes_and_blocks_of_empty_lines(tmp_path):
    rows = [f'"k\n{row}",1,0.5\n' for row in range(1000)]
    text = "id,y,p\n" + "".join(rows) + "k,1,0.5\n" * 1000 + "k,1,oops\n"
    assert "line 3002" in refusal(from_text(tmp_path, text).whole().numbers, "p")
    plain = "k,1,0.5\n" * 512  # exactly one block
    table = from_text(tmp_path, "id,y,p\n" + plain + "\n" * 4096 + plain + "k,1,oops\n").whole()
    assert "line 5122" in refusal(table.numbers, "p")


def test_the_last_rows_are_seen_though_a_block_ends_among_them(tmp_path):
    table = from_text(tmp_path, "id,y,p\n" + "k,1,0.5\n" * 514).whole()
    assert [line for line, _ in table.ends()][-6:] == list(range(510, 516))
