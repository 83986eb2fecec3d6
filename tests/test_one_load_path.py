"""Whatever a file holds, a run in memory and a stream give the same value or the same refusal."""

import gzip
import subprocess
import sys
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, codes, estimate, refusal, value
from problems import TASKS, by_subject, problem
from pytest import approx

import evalreport
from evalreport.config import limits
from evalreport.inputs import loader, repeats
from evalreport.inputs.loader import Span
from evalreport.pipeline import cluster, memory, streaming
from evalreport.tables import text_file

ROWS = 600
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"id": [f"k{row}" for row in range(ROWS)], "y": RANDOM.gamma(9, 5, ROWS).round(2)})
FRAME["p"] = (FRAME.y + RANDOM.normal(size=ROWS)).round(2)
MAE = (FRAME.y - FRAME.p).abs().mean()
LINES = FRAME.to_csv(index=False).splitlines(keepends=True)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_BYTES", 1024)
    monkeypatch.setattr(loader, "BATCH_VALUES", 64)
    monkeypatch.setattr(loader, "BATCHES_IN_A_SPAN", 2)


def config(folder, content, name="p.csv", task="regression", **data):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    data = {"path": str(folder / name), "truth": "y", **data}
    return {"task": task, "data": data, "models": {"m": {"prediction": "p"}}, **NO_INTERVALS}


def both(config):
    return [evalreport.evaluate(config, stream=flag) for flag in (False, True)]


def both_refusals(config):
    held, streamed = (refusal(evalreport.evaluate, config, stream=flag) for flag in (False, True))
    assert held == streamed
    return held


def inserted(at, line):
    return "".join([*LINES[: at + 1], line, *LINES[at + 1 :]])


def summed(name, start, stop, how="sum"):
    return f"{name},{FRAME.y[start:stop].agg(how)},{FRAME.p[start:stop].agg(how)}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (inserted(300, "Subtotal,1,2\n"), ["line 302", "Subtotal"]),
        (inserted(300, summed("North Total", 296, 300)), ["line 302", "North Total"]),
        (inserted(300, summed("東日本計", 297, 300)), ["line 302", "東日本計"]),
        (inserted(300, summed("Average", 297, 300, "mean")), ["line 302", "Average"]),
        (inserted(300, summed("block 1", 0, 300)), ["line 302", "sums"]),
        (inserted(3, summed("", 0, 3)), ["line 5", "sums"]),
        (inserted(ROWS, summed("k", 0, ROWS)), ["line 602", "sums"]),
        (inserted(ROWS, summed("", 0, ROWS, "mean")), ["line 602", "means"]),
        (inserted(ROWS, "Mean,1,0.5\n"), ["line 602", "totals"]),
        (inserted(ROWS, summed("run 1", 0, ROWS, "mean")), ["line 602", "overall result"]),
        (inserted(0, summed("all stores", 0, 9)), ["line 2", "those below"]),
        ("".join([LINES[0], *np.repeat(LINES[1:], 3)]), ["line 3", "3 times"]),
        (inserted(300, LINES[0]), ["line 302", "header"]),
        (inserted(300, "k,1\n"), ["line 302", "2 fields"]),
        (inserted(300, 'k,1,"2\n'), ["line 302", "quote"]),
        (inserted(300, "k\0,1,2\n"), ["line 302", "NUL"]),
        ("".join(LINES + LINES[1:]), ["line 602", "repeats its first rows"]),
        ("".join(LINES + LINES[1:4]), ["line 602", "padded"]),
    ],
)
def test_what_is_not_data_is_refused_alike(tmp_path, text, words):
    message = both_refusals(config(tmp_path, text))
    assert all(word in message for word in words), message


@pytest.mark.parametrize(("again", "first"), [(LINES[1:], "k0"), (LINES[7:8], "k6")])
def test_a_repeated_id_is_found_across_batches(tmp_path, again, first):
    message = both_refusals(config(tmp_path, "".join(LINES + again), id="id"))
    assert f"line 602, column 'id': the id '{first}' is repeated" in message


