"""Which metrics each task has, and which it shows first."""

from dataclasses import dataclass

from evalreport.metrics import labels, probability, ranking, recalibration, regression
from evalreport.metrics.declaration import Metric, average
from evalreport.predictions import Output, Sample


@dataclass(frozen=True)
class TaskMetrics:
    metrics: list[Metric]
    primary: tuple[str, ...]  # the first that every model has ranks the models
    headline: tuple[str, ...]


_RATES = [labels.PRECISION, labels.RECALL, labels.SPECIFICITY, labels.F1]
_RANKING = [ranking.ROC_AUC, ranking.AVERAGE_PRECISION]
_BY_CLASS = [
    *_RATES,
    *_RANKING,
    *(
        average(
            f"{metric.key}_{kind}",
            metric,
            support=ranking.support if metric in _RANKING else labels.support,
            weighted=kind == "weighted",
            undefined_as_zero=metric is labels.PRECISION,
        )
        for kind in ("macro", "weighted")
        for metric in (*_RATES, *_RANKING)
    ),
    *map(labels.micro, (labels.PRECISION, labels.RECALL, labels.F1)),
]

TASKS = {
    "regression": TaskMetrics(regression.METRICS, ("rmse",), ("rmse", "mse", "mae", "r2", "adjusted_r2")),
    "binary": TaskMetrics(
        [
            labels.ACCURACY,
            labels.BINARY_BALANCED_ACCURACY,
            *_RATES,
            labels.NPV,
            labels.MCC,
            labels.KAPPA,
            *_RANKING,
            probability.LOG_LOSS,
            probability.BRIER,
            probability.ECE,
            recalibration.SLOPE,
            recalibration.INTERCEPT,
        ],
        ("roc_auc", "f1"),
        ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1"),
    ),
    "multiclass": TaskMetrics(
        [
            labels.ACCURACY,
            labels.BALANCED_ACCURACY,
            ranking.TOP_5_ACCURACY,
            labels.MCC,
            labels.KAPPA,
            labels.KAPPA_QUADRATIC,
            probability.LOG_LOSS,
            probability.MULTICLASS_BRIER,
            probability.ECE,
            *_BY_CLASS,
        ],
        ("f1_macro",),
        ("f1_macro", "accuracy", "precision_macro", "recall_macro", "kappa_quadratic", "roc_auc_macro", "log_loss"),
    ),
    "multilabel": TaskMetrics(
        [labels.SUBSET_ACCURACY, labels.HAMMING_LOSS, *_BY_CLASS],
        ("f1_macro", "roc_auc_macro"),
        ("f1_macro", "f1_micro", "subset_accuracy", "hamming_loss", "roc_auc_macro", "average_precision_macro"),
    ),
}


def metrics_for(sample: Sample, output: Output) -> list[Metric]:
    return [
        metric
        for metric in TASKS[sample.task].metrics
        if getattr(output, metric.needs) is not None and metric.applies(sample, output)
    ]


def is_overall(metric: Metric, task: str) -> bool:
    return task == "binary" or not metric.per_class
