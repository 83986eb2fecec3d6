"""How far dependence in time reaches, and batches long enough to outlast it."""

import numpy as np

from evalreport.truth import Array

FEWEST_BATCHES, MOST_BATCHES = 4, 20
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
    return min(steps, int(np.clip(steps / (_CORRELATION_TIMES * reach), FEWEST_BATCHES, MOST_BATCHES)))
