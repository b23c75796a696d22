"""Test, then train, on a file: each event is scored by the daemon's own rules before its label is learned."""
