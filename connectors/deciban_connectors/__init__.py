"""Kafka and files for deciban: bytes in, bytes out, commit, restore. Internal to the `deciban` command."""
