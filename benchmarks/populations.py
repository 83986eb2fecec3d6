"""Populations to draw test sets from: how the rows hang together, and what each task's models make of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import signal, special

HORIZON = 1.0


def autocorrelated(random, shape, rho):
    noise = random.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise)


@dataclass(frozen=True)
class Rows:
    """`n` rows, or as many steps of each cluster. Whatever the dependence, one row's noise has the same law."""

    n: int
    clusters: int = 1
    role: str = "group"
    in_time: bool = False
    uneven: float = 0.0  # the σ of the clusters' lognormal sizes; in time, a short series starts late
    level: float = 0.0  # the share of the noise that a cluster keeps
    shock: float = 0.0  # the share that all clusters have in common at a step
    rho: float = 0.0
    scales: float = 0.0  # the σ of a lognormal factor on each cluster's noise
    weights: Callable | None = None

    def population(self, n):
        return Rows(n, n if self.scales else 1, scales=self.scales)

    def draw(self, random):
        """The columns by their roles, and a source of noise."""
        sizes, columns = random.lognormal(0, self.uneven, self.clusters), {}
        if self.in_time:
            cluster, step = np.nonzero(np.arange(self.n)[::-1] < np.maximum(self.n * sizes / sizes.max(), 2)[:, None])
            columns["time"] = step
        else:
            cluster = np.repeat(range(self.clusters), np.maximum(1, np.round(sizes * self.n / sizes.sum())).astype(int))
        if self.clusters > 1:
            columns[self.role] = cluster
        if self.weights:
            columns["weight"] = self.weights(random, len(cluster))
        scale = random.lognormal(0, self.scales, self.clusters)[cluster]

        def noise():
            total = np.sqrt(self.level) * random.normal(size=self.clusters)[cluster]
            if not self.in_time:
                return scale * (total + np.sqrt(1 - self.level) * random.normal(size=len(cluster)))
            own = autocorrelated(random, (self.clusters + 1, self.n), self.rho)
            rest = np.sqrt(1 - self.level - self.shock) * own[cluster, step]
            return scale * (total + np.sqrt(self.shock) * own[-1, step] + rest)

        return columns, noise


@dataclass
class Drawn:
    task: str
    columns: dict
    models: dict
    data: dict = field(default_factory=lambda: {"truth": "y"})
    rest: dict = field(default_factory=dict)

    @property
    def config(self):
        roles = {role: role for role in ("group", "series", "time", "weight", "fold") if role in self.columns}
        return {"task": self.task, "data": self.data | roles, "models": self.models, **self.rest}


def each(leads, kind):
    return {name: {kind: name} for name in leads}


# Each task gives a function of a generator, the rows, and how far each model is ahead.


def binary(auc, share, amounts=None, runs=None, seeds=(0.0, 0.0)):
    """Normal scores, shifted for positives, as calibrated probabilities. Models share half of their noise.

    Every other model has the second number of `runs`, whose skill varies by the second of `seeds`.
    """
    shift = np.sqrt(2) * special.ndtri(auc)

    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        shared, truth = noise(), (noise() < special.ndtri(share)).astype(int)

        def risks(skill):
            score = (shared + noise()) / np.sqrt(2) + shift * skill * truth
            return special.expit(shift * score - shift**2 / 2 + special.logit(share))

        drawn = Drawn("binary", columns | {"y": truth}, each(leads, "probability"))
        for at, (name, lead) in enumerate(leads.items()):
            if runs is None or len(leads) == 1:  # the population has a run for each row
                drawn.columns[name] = risks(1 + lead + seeds[0] * random.normal(size=len(truth)))
                drawn.models[name]["threshold"] = 0.5 if share > 0.1 else 0.1
                continue
            own = {f"{name}{run}": risks(1 + lead + seeds[at % 2] * random.normal()) for run in range(runs[at % 2])}
            listed = [{"probability": column} for column in own]
            drawn.columns |= own
            drawn.models[name] = {"runs": listed} if listed[1:] else listed[0]
        if amounts:
            drawn.columns["amount"] = random.lognormal(3, amounts, len(truth))
            drawn.rest["costs"] = {"false_positive": 5, "false_negative": "amount"}
        return drawn

    return draw


def multiclass(shares):
    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        shared = np.column_stack([noise() for _ in shares])
        columns["y"] = random.choice(len(shares), len(shared), p=shares)
        for name, lead in leads.items():
            own = np.column_stack([noise() for _ in shares])
            scores = (shared + own) / np.sqrt(2) + 1.8 * (1 + lead) * np.eye(len(shares))[columns["y"]]
            columns |= {f"{name}{at}": risks for at, risks in enumerate(special.softmax(1.8 * scores, axis=1).T)}
        models = {name: {"probability": name + "{class}"} for name in leads}
        return Drawn("multiclass", columns, models, rest={"classes": list(range(len(shares)))})

    return draw


