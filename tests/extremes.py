"""The examples, and runs that strain the page: many models or classes, long names, odd scales and hostile text."""

from functools import partial

import numpy as np
from helpers import binary_columns, evaluate
from scipy import special

import evalreport
from evalreport.config.paths import bundled

LONG = "experiment_2026_resnet50_imagenet_pretrained_finetune_cosine_schedule_augment_"
HOSTILE = [
    "<script>go()</script>",
    "left|right",
    "[x](http://e.test)",
    "$10_$20",
    "_a *b* `c`",
    "=1+1",
    "한국어 \x1b[31m",
]


def many_models():
    random, columns = np.random.default_rng(0), binary_columns(0, 600)
    scores = {f"{LONG}{at:02}": random.normal(size=600) + (0.6 + at / 20) * columns["y"] for at in range(30)}
    columns = {"y": columns["y"], "site": random.choice([LONG + "north", LONG + "south", ""], 600)}
    columns |= {name: special.expit(1.4 * score - 1.2) for name, score in scores.items()}
    models = {name: {"probability": name} for name in scores}
    return evaluate("binary", columns, models, slices=["site"], intervals={"resamples": 100})


def many_classes(k=1000, n=4000, prefix="class "):
    random = np.random.default_rng(0)
    truth, names = random.permutation(n) % k, np.array([f"{prefix}{at}" for at in range(k)])
    columns = {
        name: names[np.where(random.random(n) < share, truth, (truth + random.integers(3, size=n)) % k)]
        for name, share in (("a", 0.7), ("b", 0.6))
    }
    models = {name: {"prediction": name} for name in columns}
    return evaluate("multiclass", {"y": names[truth], **columns}, models, intervals={"resamples": 200})


def scaled(scale, offset=0.0, n=3000):
    random = np.random.default_rng(0)
    y = random.normal(5, 1, n)
    columns = {
        "y": offset + scale * y,
        "p": offset + scale * (y + 0.3 * random.standard_t(4, n)),
        "fold": np.arange(n) % 5,
    }
    return evaluate("regression", columns, {"only": {"prediction": "p"}}, {"fold": "fold"})


def hostile():
    labels = np.array(HOSTILE * 6)
    columns = {
        "y": labels,
        "p": np.roll(labels, 7),
        "q": np.roll(labels, 1),
        "<b>site</b>": labels,
        "id": [f"<i>{at}" for at in range(42)],
    }
    return evaluate(
        "multiclass",
        columns,
        {"_m<img src=x onerror=go()>": {"prediction": "p"}, "@SUM(A1) www.e.test a@e.test": {"prediction": "q"}},
        {"id": "id"},
        title="<script>go()</script> {{ 7*191 }}",
        description="# heading\n\n- item\n1. item\n---\n![i](x.png) &amp; ~~gone~~ :smile:",
        slices=["<b>site</b>"],
        gates=[{"model": "_m<img src=x onerror=go()>", "metric": "recall", "class": "left|right", "at_least": 0.9}],
    )


EXTREMES = {
    "30 models with long names": many_models,
    "1000 classes": many_classes,
    "12 long classes": lambda: many_classes(12, 30_000, LONG),
    "20 classes": lambda: many_classes(20, 3000),
    "tiny scale": lambda: scaled(1e-6),
    "huge scale": lambda: scaled(1e9, n=300),
    "huge offset": lambda: scaled(1, 1e9, n=300),
    "hostile": hostile,
}
REPORTS = {
    path.stem: partial(evalreport.evaluate, path) for path in sorted(bundled("configs").glob("*.yaml"))
} | EXTREMES
