"""Times whole processes side by side and in turn, and prints median ratios and peak memory as a Markdown table.

Usage: python benchmarks/speed.py [--repeats 3] [--only TEXT] [--data FOLDER]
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
MILLION = ("binary", 1_000_000)
# Each job is a workload, its rows, and a config or None for the plain script. The first is timed against the second.
WORK = {
    "Binary, 3 models, 1,000 rows": (("binary", 1000, "config"), ("binary", 1000, None)),
    "Binary, 3 models, 1 million rows, CSV": ((*MILLION, "config"), (*MILLION, None)),
    "The same with 20 slices": ((*MILLION, "sliced"), (*MILLION, "config")),
    "Binary, 3 models, 10 million rows, Parquet": (("parquet", 10_000_000, "config"), (*MILLION, "config")),
    "Regression, 3 models, 1 million rows": (("regression", 1_000_000, "config"), (*MILLION, "config")),
    "Multiclass, 10 classes, 3 models, 100,000 rows": (
        ("multiclass", 100_000, "config"),
        ("multiclass", 100_000, None),
    ),
    "Multiclass, 1,000 classes, 2 models, 50,000 rows": (
        ("many_classes", 50_000, "config"),
        ("many_classes", 50_000, None),
    ),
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
        command = ["-m", "evalreport", "run", folder / f"{config}.yaml", "--out", out]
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
    for name, jobs in WORK.items():
        if args.only in name:
            ours, theirs = zip(*([timed(args.data, *job) for job in jobs] for _ in range(args.repeats)), strict=True)
            ratio = median(first[0] / second[0] for first, second in zip(ours, theirs, strict=True))
            own, other = (median(run[0] for run in runs) for runs in (ours, theirs))
            against = "1 million rows, binary" if jobs[1][2] else "the plain script"
            peak = max(run[1] for run in ours)
            print(
                f"| {name} | {own:.1f} s | {against} | {other:.1f} s | {ratio:.2f}× "
                f"| {peak:,.0f} MB | {ours[0][2]:,.0f} kB |"
            )


if __name__ == "__main__":
    main()
