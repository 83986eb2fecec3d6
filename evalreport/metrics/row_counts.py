"""How many rows, how much weight, and which units a subset has. Every other summary may build on this one."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from evalreport.merging import Additive
from evalreport.metrics.summary import Rows, Summary
from evalreport.stats.errors import kish_size
from evalreport.truth import Array


@dataclass(frozen=True)
class RowCounts(Additive):
    """Weights are shares of the heaviest in the input."""

    n: int
    carrying: int  # the rows whose weight is above 0
    weight: float
    squared_weight: float
    lightest: Annotated[float, min]
    heaviest: Annotated[float, max]
    class_rows: Array
    class_carrying: Array
    class_weights: Array
    unit_rows: Array  # those that carry weight, for every unit of the split
    group_weights: Array | None

    @property
    def is_weighted(self) -> bool:
        """Weights that are all equal are no weights."""
        return self.lightest < self.heaviest

    @property
    def row_size(self) -> float:
        """Kish's effective number of rows."""
        return self.weight**2 / self.squared_weight if self.is_weighted and self.squared_weight else self.carrying

    @property
    def size(self) -> float:
        """Kish's effective number of rows or groups."""
        return self.row_size if self.group_weights is None else kish_size(self.group_weights)


def _count(rows: Rows) -> RowCounts:
    sample, layout, k, n = rows.sample, rows.layout, rows.n_classes, rows.sample.n
    unweighted, by_class = (
        replace(rows, sample=replace(sample, weight=None)),
        sample.truth.class_totals(k, sample.count),
    )
    weight = sample.weight / layout.heaviest if sample.weight is not None and layout.heaviest else None
    total, groups = replace(sample, weight=weight).total_weight, None
    if sample.group is not None:
        codes = max((int(occurring[-1]) + 1 for occurring in layout.groups.values()), default=0)
        groups = np.bincount(sample.group, total, max(codes, rows.n_units)).astype(float)
    if weight is None or total is None:
        return RowCounts(n, n, n, n, 1.0, 1.0, by_class, by_class, by_class.astype(float), unweighted.total(), groups)
    carries = weight > 0
    return RowCounts(
        n,
        rows.cases(carries),
        float(total.sum()),
        float(total @ weight),
        float(weight.min(where=carries, initial=np.inf)),
        float(weight.max(initial=0)),
        by_class,
        sample.truth.class_totals(k, unweighted.weighted(carries.astype(float))),
        sample.truth.class_totals(k, total),
        unweighted.total(carries),
        groups,
    )


ROW_COUNTS: Summary[RowCounts] = Summary("census", _count, as_given=True)
