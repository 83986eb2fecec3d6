"""How often a gap, a segment, a note or a pooled result is reported, where it is real and where it is not.

Usage: python benchmarks/findings.py GROUP... [--only TEXT] [--sets 400]

Each design yields, for one simulated set, whether each thing happened: in a run, and by the textbook if it has a way.
"""

from collections import defaultdict
from functools import cache, partial

import numpy as np
import pandas as pd
import simulated
import textbook
from populations import Drawn, Rows, binary, each, regression
from scipy import special, stats

from evalreport.analyses.segments import SEGMENTS
from evalreport.analyses.slices import SLICES
from evalreport.diagnostics import notes
from evalreport.diagnostics.calibration import CALIBRATION
from evalreport.inference import across_sets

HEADER = ("What", "% of sets", "Textbook", "±")
REAL_OR_NOT = (("found", 1), ("false", 0))


def _found(drawn, keys, *analyses, **options):
    return simulated.findings(simulated.prepared(drawn.config, drawn.columns, keys, **options), *analyses)


def slice_gap(random, rows, gap, key="accuracy", slices=2, share="random", varies=0.0):
    """The first slice is worse by `gap`, in units of the noise. `varies` is how far that differs between groups."""
    for what, real in REAL_OR_NOT:
        columns, noise = rows.draw(random)
        latent = noise()
        part = {"random": random.integers(slices, size=len(latent)), "even": np.arange(len(latent))}.get(share)
        if share == "uneven":
            part = random.random(len(latent)) < random.uniform(0.15, 0.85, rows.clusters)[columns["group"]]
        part = (columns["group"] if part is None else part) % slices
        latent += (part == 0) * (real * gap)
        if varies:
            latent += varies * random.normal(size=(rows.clusters, slices))[columns["group"], part]
        truth = random.integers(2, size=len(latent))
        losses = (latent > 1.0) * 1 if key == "accuracy" else np.exp(latent / 2)
        columns |= {"y": truth, "a": truth ^ losses if key == "accuracy" else truth + losses, "part": part}
        task = "binary" if key == "accuracy" else "regression"
        gaps = _found(
            Drawn(task, columns, each("a", "prediction"), rest={"slices": ["part"]}), [key], SLICES
        ).slice_gaps
        flagged = [one.slice["part"] for one in gaps if one.flagged]
        by_book = [textbook.gap(losses, part == own, columns) * (slices if slices > 2 else 1) for own in range(slices)]
        yield what, "0" in flagged if real else bool(flagged), min(by_book[: 1 if real else None]) < 0.05


def _rows_of(segment, frame):
    inside = np.ones(len(frame), bool)
    for condition in segment.conditions:
        cells = frame[condition.column]
        if condition.values is not None:
            inside &= cells.isin(condition.values).to_numpy()
        else:
            low, high = (end if end is not None else far for end, far in ((condition.low, -1), (condition.high, 2)))
            inside &= cells.between(low, high, inclusive="left").to_numpy()
    return inside


