"""Times a whole survival report against lifelines' C index alone, on simulated patients and two models.

python benchmarks/survival_speed.py [--patients 100000] [--repeats 3] [--lifelines PYTHON]

lifelines needs an older pandas, so give it an environment of its own. Each side is timed as a whole process, and inside
it once its imports are done: the report from reading the file to writing the folder, and lifelines in its two calls.
It is faster on tied times, so both whole days and untied times are tried.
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
REPORT = """
import json, sys, time
import evalreport.api
wall, cpu = time.perf_counter(), time.process_time()
evalreport.evaluate(sys.argv[1]).write(sys.argv[2], force=True)
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
"""
TITLES = ("the report's process", "the report's calls", "lifelines' process", "lifelines' two calls")


def write_inputs(folder, patients, decimals):
    random = np.random.default_rng(0)
    score = random.normal(size=patients)
    event, left = random.exponential(1500, patients) / np.exp(score), random.uniform(0, 4500, patients)
    columns = {"days": np.minimum(event, left).round(decimals), "died": (event <= left).astype(int)}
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


def timed(*command):
    wall, cpu = time.perf_counter(), cpu_of_children()
    printed = subprocess.check_output(command)
    return (time.perf_counter() - wall, cpu_of_children() - cpu), printed


def one_turn(folder, python):
    """Wall and CPU seconds for each of `TITLES`."""
    report, _ = timed(
        sys.executable, "-m", "evalreport", "run", folder / "config.yaml", "--out", folder / "out", "--force"
    )
    calls = json.loads(timed(sys.executable, "-c", REPORT, folder / "config.yaml", folder / "out")[1])
    script, printed = timed(python, "-c", LIFELINES, folder / "patients.csv")
    wall, cpu, theirs = json.loads(printed)
    for estimate in json.loads((folder / "out" / "results.json").read_text())["estimates"]:
        if estimate["metric"] == "c_index":
            assert abs(estimate["value"] - theirs[estimate["model"]]) < 1e-10, "the C indexes differ"
    return report, calls, script, (wall, cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--patients", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lifelines", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    for times, decimals in (("Whole days", 0), ("Untied times", 6)):
        with tempfile.TemporaryDirectory() as name:
            write_inputs(folder := Path(name), arguments.patients, decimals)
            medians = np.median([one_turn(folder, arguments.lifelines) for _ in range(arguments.repeats)], axis=0)
        for title, (wall, cpu) in zip(TITLES, medians, strict=True):
            print(f"{times}, {title}: {wall:.2f} s wall, {cpu:.2f} s CPU")


if __name__ == "__main__":
    main()
