"""Records in batches, with a progress bar in a terminal or a notebook."""

import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_BATCH = 2000


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(itertools.islice(items, _BATCH)):
        yield batch


def with_progress(
    records: Iterable[T], doing: str, total: Callable[[float], float | None]
) -> Iterator[list[T]]:
    """In batches. `total` is the number of records, as far as that can be told once so many are done."""
    # A notebook's output is no terminal, but is redrawn like one.
    hidden = False if "ipykernel" in sys.modules else None
    with tqdm(desc=doing, unit=" records", unit_scale=True, leave=False, disable=hidden) as bar:
        for batch in in_batches(records):
            yield batch
            if count := total(bar.n + len(batch)):
                bar.total = max(math.ceil(count), bar.n + len(batch))
            bar.update(len(batch))
