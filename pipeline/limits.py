"""Bounds on input, each far above anything real. Past one, input is refused before it is loaded."""

STUDY_BYTES = 1 << 20
STUDY_NESTING = 32
STUDY_VALUES = 100_000
SHEET_ROWS = 200_000
LINE_BYTES = 1 << 20
TABLE_BYTES = 1 << 30
BIGWIG_INDEX_BYTES = 1 << 29
CHROMOSOME_NAME_BYTES = 1 << 10
WINDOW = 1_000_000
POSITION = (1 << 31) - 1 - 2 * WINDOW
