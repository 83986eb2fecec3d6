"""Makes the examples' prediction files: out-of-fold predictions on data sets that ship with scikit-learn.

Run it from anywhere: python configs/make_data.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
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


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    for make in (breast_cancer, wine, digit_properties, diabetes):
        make()
