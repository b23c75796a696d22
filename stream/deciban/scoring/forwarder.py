"""A batch's part in forwarding: passing on records whose case is not here, and claiming those whose is."""

from collections.abc import Callable

import msgspec
from msgspec import structs

from deciban.events.event import NEVER, Event, label_event
from deciban.events.rejects import CAUSES, Reject, Rejected, Rejecter
from deciban.scoring.forwarding import Forwarded, home_of
from deciban.scoring.results import Results
from deciban.scoring.state.entries import EarlyLabel
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Headers, Record

Take = Callable[[Partition, Record, Event], None]  # brings a label to its case, or raises Rejected


class Forwarder:
    def __init__(self, state: State, rejecter: Rejecter, results: Results) -> None:
        self._partitions, self._forwarded = state.partitions, state.forwarded
        self._state, self._rejecter, self._results = state, rejecter, results

    def bring_home(self, record: Record, event: Event) -> Partition | None:
        """The partition that takes an event which could be posted too. None: it has gone to another worker.

        Producers place an id by hashes of their own, or by another key, so its partition says nothing.
        """
        assert event.id is not None
        home = home_of(event.id, self._state.partition_count)
        if (partition := self._state.holder(event.id) or self._partitions.get(home)) is None:
            place = Reject("", "", record.input, record.partition, record.offset)
            arrival = NEVER if record.arrival is None else record.arrival
            fields = msgspec.json.encode(event.fields, enc_hook=str)
            self._forwarded.forward(
                event.id, Forwarded(home, place, None, arrival, None, event.headers, fields)
            )
            self._results.forwarded_events += 1
        return partition

    def forward(self, partition: Partition, record: Record, event: Event) -> None:
        """A label that waits on this partition, unless it says nothing new."""
        assert event.id is not None
        early, before = partition.cases.get(event.id), self._forwarded.labels_of(event.id)
        own = [(each.label, each.time) for each in before if each.origin == partition.number]
        if isinstance(early, EarlyLabel) and event.label is not None:
            if own and own[-1][0] == event.label and own[-1][1] >= event.time:
                return
            early.forwarded = True
            partition.cases.update(event.id, early)
            unmatched = Rejected("unmatched_label", CAUSES["unmatched_label"])
            reject = self._rejecter.reject(record, event.fields, event.secrets, unmatched)
            label = Forwarded(partition.number, reject, event.label, event.time, event.weight, event.headers)
            self._forwarded.forward(event.id, label)
            self._results.forwarded_labels += 1

    def withdraw(self, partition: Partition, case_id: str) -> None:
        self._forwarded.take(case_id, partition.number)

    def claim(self, partition: Partition, case_id: str, take: Take, is_new: bool) -> None:
        """Give a case its forwarded labels. One that `is_new` has had those that waited on its partition."""
        if not (labels := self._forwarded.take(case_id)):
            return
        partition.touched = True
        for label in labels:
            if label.label is None or (is_new and label.origin == partition.number):
                continue
            event = label_event(case_id, label.label, label.time, label.weight, label.headers)
            try:
                take(partition, Record(None, label.reject.offset), event)
            except Rejected as error:
                reject = structs.replace(label.reject, cause=error.cause, message=str(error))
                self._results.reject(partition.number, case_id.encode(), reject, label.headers)
        self._end_waits(case_id)

    def take_news(self, take: Take, arrive: Callable[[str, Record, Headers | None], None]) -> bool:
        """Act on one id whose records came or went on another worker. False if there is none."""
        if (case_id := self._forwarded.next_news()) is None:
            return False
        while True:  # in the order in which they came
            if (holder := self._state.holder(case_id)) is not None:
                self.claim(holder, case_id, take, is_new=False)
            if (moved := self._forwarded.take_event(case_id, self._partitions)) is None:
                break
            place, arrival = moved.reject, None if moved.time == NEVER else moved.time
            record = Record(moved.event, place.offset, moved.origin, None, arrival, place.source)
            record.source = place.partition
            arrive(case_id, record, moved.headers)
        self._end_waits(case_id)
        return True

    def _end_waits(self, case_id: str) -> None:
        """Those of labels that have been claimed."""
        origins = {label.origin for label in self._forwarded.labels_of(case_id)}
        for number, partition in self._partitions.items():
            if number in origins or partition.knows(case_id):
                continue
            if isinstance(early := partition.cases.get(case_id), EarlyLabel) and early.forwarded:
                partition.cases.remove(case_id)
                self._results.ended_waits += 1
