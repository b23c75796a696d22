"""The YAML config: its schema, and loading it."""

from deciban.config.loading import load_config

__all__ = ["load_config"]