def regression(tails=None, skew=0.0, quantiles=False):
    """Half of an error's variance is the model's own. `tails` are t's degrees of freedom, and `skew` a lognormal σ."""

    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        shared, models = noise(), each(leads, "prediction")
        columns["y"] = 10 + random.normal(size=len(shared))
        stretch = np.sqrt(tails / random.chisquare(tails, len(shared))) if tails else 1
        for name, lead in leads.items():
            error = stretch * (shared + noise()) / np.sqrt(2)
            columns[name] = columns["y"] + 0.5 * (np.expm1(skew * error) / skew if skew else error) / (1 + lead)
            if quantiles:
                columns |= {f"{name}_low": columns[name] - 0.7, f"{name}_high": columns[name] + 0.7}
                models[name] = {"quantiles": {0.1: f"{name}_low", 0.5: name, 0.9: f"{name}_high"}}
        return Drawn("regression", columns, models)

    return draw


def latencies(sigma):
    """Lognormal times, of whose logs the models share half."""

    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        shared = noise()
        columns |= {name: np.exp(sigma * (shared + noise()) / np.sqrt(2)) / (1 + lead) for name, lead in leads.items()}
        models = {name: {"scores": {"latency": name}} for name in leads}
        return Drawn("scores", columns, models, {}, {"scores": {"latency": {"best": "lower"}}})

    return draw


def cross_validated(strength):
    """Five folds of a nearest-centroid learner on five features of its own. At strength 0 it fits noise."""

    def draw(random, rows, leads):
        truth = random.integers(2, size=rows.n)
        columns = {"y": truth, "fold": np.arange(rows.n) % 5}
        for name, lead in leads.items():
            features = random.normal(size=(rows.n, 5)) + (strength + lead) * (truth[:, None] - 0.5)
            # The population is of many test sets of 100 rows, each scored by the fits on its own other folds.
            sets, signs = features.reshape(-1, 20, 5, 5), (2.0 * truth - 1).reshape(-1, 20, 5, 1)
            sums = (sets * signs).sum(axis=1, keepdims=True)
            direction = sums.sum(axis=2, keepdims=True) - sums
            score = (sets * direction / np.linalg.norm(direction, axis=3, keepdims=True)).sum(axis=3).ravel()
            columns[name] = special.expit(score)
        return Drawn("binary", columns, each(leads, "probability"))

    return draw


def ranking(relevant, skill, items=20):
    """A row is a query, whose share of relevant items and whose ease vary. Grades are 0, 1 and 2."""

    def draw(random, rows, leads):
        shape = (rows.n, items)
        grades = (random.random(shape) < random.beta(2, 2 / relevant - 2, (rows.n, 1))) * random.integers(1, 3, shape)
        shared, ease = random.normal(size=shape), random.lognormal(0, 0.5, (rows.n, 1))
        query, item = np.indices(shape).reshape(2, -1)
        columns = {"y": grades.ravel(), "query": query, "item": item}
        for name, lead in leads.items():
            columns[name] = (shared + random.normal(size=shape) + skill * (1 + lead) * ease * grades).ravel()
        return Drawn("ranking", columns, each(leads, "score"), {"truth": "y", "query": "query", "item": "item"})

    return draw


def spans(shares=(0.6, 0.3, 0.1), places=4):
    """A row is a sentence with four places for a span of one token. Mistakes come together in hard sentences."""
    tags = np.array(["O", *(f"B-{kind}" for kind in "XYZ")])

    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        hard = noise()[:, None]
        shape = (len(hard), places)
        truth = (random.random(shape) < 0.4) * (1 + random.choice(3, shape, p=shares))
        columns = {role: values.repeat(places) for role, values in columns.items()}
        columns |= {"y": tags[truth.ravel()], "sentence": np.arange(len(hard)).repeat(places)}
        for name, lead in leads.items():
            wrong = random.random(shape) < special.expit(hard + noise()[:, None] - 2 - lead - (truth == 0))
            columns[name] = tags[np.where(wrong, (truth + random.integers(1, 4, shape)) % 4, truth).ravel()]
        return Drawn("spans", columns, each(leads, "prediction"), {"truth": "y", "sequence": "sentence"})

    return draw


def survival(hazard, censoring):
    """Exponential times under proportional hazards, and exponential censoring."""

    def draw(random, rows, leads):
        columns, noise = rows.draw(random)
        true = noise()
        time, end = random.exponential(np.exp(-true) / hazard), random.exponential(1 / censoring, len(true))
        columns |= {"y": np.minimum(time, end), "event": (time <= end).astype(int)}
        for name, lead in leads.items():
            columns[name] = -np.expm1(-hazard * HORIZON * np.exp(0.8 * true + 0.5 * noise() / (1 + lead)))
        models = {name: {"score": name, "risk": {HORIZON: name}} for name in leads}
        return Drawn("survival", columns, models, {"truth": {"time": "y", "event": "event"}})

    return draw
