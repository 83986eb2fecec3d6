"""Times a whole report of a ranking and of spans beside a script that takes the values alone from the usual library.

Usage: python benchmarks/peers.py [--repeats 3] [--only ranking|spans] [--data FOLDER]

Each is a whole process, and they take turns. Start-up is the same report on 1,000 rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from speed import ENVIRONMENT

PYTREC_EVAL = """
import pytrec_eval
with open("qrels.txt") as qrels, open("run.txt") as run:
    measures = {"ndcg_cut.10", "ndcg", "map", "recip_rank", "P.10", "recall.10", "success.10", "Rprec"}
    found = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), measures).evaluate(pytrec_eval.parse_run(run))
print(sum(query["ndcg_cut_10"] for query in found.values()) / len(found))
"""
SEQEVAL = """
import csv, itertools
from seqeval.metrics import classification_report
with open("tags.csv") as file:
    sentences = [list(rows) for _, rows in itertools.groupby(csv.reader(file), lambda row: row[0])][1:]
truth, predicted = ([[row[column] for row in rows] for rows in sentences] for column in (1, 2))
print(classification_report(truth, predicted, output_dict=True)["micro avg"]["f1-score"])
"""


def write_ranking(folder, rows):
    """1,000 queries to a million rows, with a tenth of the items judged."""
    random, depth = np.random.default_rng(0), min(1000, rows // 10)
    with (folder / "qrels.txt").open("w") as qrels, (folder / "run.txt").open("w") as run:
        for query in range(rows // depth):
            items, grades = random.choice(5_000_000, depth, replace=False), random.choice(3, depth, p=[0.9, 0.07, 0.03])
            scores = random.normal(grades)
            for rank, at in enumerate(np.argsort(-scores), 1):
                run.write(f"{query} Q0 doc{items[at]} {rank} {scores[at]:.5f} run\n")
                if rank <= depth // 20 or at < depth // 20:
                    qrels.write(f"{query} 0 doc{items[at]} {grades[at]}\n")
    return "task: ranking\ndata: {path: qrels.txt, format: trec}\nmodels: {run: {path: run.txt, format: trec}}\n"


def write_spans(folder, rows):
    """Sentences of 20 tokens, with four types and one tag in 30 wrong."""
    random, names = np.random.default_rng(0), np.array(["PER", "LOC", "ORG", "MISC"])
    starts = random.random(rows) < 0.1
    kinds = names[random.integers(4, size=rows)][np.maximum.accumulate(np.arange(rows) * starts)]
    inside = np.roll(starts, 1) & (random.random(rows) < 0.5) & (np.arange(rows) % 20 > 0)
    truth = np.where(starts | inside, np.char.add(np.where(starts, "B-", "I-"), kinds), "O")
    predicted = np.where(random.random(rows) < 1 / 30, random.permutation(truth), truth)
    lines = (f"{at // 20},{real},{said}\n" for at, (real, said) in enumerate(zip(truth, predicted, strict=True)))
    (folder / "tags.csv").write_text("sentence,tag,model\n" + "".join(lines))
    return "task: spans\ndata: {path: tags.csv, truth: tag, sequence: sentence}\nmodels: {model: {prediction: model}}\n"


WORK = {"ranking": (write_ranking, "pytrec_eval", PYTREC_EVAL), "spans": (write_spans, "seqeval", SEQEVAL)}


def timed(folder, *command):
    """Seconds on the clock and of CPU, and what it printed."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *command], cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, printed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=WORK)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "evalreport-benchmark")
    args = parser.parse_args()
    report = ("-m", "evalreport", "run", "config.yaml", "--out", "out", "--force")
    print("| A million rows | Clock | Report | Start-up | Peer | Its time | Ratio | With start-up added to the peer |")
    print("|---" * 8 + "|")
    for task in [args.only] if args.only else WORK:
        write, peer, script = WORK[task]
        large, small = (args.data / f"peers-{task}-{rows}" for rows in (1_000_000, 1000))
        for folder, rows in ((large, 1_000_000), (small, 1000)):
            if not (folder / "config.yaml").exists():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "config.yaml").write_text(write(folder, rows))
        timed(small, *report)  # caches bytecode and matplotlib's list of fonts
        turns = [
            (timed(large, *report), timed(small, *report), timed(large, "-c", script)) for _ in range(args.repeats)
        ]
        results = json.loads((large / "out" / "results.json").read_bytes())
        ours = next(item["value"] for item in results["estimates"] if item["metric"] == results["verdict"]["metric"])
        if abs(ours - float(turns[0][2][2])) > 1e-9:
            sys.exit(f"{task}: we give {ours}, and {peer} {float(turns[0][2][2])}")
        for at, clock in enumerate(("wall", "CPU")):
            own, start, other = (median(run[at] for run in runs) for runs in zip(*turns, strict=True))
            print(
                f"| {task} | {clock} | {own:.2f} s | {start:.2f} s | {peer} | {other:.2f} s "
                f"| {own / other:.2f}× | {own / (other + start):.2f}× |"
            )


if __name__ == "__main__":
    main()
