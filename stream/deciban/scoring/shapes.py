"""Tells a label that carries other fields, such as a chargeback's reason, from a labelled event.

In one stream, and with no open case for the id, the two look alike. So a shard remembers the sets of
field names that labels have come with, and takes a record with such a set for a label.
"""

from typing import Any
from zlib import crc32

from deciban.scoring.entries import Case
from deciban.scoring.features import FeatureReader
from deciban.scoring.rejects import Rejected

_MAX_SHAPES = 32


def is_label_shape(shapes: list[int], fields: dict[str, Any]) -> bool:
    return _shape(fields) in shapes


def note_label_shape(shapes: list[int], fields: dict[str, Any], case: Case, reader: FeatureReader) -> None:
    """Remember the shape of a label for an open case, unless an event could have that shape."""
    try:
        features = reader.read(fields)
    except Rejected:
        return
    if not features or len(shapes) >= _MAX_SHAPES or is_label_shape(shapes, fields):
        return
    lacking = case.features.keys() - features.keys()
    if features.keys() - case.features.keys() and 2 * len(lacking) > len(case.features):
        shapes.append(_shape(fields))


def _shape(fields: dict[str, Any]) -> int:
    return crc32("\0".join(sorted(_names(fields))).encode())


def _names(fields: dict[str, Any]) -> list[str]:
    """Two levels, to see into a features object."""
    names = [name for name, value in fields.items() if value is not None]
    for name, value in fields.items():
        if isinstance(value, dict):
            names += [f"{name[:64]}.{key}" for key, inner in value.items() if inner is not None]
    return names
