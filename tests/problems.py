"""A small random problem of every task, with three models in one table."""

import numpy as np
import pandas as pd
from scipy import special

import evalreport

TASKS = ["regression", "binary", "multiclass", "multilabel", "scores", "ranking", "spans", "survival"]
NOISE = {"a": 0.8, "b": 1.0, "c": 1.5}


def _regression(random, n):
    truth = random.normal(5, 2, n).round(2)
    columns = {name: (truth + noise * random.normal(size=n)).round(2) for name, noise in NOISE.items()}
    return {"y": truth} | columns, {"truth": "y"}, lambda name: {"prediction": name}, {}


def _binary(random, n):
    truth = (random.random(n) < 0.4).astype(int)
    columns = {name: special.expit(2 * truth - 1 + noise * random.normal(size=n)) for name, noise in NOISE.items()}
    return {"y": truth} | columns, {"truth": "y"}, lambda name: {"probability": name}, {}


def _multiclass(random, n):
    labels = np.array(["cat", "dog", "fox", "owl"])
    truth = random.choice(labels, n)
    columns = {
        name: np.where(random.random(n) < noise / 3, random.choice(labels, n), truth) for name, noise in NOISE.items()
    }
    return {"y": truth} | columns, {"truth": "y"}, lambda name: {"prediction": name}, {}


def _multilabel(random, n):
    columns = {label: (random.random(n) < 0.4).astype(int) for label in "xyz"}
    for name, noise in NOISE.items():
        for label in "xyz":
            columns[f"{name}_{label}"] = special.expit(2 * columns[label] - 1 + noise * random.normal(size=n))
    return columns, {"truth": list("xyz")}, lambda name: {"probability": name + "_{class}"}, {}


def _scores(random, n):
    ease = random.normal(size=n)
    columns = {name: (ease + random.normal(size=n) > noise - 1).astype(int) for name, noise in NOISE.items()}
    columns |= {f"{name}_s": random.lognormal(noise, 0.5, n).round(2) for name, noise in NOISE.items()}
    rest = {"scores": {"right": {"best": "higher"}, "latency": {"best": "lower"}}}
    return columns, {}, lambda name: {"scores": {"right": name, "latency": f"{name}_s"}}, rest


def _ranking(random, n):
    lists = [random.permutation(12) for _ in range(n)]
    columns = {"y": [[f"d{item}" for item in own[:3]] for own in lists]}
    for name, noise in NOISE.items():
        orders = (own[np.argsort(np.arange(12) + 4 * noise * random.normal(size=12))] for own in lists)
        columns[name] = [[f"d{item}" for item in order[:8]] for order in orders]
    return columns, {"truth": "y"}, lambda name: {"prediction": name}, {}


def _spans(random, n):
    tags = np.array(["O", "O", "O", "B-PER", "I-PER", "B-LOC"])
    truth = random.choice(tags, (n, 6))
    columns = {
        name: np.where(random.random((n, 6)) < noise / 6, random.choice(tags, (n, 6)), truth).tolist()
        for name, noise in NOISE.items()
    }
    return {"y": truth.tolist()} | columns, {"truth": "y"}, lambda name: {"prediction": name}, {}


def _survival(random, n):
    hazard = random.normal(size=n)
    time, end = random.exponential(np.exp(-hazard)), random.exponential(2, n)
    columns = {"t": np.minimum(time, end).round(2), "e": (time <= end).astype(int)}
    for name, noise in NOISE.items():
        columns[name] = 1 - np.exp(-0.5 * np.exp((hazard + noise * random.normal(size=n)) / 2))
    return columns, {"truth": {"time": "t", "event": "e"}}, lambda name: {"score": name, "risk": {0.5: name}}, {}


def problem(task, seed=0, n=80):
    """The table, which also has `id`, `site`, `w` and `kind`, and its config."""
    random = np.random.default_rng(seed)
    columns, data, gives, rest = globals()[f"_{task}"](random, n)
    columns |= {"id": [f"r{row}" for row in range(n)], "site": random.integers(0, 9, n), "w": random.random(n) + 0.2}
    columns["kind"] = random.choice(["old", "new"], n)
    config = {"task": task, "data": data, "models": {name: gives(name) for name in NOISE}, **rest}
    return pd.DataFrame(columns), config | {"intervals": {"resamples": 400}}


def run(frame, config, data=None, **rest):
    return evalreport.evaluate(config | {"data": config["data"] | (data or {})} | rest, frame)


def by_subject(results, model=None):
    return {
        (item.model, item.metric, item.class_, str(item.slice)): item
        for item in results.estimates
        if model in (None, item.model)
    }
