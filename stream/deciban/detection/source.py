"""A file's sample, and the records that follow it."""

import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from deciban.errors import DecibanError
from deciban.events.decode import decode
from deciban.events.rejects import Rejected
from deciban.events.sample import Sample
from deciban_connectors.contract import Record
from deciban_connectors.files.source import Layout, Source

_LISTED_NAMES = 100

Opener = Callable[[Layout], Source]  # of a file or a frame


def read_sample(source: Source, cells: int) -> tuple[Sample, list[Record], Iterator[Record]]:
    """About so many cells, the records that they came from, and those that follow."""
    following = itertools.chain.from_iterable(iter(source.read, None))
    sample, taken = Sample(source.name, source.columns), []
    for record in following:
        taken.append(record)
        sample.add(record, _decoded(record))
        if sample.cells >= cells:
            break
    return sample, taken, following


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


def _decoded(record: Record) -> dict[str, Any] | None:
    try:
        return decode(record.value)
    except Rejected:
        return None
