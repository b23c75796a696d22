"""A file's sample, read before it is known what its fields are."""

import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from deciban.config.schema import ORDERS, Config, parts
from deciban.daemon.connect import file_layout
from deciban.errors import DecibanError
from deciban.events.decode import decode
from deciban.events.rejects import Rejected
from deciban.events.sample import Sample
from deciban_connectors.contract import Record
from deciban_connectors.files.source import Layout, Source

_LISTED_NAMES = 100

Opener = Callable[[Layout], Source]  # of files or a frame


def unknown_layout(config: Config, label_time: str | None) -> Layout:
    """No column is known to hold times but the label's, and any may."""
    layout, named = file_layout(config), parts(label_time)
    other_times = (*named, *parts(config.fields.time))
    return replace(layout, names=(*layout.names, *named), times=(), other_times=other_times, find_times=True)


def read_sample(source: Source, cells: int) -> tuple[Sample, Iterator[Record]]:
    """About so many cells, and all the records, from the first."""
    source.prepare(lambda: False)
    following = itertools.chain.from_iterable(iter(source.read, None))
    sample, taken = Sample(source.name, source.columns), []
    for record in following:
        taken.append(record)
        sample.add(record, _decoded(record))
        if sample.cells >= cells:
            sample.is_whole = False
            break
    for name, reading in source.reading.columns.items():  # the table's reader saw more rows
        for order in ORDERS:
            if name in sample.columns and reading.endswith(order.replace("_", " ")):
                sample.columns[name].read_as(order)
    return sample, itertools.chain(taken, following)


def decoded(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    return (_decoded(record) or {} for record in records)


def missing_field(sample: Sample, name: str, option: str) -> DecibanError:
    names = sample.names
    problem = f"{sample.name} has no {'column' if sample.header else 'field'} {name!r}"
    by_spelling = {other.lower(): other for other in names}
    inside = [other for other in names if other.startswith(name + ".") or other.endswith("." + name)]
    if close := inside or [by_spelling[it] for it in difflib.get_close_matches(name.lower(), by_spelling, 1)]:
        problem += f" (did you mean {close[0]!r}?)"
    listed = ", ".join(map(repr, itertools.islice(names, _LISTED_NAMES)))
    return DecibanError(f"{problem}: set {option} to one of {listed}{', ...' * (len(names) > _LISTED_NAMES)}")


def nothing_to_read(sample: Sample, records: Iterator[Record], what: str) -> DecibanError:
    try:
        for record in itertools.islice(records, 1):
            decode(record.value)
    except Rejected as error:
        return DecibanError(f"{sample.name} has no {what} to read: {error}")
    return DecibanError(f"{sample.name} has no {what} to read")


def _decoded(record: Record) -> dict[str, Any] | None:
    try:
        return decode(record.value)
    except Rejected:
        return None
