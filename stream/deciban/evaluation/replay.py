"""Records through a scorer, with nothing published or stored."""

import itertools
from collections.abc import Iterable, Iterator

from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban_connectors.contract import Record

_BATCH_RECORDS = 5000


def in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    records = iter(records)
    while batch := list(itertools.islice(records, _BATCH_RECORDS)):
        yield batch


def replay(scorer: Scorer, records: Iterable[Record]) -> Iterator[tuple[list[Record], Results]]:
    """Each batch, decoded, with what came of it; and last, what came of the end."""
    for batch in in_batches(records):
        scorer.read(batch)
        with scorer.batch(Results(traces=True)) as scoring:
            scoring.process(batch)
        yield batch, scoring.results
    with scorer.batch(Results(traces=True)) as scoring:
        scoring.finish()
    yield [], scoring.results
