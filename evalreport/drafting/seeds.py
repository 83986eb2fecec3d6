"""Guesses which predictions are runs of one model. Pooled or set side by side, they would name false winners."""

import re

from evalreport.drafting.entries import Entry

SEED_NUMBER = re.compile(r"[ _./-]*(?:seed|シード)[ _=-]?\d+", re.IGNORECASE)


def _as_runs(runs: list[list[Entry]]) -> list[Entry]:
    shared = [entry for entry in runs[0] if all(entry in other for other in runs)]
    own = [{entry.key: entry.value or "" for entry in run if entry.active and entry not in shared} for run in runs]
    return [*shared, Entry("runs", own, "their names differ only in a seed")]


def merge_seeds(models: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    """Models such as rf_seed0 and rf_seed1 become the runs of one."""
    families: dict[str, list[str]] = {}
    for name, entries in models.items():
        stem = SEED_NUMBER.sub("", name).strip(" _./-") or "model"
        is_run = SEED_NUMBER.search(name) and stem not in models and all(entry.key != "runs" for entry in entries)
        families.setdefault(stem if is_run else name, []).append(name)
    return {
        stem if names[1:] else names[0]: _as_runs([models[name] for name in names]) if names[1:] else models[names[0]]
        for stem, names in families.items()
    }
