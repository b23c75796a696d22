"""Counted leaves: a few conditions each, found by small trees that are grown from a sample of the lessons."""
