"""How often `segments: auto` finds a planted segment, and how often it finds one in noise.

Usage: python benchmarks/segment_search.py [--sets 200]

A set has 5,000 rows and ten spare columns. The segment holds 5% of the rows, with 35% errors against 10%. It counts as
found if a reported rule shares at least half of their joint rows with it.
"""

import argparse

import numpy as np
import pandas as pd

import evalreport

ROWS = 5000
SEGMENTS = {
    "Noise": None,
    "Noise, in groups of 10 that err together": None,
    "Noise, in a regression with t(3) errors": None,
    "A number and a text, on a bin edge": lambda rows: (rows.x0 >= 0.8) & (rows.c0 == "A"),
    "Two numbers, off the bin edges": lambda rows: (rows.x0 >= 0.783) & (rows.x1 < 0.231),
    "A band of one number": lambda rows: rows.x0.between(0.437, 0.487),
}


def rows_of(segment, frame):
    inside = np.ones(len(frame), bool)
    for condition in segment.conditions:
        cells = frame[condition.column]
        if condition.values is not None:
            inside &= cells.isin(condition.values).to_numpy()
        else:
            low, high = (end if end is not None else far for end, far in ((condition.low, -1), (condition.high, 2)))
            inside &= cells.between(low, high, inclusive="left").to_numpy()
    return inside


def is_reported(name, seed):
    random, planted = np.random.default_rng(seed), SEGMENTS[name]
    size = 10 if "groups" in name else 1
    columns = {f"x{at}": random.random(ROWS // size).round(4) for at in range(7)}
    columns |= {f"c{at}": random.choice(list("ABCD"), ROWS // size) for at in range(3)}
    frame = pd.DataFrame({key: values.repeat(size) for key, values in columns.items()})
    weak = planted(frame).to_numpy() if planted else np.zeros(ROWS, bool)
    usual = random.beta(0.5, 4.5, ROWS // size).repeat(size) if size > 1 else 0.1
    truth, data = random.integers(2, size=ROWS), {"truth": "y"}
    frame = frame.assign(y=truth, p=truth ^ (random.random(ROWS) < np.where(weak, 0.35, usual)))
    if size > 1:
        frame["g"], data["group"] = np.arange(ROWS) // size, "g"
    config = {"task": "binary", "data": data, "models": {"m": {"prediction": "p"}}, "segments": "auto", "seed": seed}
    if "regression" in name:
        frame["p"], config["task"] = truth + random.standard_t(3, ROWS), "regression"
    found = [
        rows_of(one, frame) for one in evalreport.evaluate(config | {"intervals": {"resamples": 20}}, frame).segments
    ]
    return any(not planted or (rows & weak).sum() >= (rows | weak).sum() / 2 for rows in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", type=int, default=200)
    sets = parser.parse_args().sets
    print("| Design | Reported, % of sets |\n|---|---|")
    for name in SEGMENTS:
        print(f"| {name} | {100 * np.mean([is_reported(name, seed) for seed in range(sets)]):.1f} |", flush=True)


if __name__ == "__main__":
    main()
