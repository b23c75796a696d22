"""How the stream and the model are doing: counters, live quality, and exact metrics for a file."""