@pytest.mark.parametrize(
    ("name", "content", "data"),
    [
        ("p.csv", "Results\n\n" + FRAME.to_csv(index=False, sep=";", decimal=","), {}),
        ("p.csv", FRAME.assign(note='a,\n"b"').to_csv().replace("\n7", "\n\n7"), {}),
        ("p.csv", "".join(LINES).replace("k3", "Total Recall "), {}),
        ("p.csv.gz", gzip.compress("".join(LINES).encode()), {}),
        ("p.csv", "".join(LINES).replace("k", "番").encode("cp932"), {"encoding": "cp932"}),
        ("p.jsonl", FRAME.to_json(orient="records", lines=True), {}),
    ],
    ids=range(6),
)
def test_every_dialect_streams(tmp_path, name, content, data):
    for results in both(config(tmp_path, content, name, **data)):
        assert (value(results, "mae"), results.data.n) == (approx(MAE), ROWS)


def test_one_order_of_day_and_month_holds_for_the_whole_file(tmp_path):
    days = pd.to_datetime(["2024-01-02"] * 250 + ["2024-02-01"] * 250 + ["2024-01-13"] * 100)
    for form in ("%d/%m/%Y", "%m/%d/%Y"):
        for results in both(config(tmp_path, FRAME.assign(t=days.strftime(form)).to_csv(index=False), time="t")):
            assert results.trends[0].times == [day.timestamp() for day in days.unique().sort_values()]
    in_doubt = FRAME[:500].assign(t=days[:500].strftime("%d/%m/%Y")).to_csv(index=False)
    assert "no other date shows" in both_refusals(config(tmp_path, in_doubt, time="t"))
    mixed = FRAME.assign(t=["13/01/2024"] * 300 + ["01/13/2024"] * 300).to_csv(index=False)
    assert "line 302" in both_refusals(config(tmp_path, mixed, time="t"))


@pytest.mark.parametrize("late", [False, True])
def test_a_stream_spends_a_pass_on_the_labels_only_if_one_comes_late(tmp_path, monkeypatch, late):
    labels = np.append(RANDOM.choice(["a", "b"], ROWS - 1), "c" if late else "a")
    passes, run = [], streaming.Passes.__call__
    monkeypatch.setattr(
        streaming.Passes, "__call__", lambda self, job, spans: passes.append(job) or run(self, job, spans)
    )
    held, streamed = both(config(tmp_path, FRAME.assign(y=labels, p="a").to_csv(), task="multiclass"))
    assert held.data.classes == streamed.data.classes == sorted(set(labels))
    assert sum(job.func.__name__ == "_vocabulary" for job in passes) == late


def test_a_doubt_about_a_label_names_the_labels_of_all_batches(tmp_path):
    labels = [*["yes", "no", "NA"] * 199, "EU", "AS", "SA"]
    text = FRAME.assign(y=labels, p=np.roll(labels, 3)).to_csv(index=False)
    assert "'EU'" in both_refusals(config(tmp_path, text, task="multiclass"))


def test_a_late_label_that_only_a_model_gives(tmp_path):
    text = FRAME.assign(y=["1", "2", "3"] * 200, p=[*["1", "2", "2"] * 199, "1", "2", "1.0"]).to_csv(index=False)
    for found in both(config(tmp_path, text.replace(",1.0", ",unsure"), task="multiclass")):
        assert (value(found, "accuracy"), found.data.classes) == (approx(2 / 3), ["1", "2", "3", "unsure"])


