"""Tells a label that carries other fields, such as a chargeback's reason, from a labelled event.

In one stream, and with no open case for the id, the two look alike. So a partition remembers the sets of
field names that labels have come with, and takes a record with such a set for a label.
"""

from zlib import crc32

from deciban.events.event import Event, EventReader
from deciban.events.rejects import Rejected
from deciban.scoring.state.case import Case

_MAX_SHAPES = 32


def is_label_shape(shapes: list[int], event: Event) -> bool:
    return _shape(event) in shapes


def note_label_shape(shapes: list[int], label: Event, case: Case, reader: EventReader) -> None:
    """Remember the shape of a label for an open case, unless an event could have that shape."""
    try:
        features = reader.features(label, False)
    except Rejected:
        return
    if not features or len(shapes) >= _MAX_SHAPES or features.keys() <= case.features.keys():
        return
    if not is_label_shape(shapes, label):
        parse = reader.derivations.among(case.features)
        raw = {name for name in case.features if not parse(name)}
        if 2 * len(raw - features.keys()) > len(raw):
            shapes.append(_shape(label))


def _shape(event: Event) -> int:
    """Of two levels of names, to see into a features object."""
    fields = event.fields or {}
    names = [name for name, value in fields.items() if value is not None]
    for name, value in fields.items():
        if isinstance(value, dict):
            names += [f"{name[:64]}.{key}" for key, inner in value.items() if inner is not None]
    return crc32("\0".join(sorted(names)).encode())
