"""A digest of the truth, which tells whether two runs were evaluated on the same rows."""

import hashlib
import json

import numpy as np
import pyarrow.compute as pc

from evalreport.predictions import Index, Sample
from evalreport.tables.spelling import identity
from evalreport.tables.table import Arrow


def fingerprint(sample: Sample, ids: Arrow | None) -> str:
    """Covers the task, the positive class, labels or values, weights and ids. With ids, row order does not count."""
    digest = hashlib.sha256()
    order: Index = slice(None)
    if ids is not None:
        order = pc.sort_indices(ids).to_numpy()
        ordered = ids.take(order)
        for start in range(0, len(ordered), 1 << 16):
            digest.update("\0".join(ordered[start : start + (1 << 16)].to_pylist()).encode() + b"\0")
    truth, names = sample.truth[order], list(map(identity, sample.classes))
    if sample.task == "multiclass":
        occurring = sorted(names[index] for index in np.flatnonzero(sample.class_totals()))
        place = {name: index for index, name in enumerate(occurring)}
        truth, names = np.array([place.get(name, -1) for name in names])[truth], occurring
    elif sample.task == "multilabel":
        truth, names = truth[:, np.argsort(names)], sorted(names)
    digest.update(json.dumps([sample.task, names]).encode())
    digest.update(np.ascontiguousarray(truth, "<i2" if sample.classes else "<f8").data)
    if sample.weight is not None:
        digest.update(np.ascontiguousarray(sample.weight[order], "<f8").data)
    return digest.hexdigest()
