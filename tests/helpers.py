"""Small ways to run evalreport and to read what it found."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evalreport
from evalreport.metrics.requests import Family

NO_INTERVALS = {"intervals": {"resamples": 0}}
CONFIG = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {m: {probability: p}}\n"
ROWS = "y,p\nT,0.1\nF,0.3\nF,0.6\nT,0.8\nT,0.9\n"


def evaluate(task, columns, models, data=None, **rest):
    """`columns` become a DataFrame whose truth is `y`."""
    config = {"task": task, "data": {"truth": "y", **(data or {})}, "models": models, **rest}
    return evalreport.evaluate(config, pd.DataFrame(columns))


def write_files(folder, config, files):
    for name, content in {"config.yaml": config, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "config.yaml"


def evaluate_files(folder, config, files):
    return evalreport.evaluate(write_files(folder, config, files))


def refusal(function, *args, **kwargs):
    with pytest.raises(evalreport.EvalReportError) as caught:
        function(*args, **kwargs)
    return str(caught.value)


def estimate(results, metric, model=None, label=None, slice=None, split=None):
    wanted = (metric, model or results.models[0].name, label, slice, split)
    [found] = [e for e in results.estimates if (e.metric, e.model, e.class_, e.slice, e.split) == wanted]
    return found


def value(results, metric, *args, **kwargs):
    return estimate(results, metric, *args, **kwargs).value


def values(results, slice=None, split=None):
    return {(e.model, e.metric, e.class_): e.value for e in results.estimates if (e.slice, e.split) == (slice, split)}


def comparison(results, metric):
    [found] = [c for c in results.comparisons if c.metric == metric]
    return found


def codes(results):
    return {note.code for note in results.notes}


def command(*arguments, cwd, env=None):
    run = [sys.executable, "-m", "evalreport", *map(str, arguments)]
    return subprocess.run(run, cwd=cwd, env=env, capture_output=True, encoding="utf-8", check=False)


def binary_columns(seed, n, share=0.4, shifts=(1.5,)):
    """Calibrated probabilities a, b, ..., one for each shift of the positives' scores."""
    random = np.random.default_rng(seed)
    truth = (random.random(n) < share).astype(int)
    columns = {"y": truth}
    for name, shift in zip("abcdefghijkl", shifts, strict=False):
        log_odds = shift * (random.normal(size=n) + shift * truth) - shift**2 / 2 + np.log(share / (1 - share))
        columns[name] = 1 / (1 + np.exp(-log_odds))
    return columns


def random_problem(task, seed, n=60):
    """Columns with many ties, the model that reads them, and the rest of the config."""
    random = np.random.default_rng(seed)
    if task == "regression":
        truth = random.normal(5, 2, n).round(1)
        return {"y": truth, "p": truth + random.normal(size=n).round(1)}, {"prediction": "p", "n_features": 3}, {}
    if task == "binary":
        columns = binary_columns(seed, n)
        return {"y": columns["y"], "p": columns["a"].round(1).clip(0.05, 0.95)}, {"probability": "p"}, {}
    labels = list("abcdefg" if task == "multiclass" else "abc")
    if task == "multilabel":
        truth = random.random((n, 3)) < 0.4
        columns = dict(zip(labels, truth.T.astype(int), strict=True))
        columns |= {f"p_{label}": (0.3 * columns[label] + 0.7 * random.random(n)).round(1) for label in labels}
        return columns, {"probability": "p_{class}"}, {"data": {"truth": labels}}
    truth = random.permutation(n) % len(labels)
    shares = np.exp(random.normal(size=(n, len(labels))) + 2 * np.eye(len(labels))[truth])
    shares /= shares.sum(axis=1, keepdims=True)
    columns = {"y": np.array(labels)[truth]} | {f"p_{label}": shares[:, at] for at, label in enumerate(labels)}
    return columns, {"probability": "p_{class}"}, {"classes": labels, "ordered": True}


def declared_metrics(task):
    """All of them, each family by its example."""
    asked = [offer.member(offer.allowed.example) if isinstance(offer, Family) else offer for offer in task.on_request]
    return [*task.metrics, *asked]


def blank_figure(_draw, formats):
    return dict.fromkeys(("svg", *formats), b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"/>')


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
