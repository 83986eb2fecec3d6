"""The bootstrap interval of one ROC AUC on a million rows, against rapidstats (pip install ".[bench]").

Usage: python benchmarks/auc_interval.py
"""

import time
from statistics import median

import numpy as np
import rapidstats
from simulated import prepared
from workloads import binary_columns

from evalreport.analyses.measuring import read_models

RESAMPLES, PEER_RESAMPLES = 2000, 100


def ours(truth, score):
    """Checks and sorts the rows, evaluates all resamples, and computes DeLong's variance, as a run does."""
    config = {"task": "binary", "data": {"truth": "y"}, "models": {"m": {"score": "m"}}}
    evaluation = prepared(config, {"y": truth, "m": score}, ["roc_auc"], RESAMPLES)
    found = read_models(evaluation.subset, evaluation.plan, "all rows")["m"]["roc_auc", None].measure
    return found.low, found.high


def peer(truth, score):
    low, _, high = rapidstats.Bootstrap(iterations=PEER_RESAMPLES, seed=0).roc_auc(truth.astype(bool), score)
    return low, high


if __name__ == "__main__":
    columns, seconds = binary_columns(np.random.default_rng(0), 1_000_000), {ours: [], peer: []}
    for _ in range(3):
        for function, times in seconds.items():
            start = time.perf_counter()
            interval = function(columns["y"], columns["a"])
            times.append(time.perf_counter() - start)
            print(f"{function.__name__}: {times[-1]:.3f} s, interval {interval[0]:.5f} to {interval[1]:.5f}")
    own, scaled = median(seconds[ours]), median(seconds[peer]) * RESAMPLES / PEER_RESAMPLES
    print(f"evalreport {own:.2f} s, rapidstats {scaled:.0f} s (scaled), {scaled / own:.0f}× faster")
