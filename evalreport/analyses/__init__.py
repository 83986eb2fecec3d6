"""Each analysis declares the summaries that it needs, and returns records and notes. They run in this order."""

from evalreport.analyses import cross_check, overall, runs, segments, slices, training, trends

ANALYSES = (
    overall.MODELS,
    overall.AGAINST_BASELINE,
    overall.THRESHOLD_RULES,
    runs.RUNS,
    slices.SLICES,
    overall.GATES,
    training.TRAINING,
    trends.TRENDS,
    segments.SEGMENTS,
    cross_check.CROSS_CHECK,
    overall.SAMPLE_NOTES,
)
