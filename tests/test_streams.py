"""A stream gives what a run in memory gives, however its rows are cut and wherever its parts are made."""

import gc
import pickle
import socket

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import binary_columns, command, declared_metrics, estimate, random_problem, refusal, value
from pytest import approx
from sklearn import metrics

import evalreport
from evalreport.engine import draws
from evalreport.engine.accumulating import Pass
from evalreport.inputs import loader
from evalreport.pipeline import cluster, opening, streaming
from evalreport.tasks import TASKS

DESIGNS = {
    "plain": {},
    "weights": {"weight": "w"},
    "groups": {"group": "g"},
    "both": {"weight": "w", "group": "g"},
    "time": {"time": "t"},
    "folds": {"fold": "f"},
    "split": {"split": {"column": "part", "train": "train", "test": "test"}},
}


def leaves(tree, path=()):
    if isinstance(tree, dict | list):
        items = tree.items() if isinstance(tree, dict) else enumerate(tree)
        return {place: leaf for key, branch in items for place, leaf in leaves(branch, (*path, key)).items()}
    return {path: tree}


def differences(first, second, *fields, within=1e-9):
    one, other = (leaves(results.model_dump(mode="json", include=set(fields) or None)) for results in (first, second))
    assert one.keys() == other.keys()
    return {
        place: (leaf, other[place])
        for place, leaf in one.items()
        if other[place] != (approx(leaf, rel=within, abs=1e-9) if isinstance(leaf, float) else leaf)
    }