@pytest.mark.parametrize("shuffled", [False, True])
def test_repeats_of_a_case_are_resampled_together(tmp_path, shuffled):
    frame = pd.concat([FRAME[:100].assign(p=FRAME.p[:100] + RANDOM.normal(0, 0.01, 100)) for _ in range(6)])
    text = frame.sample(frac=1, random_state=0).to_csv(index=False) if shuffled else frame.to_csv(index=False)
    grouped = estimate(evalreport.evaluate(config(tmp_path, text, group="id") | {"intervals": {}}), "mae")
    for results in both(config(tmp_path, text) | {"intervals": {}}):
        own = estimate(results, "mae")
        assert own.high - own.low == approx(grouped.high - grouped.low, rel=0.05)
        assert "repeated_rows" in codes(results)


def test_a_file_streams_from_the_stated_size_where_its_config_allows(tmp_path, monkeypatch):
    own = config(tmp_path, "".join(LINES))
    monkeypatch.setattr(limits, "STREAMED_FROM", ROWS)
    assert not evalreport.evaluate(own).settings.streamed
    monkeypatch.setattr(limits, "STREAMED_FROM", ROWS - 1)
    assert evalreport.evaluate(own).settings.streamed
    assert not evalreport.evaluate(own | {"segments": ["p"]}).settings.streamed
    FRAME[::-1].to_csv(tmp_path / "turned.csv", index=False)
    own["data"]["id"], own["models"]["m"]["path"] = "id", str(tmp_path / "turned.csv")
    assert value(evalreport.evaluate(own), "mae") == approx(MAE)


def test_a_limit_on_a_parent_cgroup_counts(tmp_path, monkeypatch):
    (tmp_path / "jobs" / "mine").mkdir(parents=True)
    (tmp_path / "own").write_text("0::/jobs/mine\n")
    (tmp_path / "jobs" / "mine" / "memory.max").write_text("max\n")
    (tmp_path / "jobs" / "memory.max").write_text("1000\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.free_memory() < 1000


def test_a_worker_with_another_copy_of_a_file_adds_no_rows(tmp_path):
    (path := tmp_path / "p.csv").write_text("y,p\n1,2\n")
    digests = {path: cluster._current_digest(path)}
    assert cluster._work(lambda span: "rows", Span([0, 1]), digests) == "rows"
    path.write_text("y,p\n1,30\n")
    assert "another copy" in str(cluster._work(lambda span: "rows", Span([0, 1]), digests))


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
@pytest.mark.parametrize(("kilobytes", "status"), [(1_600_000, 0), (800_000, 2)])
def test_a_limit_on_virtual_memory_gives_a_report_or_a_message(tmp_path, kilobytes, status):
    pd.DataFrame({"y": [1.0, 2, 4], "p": [1.0, 3, 3]}).to_parquet(tmp_path / "p.parquet")
    (tmp_path / "c.yaml").write_text(
        "task: regression\ndata: {path: p.parquet, truth: y}\nmodels: {m: {prediction: p}}"
    )
    script = f'ulimit -v {kilobytes}; exec "$0" -m evalreport run c.yaml'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "ulimit -v" in done.stderr) == (status, bool(status)), done.stderr


def assert_streams_alike(path, frame, config, data=None, **rest):
    frame.to_parquet(path / "p.parquet", row_group_size=50)
    config = config | {"data": config["data"] | {"path": str(path / "p.parquet"), "id": "id"} | (data or {})} | rest
    held, streamed = both(config | {"slices": ["kind"], "baseline": "a", "report": {"columns": ["site"]}})
    found = by_subject(streamed)
    for key, item in by_subject(held).items():
        ends = [np.array([own.n, own.value, own.low, own.high], float) for own in (found[key], item)]
        assert ends[0] == approx(ends[1], rel=2e-3, abs=1e-3, nan_ok=True), key
    for field in ("changes", "changed_rows", "mistakes", "data.flow"):
        assert attrgetter(field)(streamed) == attrgetter(field)(held)
    return held, streamed


