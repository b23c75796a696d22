"""The names of the daemon's inputs, outputs and stores. Those of the stores are in stored state."""

EVENTS, LABELS, POSTED = "events", "labels", "http"
SCORES, REJECTS, WEIGHTS = "scores", "rejects", "weights"
MODEL, HISTORIES, FORWARDED = "model", "histories", "labels"  # shared by all workers

MADE_UP_ID = "row "  # and its number, for a backtest's row that has none
