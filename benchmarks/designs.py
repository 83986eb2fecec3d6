"""The designs of interval_coverage.py. The first metric of each is set against the textbook's method, if it has one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from populations import Rows, binary, cross_validated, latencies, multiclass, ranking, regression, spans, survival


@dataclass(frozen=True)
class Design:
    draw: Callable
    rows: Rows
    metrics: tuple[str, ...]
    lead: float  # of the one better model


BINARY = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "f1", "mcc", "brier")
CLASSES = ("f1_macro", "accuracy", "roc_auc_macro", "log_loss")
FIRST = ("roc_auc", "accuracy", "f1")
ERRORS = ("mse", "mae")
RANKS = ("ndcg@10", "map", "mrr", "precision@10", "recall@10")
SPANS = ("f1_micro", "precision_micro", "recall_micro", "f1_macro")
SURVIVAL = ("c_index", "c_uno@1", "auc@1", "brier@1", "scaled_brier@1", "oe_ratio@1")
CUTS = ("precision@10%", "recall_at_specificity@0.9", "partial_auc@0.1", "ks")
RATIOS = ("lr_positive", "lr_negative", "dor", "oe_ratio", "net_benefit@0.2")
LATENCY = ("latency@p95", "latency@p50", "latency")
RISKS, NORMAL, FOUR = binary(0.8, 0.3), regression(), multiclass((0.4, 0.3, 0.2, 0.1))
panel = partial(Rows, role="series", in_time=True)


def with_runs(runs, seeds, rows=1000):
    return Design(binary(0.8, 0.4, runs=runs, seeds=seeds), Rows(rows), FIRST[:2], 0.4)


def weighted(n, weights):
    return Design(RISKS, Rows(n, weights=weights), FIRST, 0.3)


GROUPS = {
    "rows": {
        "Binary, 50 rows": Design(RISKS, Rows(50), BINARY, 0.8),
        "Binary, 500 rows": Design(RISKS, Rows(500), BINARY, 0.25),
        "1% positive, 3,000 rows": Design(binary(0.9, 0.01), Rows(3000), BINARY[:3], 0.4),
        "4 classes, 200 rows": Design(FOUR, Rows(200), CLASSES, 0.2),
        "Normal errors, 200 rows": Design(NORMAL, Rows(200), (*ERRORS, "r2", "median_ae"), 0.15),
        "t(5) errors, 50 rows": Design(regression(tails=5), Rows(50), ERRORS, 0.5),
        "Lognormal weights, 200 rows": weighted(200, lambda random, n: random.lognormal(0, 0.6, n)),
        "Pareto weights, 500 rows": weighted(500, lambda random, n: random.pareto(1.2, n) + 1),
        "Cross-validation on noise, 100 rows": Design(cross_validated(0), Rows(100), FIRST, 0.7),
        "Cross-validation with signal, 100 rows": Design(cross_validated(0.7), Rows(100), FIRST, 0.5),
    },
    "requests": {
        "Cut-offs, 200 rows": Design(RISKS, Rows(200), CUTS, 0.5),
        "Ratios, 200 rows": Design(RISKS, Rows(200), RATIOS, 0.5),
        "Lognormal costs, σ 1.5, 200 rows": Design(binary(0.8, 0.3, amounts=1.5), Rows(200), ("cost",), 0.8),
        **{
            f"Latencies, σ {sigma}, {n:,} rows": Design(latencies(sigma), Rows(n), LATENCY, lead)
            for sigma, n, lead in ((0.5, 200, 0.3), (1, 1000, 0.3))
        },
        "Quantiles, 200 rows": Design(regression(quantiles=True), Rows(200), ("wql", "coverage@0.8", "spearman"), 0.2),
    },
    "groups": {
        "12 unequal groups": Design(NORMAL, Rows(600, 12, uneven=0.7, level=0.1), (*ERRORS, "median_ae"), 0.2),
        "12 unequal groups that differ more": Design(NORMAL, Rows(600, 12, uneven=0.8, level=0.3), ERRORS, 0.3),
        "12 unequal groups, binary": Design(RISKS, Rows(600, 12, uneven=0.8, level=0.3), FIRST, 0.4),
        "12 more unequal groups, 1,500 rows": Design(NORMAL, Rows(1500, 12, uneven=1.0, level=0.15), ERRORS, 0.2),
        "40 very unequal groups": Design(NORMAL, Rows(1000, 40, uneven=1.5, level=0.3), ERRORS, 0.3),
        "10 very unequal groups, 4 classes": Design(FOUR, Rows(600, 10, uneven=1.5, level=0.3), CLASSES, 0.4),
        "6 groups": Design(NORMAL, Rows(300, 6, level=0.3), ERRORS, 0.4),
        "100 groups of 5, binary": Design(RISKS, Rows(500, 100, level=0.5), FIRST, 0.25),
        "20 groups of unequal scale": Design(NORMAL, Rows(600, 20, uneven=0.5, level=0.2, scales=0.4), ERRORS, 0.2),
    },
    "time": {
        "60 series with level errors, 12 steps": Design(NORMAL, panel(12, 60, level=0.6), (*ERRORS, "median_ae"), 0.2),
        "20 series with level errors, 150 steps": Design(NORMAL, panel(150, 20, level=0.3, rho=0.5), ERRORS, 0.2),
        "30 groups in time, binary": Design(RISKS, Rows(40, 30, in_time=True, level=0.3, shock=0.1), FIRST, 0.25),
        "30 groups in time": Design(NORMAL, Rows(40, 30, in_time=True, level=0.5), ERRORS, 0.2),
        "20 series with common shocks, 100 steps": Design(NORMAL, panel(100, 20, shock=0.5, rho=0.5), ERRORS, 0.15),
        "30 independent series, 28 steps": Design(NORMAL, panel(28, 30), (*ERRORS, "median_ae"), 0.08),
        "1 series, 200 steps, ρ 0": Design(NORMAL, panel(200), (*ERRORS, "median_ae"), 0.2),
        "1 series, 200 steps, ρ 0.8": Design(NORMAL, panel(200, rho=0.8), ERRORS, 0.4),
        "5 series with level errors, 60 steps": Design(NORMAL, panel(60, 5, level=0.5), ERRORS, 0.8),
        "40 series of unequal length and scale": Design(
            NORMAL, panel(60, 40, level=0.4, uneven=0.6, scales=0.4), ERRORS, 0.25
        ),
        "30 series, skewed errors, levels and shocks": Design(
            regression(skew=0.4), panel(24, 30, level=0.3, shock=0.2, rho=0.5), ERRORS, 0.3
        ),
    },
    "runs": {
        "3 runs against 1": with_runs((3, 1), (0.15, 0.15)),
        "2 runs each": with_runs((2, 2), (0.15, 0.15)),
        "5 runs each": with_runs((5, 5), (0.15, 0.15)),
        "3 runs each, which differ only by row": with_runs((3, 3), (0, 0), 200),
        "3 unsteady runs against 6 steady ones": with_runs((3, 6), (0.2, 0.05)),
        "2 unsteady runs against 2 steady ones": with_runs((2, 2), (0.3, 0.05), 1500),
        "3 unsteady runs against 3 steady ones": with_runs((3, 3), (0.25, 0.02), 2000),
    },
    "tasks": {
        "Ranking, 50 queries": Design(ranking(0.2, 1), Rows(50), RANKS, 0.5),
        "Ranking, 50 queries, few relevant": Design(ranking(0.04, 1), Rows(50), RANKS, 0.8),
        "Spans, 150 sentences": Design(spans(), Rows(150), SPANS, 0.8),
        "Spans, 20 documents": Design(spans(), Rows(300, 20, uneven=0.6, level=0.4), SPANS, 1),
        "Survival, 300 patients, 45% censored": Design(survival(0.6, 0.47), Rows(300), SURVIVAL, 2),
        "Survival, 150 patients, 70% censored": Design(survival(0.25, 0.7), Rows(150), SURVIVAL, 2),
    },
}
