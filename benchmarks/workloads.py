"""Seeded prediction files and configs for the speed benchmark.

Usage: python benchmarks/workloads.py binary|parquet|wide|regression|multiclass|many_classes ROWS FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from scipy import special

STRENGTHS = {"a": 1.6, "b": 1.5, "c": 1.1}
PART = 1_000_000


def write_config(folder, name, task, path, models, **rest):
    config = {"task": task, "data": {"path": path, "truth": "y"}, "models": models, **rest}
    (folder / f"{name}.yaml").write_text(json.dumps(config))


def binary_columns(random, rows):
    truth, shared = random.random(rows) < 0.2, random.normal(size=rows)
    columns = {"y": truth.astype(np.int8)}
    for model, shift in STRENGTHS.items():
        score = 0.7 * shared + 0.71 * random.normal(size=rows) + shift * truth
        columns[model] = special.expit(shift * score - shift**2 / 2 + special.logit(0.2))
    return columns


def binary(random, rows, folder):
    columns, models = binary_columns(random, rows), {model: {"probability": model} for model in STRENGTHS}
    csv.write_csv(pa.table(columns), folder / "binary.csv")
    csv.write_csv(pa.table(columns | {"site": random.integers(20, size=rows)}), folder / "sliced.csv")
    spare = {f"x{number}": random.normal(size=rows).round(3) for number in range(10)}
    csv.write_csv(pa.table(columns | spare), folder / "spare.csv")
    write_config(folder, "segments", "binary", "spare.csv", models, segments="auto")
    write_config(folder, "config", "binary", "binary.csv", models)
    write_config(folder, "sliced", "binary", "sliced.csv", models, slices=["site"])


def binary_parquet(random, rows, folder):
    """Parts of a million rows. `tenfold` names each ten times over."""
    (folder / "parts").mkdir(exist_ok=True)
    (folder / "tenfold").mkdir(exist_ok=True)
    for number in range(rows // PART):
        part = folder / "parts" / f"{number}.parquet"
        parquet.write_table(pa.table(binary_columns(random, PART)), part, use_dictionary=False)
        for copy in range(10):
            (folder / "tenfold" / f"{copy}-{number}.parquet").hardlink_to(part)
    for name, path in (("tenfold", "tenfold"), ("config", "parts")):
        write_config(folder, name, "binary", path, {model: {"probability": model} for model in STRENGTHS})


def wide(random, rows, folder):
    unused = {f"x{number}": random.normal(size=rows) for number in range(2000)}
    csv.write_csv(pa.table(binary_columns(random, rows) | unused), folder / "binary.csv")
    write_config(folder, "config", "binary", "binary.csv", {model: {"probability": model} for model in STRENGTHS})


def regression(random, rows, folder):
    truth = random.normal(100, 20, rows)
    columns = {model: truth + random.normal(0, 10 / strength, rows) for model, strength in STRENGTHS.items()}
    csv.write_csv(pa.table({"y": truth, **columns}), folder / "regression.csv")
    write_config(folder, "config", "regression", "regression.csv", {model: {"prediction": model} for model in columns})


def class_probabilities(random, truth, classes, shift):
    logits = random.normal(size=(len(truth), classes))
    logits[np.arange(len(truth)), truth] += shift
    return special.softmax(shift * logits, axis=1)


def multiclass(random, rows, folder):
    columns = {"y": random.integers(10, size=rows)}
    for model, strength in STRENGTHS.items():
        by_class = class_probabilities(random, columns["y"], 10, 1.5 * strength).T
        columns |= {f"{model}_{label}": values for label, values in enumerate(by_class)}
    csv.write_csv(pa.table(columns), folder / "multiclass.csv")
    models = {model: {"probability": f"{model}_{{class}}"} for model in STRENGTHS}
    write_config(folder, "config", "multiclass", "multiclass.csv", models)


def many_classes(random, rows, folder):
    truth = random.permutation(rows) % 1000
    csv.write_csv(pa.table({"y": truth}), folder / "truth.csv")
    for model in "ab":
        np.save(
            folder / f"{model}.npy", class_probabilities(random, truth, 1000, 2.5 * STRENGTHS[model]).astype(np.float32)
        )
    models = {model: {"path": f"{model}.npy", "probability": "{class}"} for model in "ab"}
    write_config(folder, "config", "multiclass", "truth.csv", models)


MAKERS = {
    "binary": binary,
    "parquet": binary_parquet,
    "wide": wide,
    "regression": regression,
    "multiclass": multiclass,
    "many_classes": many_classes,
}

if __name__ == "__main__":
    kind, rows, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    MAKERS[kind](np.random.default_rng(0), rows, folder)
