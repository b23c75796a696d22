"""Exactly once, checked from outside: real daemons are killed and frozen, and every record is traced."""
