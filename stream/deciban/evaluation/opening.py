"""A look at the start of the file, so that mistakes show before a long run and not after it."""

import contextlib
import difflib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from deciban.errors import DecibanError
from deciban.scoring.decode import decode
from deciban.scoring.paths import find
from deciban.scoring.rejects import Rejected
from deciban_connectors.contract import Record
from deciban_connectors.files.source import Source

_BATCHES = 16  # about 8 MB of JSON Lines, or half a million cells
_LISTED_NAMES = 100


def read_opening(source: Source) -> tuple[list[dict[str, Any]], Iterator[list[Record]]]:
    """The first records, decoded, and all batches from the very first, since a pipe is read only once."""
    batches = filter(None, iter(source.read, None))
    first = list(itertools.islice(batches, _BATCHES * (8 if source.live else 1)))  # a pipe's are smaller
    rows = []
    for record in itertools.chain.from_iterable(first):
        with contextlib.suppress(Rejected):
            rows.append(decode(record.value))
    return rows, itertools.chain(first, batches)


def has_field(rows: Iterable[dict[str, Any]], name: str) -> bool:
    return any(find(row, name) is not None for row in rows)


def field_names(rows: Iterable[dict[str, Any]]) -> list[str]:
    """The dotted names in these rows, two levels deep."""
    names: dict[str, None] = {}
    for row in rows:
        for name, value in row.items():
            if isinstance(value, dict):
                names.update(dict.fromkeys(f"{name}.{inner}" for inner in value))
            else:
                names[name] = None
    return list(names)


def missing_column(source: Source, name: str, option: str, names: list[str]) -> DecibanError:
    noun = "field" if source.columns is None else "column"
    close = difflib.get_close_matches(name.lower(), {other.lower() for other in names}, 1)
    hint = next((f" (did you mean {other!r}?)" for other in names if [other.lower()] == close), "")
    listed = ", ".join(map(repr, names[:_LISTED_NAMES])) + (", ..." if len(names) > _LISTED_NAMES else "")
    return DecibanError(f"{source.name} has no {noun} {name!r}{hint}: set {option} to one of {listed}")
