"""A digest of the truth, which tells whether two runs were evaluated on the same rows."""

import hashlib
import json

import numpy as np
import pyarrow.compute as pc

from evalreport.metrics.summary import given
from evalreport.predictions import Index, Layout, Sample, scrambled
from evalreport.tables.cells import Arrow, to_numpy
from evalreport.tables.spelling import identity


def fingerprint(task: str, layout: Layout, sample: Sample, ids: Arrow | None, *, has_truth: bool) -> str:
    """Covers the task, the positive class, labels or values, weights and ids. With ids, row order does not count."""
    digest = hashlib.sha256()
    order: Index = slice(None)
    if ids is not None:
        order = to_numpy(pc.sort_indices(ids))
        ordered = ids.take(order)
        for start in range(0, len(ordered), 1 << 16):
            digest.update("\0".join(ordered[start : start + (1 << 16)].to_pylist()).encode() + b"\0")
    truth, names = sample.truth[order], list(map(identity, layout.classes))
    if names and truth.ndim == 1 and not layout.has_positive:
        occurring = sorted(names[index] for index in np.flatnonzero(sample.class_totals(len(names))))
        place = {name: index for index, name in enumerate(occurring)}
        truth, names = np.array([place.get(name, -1) for name in names])[truth], occurring
    elif truth.ndim == 2:
        truth, names = truth[:, np.argsort(names)], sorted(names)
    digest.update(json.dumps([task, names]).encode())
    digest.update(np.ascontiguousarray(truth, "<i2" if layout.classes else "<f8").data)
    if sample.weight is not None:
        digest.update(np.ascontiguousarray(sample.weight[order], "<f8").data)
    for output in () if has_truth else sample.outputs.values():  # then only the scores tell two data sets apart
        digest.update(np.ascontiguousarray(given(output.prediction)[order], "<f8").data)
    return digest.hexdigest()


def row_sum(sample: Sample, *, has_truth: bool) -> int:
    """A stream's stand-in: a sum over rows of a hash of each one's truth and weight, so that chunks add up."""
    truth = sample.truth if sample.truth.ndim == 1 else sample.truth @ np.arange(1, sample.truth.shape[1] + 1) ** 3
    truth = truth if has_truth else given(next(iter(sample.outputs.values())).prediction)
    hashed = scrambled(np.ascontiguousarray(truth, float).view(np.uint64))
    if sample.weight is not None:
        hashed = scrambled(hashed ^ np.ascontiguousarray(sample.weight).view(np.uint64))
    return int(hashed.sum())


def stream_fingerprint(task: str, layout: Layout, summed: int) -> str:
    described = ["stream", task, list(map(identity, layout.classes)), layout.rows["test"], summed % 2**64]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()
