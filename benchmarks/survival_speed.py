"""Times a whole survival report against lifelines' C index alone, on simulated patients and two models.

python benchmarks/survival_speed.py [--patients 100000] [--repeats 3] [--lifelines PYTHON]

lifelines needs an older pandas, so give it an environment of its own. The report is timed as a user runs it, from the
start of its process; lifelines only inside its two calls, with the data loaded.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

HORIZONS = (365, 1825)
LIFELINES = """
import json, sys, time
import pandas as pd
from lifelines.utils import concordance_index
rows = pd.read_csv(sys.argv[1])
wall, cpu = time.perf_counter(), time.process_time()
values = {model: concordance_index(rows.days, -rows[model], rows.died) for model in "ab"}
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, values]))
"""


def write_inputs(folder, patients):
    random = np.random.default_rng(0)
    score = random.normal(size=patients)
    event, left = random.exponential(1500, patients) / np.exp(score), random.uniform(0, 4500, patients)
    columns = {"days": np.ceil(np.minimum(event, left)), "died": (event <= left).astype(int)}
    models = {}
    for model, noise in (("a", 0.3), ("b", 0.6)):
        columns[model] = own = score + noise * random.normal(size=patients)
        columns |= {f"{model}_{day}": 1 - np.exp(-day / 1500 * np.exp(own)) for day in HORIZONS}
        models[model] = {"score": model, "risk": {day: f"{model}_{day}" for day in HORIZONS}}
    pd.DataFrame(columns).round(6).to_csv(folder / "patients.csv", index=False)
    data = {"path": "patients.csv", "truth": {"time": "days", "event": "died"}}
    (folder / "config.yaml").write_text(json.dumps({"task": "survival", "data": data, "models": models}))


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_report(folder):
    command = [sys.executable, "-m", "evalreport", "run", folder / "config.yaml", "--out", folder / "out", "--force"]
    wall, cpu = time.perf_counter(), cpu_of_children()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
    estimates = json.loads((folder / "out" / "results.json").read_text())["estimates"]
    return wall, cpu, {item["model"]: item["value"] for item in estimates if item["metric"] == "c_index"}


def time_lifelines(folder, python):
    return json.loads(subprocess.check_output([python, "-c", LIFELINES, folder / "patients.csv"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--patients", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lifelines", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), arguments.patients)
        turns = [(time_report(folder), time_lifelines(folder, arguments.lifelines)) for _ in range(arguments.repeats)]
    for title, runs in zip(("evalreport, whole report", "lifelines, two C indexes"), zip(*turns, strict=True), strict=True):
        wall, cpu = np.median([run[:2] for run in runs], axis=0)
        values = ", ".join(f"{value:.10f}" for value in runs[0][2].values())
        print(f"{title}: {wall:.2f} s wall, {cpu:.2f} s CPU; C = {values}")


if __name__ == "__main__":
    main()
