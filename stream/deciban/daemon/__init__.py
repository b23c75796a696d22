"""The loop that joins a connector to the scoring part."""
