"""The baseline: pandas, scikit-learn's values for the same metrics, and its displays. No intervals, no report.

Usage: python benchmarks/plain_script.py binary|parquet|multiclass|many_classes FOLDER OUT
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics


def label_values(truth, predicted):
    functions = (
        metrics.accuracy_score,
        metrics.balanced_accuracy_score,
        metrics.matthews_corrcoef,
        metrics.cohen_kappa_score,
    )
    return [function(truth, predicted) for function in functions]


def binary(folder, out):
    import matplotlib.pyplot as plt

    table = pd.read_csv(folder / "binary.csv")
    truth, axes = table["y"], [plt.subplots()[1] for _ in range(2)]
    for model in "abc":
        probability = table[model]
        predicted = (probability > 0.5).astype(int)
        tn, fp, fn, _ = metrics.confusion_matrix(truth, predicted).ravel()
        print(label_values(truth, predicted), tn / (tn + fp), tn / (tn + fn))
        print(metrics.precision_recall_fscore_support(truth, predicted, average="binary"))
        for function in (
            metrics.roc_auc_score,
            metrics.average_precision_score,
            metrics.log_loss,
            metrics.brier_score_loss,
        ):
            print(function(truth, probability))
        metrics.RocCurveDisplay.from_predictions(truth, probability, name=model, ax=axes[0])
        metrics.PrecisionRecallDisplay.from_predictions(truth, probability, name=model, ax=axes[1])
        axes.append(metrics.ConfusionMatrixDisplay.from_predictions(truth, predicted).ax_)
    for number, drawn in enumerate(axes):
        drawn.figure.savefig(out / f"{number}.png")


def bare_areas(folder, out):
    table = pd.read_parquet(folder / "parts")
    for model in "abc":
        print(
            metrics.roc_auc_score(table["y"], table[model]), metrics.average_precision_score(table["y"], table[model])
        )


def class_values(truth, probability):
    """Each class's values are computed once, and the averages are taken from them."""
    predicted, one_hot = probability.argmax(axis=1), truth[:, None] == np.arange(probability.shape[1])
    print(label_values(truth, predicted), metrics.precision_recall_fscore_support(truth, predicted, average="micro"))
    print(metrics.log_loss(truth, probability), metrics.brier_score_loss(truth, probability))
    print(metrics.top_k_accuracy_score(truth, probability, k=5))
    *rates, support = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    tables = metrics.multilabel_confusion_matrix(truth, predicted)
    areas = [
        function(one_hot, probability, average=None)
        for function in (metrics.roc_auc_score, metrics.average_precision_score)
    ]
    for values in (*rates, tables[:, 0, 0] / tables[:, 0].sum(axis=1), *areas):
        print(values.mean(), np.average(values, weights=support))
    return predicted


def multiclass(folder, out):
    import matplotlib.pyplot as plt

    table = pd.read_csv(folder / "multiclass.csv")
    truth, axes = table["y"].to_numpy(), [plt.subplots()[1] for _ in range(20)]
    for model in "abc":
        probability = table[[f"{model}_{label}" for label in range(10)]].to_numpy()
        predicted = class_values(truth, probability)
        for label in range(10):
            curve = {"name": model}
            metrics.RocCurveDisplay.from_predictions(truth == label, probability[:, label], ax=axes[label], **curve)
            metrics.PrecisionRecallDisplay.from_predictions(
                truth == label, probability[:, label], ax=axes[10 + label], **curve
            )
        axes.append(metrics.ConfusionMatrixDisplay.from_predictions(truth, predicted).ax_)
    for number, drawn in enumerate(axes):
        drawn.figure.savefig(out / f"{number}.png")


def many_classes(folder, out):
    truth = pd.read_csv(folder / "truth.csv")["y"].to_numpy()
    for model in "ab":
        class_values(truth, np.load(folder / f"{model}.npy").astype(float))


if __name__ == "__main__":
    work, folder, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    out.mkdir(exist_ok=True)
    scripts = {"binary": binary, "parquet": bare_areas, "multiclass": multiclass, "many_classes": many_classes}
    scripts[work](folder, out)