@pytest.mark.parametrize("task", [task for task in TASKS if task != "survival"])
def test_every_task_streams_with_counts_and_balanced_weights(tmp_path, task):
    frame, config = problem(task, n=150)
    data = {"count": "n", "weight": {"balance": "kind"}}
    assert_streams_alike(tmp_path, frame.assign(n=frame.site % 3), config, data)


@pytest.mark.parametrize("policy", ["drop", "wrong"])
def test_missing_outputs_add_up_over_batches(tmp_path, policy):
    frame, config = problem("multiclass", n=150)
    frame.loc[[3, 70, 71], "b"] = None
    held, streamed = assert_streams_alike(tmp_path, frame, config, {"missing": policy})
    assert value(streamed, "answered", "b") == approx(147 / 150)
    assert "answered" in streamed.settings.headline
    assert [note for note in held.notes if note.code == "rows_dropped"][:2] == [
        note for note in streamed.notes if note.code == "rows_dropped"
    ][:2]


def test_training_rows_at_the_top_are_found_from_a_later_batch(tmp_path):
    text = FRAME.assign(part=["train"] * 400 + ["test"] * 200).to_csv(index=False)
    assert "data.split" in both_refusals(config(tmp_path, text))


def test_a_sequence_longer_than_a_batch_is_never_cut(tmp_path):
    tags = ["B-X", *["I-X"] * 149] * 4
    text = FRAME.assign(y=tags, p=[*tags[:-1], "O"], id=np.arange(ROWS) // 150).to_csv(index=False)
    for found in both(config(tmp_path, text, task="spans", sequence="id")):
        assert (found.data.n, value(found, "f1_micro")) == (4, approx(0.75))


def test_closing_tags_that_come_late_settle_the_scheme_of_all(tmp_path):
    tags = [*["B-X", "I-X"] * 299, "B-X", "E-X"]
    text = FRAME.assign(y=tags, p=["O", "O", *tags[2:]], id=np.arange(ROWS) // 2).to_csv(index=False)
    for found in both(config(tmp_path, text, task="spans", sequence="id") | {"strict": True}):
        assert value(found, "recall_micro") == 1


def test_a_decimal_comma_that_only_late_rows_show(tmp_path):
    rows = [f"{row * 7 % 1009};{row * 11 % 997}\n" for row in range(1500)]
    expected = (sum(abs(row * 7 % 1009 - row * 11 % 997) for row in range(1500)) + 0.25) / 1501
    for results in both(config(tmp_path, "".join(["y;p\n", *rows, "3;3,25\n"]))):
        assert value(results, "mae") == approx(expected)


def test_a_resumed_stretch_in_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "_MANY_ROWS", 100)
    lines = [*LINES[:401], *LINES[351:]]
    assert "line 402: 50 rows from here on repeat" in both_refusals(
        config(tmp_path, "".join(line.partition(",")[2] for line in lines))
    )


@pytest.mark.parametrize(
    ("arms", "where", "kept"),
    [
        (["A", "a", "a"], {"arm": "A"}, [0]),
        (["a", "a", "A"], {"arm": "A"}, [2]),
        (["\uff21", "A", "b"], {"arm": ["A", "B"]}, [1, 2]),
        (["a", "b", "a"], {"arm": "A"}, [0, 2]),
        (["T", "TRUE", "F"], {"arm": "T"}, [0]),
        (["A", "a", "b"], {"third": [1, 2], "arm": "A"}, [1]),
    ],
)
def test_a_filter_takes_a_look_alike_only_if_no_batch_has_the_typed_value(tmp_path, arms, where, kept):
    frame = FRAME.assign(arm=np.repeat(arms, 200), third=np.repeat([0, 1, 2], 200))
    rows = frame[frame.third.isin(kept)]
    for results in both(config(tmp_path, frame.to_csv(index=False), where=where)):
        found = estimate(results, "mae")
        assert (found.n, found.value) == (len(rows), approx((rows.y - rows.p).abs().mean()))