def job(folder, task, design="plain", seed=0, n=400, suffix="parquet"):
    """Two models, two slicings and every metric of the task."""
    random = np.random.default_rng(seed)
    columns, model, rest = random_problem(task, seed, n)
    outputs = {name: values for name, values in columns.items() if name[0] == "p"}
    columns |= {
        f"q{name[1:]}": np.concatenate([values[: n // 2], values[: n // 2]]) for name, values in outputs.items()
    }
    columns |= {
        "w": random.integers(0, 4, n) / 2,
        "g": random.integers(40, size=n),
        "t": random.integers(200, size=n),
        "f": random.integers(3, size=n),
        "part": random.choice(["train", "test"], n, p=[0.3, 0.7]),
        "site": random.choice(["x", "y", "z"], n),
        "age": random.integers(20, 80, n),
    }
    path, frame = folder / f"rows.{suffix}", pd.DataFrame(columns).drop(columns=[] if design == "split" else ["part"])
    frame.to_csv(path, index=False) if suffix == "csv" else frame.to_parquet(path, row_group_size=37)
    other = {key: f"q{name[1:]}" if isinstance(name, str) else name for key, name in model.items()}
    return {
        **rest,
        "task": task,
        "data": {"path": str(path), "truth": "y", **rest.get("data", {}), **DESIGNS[design]},
        "models": {"a": model, "b": other},
        "slices": ["site", {"column": "age", "bins": [40]}],
        "intervals": {"resamples": 100},
    }


@pytest.fixture
def cut(monkeypatch):
    def into(values, batches=2):
        monkeypatch.setattr(loader, "BATCH_VALUES", values)
        monkeypatch.setattr(loader, "BATCHES_IN_A_SPAN", batches)

    return into


@pytest.fixture
def travelling(monkeypatch):
    accumulate = Pass.accumulate

    def pickled(work, chunk):
        return pickle.loads(pickle.dumps(accumulate(pickle.loads(cloudpickle.dumps(work)), chunk)))

    monkeypatch.setattr(Pass, "accumulate", pickled)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_rows_cut_anywhere_and_pickled_give_every_value_and_interval_back(tmp_path, cut, travelling, task, design):
    seed = len(task) + len(design)
    config = job(tmp_path, task, design, seed, suffix="csv" if seed % 2 else "parquet")
    if design in ("plain", "both"):
        unfit = ("within",) * (task == "binary") + (
            "cost",
            "mase",
            "rmsse",
            "wql",
            "pinball",
            "coverage",
            "width",
            "winkler",
        )
        specs = [spec for spec in declared_metrics(TASKS[task]) if not spec.per_class]
        config["metrics"] = [spec.key for spec in specs if not spec.key.startswith(unfit)]
    whole = evalreport.evaluate(config)
    cut(int(np.random.default_rng(seed).integers(90, 300)))
    streamed = evalreport.evaluate(config, stream=True)
    fields = "estimates", "comparisons", "verdict", "slice_gaps", "slice_comparisons", "spreads", "confusions"
    binned = {info.key for info in streamed.metrics if info.binned}
    for (field, index, *_), (one, other) in differences(streamed, whole, *fields).items():
        assert getattr(whole, field)[index].metric in binned
        if isinstance(one, str):  # which of two slices with one median is the highest
            continue
        is_median = getattr(whole, field)[index].metric == "median_ae"  # its resamples move in steps
        assert one == approx(other, abs=0.1 if is_median else 1e-4)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_size_of_a_chunk_changes_nothing_when_values_are_binned(tmp_path, cut, monkeypatch, task):
    monkeypatch.setattr(streaming, "FINEST", 32)
    monkeypatch.setattr(draws, "_MOST_SHUFFLED", 1000)
    config = job(tmp_path, task, "weights", n=2500)
    in_one = evalreport.evaluate(config, stream=True)
    cut(900, 1)
    assert differences(evalreport.evaluate(config, stream=True), in_one) == {}


def test_binned_values_are_close_and_marked(tmp_path):
    frame = pd.DataFrame(binary_columns(0, 300_000, share=0.05))
    frame.assign(z=frame.a + np.random.default_rng(0).standard_t(3, len(frame))).to_parquet(path := tmp_path / "p.pq")
    config = {"task": "binary", "data": {"path": str(path), "truth": "y"}, "models": {"a": {"probability": "a"}}}
    streamed, whole = (evalreport.evaluate(config, stream=flag) for flag in (True, False))
    assert value(streamed, "roc_auc") == approx(metrics.roc_auc_score(frame.y, frame.a), abs=1e-5)
    assert value(streamed, "average_precision") == approx(metrics.average_precision_score(frame.y, frame.a), abs=1e-4)
    assert value(streamed, "log_loss") == approx(metrics.log_loss(frame.y, frame.a), rel=1e-12)
    for name in ("calibration_slope", "calibration_intercept", "ece"):
        assert value(streamed, name) == approx(value(whole, name), abs=1e-4)
    assert estimate(streamed, "roc_auc").low == approx(estimate(whole, "roc_auc").low, abs=1e-4)
    assert {"roc_auc", "average_precision"} <= (binned := {info.key for info in streamed.metrics if info.binned})
    assert "log_loss" not in binned
    assert not any(info.binned for info in whole.metrics)
    config = {"task": "regression", "data": {"path": str(path), "truth": "z"}, "models": {"a": {"prediction": "a"}}}
    streamed, whole = (evalreport.evaluate(config, stream=flag) for flag in (True, False))
    assert value(streamed, "median_ae") == approx(value(whole, "median_ae"), rel=1e-3)


def parts(folder, count=6, rows=50):
    (folder / "parts").mkdir()
    for number in range(count):
        pd.DataFrame(binary_columns(number, rows)).to_parquet(folder / "parts" / f"part-{number}.parquet")
    config = "task: binary\ndata: {path: parts, truth: y}\nmodels: {a: {probability: a}}\n"
    (folder / "config.yaml").write_text(config)
    return folder / "config.yaml"


def test_a_bad_value_in_a_late_part_names_its_file_and_row(tmp_path):
    parts(tmp_path)
    frame = pd.read_parquet(path := tmp_path / "parts" / "part-4.parquet")
    frame.loc[6, "a"] = 7.0
    frame.to_parquet(path)
    done = command("run", "config.yaml", "--stream", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert "part-4.parquet, row 7" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_streamed_folder_says_so_and_recomputes(tmp_path):
    parts(tmp_path)
    done = command("run", "config.yaml", "--stream", "--with-inputs", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert command("verify", "out", "--recompute", cwd=tmp_path).returncode == 0


def test_rows_that_would_not_fit_are_streamed_or_refused_at_once(tmp_path, monkeypatch):
    config = parts(tmp_path)
    monkeypatch.setattr(opening, "_BYTES_A_ROW", 10**12)
    assert evalreport.evaluate(config).settings.streamed
    config.write_text(config.read_text() + "segments: auto\n")
    assert "GB is free, but this cannot be streamed" in refusal(evalreport.evaluate, config)


def test_what_cannot_stream_says_the_way_round(tmp_path, cut):
    cut(10)
    frame = pd.DataFrame(binary_columns(0, 30)).assign(id=range(30))
    frame.to_csv(tmp_path / "p.csv", index=False)
    frame[::-1].to_csv(tmp_path / "turned.csv", index=False)

    def refused(path, model):
        data = {"path": str(tmp_path / path), "truth": "y", "id": "id"}
        return refusal(evalreport.evaluate, {"task": "binary", "data": data, "models": {"a": model}}, stream=True)

    assert "Sort both" in refused("p.csv", {"probability": "a", "path": str(tmp_path / "turned.csv")})


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(tmp_path, cut, monkeypatch):
    import psutil
    from distributed import Client

    config = job(tmp_path, "binary", "both")
    cut(60, 1)
    alone = evalreport.evaluate(config, stream=True)
    monkeypatch.setattr(cluster, "_MOST_LOCAL_WORKERS", 2)
    with cluster.local_cluster() as running, Client(running, set_as_default=False) as client:
        assert running.scheduler_address.startswith("tcp://127.0.0.1:")
        victim, _ = (worker.pid for worker in running.workers.values())
        submit, calls = Client.submit, iter(range(10**6))

        def submit_and_kill(self, *args, **kwargs):
            if next(calls) == 15:
                psutil.Process(victim).kill()
            return submit(self, *args, **kwargs)

        monkeypatch.setattr(Client, "submit", submit_and_kill)
        found = evalreport.evaluate(config, scheduler=client.scheduler.address)
    assert next(calls) > 25
    assert differences(found, alone) == {}


def test_a_local_cluster_from_the_command_line(tmp_path):
    config = parts(tmp_path)
    done = command("run", "config.yaml", "--scheduler", "local", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    stored = evalreport.load(tmp_path / "out")
    assert differences(stored, evalreport.evaluate(config), "estimates", within=1e-6) == {}


def test_a_scheduler_that_does_not_answer_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal(evalreport.evaluate, parts(tmp_path), scheduler=address)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_stream_lets_go_of_its_batches_without_the_cycle_collector(tmp_path, suffix):
    (tmp_path / "parts").mkdir()
    for part in range(4):
        getattr(pd.DataFrame(binary_columns(part, 20_000)), f"to_{suffix}")(
            tmp_path / "parts" / f"{part}.{suffix}", index=False
        )
    config = {
        "task": "binary",
        "data": {"path": str(tmp_path / "parts"), "truth": "y"},
        "models": {"m": {"probability": "a"}},
    }
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        evalreport.evaluate(config | {"intervals": {"resamples": 0}}, stream=True)
        assert pa.total_allocated_bytes() - before < 8 * 20_000
    finally:
        gc.enable()
