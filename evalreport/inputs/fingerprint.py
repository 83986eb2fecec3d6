"""A digest of the truth, which tells whether two runs were evaluated on the same rows."""

import hashlib
import json

import numpy as np
import pyarrow.compute as pc

from evalreport.metrics.summary import given
from evalreport.predictions import Layout, Sample
from evalreport.tables.cells import Arrow, to_numpy
from evalreport.tables.spelling import identity
from evalreport.truth import Index, hashes, scrambled


def fingerprint(task: str, layout: Layout, sample: Sample, ids: Arrow | None, *, has_truth: bool) -> str:
    """Covers the task, the positive class, labels or values, weights and ids. With ids, row order does not count."""
    digest = hashlib.sha256()
    order: Index = slice(None)
    if ids is not None:
        order = to_numpy(pc.sort_indices(ids))
        ordered = ids.take(order)
        for start in range(0, len(ordered), 1 << 16):
            digest.update("\0".join(ordered[start : start + (1 << 16)].to_pylist()).encode() + b"\0")
    truth, names = sample.truth.take(order), list(map(identity, layout.classes))
    values, names = (truth.values, names) if layout.has_positive else truth.canonical(names)
    digest.update(json.dumps([task, names]).encode())
    digest.update(np.ascontiguousarray(values, "<f8" if values.dtype.kind == "f" else "<i2").data)
    if sample.total_weight is not None:
        digest.update(np.ascontiguousarray(sample.total_weight[order], "<f8").data)
    for output in () if has_truth else sample.outputs.values():  # then only the scores tell two data sets apart
        digest.update(np.ascontiguousarray(given(output.prediction)[order], "<f8").data)
    return digest.hexdigest()


def row_sum(sample: Sample, *, has_truth: bool) -> int:
    """A stream's stand-in: a sum over rows of a hash of each one's truth and weight, so that chunks add up."""
    hashed = sample.truth.hashes() if has_truth else hashes(given(next(iter(sample.outputs.values())).prediction))
    if sample.total_weight is not None:
        hashed = scrambled(hashed ^ np.ascontiguousarray(sample.total_weight).view(np.uint64))
    return int(hashed.sum())


def stream_fingerprint(task: str, layout: Layout, summed: int) -> str:
    described = ["stream", task, list(map(identity, layout.classes)), layout.rows["test"], summed % 2**64]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()