def segment(random, rule, kind, n=5000, size=1):
    """A planted segment counts as found if it and a reported rule share half of their joint rows."""
    columns = {f"x{at}": random.random(n // size).round(4) for at in range(4)}
    columns |= {f"c{at}": random.choice(list("ABCD"), n // size) for at in range(2)}
    frame = pd.DataFrame({key: values.repeat(size) for key, values in columns.items()})
    planted = frame.eval(rule).to_numpy() if rule else np.zeros(n, bool)
    odds = special.logit(0.2) + (1.8 * planted if kind == "base rate" else 0)
    truth = (random.random(n) < special.expit(odds)).astype(int)
    drawn = Drawn("binary", frame.assign(y=truth), each("a", "score"), rest={"segments": list(columns)})
    if kind == "errors":
        usual = random.beta(0.5, 4.5, n // size).repeat(size) if size > 1 else 0.1
        drawn.columns["a"] = truth ^ (random.random(n) < np.where(planted, 0.35, usual))
        drawn.models = each("a", "prediction")
    elif kind == "blind":
        drawn.columns["a"] = random.normal(size=n) + 1.5 * np.where(planted, 0.2, truth)
    else:  # a calibrated model knows of the base rate, and ranks as well at every level of it
        drawn.columns["a"] = random.normal(size=n) + 1.5 * truth + odds / 1.5
    if size > 1:
        drawn.columns["group"] = np.arange(n) // size
    key = "accuracy" if kind == "errors" else "roc_auc"
    found = [_rows_of(one, frame) for one in _found(drawn, [key], SEGMENTS, resamples=20).segments]
    if kind == "base rate" or not rule:
        yield "false", bool(found), None
    else:
        yield "found", any((rows & planted).sum() >= (rows | planted).sum() / 2 for rows in found), None


def calibration(random, rows, share, slope):
    """The textbook is Wald's test of the slope on independent rows, from statsmodels."""
    from statsmodels.api import Logit, add_constant

    for what, real in REAL_OR_NOT:
        drawn = binary(0.75, share)(random, rows, {"a": 0})
        odds = special.logit(drawn.columns["a"]) / (slope if real else 1)
        for _ in range(5 * real):  # right on average, so that the slope alone is off
            odds += np.log(share / special.expit(odds).mean())
        drawn.columns["a"] = special.expit(odds)
        keys = ["roc_auc", "ece", "calibration_slope", "calibration_intercept"]
        found = _found(drawn, keys, diagnostics=(CALIBRATION, notes.MISCALIBRATED)).notes
        fit = Logit(drawn.columns["y"], add_constant(odds)).fit(disp=0)
        yield what, bool(found), abs(fit.params[1] - 1) > 1.96 * fit.bse[1]


def trivial(random, rows, r2):
    """The note is real for a model that gives noise, and false for one with this R²."""
    for what, useless in REAL_OR_NOT:
        columns, noise = rows.draw(random)
        truth = noise()
        columns |= {"y": truth, "a": 0.3 * noise() if useless else r2 * (truth + np.sqrt(1 / r2 - 1) * noise())}
        drawn = Drawn("regression", columns, each("a", "prediction"))
        yield what, bool(_found(drawn, ["mse"], diagnostics=(notes.NO_BETTER_THAN_TRIVIAL,)).notes), None


@cache
def _sites(key, spread, sizes, count=600):
    """Evaluated once, and drawn from for each set. Models a and b are equal on average, and e is better."""
    random, sites = simulated.generator(key), []
    # Evenly spaced quantiles, so that these sites' mean is the population's.
    normal = stats.norm.ppf((np.arange(count) + 0.5) / count)
    shared, *own = (random.permutation(normal) for _ in range(4))
    for at, n in enumerate(np.geomspace(*sizes, count).astype(int)):
        moves = dict(zip("abe", spread * (shared[at] + np.array(own)[:, at] / 2 + [0, 0, 1.2]), strict=True))
        if key == "roc_auc":  # logit AUC is 1.2 plus the move
            leads = {
                name: special.ndtri(special.expit(1.2 + by)) / special.ndtri(0.8) - 1 for name, by in moves.items()
            }
            drawn, truth = binary(0.8, 0.3)(random, Rows(n), leads), special.expit(1.2 + moves["a"])
        else:  # log MSE is log 0.25 less the move
            drawn = regression()(random, Rows(n), {name: np.expm1(by / 2) for name, by in moves.items()})
            truth = 0.25 * np.exp(-moves["a"])
        terms = [textbook.TERMS[key](drawn.columns, drawn.columns[name]) for name in "abe"]
        by_book = [(side.mean(), stats.sem(side) ** 2) for side in (terms[0] - terms[1], terms[2] - terms[1])]
        sites.append((_found(drawn, [key]), truth, by_book))
    return sites


def pooled(random, key, spread, sizes, k=8):
    sites = _sites(key, spread, sizes)
    *chosen, new = (sites[at] for at in random.choice(len(sites), k + 1, replace=False))
    found = {(one.model, one.against): one for one in across_sets.pool([site[0] for site in chosen], "b")[0]}
    own, mean = found["a", None], special.expit(1.2) if key == "roc_auc" else 0.25
    by_book = [textbook.random_effects(*np.array([site[2][at] for site in chosen]).T) < 0.05 for at in (0, 1)]
    yield "covers", own.low <= mean <= own.high, None
    yield "covers a new site", own.prediction_low <= new[1] <= own.prediction_high, None
    yield "false winner", found["a", "b"].p_value < 0.05, by_book[0]
    yield "true winner", found["e", "b"].p_value < 0.05, by_book[1]
    shift = across_sets.shifts(chosen[0][0], {"new": new[0]})[0]
    yield "a shift's interval covers", shift.low <= new[1] - chosen[0][1] <= shift.high, None


panel = partial(Rows, role="series", in_time=True)
GROUPS = {
    "gaps": {
        "Two slices, 6 points apart, 1,000 rows": partial(slice_gap, rows=Rows(1000), gap=0.225),
        "One of 8 slices, 2,000 rows": partial(slice_gap, rows=Rows(2000), gap=0.3, slices=8),
        "One of 20 slices, skewed errors, 600 rows": partial(slice_gap, rows=Rows(600), gap=0.8, key="mae", slices=20),
        **{
            f"Within 12 sites, in {share} shares": partial(
                slice_gap, rows=Rows(1200, 12, level=0.6), gap=0.14, key="mae", share=share
            )
            for share in ("even", "random")
        },
        "Within 20 unequal sites": partial(slice_gap, rows=Rows(3000, 20, uneven=0.6, level=0.5), gap=0.15),
        "Within 8 sites, by a gap that varies": partial(
            slice_gap, rows=Rows(1600, 8, level=0.3), gap=0.5, key="mae", varies=0.2
        ),
        "Within 15 sites, in shares of 15% to 85%": partial(
            slice_gap, rows=Rows(1800, 15, uneven=0.4, level=0.4), gap=0.2, share="uneven"
        ),
        "One of 4 slices within 10 sites": partial(
            slice_gap, rows=Rows(1500, 10, level=0.5), gap=0.22, key="mae", slices=4
        ),
        "Within 150 patients of 4 rows": partial(slice_gap, rows=Rows(600, 150, level=0.6), gap=0.25),
        "Between 30 sites": partial(slice_gap, rows=Rows(900, 30, level=0.3), gap=0.6, key="mae", share="none"),
    },
    "segments": {
        "AUC, a blind 20%": partial(segment, rule="x0 > 0.8", kind="blind"),
        "AUC, a blind 10%, 3,000 rows": partial(segment, rule="x0 > 0.6 and c0 == 'A'", kind="blind", n=3000),
        "AUC, a high base rate": partial(segment, rule="c0 == 'A'", kind="base rate"),
        "AUC, a base rate that rises with a number": partial(segment, rule="3 * x0 - 1.5", kind="base rate"),
        "AUC, noise": partial(segment, rule=None, kind="blind"),
        "Errors, 5% by two numbers": partial(segment, rule="x0 >= 0.783 and x1 < 0.231", kind="errors"),
        "Errors, noise in groups of 10": partial(segment, rule=None, kind="errors", size=10),
    },
    "notes": {
        "Slope 0.4, 1% positive, 5,000 rows": partial(calibration, rows=Rows(5000), share=0.01, slope=0.4),
        "Slope 0.4, 1% positive, 2,000 rows": partial(calibration, rows=Rows(2000), share=0.01, slope=0.4),
        "Slope 0.6, 30% positive, 400 rows": partial(calibration, rows=Rows(400), share=0.3, slope=0.6),
        "No better than trivial, or R² 0.93 in time": partial(trivial, rows=panel(120, rho=0.9), r2=0.93),
        "No better than trivial, or R² 0.3 on 200 rows": partial(trivial, rows=Rows(200), r2=0.3),
    },
    "sites": {
        **{
            f"AUC, {k} sites of 150 to 1,500 rows": partial(pooled, key="roc_auc", spread=0.3, sizes=(150, 1500), k=k)
            for k in (8, 4, 20)
        },
        "AUC, 8 sites that hardly differ": partial(pooled, key="roc_auc", spread=0.1, sizes=(80, 800)),
        "MSE, 8 sites of 30 to 1,000 rows": partial(pooled, key="mse", spread=0.3, sizes=(30, 1000)),
    },
}


def lines(name, design, sets):
    random, outcomes = simulated.generator(name), defaultdict(list)
    for _ in range(sets):
        for what, *happened in design(random):
            outcomes[what].append(happened)
    for what, own in outcomes.items():
        ours, book = np.array(own, float).mean(axis=0)
        error = 100 * np.sqrt(ours * (1 - ours) / sets)
        yield name, what, f"{100 * ours:.1f}", "" if np.isnan(book) else f"{100 * book:.1f}", f"{error:.1f}"


if __name__ == "__main__":
    simulated.main(__doc__, GROUPS, HEADER, lines)
