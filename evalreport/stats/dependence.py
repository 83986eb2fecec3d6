"""How far dependence in time reaches, and batches long enough to outlast it."""

import numpy as np

from evalreport.truth import Array

BATCH_COUNTS = (4, 6, 8, 12, 24)  # each divides the last
FEWEST_BATCHES, MOST_BATCHES = BATCH_COUNTS[0], BATCH_COUNTS[-1]
_CORRELATION_TIMES = 10  # in one batch


def correlation_time(series: Array) -> float:
    """How many steps are worth one independent step, by the initial monotone sequence (Geyer 1992). At least 1."""
    centred = series - series.mean()
    if not 0 < (scale := np.abs(centred).max()) < np.inf:
        return 1.0
    spectrum = np.fft.rfft(centred / scale, 2 * len(series))
    covariances = np.fft.irfft(spectrum * spectrum.conj())[: len(series) // 2 * 2]
    pairs = np.minimum.accumulate(covariances[0::2] + covariances[1::2])
    return max(1.0, float(2 * pairs[pairs > 0].sum() / covariances[0] - 1))


def batch_count(steps: int, reach: float) -> int:
    """For the method of batch means (Schmeiser 1982): runs of whole steps whose means are nearly independent."""
    fitting = (count for count in BATCH_COUNTS if count * _CORRELATION_TIMES * reach <= steps)
    return min(steps, max(fitting, default=FEWEST_BATCHES))
