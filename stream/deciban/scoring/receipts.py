"""A case keeps a receipt for each record that it has had, so that the same one gets the same answer."""

from msgspec import UNSET

from deciban.events.event import Event
from deciban.scoring.publisher import Publisher
from deciban.scoring.records import Notice, Score
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import Receipt
from deciban.scoring.state.partition import Partition

MOST_RECEIPTS = 40  # of a case: its first, and the latest


def find(partition: Partition, event: Event) -> Receipt | None:
    """None if the record is new."""
    entry = partition.entry(event.id or "")
    return next((it for it in entry.receipts or () if it.digest == event.digest), None) if entry else None


def first_answer(
    partition: Partition, case_id: str, receipt: Receipt, publisher: Publisher
) -> Score | Notice:
    entry = partition.entry(case_id)
    if receipt.revision is None or not isinstance(entry, Case):
        return Notice(receipt.kind or "", case_id)
    scores = publisher.scores(case_id, entry)
    score = next((it for it in scores if it.revision == receipt.revision), scores[-1])
    is_gone = score.revision != receipt.revision
    score.passed_over = receipt.passed_over or is_gone
    if receipt.kind is not None:
        score.kind, score.label, score.previous_probability = receipt.kind, receipt.label, None
        score.previous_label = receipt.previous_label if receipt.kind == "correction" else UNSET
        score.model_version, score.model_id = receipt.model_version, receipt.model_id
        score.revised_probability = receipt.revised_probability
    return score


def keep(partition: Partition, event: Event, answer: Score | Notice) -> None:
    """Where the case was not kept, neither is its receipt."""
    case_id = event.id or ""
    if (entry := partition.entry(case_id)) is not None and event.digest is not None:
        receipts = entry.receipts = [*(entry.receipts or ()), _receipt(event.digest, answer)]
        del receipts[1 : 1 - MOST_RECEIPTS]
        partition.rewrite(case_id, entry)


def _receipt(digest: bytes, answer: Score | Notice) -> Receipt:
    if isinstance(answer, Notice):
        return Receipt(digest, None, kind=answer.kind)
    if answer.label is UNSET:
        return Receipt(digest, answer.revision, answer.passed_over)
    return Receipt(
        digest,
        answer.revision,
        answer.passed_over,
        answer.kind,
        answer.model_version,
        answer.model_id,
        answer.label,
        None if answer.previous_label is UNSET else answer.previous_label,
        answer.revised_probability,
    )
