"""Records through a scorer, in the order in which a daemon would take them, with nothing published."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban_connectors.buffer import PartitionBuffer
from deciban_connectors.contract import Record
from deciban_connectors.merge import merge

_BATCH_RECORDS = 2000


def in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    records = iter(records)
    while batch := list(itertools.islice(records, _BATCH_RECORDS)):
        yield batch


def replay(
    scorer: Scorer, inputs: Sequence[Iterable[Record]], before_the_end: Callable[[], None]
) -> Iterator[Results]:
    """What came of each batch, and last of the end. The inputs are merged by time, as topics are."""
    feeds = {PartitionBuffer(): in_batches(records) for records in inputs}
    for buffer in feeds:
        buffer.lagging = True
    while any(buffer.records or buffer.lagging for buffer in feeds):
        for buffer, batches in feeds.items():
            if buffer.lagging and not buffer.ready:
                scorer.read(batch := next(batches, []))
                buffer.extend(batch)
                buffer.lagging = bool(batch)
        with scorer.batch(results := Results(traces=True), stops=False) as scoring:
            scoring.process(merge(list(feeds), _BATCH_RECORDS).records)
        yield results
    before_the_end()
    with scorer.batch(results := Results(traces=True), stops=False) as scoring:
        scoring.finish()
    yield results
