"""Simulates the two cohorts of the survival example.

Run it from anywhere: python configs/make_survival.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

HORIZONS = (2, 5)


def cohort(name, size, rate, random):
    """`rate` is the yearly hazard of an average patient. Both models take it to be 0.08."""
    age, marker = random.normal(size=(2, size))
    stage = random.choice(3, size, p=(0.4, 0.35, 0.25))
    clinical = 0.45 * age + 0.5 * (stage - 1)
    scores = {"clinical": clinical, "marker": clinical + 0.6 * marker}
    event = random.exponential(size=size) / (rate * np.exp(scores["marker"]))
    left = np.minimum(random.exponential(25, size), random.uniform(3, 9, size))
    columns = {
        "cohort": name,
        "patient": [f"{name[0].upper()}{number:03}" for number in range(1, size + 1)],
        "sex": random.choice(["female", "male"], size),
        "years": np.minimum(event, left).round(2),
        "died": (event <= left).astype(int),
    }
    for model, score in scores.items():
        columns[f"{model}_score"] = score.round(3)
        columns |= {f"{model}_risk_{time}": (1 - np.exp(-0.08 * time * np.exp(score))).round(4) for time in HORIZONS}
    return pd.DataFrame(columns)


if __name__ == "__main__":
    random = np.random.default_rng(1)
    cohorts = [cohort("internal", 600, 0.08, random), cohort("external", 450, 0.12, random)]
    pd.concat(cohorts).to_csv(Path(__file__).parent / "data" / "cohorts.csv", index=False)
