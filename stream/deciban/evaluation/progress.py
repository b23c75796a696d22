"""A progress bar, in a terminal or a notebook."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator

from tqdm import tqdm

from deciban.evaluation.replay import in_batches
from deciban_connectors.contract import Record


def with_progress(
    records: Iterable[Record], doing: str, total: Callable[[float], float | None]
) -> Iterator[Record]:
    """`total` is the number of records, as far as that can be told once so many are done."""
    # A notebook's output is no terminal, but is redrawn like one.
    hidden = False if "ipykernel" in sys.modules else None
    with tqdm(desc=doing, unit=" records", unit_scale=True, leave=False, disable=hidden) as bar:
        for batch in in_batches(records):
            yield from batch
            if count := total(bar.n + len(batch)):
                bar.total = math.ceil(count)
            bar.update(len(batch))
