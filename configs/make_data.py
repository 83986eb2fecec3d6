"""Makes the examples' prediction files, from data sets that ship with scikit-learn and from simulations.

Run it from anywhere: python configs/make_data.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

DATA = Path(__file__).parent / "data"


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def probabilities(estimator, features, truth):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(estimator, features, truth, cv=folds, method="predict_proba")


def save(name, columns):
    pd.DataFrame(columns).to_csv(DATA / name, index=False, float_format="%.6g", lineterminator="\n")


def breast_cancer():
    features, benign = datasets.load_breast_cancer(return_X_y=True)
    models = {
        "logistic": scaled(LogisticRegression()),
        "forest": RandomForestClassifier(300, min_samples_leaf=2, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=4, min_samples_leaf=5, random_state=0),
    }
    risks = {f"p_{name}": probabilities(model, features, 1 - benign)[:, 1] for name, model in models.items()}
    ids, radius = [f"case-{row:03}" for row in range(1, len(benign) + 1)], features[:, 0]
    truth = np.where(benign, "benign", "malignant")
    save("breast_cancer.csv", {"case_id": ids, "diagnosis": truth, "radius": radius, **risks})
    japanese = dict(
        zip(("確率_ロジスティック回帰", "確率_ランダムフォレスト", "確率_決定木"), risks.values(), strict=True)
    )
    save("breast_cancer_ja.csv", {"症例ID": ids, "診断": np.where(benign, "良性", "悪性"), "半径": radius, **japanese})


def wine():
    features, cultivar = datasets.load_wine(return_X_y=True)
    features = features[:, :5]  # with all thirteen measurements, every model is nearly perfect
    names = np.array(["A", "B", "C"])
    models = {"logistic": scaled(LogisticRegression()), "knn": scaled(KNeighborsClassifier(15)), "bayes": GaussianNB()}
    columns = {"cultivar": names[cultivar]}
    for name, model in models.items():
        columns |= dict(
            zip((f"{name}_{label}" for label in names), probabilities(model, features, cultivar).T, strict=True)
        )
    save("wine.csv", columns)


def digit_properties():
    features, digit = datasets.load_digits(return_X_y=True)
    labels = {"even": digit % 2 == 0, "prime": np.isin(digit, [2, 3, 5, 7]), "loop": np.isin(digit, [0, 6, 8, 9])}
    models = {
        "logistic": scaled(LogisticRegression(max_iter=1000)),
        "knn": KNeighborsClassifier(25),
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=10, random_state=0),
    }
    columns = {label: truth.astype(int) for label, truth in labels.items()}
    for name, model in models.items():
        columns |= {
            f"{name}_{label}": probabilities(model, features, truth)[:, 1].round(4) for label, truth in labels.items()
        }
    save("digits.csv", columns)


def diabetes():
    features, progression = datasets.load_diabetes(return_X_y=True)
    models = {
        "ridge": scaled(Ridge()),
        "forest": RandomForestRegressor(300, min_samples_leaf=5, random_state=0),
        "tree": DecisionTreeRegressor(max_depth=5, random_state=0),
    }
    folds = KFold(5, shuffle=True, random_state=0)
    predictions = {name: cross_val_predict(model, features, progression, cv=folds) for name, model in models.items()}
    save("diabetes.csv", {"patient": np.arange(1, len(progression) + 1), "progression": progression, **predictions})


def payments():
    """Simulated: new accounts on the web have more fraud than any feature of the models shows."""
    random, n = np.random.default_rng(0), 9000
    amount, hour = random.lognormal(4, 0.9, n).round(), random.integers(24, size=n)
    channel, age = random.choice(["app", "shop", "web"], n), random.integers(1, 120, n)
    signals = random.normal(size=(n, 3))
    hidden = (channel == "web") & (age < 48)
    risk = -4.8 + signals @ [1.5, 1.0, 0.0] + 1.2 * (signals[:, 2] > 1) + 0.8 * (hour < 6) + 3.2 * hidden
    fraud, features = (
        random.random(n) < 1 / (1 + np.exp(-risk)),
        np.column_stack([signals, signals[:, 2] > 1, hour < 6]),
    )
    fitted, kept = slice(0, 4000), slice(4000, None)
    columns = {
        "payment": np.arange(1, n + 1),
        "part": np.where(np.arange(n) < 6000, "val", "test"),
        "fraud": fraud.astype(int),
    }
    columns |= {"amount": amount, "channel": channel, "account_months": age}
    for name, used in (("current", features[:, :1]), ("candidate", features)):
        columns[name] = LogisticRegression().fit(used[fitted], fraud[fitted]).predict_proba(used)[:, 1].round(4)
    save("payments.csv", {name: values[kept] for name, values in columns.items()})


def seeds():
    """Five seeds of each of three methods, fitted on 300 digits and tested on the rest."""
    features, digit = datasets.load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(digit)), [300])
    methods = {
        "forest": lambda seed: RandomForestClassifier(12, random_state=seed),
        "extra": lambda seed: ExtraTreesClassifier(10, random_state=seed),
        "tree": lambda seed: DecisionTreeClassifier(max_features=16, random_state=seed),
    }
    columns = {"image": np.sort(test), "digit": digit[np.sort(test)]}
    for name, make in methods.items():
        columns |= {
            f"{name}_{seed}": make(seed).fit(features[train], digit[train]).predict(features[columns["image"]])
            for seed in range(5)
        }
    save("seeds.csv", columns)


def sales():
    """Simulated: six shops' daily sales with a weekly rhythm and shared shocks, forecast a day ahead."""
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=540)
    shared, tables = signal.lfilter([1], [1, -0.6], random.normal(0, 0.04, len(days))), []
    for shop, size in enumerate((60, 90, 120, 150, 220, 300), 1):
        rhythm = size * (1 + 0.25 * np.isin(days.day_of_week, [5, 6])) * (1 + np.linspace(0, 0.03 * shop, len(days)))
        sold = pd.Series((rhythm * (1 + shared + random.normal(0, 0.06, len(days)))).round())
        level = (sold / (weekly := 1 + 0.25 * np.isin(days.day_of_week, [5, 6]))).shift()
        forecasts = {
            "smoothing": (level.ewm(alpha=0.3).mean() * weekly, 0.1),
            "frozen": (level[:240].mean() * weekly, 0.075),
        }
        table = pd.DataFrame({"shop": f"shop {shop}", "day": days.strftime("%Y-%m-%d"), "sold": sold})
        for name, (middle, reach) in forecasts.items():
            table[[f"{name}_low", name, f"{name}_high"]] = np.outer(middle, [1 - reach, 1, 1 + reach]).round(1)
        tables.append(table)
    save("sales_history.csv", pd.concat(table.iloc[:240, :3] for table in tables))
    save("sales.csv", pd.concat(table.iloc[240:] for table in tables))


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    for make in (breast_cancer, wine, digit_properties, diabetes, payments, seeds, sales):
        make()
