"""Simulates the example with two test sets. Run it from anywhere: python configs/make_hospitals.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def hospital(random, name, size, habit):
    """`habit` is how closely the ordering of a blood test follows the illness. One model has learnt to rely on it."""
    vitals, unseen = random.normal(size=(2, size))
    readmitted = random.random(size) < expit(-1.5 + 1.2 * vitals + 1.1 * unseen)
    ordered = habit * unseen + np.sqrt(1 - habit**2) * random.normal(size=size)
    risks = {
        "p_boosting": expit(-1.45 + 1.1 * vitals + 0.95 * ordered),
        "p_logistic": expit(-1.25 + 0.95 * vitals + 0.15 * random.normal(size=size)),
    }
    ids = [f"{name[:3]}-{row:04}" for row in range(1, size + 1)]
    return pd.DataFrame({"patient": ids, "cohort": name, "readmitted": readmitted.astype(int), **risks})


if __name__ == "__main__":
    random = np.random.default_rng(0)
    table = pd.concat([hospital(random, "internal", 900, 0.9), hospital(random, "external", 700, 0.0)])
    table.to_csv(Path(__file__).parent / "data/hospitals.csv", index=False, float_format="%.4f", lineterminator="\n")
