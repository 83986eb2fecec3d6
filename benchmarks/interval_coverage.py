"""How often the 95% intervals hold a known true value, and how often equal models or equal slices are told apart.

Usage: python benchmarks/interval_coverage.py GROUP... [--only TEXT] [--sets 1000] [--resamples 500] [--rows N...]

Each cell simulates test sets from a population in designs.py, and measures them with the engine that a run uses. A
group takes a few minutes. It prints Markdown tables.
"""

import argparse
import os
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
from designs import DESIGNS, GROUPS
from threadpoolctl import threadpool_limits

from evalreport.analyses.measuring import read_models
from evalreport.analyses.slices import measure_slices
from evalreport.engine.accumulating import RowFilter
from evalreport.inference.measurements import value_of
from evalreport.inference.standings import rank_models
from evalreport.stats.significance import holm

POPULATION = 2_000_000  # rows behind each true value; its error is a few percent of the narrowest interval


@cache
def true_values(name, population=POPULATION):
    """The definitions themselves are held to scikit-learn's by the tests."""
    design = DESIGNS[name]
    rows = replace(design.draw(np.random.default_rng(0), population, 1), group=None, step=None, slices=None, folds=None)
    with np.errstate(all="ignore"):
        subset, plan = rows.prepare(design.metrics, resamples=0)
        tally = subset.engine.tally(RowFilter(), "m0")
        return {metric.key: float(value_of(metric, tally)[0][-1]) for metric in plan.by_model["m0"]}


def _count_wins(readings, key, subset, counts):
    for models in (2, 5):
        some = dict(list(readings.items())[:models])
        [standing], _ = rank_models(some, [key], key, None, subset)
        # The verdict leaves a model without a value unranked, not beaten.
        rivals = sum(found[key, None].measure.value is not None for found in some.values()) - 1
        counts["wins", key, models] += standing.tied_with is not None and len(standing.tied_with) < rivals


def _count_gaps(subset, plan, counts):
    """On all metrics together, on each as if it were the only one, and for the ranges, whose true value is 0."""
    sliced = measure_slices(subset.engine, subset.draws, plan, "m1")
    gaps = [gap for gap in sliced.gaps if gap.p_value is not None]
    counts["gaps", "all metrics"] += any(gap.p_adjusted < 0.05 for gap in gaps)
    counts["gaps", "against the baseline"] += any((item.p_adjusted or 1) < 0.05 for item in sliced.comparisons)
    for key in plan.headline:
        alone = [gap.p_value for gap in gaps if (gap.model, gap.metric) == ("m0", key)]
        counts["gaps", f"`{key}`"] += min(holm(alone), default=1) < 0.05
    counts["gaps", "a range above 0"] += any(item.low for item in sliced.spreads[:1])


def simulate(name, rows, sets, truths, resamples=500):
    design, counts = DESIGNS[name], Counter()
    random = np.random.default_rng([zlib.crc32(name.encode()), rows])
    with np.errstate(all="ignore"), threadpool_limits(1):
        for seed in range(sets):
            drawn = design.draw(random, rows, 5 if design.tested else 2 if name in GROUPS["slices"] else 1)
            subset, plan = drawn.prepare(design.metrics, resamples, seed)
            if drawn.slices is not None:
                _count_gaps(subset, plan, counts)
                continue
            tested = [metric for metric in plan.by_model["m0"] if metric.key in design.tested]
            plan = replace(plan, by_model=dict.fromkeys(plan.by_model, tested) | {"m0": plan.by_model["m0"]})
            readings = read_models(subset, plan, "a simulated set")
            for key in design.metrics:
                if (found := readings["m0"][key, None].measure).low is not None:
                    counts["given", key] += 1
                    counts["covered", key] += found.low <= truths[key] <= found.high
            for key in design.tested:
                _count_wins(readings, key, subset, counts)
            subset.engine.release(RowFilter())
    return counts


def _line(name, rows, counts, sets):
    """One row of the table: the coverage of each metric, then the false findings."""
    design = DESIGNS[name]

    def coverage(key):
        given = counts["given", key]
        return f"`{key}` {100 * counts['covered', key] / max(given, 1):.1f}" + (
            f" (of {100 * given / sets:.0f}%)" if given < 0.995 * sets else ""
        )

    false = [
        f"`{key}` " + " / ".join(f"{100 * counts['wins', key, models] / sets:.1f}" for models in (2, 5))
        for key in design.tested
    ]
    false += [f"{key[1]} {100 * count / sets:.1f}" for key, count in counts.items() if key[0] == "gaps"]
    covered = "" if name in GROUPS["slices"] else ", ".join(map(coverage, design.metrics))
    return f"| {name} | {rows:,} | {covered} | {', '.join(false)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--only", default="")
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=500)
    parser.add_argument("--rows", type=int, nargs="+", help="only the cells of these sizes")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    names = [name for group in args.groups for name in GROUPS[group] if args.only in name]
    cells = [(name, rows) for name in names for rows in DESIGNS[name].rows if not args.rows or rows in args.rows]
    print("| Design | Rows | Coverage, % | Findings, %: false, or under `power` true |\n|---|---|---|---|")
    with ProcessPoolExecutor(args.jobs) as pool:
        truths = {name: pool.submit(true_values, name) for name in dict(cells) if name not in GROUPS["slices"]}
        truths = {name: job.result() for name, job in truths.items()}
        jobs = [pool.submit(simulate, name, rows, args.sets, truths.get(name), args.resamples) for name, rows in cells]
        for (name, rows), job in zip(cells, jobs, strict=True):
            print(_line(name, rows, job.result(), args.sets), flush=True)


if __name__ == "__main__":
    main()
