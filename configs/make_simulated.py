"""Simulates the files of the examples `llm`, `ranking` and `spans`. No real model made any of them.

Run it from anywhere: python configs/make_simulated.py
"""

import numpy as np
import pandas as pd
from make_data import DATA, save

RECEIPT = (
    "A shop sells pencils in boxes of {a}. A school orders {b} boxes at the start of the year, and every pencil is "
    "handed out before the summer. How many pencils were handed out?"
)
SUBJECTS = {
    "addition": (200, 1.6, "What is {a} + {b}?", lambda a, b: a + b),
    "multiplication": (110, 0.2, "What is {a} × {b}?", lambda a, b: a * b),
    "remainders": (50, -0.6, "What is left when {a} is divided by {b}?", lambda a, b: a % b),
    "word problems": (40, -0.2, RECEIPT, lambda a, b: a * b),
}
# Skill, cents, seconds, and the share of calls that time out.
LANGUAGE_MODELS = {
    "small": (-0.3, 0.04, 0.6, 0),
    "medium": (0.7, 0.2, 1.1, 0),
    "older": (0.1, 0.45, 2.2, 0),
    "large": (1.9, 0.9, 3.4, 0.015),
}
PEOPLE, PLACES, FIRMS = ("Ada Reed", "Omar", "Mei Lin Park"), ("Oslo", "New Delhi", "Peru"), ("Acme", "Blue Fern Bank")
SENTENCES = ("PER left ORG in May", "ORG opens an office in LOC", "PER met PER near LOC", "Prices rose again in LOC")


def language_models():
    random, questions = np.random.default_rng(0), []
    for subject, (count, ease, text, solve) in SUBJECTS.items():
        for a, b in zip(random.integers(100, 999, count), random.integers(12, 99, count), strict=True):
            questions.append((subject, text.format(a=a, b=b), solve(a, b), ease + random.normal()))
    table = pd.DataFrame(questions, columns=["subject", "question", "expected", "ease"])
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    n, ease = len(table), table.pop("ease")
    ids = {"id": [f"q{number:03}" for number in range(1, n + 1)]}
    save("llm_questions.csv", ids | dict(table))
    for name, (skill, cents, seconds, timeouts) in LANGUAGE_MODELS.items():
        correct, length = ease + skill + random.logistic(size=n) > 0, random.lognormal(-0.15 * ease, 0.3)
        answer = table["expected"] + ~correct * random.choice([1, 2, 10], n)
        answers = pd.DataFrame(ids | {"answer": answer, "correct": correct}).astype(
            {"answer": "Int64", "correct": "Int64"}
        )
        timed_out = random.random(n) < timeouts
        answers.loc[timed_out, ["answer", "correct"]] = pd.NA
        answers["cost"], answers["latency"] = (
            (cents * length).round(3),
            np.where(timed_out, 15, seconds * length).round(2),
        )
        save(f"llm_{name}.csv", answers)


def search():
    """Only the first two systems' best documents were judged, as when a new one meets an old collection."""
    random, queries, depth = np.random.default_rng(0), 60, 30
    shape = (queries, depth)
    grade = np.digitize(random.normal(random.normal(0, 0.4, (queries, 1)), 1, shape), [0.8, 1.4, 2.0])
    is_question = np.arange(queries)[:, None] % 2 == 1
    skills = {"bm25": np.where(is_question, 0.45, 0.9), "dense": np.where(is_question, 1.0, 0.6), "reranker": 1.4}
    scores = {name: (skill * grade + random.normal(size=shape)).round(3) for name, skill in skills.items()}
    places = [np.argsort(np.argsort(-scores[name])) for name in ("bm25", "dense")]
    columns = {
        "query": np.repeat([f"q{number:02}" for number in range(1, queries + 1)], depth),
        "kind": np.where(is_question, "question", "keywords").repeat(depth),
        "doc": [f"d{number}" for number in random.permutation(queries * depth)],
        "grade": pd.Series(grade.ravel(), dtype="Int64").where(np.minimum(*places).ravel() < 15),
    }
    save("search.csv", columns | {name: own.ravel() for name, own in scores.items()})


def _tagged(kind, length):
    return [f"{'I' if at else 'B'}-{kind}" for at in range(length)]


def entities():
    random, names, rows = np.random.default_rng(0), {"PER": PEOPLE, "LOC": PLACES, "ORG": FIRMS}, []
    for sentence in range(1, 301):
        words, tags = [], {"tag": [], "crf": [], "transformer": []}
        for slot in random.choice(SENTENCES).split():
            own = random.choice(names[slot]).split() if slot in names else [slot]
            words += own
            for column, rate in (("tag", 0), ("crf", 0.2), ("transformer", 0.09)):
                right, outside = _tagged(slot, len(own)), ["O"] * len(own)
                if slot in names:
                    confused = _tagged("LOC" if slot == "ORG" else "ORG", len(own))
                    errors, chance = [confused, [*right[:-1], "O"], outside], rate * (1.8 if slot == "ORG" else 0.8)
                else:
                    right, errors, chance = outside, [["B-PER"]], rate * 0.6 * slot.istitle()
                tags[column] += errors[random.integers(len(errors))] if random.random() < chance else right
        rows.append(
            {"sentence": sentence, "text": " ".join(words)} | {name: " ".join(own) for name, own in tags.items()}
        )
    table = pd.DataFrame(rows)
    for column in ("tag", "crf", "transformer"):
        table[column] = table[column].str.split()
    table.to_json(DATA / "entities.jsonl", orient="records", lines=True)


if __name__ == "__main__":
    for make in (language_models, search, entities):
        make()
