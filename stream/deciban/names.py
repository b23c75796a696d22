"""The names of the daemon's inputs, outputs and stores. Those of the stores are in stored state."""

EVENTS, LABELS = "events", "labels"
SCORES, REJECTS, WEIGHTS = "scores", "rejects", "weights"
MODEL, HISTORIES = "model", "histories"  # shared by all workers
CASES = "cases"  # one for each partition

MADE_UP_ID = "row "  # and its number, for a backtest's row that has none
