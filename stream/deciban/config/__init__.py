"""The YAML config: its schema, and loading it."""
