"""Stated limits. Input past one is refused before memory is spent on it."""

CLASSES = 5_000
MODELS = 100
RUNS = 100  # of one model
FEWEST_RESAMPLES = 20
RESAMPLES = 20_000
SLICE_VALUES = 500
CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 200_000  # counted after aliases are expanded
ROWS = 100_000_000  # in memory; a stream has no limit

STREAMED_FROM = 10_000_000  # more rows are streamed wherever the config allows it, on every machine

ROW_COLUMNS = 12

SCORES = 50
HORIZONS = 12
TEST_SETS = 200
