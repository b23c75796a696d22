"""The keys of a config that say how to score, as plain data. A model file keeps them."""

import math
from typing import Any, get_args

import msgspec

from deciban.config.messages import keys_of
from deciban.config.scalars import unit_of, written_duration
from deciban.config.schema import Config

SECTIONS = ("input", "output", "fields", "labels", "model")
# The others say where records come from and go. The encoding is kept for a backtest of a file.
IO_KEYS = {
    "input": ("topic", "labels_topic", "start", "file", "labels_file", "http", "schema_registry"),
    "output": ("topic", "file", "rejects", "weights_topic", "weights_interval"),
    "fields": ("id_from_key",),
}

Keys = dict[str, dict[str, Any]]


def scoring_keys(config: Config) -> Keys:
    """Those that differ from their defaults, as a config spells them. The private key is never among them."""
    keys: Keys = {}
    kinds = keys_of(Config)
    for section in SECTIONS:
        given, usual = getattr(config, section), getattr(Config(), section)
        for name, kind in keys_of(kinds[section]).items():
            value, is_kept = getattr(given, name), name not in (*IO_KEYS.get(section, ()), "private_key")
            if is_kept and value not in (getattr(usual, name), math.inf):  # an endless half-life is none
                is_duration = "duration" in map(unit_of, (kind, *get_args(kind)))
                keys.setdefault(section, {})[name] = written_duration(value) if is_duration else value
    plain: Keys = msgspec.json.decode(msgspec.json.encode(keys))  # lists for tuples
    return plain
