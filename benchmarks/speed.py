"""Times whole processes side by side and in turn, and prints median ratios and peak memory as a Markdown table.

Usage: python benchmarks/speed.py [--repeats 3] [--only TEXT] [--data FOLDER]

The streamed runs take many minutes, and are made only with `--only Streamed`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | {
    "MPLBACKEND": "agg"
}
MILLION, LARGE = ("binary", 1_000_000), ("parquet", 100_000_000)
SCRIPT, USUAL = "the plain script", "1 million rows, binary"
# A job is a workload, its rows, and a config with its options, or None for the plain script.
WORK = {
    "Binary, 1,000 rows": (("binary", 1000, "config"), SCRIPT, ("binary", 1000, None)),
    "Binary, 1 million rows, CSV": ((*MILLION, "config"), SCRIPT, (*MILLION, None)),
    "The same with 20 slices": ((*MILLION, "sliced"), USUAL, (*MILLION, "config")),
    "The same with a search of 10 columns": ((*MILLION, "segments"), USUAL, (*MILLION, "config")),
    "Binary, 10,000 rows, 2,000 unused columns": (("wide", 10_000, "config"), USUAL, (*MILLION, "config")),
    "Regression, 1 million rows": (("regression", 1_000_000, "config"), USUAL, (*MILLION, "config")),
    "10 classes, 100,000 rows": (("multiclass", 100_000, "config"), SCRIPT, ("multiclass", 100_000, None)),
    "1,000 classes, 2 models, 50,000 rows": (
        ("many_classes", 50_000, "config"),
        SCRIPT,
        ("many_classes", 50_000, None),
    ),
}
ON_REQUEST = {
    "Streamed, 100 million rows, Parquet": ((*LARGE, "config"), "bare AUC and AP", (*LARGE, None)),
    "Streamed, 1 billion rows": ((*LARGE, "tenfold"), "100 million rows", (*LARGE, "config")),
}


def timed(data, kind, rows, config):
    """Seconds, peak megabytes, and kilobytes of HTML."""
    folder, out = data / f"{kind}-{rows}", data / "out"
    if not (folder / "config.yaml").exists():
        # In a process of its own: a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, HERE / "workloads.py", kind, str(rows), folder], check=True)
    shutil.rmtree(out, ignore_errors=True)
    command = [HERE / "plain_script.py", kind, folder, out]
    if config:
        name, *options = config.split()
        command = ["-m", "evalreport", "run", folder / f"{name}.yaml", "--out", out, *options]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-W", "ignore", *command], env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return seconds, peak, (out / "report.html").stat().st_size / 1e3 if config else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "evalreport-benchmark")
    args = parser.parse_args()
    for config in ("config", None):  # caches bytecode and matplotlib's list of fonts
        timed(args.data, "binary", 1000, config)
    print("| Work | Time | Against | Its time | Ratio | Peak memory | HTML |\n|---|---|---|---|---|---|---|")
    for name, (own_job, against, other_job) in (WORK | ON_REQUEST if args.only else WORK).items():
        if args.only in name:
            jobs = own_job, other_job
            ours, theirs = zip(*([timed(args.data, *job) for job in jobs] for _ in range(args.repeats)), strict=True)
            ratio = median(first[0] / second[0] for first, second in zip(ours, theirs, strict=True))
            own, other = (median(run[0] for run in runs) for runs in (ours, theirs))
            peak = max(run[1] for run in ours)
            print(
                f"| {name} | {own:.1f} s | {against} | {other:.1f} s | {ratio:.2f}× "
                f"| {peak:,.0f} MB | {ours[0][2]:,.0f} kB |"
            )


if __name__ == "__main__":
    main()
