"""Populations whose true values are known. Each draws a test set with equally good models, but for `power`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal, special
from simulated import Simulated

from evalreport.predictions import Output

COSTS = {"false_positive": 5, "false_negative": "amount"}


def equal_groups(random, n):
    return np.arange(n) // 5


def unequal_groups(count):
    def draw(random, n):
        # The population has as many groups for its rows as a test set of 1,000 rows has.
        sizes = random.lognormal(0, 1.5, count if n < 100_000 else n // 25)
        return np.repeat(np.arange(len(sizes)), np.maximum(1, np.round(sizes * n / sizes.sum())).astype(int))

    return draw


def autocorrelated(random, steps, rho):
    noise = random.normal(size=steps + 50) * np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise)[50:]


def independent(random, n):
    """How rows hang together: fields of the test set, and a source of standard normal noise with that dependence."""
    return {}, lambda: random.normal(size=n)


def in_groups(groups, shared):
    def structure(random, n):
        group = groups(random, n)

        def noise():
            of_group = random.normal(size=group[-1] + 1)[group]
            return np.sqrt(shared) * of_group + np.sqrt(1 - shared) * random.normal(size=len(group))

        return {"group": group}, noise

    return structure


def weighted(weights):
    # Weights that say nothing of the errors leave the true values as they are.
    return lambda random, n: ({"weight": weights(random, n) if n < 100_000 else None}, lambda: random.normal(size=n))


def in_time(rho, series=1):
    def structure(random, steps):
        steps = steps if steps < 100_000 else steps // series

        def noise():
            own = np.concatenate([autocorrelated(random, steps, rho) for _ in range(series)])
            return own if series == 1 else (own + np.tile(autocorrelated(random, steps, rho), series)) / np.sqrt(2)

        return {"step": np.tile(np.arange(steps), series)}, noise

    return structure


def in_slices(random, n):
    return {"slices": np.arange(n) % 20}, lambda: random.normal(size=n)


def binary(auc, share, structure=independent, *, same_in_group=False, amounts=None, runs=None, lead=0.0):
    """Normal scores, shifted for positives, given as calibrated probabilities. Models share half of their noise."""
    shift = np.sqrt(2) * special.ndtri(auc)

    def draw(random, n, models):
        fields, noise = structure(random, n)
        shared, truth = noise(), (noise() < special.ndtri(share)).astype(np.int16)
        if same_in_group:
            group = fields["group"]
            truth, shared = (random.random(n) < share)[group].astype(np.int16), random.normal(size=n)[group]

        def output(skill=1.0):
            score = (shared + noise()) / np.sqrt(2) + shift * skill * truth
            probability = special.expit(shift * score - shift**2 / 2 + special.logit(share))
            return Output(
                (probability > (0.5 if share > 0.1 else 0.1)).astype(np.int8), probability, probability, "probability"
            )

        def model(skill):
            if runs is None or n >= 100_000:
                return output(skill + (runs or 0) * random.normal(size=len(truth)))
            return [output(1 + runs * random.normal()) for _ in range(5)]

        if amounts:
            fields |= {"amounts": {"amount": amounts(random, n)}, "config": {"costs": COSTS}}
        return Simulated("binary", 2, truth, {f"m{at}": model(1 + lead * (at == 0)) for at in range(models)}, **fields)

    return draw


def multiclass(shares=(0.4, 0.3, 0.2, 0.1), structure=independent):
    def draw(random, n, models):
        fields, noise = structure(random, n)
        shared = np.column_stack([noise() for _ in shares])
        truth = random.choice(4, len(shared), p=shares).astype(np.int16)
        scores = (
            (shared + np.column_stack([noise() for _ in shares])) / np.sqrt(2) + 1.8 * np.eye(4)[truth]
            for _ in range(models)
        )
        probabilities = (special.softmax(1.8 * score, axis=1) for score in scores)
        outputs = {
            f"m{at}": Output(p.argmax(axis=1).astype(np.int16), p, p, "probability")
            for at, p in enumerate(probabilities)
        }
        return Simulated("multiclass", 4, truth, outputs, **fields)

    return draw


def regression(structure=independent, tails=None, *, level=0.0, quantiles=False):
    def draw(random, n, models):
        fields, normal = structure(random, n)

        def noise():
            return normal() if tails is None else random.standard_t(tails, n)

        def output():
            middle = centre + 0.25 * noise()
            ends = {0.1: middle - 0.7, 0.5: middle, 0.9: middle + 0.7} if quantiles else {}
            intervals = {0.8: np.column_stack([ends[0.1], ends[0.9]])} if quantiles else {}
            return Output(middle, quantiles=ends, intervals=intervals)

        centre = level + random.normal(size=len(normal()))
        return Simulated(
            "regression", 0, centre + 0.5 * noise(), {f"m{at}": output() for at in range(models)}, **fields
        )

    return draw


def cross_validated(strength):
    """Five folds of a nearest-centroid learner on five features of its own. At strength 0 it fits noise."""

    def draw(random, n, models):
        truth, outputs = (random.random(n) < 0.5).astype(np.int16), {}
        for model in range(models):
            features = random.normal(size=(n, 5)) + strength * (truth[:, None] - 0.5)
            # The population is of many test sets of 100 rows, each scored by the fits on its own other folds.
            sets, signs = features.reshape(-1, 20, 5, 5), (2.0 * truth - 1).reshape(-1, 20, 5, 1)
            sums = (sets * signs).sum(axis=1, keepdims=True)
            direction = sums.sum(axis=2, keepdims=True) - sums
            score = (sets * direction / np.linalg.norm(direction, axis=3, keepdims=True)).sum(axis=3).ravel()
            outputs[f"m{model}"] = Output((score > 0).astype(np.int8), score, score_kind="score")
        return Simulated("binary", 2, truth, outputs, folds=np.arange(n) % 5)

    return draw


@dataclass(frozen=True)
class Design:
    draw: Callable
    metrics: tuple[str, ...]
    rows: tuple[int, ...]
    tested: tuple[str, ...] = ()


BINARY = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1")
MORE = ("mcc", "brier")
CLASSES = ("f1_macro", "accuracy", "precision_macro", "recall_macro", "roc_auc_macro", "log_loss", "f1_micro")
ERRORS = ("rmse", "mae", "r2")
AT_CUTS = (
    "precision@10%",
    "recall@10%",
    "lift@10%",
    "recall_at_specificity@0.9",
    "specificity_at_recall@0.9",
    "precision_at_recall@0.8",
    "partial_auc@0.1",
    "ks",
)
RATIOS = ("lr_positive", "lr_negative", "dor", "ppv_at_prevalence@0.02", "npv_at_prevalence@0.02")
OTHERS = ("f_beta@2", "oe_ratio", "net_benefit@0.2")
OF_ERRORS = ("within@0.5", "pearson", "spearman", "ccc", "rmsle", "wape", "smape")
OF_QUANTILES = ("pinball@0.9", "wql", "coverage@0.8", "winkler@0.8")
SIZES, LARGE = (50, 200, 5000), (200, 5000)
PARETO = weighted(lambda random, n: random.pareto(1.2, n) + 1)
UNEVEN = {
    "10 unequal groups": in_groups(unequal_groups(10), 0.3),
    "40 unequal groups": in_groups(unequal_groups(40), 0.3),
    "Pareto weights": PARETO,
}
FIRST = ("roc_auc", "accuracy", "f1")

GROUPS = {
    "ordinary": {
        "AUC 0.8, 30% positive": Design(
            binary(0.8, 0.3), (*BINARY, *MORE), SIZES, ("roc_auc", "average_precision", "f1", "accuracy")
        ),
        "AUC 0.95, 40% positive": Design(binary(0.95, 0.4), (*BINARY, *MORE), SIZES, ("roc_auc",)),
        "4 classes": Design(multiclass(), CLASSES, SIZES, ("f1_macro",)),
        "normal errors": Design(regression(), (*ERRORS, "median_ae"), SIZES, ("rmse",)),
        "groups of 5 rows": Design(
            binary(0.8, 0.4, in_groups(equal_groups, 0.5), same_in_group=True), FIRST, SIZES, FIRST[:2]
        ),
        "weights": Design(
            binary(0.8, 0.4, weighted(lambda random, n: random.lognormal(0, 0.6, n))), FIRST, SIZES, FIRST[:1]
        ),
    },
    "uneven": {
        f"{name}, {kind}": Design(draw(structure=structure), metrics, (500 if structure is PARETO else 1000,), tested)
        for name, structure in UNEVEN.items()
        for kind, draw, metrics, tested in (
            ("binary", partial(binary, 0.8, 0.4), BINARY, FIRST),
            ("4 classes", multiclass, CLASSES[:-1], ("f1_macro",)),
            ("regression", regression, ERRORS, ("rmse",)),
        )
    },
    "hard": {
        "cross-validation on noise": Design(cross_validated(0), BINARY, (100,), FIRST[:2]),
        "cross-validation with signal": Design(cross_validated(0.7), BINARY, (100,), FIRST[:2]),
        "1% positive, AUC 0.9": Design(binary(0.9, 0.01), (*BINARY, "brier", "log_loss"), LARGE, ("roc_auc", "f1")),
        "4 classes, one at 1%": Design(multiclass((0.4, 0.3, 0.29, 0.01)), CLASSES[:-1], LARGE, ("f1_macro",)),
        "t(5) errors": Design(regression(tails=5), ERRORS, SIZES),
    },
    "requests": {
        "cut-offs": Design(binary(0.8, 0.3), AT_CUTS, LARGE, ("precision@10%", "recall_at_specificity@0.9", "ks")),
        "ratios": Design(binary(0.8, 0.3), (*RATIOS, *OTHERS), LARGE, ("lr_positive", "f_beta@2")),
        "ratios, often with a zero cell": Design(binary(0.99, 0.2), RATIOS, (200,), ("lr_positive", "dor")),
        "lognormal costs, σ 1": Design(
            binary(0.8, 0.3, amounts=lambda random, n: random.lognormal(3, 1, n)), ("cost",), LARGE, ("cost",)
        ),
        "lognormal costs, σ 1.5": Design(
            binary(0.8, 0.3, amounts=lambda random, n: random.lognormal(3, 1.5, n)), ("cost",), LARGE, ("cost",)
        ),
        "errors on request": Design(regression(level=10), OF_ERRORS, LARGE, ("spearman", "ccc")),
        "quantiles": Design(regression(level=10, quantiles=True), OF_QUANTILES, LARGE, ("wql",)),
    },
    "time": {
        f"{series} series, autocorrelation {rho}": Design(
            regression(in_time(rho, series)), ERRORS[:2], (200, 1000), ERRORS[:2]
        )
        for series in (1, 20)
        for rho in (0, 0.5, 0.8)
    }
    | {"binary, autocorrelation 0.8": Design(binary(0.8, 0.4, in_time(0.8)), FIRST, (200, 1000), FIRST[:2])},
    "runs": {
        f"5 runs, skill varies by {spread:.0%}": Design(binary(0.8, 0.4, runs=spread), FIRST, (200, 2000), FIRST[:2])
        for spread in (0, 0.15)
    },
    "power": {
        f"one model ahead, {name}": Design(binary(0.8, 0.4, lead=0.4, **options), FIRST, (200,), FIRST)
        for name, options in (
            ("independent rows", {}),
            ("weights", {"structure": weighted(lambda random, n: random.lognormal(0, 0.6, n))}),
            ("groups of 5 rows", {"structure": in_groups(equal_groups, 0.5), "same_in_group": True}),
        )
    },
    "slices": {
        "20 slices, 30% positive": Design(binary(0.8, 0.3, in_slices), (*BINARY, "log_loss"), (400, 2000)),
        "20 slices, 3% positive": Design(binary(0.9, 0.03, in_slices), (*BINARY, "log_loss"), (2000,)),
        "20 slices, normal errors": Design(regression(in_slices), ERRORS, (400, 2000)),
        "20 slices, t(3) errors": Design(regression(in_slices, tails=3), ERRORS, (2000,)),
    },
}
DESIGNS = {name: design for group in GROUPS.values() for name, design in group.items()}
