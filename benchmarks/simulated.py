"""Simulated columns, read and measured by the code that a run uses, less the metrics and analyses not under study."""

import argparse
import zlib
from copy import copy
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from evalreport.analyses import overall
from evalreport.config.loading import load_config
from evalreport.inputs.sources import Files
from evalreport.pipeline import run
from evalreport.pipeline.opening import ReadOptions, opened
from evalreport.results import CrossCheck
from evalreport.tasks import TASKS

RESAMPLES = 300


def prepared(config, columns, keys, resamples=RESAMPLES, seed=0, diagnostics=()):
    """An evaluation of these metrics alone."""
    task = copy(TASKS[config["task"]])
    task.diagnostics = diagnostics
    config, origin = load_config(config | {"metrics": list(keys), "intervals": {"resamples": resamples}, "seed": seed})
    options = ReadOptions(False, None, False, print)
    with opened(task.with_defaults(config), origin, task, Files(columns), options) as (inputs, engine):
        evaluation = run.prepare(task, inputs, engine, [], None)
    plan = evaluation.plan
    metrics = [next(metric for metric in plan.metrics if metric.key == key) for key in keys]
    by_model = dict.fromkeys(plan.by_model, metrics)
    evaluation.plan = replace(
        plan, by_model=by_model, metrics=metrics, overall=metrics, primary=metrics[0], headline=list(keys), threads=1
    )
    return evaluation


def findings(evaluation, *analyses):
    evaluation.records.append(CrossCheck(checked=0, agreed=0, row_limit=0, skipped=True))
    with patch.object(run, "ANALYSES", (overall.MODELS, *analyses)):
        return run.find(evaluation, lambda step: None)


def generator(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def main(usage, groups, header, lines):
    """Prints a Markdown table for each group. `lines` gives the rows of one design."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="+", choices=groups)
    parser.add_argument("--only", default="", help="the designs whose names hold this text")
    parser.add_argument("--sets", type=int, default=400)
    args = parser.parse_args()
    with np.errstate(all="ignore"), threadpool_limits(1):
        for group in args.groups:
            print(f"\n| `{group}` | {' | '.join(header)} |\n|{'---|' * (len(header) + 1)}")
            for name in (name for name in groups[group] if args.only in name):
                for cells in lines(name, groups[group][name], args.sets):
                    print(f"| {' | '.join(cells)} |", flush=True)
