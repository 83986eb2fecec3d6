"""How often the 95% intervals hold a known true value, and how often equal models are told apart.

Usage: python benchmarks/interval_coverage.py [--sets 2000] [--rows 50 200 5000] [--only TEXT]

Each cell simulates test sets from a population whose true values are known, and measures them with the engine that a
run uses, at its default 2,000 resamples. It prints Markdown tables.
"""

import argparse
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import special
from sklearn import metrics as reference
from threadpoolctl import threadpool_limits

from evalreport.inference.measuring import measure
from evalreport.inference.resampling import Draws, Subset
from evalreport.inference.standings import rank_models
from evalreport.metrics.tally import Tally
from evalreport.metrics.tasks import TASKS
from evalreport.predictions import Output, Sample

POPULATION = 4_000_000  # rows behind each true value; its error is a few percent of the narrowest interval
GROUP_SIZE = 5


def binary(auc, share, *, grouped=False, weighted=False):
    """Normal scores, shifted for positives, given as calibrated probabilities. Models share half of their noise."""
    shift = np.sqrt(2) * special.ndtri(auc)

    def draw(random, n, models):
        size = GROUP_SIZE if grouped else 1
        truth = np.repeat(random.random(n // size) < share, size).astype(np.int16)
        shared, outputs = np.repeat(random.normal(size=n // size), size), {}
        for model in range(models):
            own = random.normal(size=n)
            own = (own + np.repeat(random.normal(size=n // size), size)) / np.sqrt(2) if grouped else own
            score = (shared + own) / np.sqrt(2) + shift * truth
            probability = special.expit(shift * score - shift**2 / 2 + special.logit(share))
            called = probability > (0.5 if share > 0.1 else 0.1)
            outputs[f"m{model}"] = Output(called.astype(np.int8), probability, probability, "probability")
        weight = random.lognormal(0, 0.6, n) if weighted else None
        return Sample("binary", ["0", "1"], truth, outputs, weight, np.arange(n) // size if grouped else None)

    return draw


def multiclass(random, n, models, shares=(0.4, 0.3, 0.2, 0.1)):
    truth = random.choice(4, n, p=shares).astype(np.int16)
    shared = random.normal(size=(n, 4))
    scores = ((shared + random.normal(size=(n, 4))) / np.sqrt(2) + 1.8 * np.eye(4)[truth] for _ in range(models))
    outputs = {f"m{model}": Output(score.argmax(axis=1).astype(np.int16)) for model, score in enumerate(scores)}
    return Sample("multiclass", list("abcd"), truth, outputs)


def regression(noise):
    def draw(random, n, models):
        signal, error = random.normal(size=n), 0.5 * noise(random, n)
        outputs = {f"m{model}": Output(signal + 0.25 * noise(random, n)) for model in range(models)}
        return Sample("regression", [], signal + error, outputs)

    return draw


@dataclass(frozen=True)
class Design:
    draw: Callable
    metrics: tuple[str, ...]
    hard: bool = False
    tested: tuple[str, ...] = ()


LABELS = ("f1", "recall", "mcc", "brier")
ERRORS = ("rmse", "mae", "r2")
DESIGNS = {
    "AUC 0.8, 30% positive": Design(
        binary(0.8, 0.3),
        ("roc_auc", "average_precision", *LABELS),
        tested=("roc_auc", "average_precision", "f1", "accuracy"),
    ),
    "AUC 0.95, 40% positive": Design(binary(0.95, 0.4), ("roc_auc", "average_precision", *LABELS), tested=("roc_auc",)),
    "4 classes": Design(multiclass, ("f1_macro", "balanced_accuracy"), tested=("f1_macro",)),
    "normal errors": Design(
        regression(lambda random, n: random.normal(size=n)), (*ERRORS, "median_ae"), tested=("rmse",)
    ),
    "groups of 5 rows": Design(
        binary(0.8, 0.4, grouped=True), ("roc_auc", "accuracy", "f1"), tested=("roc_auc", "accuracy")
    ),
    "weights": Design(binary(0.8, 0.4, weighted=True), ("roc_auc", "accuracy", "f1"), tested=("roc_auc",)),
    "t(5) errors": Design(regression(lambda random, n: random.standard_t(5, n)), ERRORS, hard=True),
    "1% positive, AUC 0.9": Design(
        binary(0.9, 0.01), ("roc_auc", "average_precision", *LABELS), hard=True, tested=("roc_auc", "f1")
    ),
    "4 classes, one at 1%": Design(
        partial(multiclass, shares=(0.4, 0.3, 0.29, 0.01)),
        ("f1_macro",),
        hard=True,
        tested=("f1_macro", "balanced_accuracy"),
    ),
}
TRUE_VALUE = {
    "roc_auc": lambda y, out: reference.roc_auc_score(y, out.score),
    "average_precision": lambda y, out: reference.average_precision_score(y, out.score),
    "brier": lambda y, out: reference.brier_score_loss(y, out.probability),
    "accuracy": lambda y, out: reference.accuracy_score(y, out.prediction),
    "balanced_accuracy": lambda y, out: reference.balanced_accuracy_score(y, out.prediction),
    "f1": lambda y, out: reference.f1_score(y, out.prediction),
    "recall": lambda y, out: reference.recall_score(y, out.prediction),
    "mcc": lambda y, out: reference.matthews_corrcoef(y, out.prediction),
    "f1_macro": lambda y, out: reference.f1_score(y, out.prediction, average="macro"),
    "rmse": lambda y, out: reference.root_mean_squared_error(y, out.prediction),
    "mae": lambda y, out: reference.mean_absolute_error(y, out.prediction),
    "median_ae": lambda y, out: reference.median_absolute_error(y, out.prediction),
    "r2": lambda y, out: reference.r2_score(y, out.prediction),
}


@cache
def true_values(name, population=POPULATION):
    sample = DESIGNS[name].draw(np.random.default_rng(0), population, 1)
    return {key: TRUE_VALUE[key](sample.truth, sample.outputs["m0"]) for key in DESIGNS[name].metrics}


def simulate(name, rows, sets, truths, resamples=2000):
    """For each metric, the sets with an interval and those it covers; and the false wins among 2 and 5 models."""
    design, random = DESIGNS[name], np.random.default_rng([zlib.crc32(name.encode()), rows])
    given, covered = dict.fromkeys(design.metrics, 0), dict.fromkeys(design.metrics, 0)
    wins = {(key, models): 0 for key in design.tested for models in (2, 5)}
    with np.errstate(all="ignore"), threadpool_limits(1):
        for seed in range(sets):
            sample = design.draw(random, rows, 5 if design.tested else 1)
            subset = Subset(sample, Draws.make(sample, resamples, 0.95, seed))
            readings = {}
            for model, output in subset.sample.outputs.items():
                keys = design.tested if readings else design.metrics + design.tested
                metrics = [metric for metric in TASKS[sample.task].metrics if metric.key in keys]
                readings[model] = measure(subset, Tally(subset.rows(output)), metrics)
            for key in design.metrics:
                if (found := readings["m0"][key, None].measure).low is not None:
                    given[key] += 1
                    covered[key] += found.low <= truths[key] <= found.high
            for key, models in wins:
                some = dict(list(readings.items())[:models])
                [standing], _ = rank_models(some, [key], key, None, subset)
                # The verdict leaves a model without a value unranked, not beaten.
                rivals = sum(found[key, None].measure.value is not None for found in some.values()) - 1
                wins[key, models] += standing.tied_with is not None and len(standing.tied_with) < rivals
    return given, covered, wins


def table(headers, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (headers, ["---"] * len(headers), *rows)) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=2000)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 200, 5000])
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    names = [name for name in DESIGNS if args.only in name]
    with ProcessPoolExecutor(args.jobs) as pool:
        truths = dict(zip(names, pool.map(true_values, names), strict=True))
        cells = [(name, rows) for rows in sorted(args.rows, reverse=True) for name in names]
        jobs = {cell: pool.submit(simulate, *cell, args.sets, truths[cell[0]]) for cell in cells}
        found = {cell: job.result() for cell, job in jobs.items()}
    sizes = [f"{rows:,}" for rows in args.rows]

    def coverage(name, rows, key):
        given, covered = found[name, rows][0][key], found[name, rows][1][key]
        share = f" (of {100 * given / args.sets:.1f}%)" if given < args.sets else ""
        return f"{100 * covered / max(given, 1):.1f}{share}"

    for hard in (False, True):
        rows = [
            [name, f"`{key}`", f"{truths[name][key]:.3f}", *(coverage(name, rows, key) for rows in args.rows)]
            for name in names
            for key in DESIGNS[name].metrics
            if DESIGNS[name].hard == hard
        ]
        print(table(["Hard design" if hard else "Design", "Metric", "True value", *sizes], rows))
    rows = [
        [
            name,
            f"`{key}`",
            *(
                " / ".join(f"{100 * found[name, rows][2][key, m] / args.sets:.1f}" for m in (2, 5))
                for rows in args.rows
            ),
        ]
        for name in names
        for key in DESIGNS[name].tested
    ]
    print(table(["Equal models: 2 / 5", "Metric", *sizes], rows))


if __name__ == "__main__":
    main()
