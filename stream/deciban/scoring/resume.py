"""Going live from history: the input is read again from the earliest case that was open when it ended.

A daemon starts with the latest model and histories, which have counted those events already. So the model
file has what the histories told each open case, under a hash of its id, and the replayed event brings the
rest. All other records of the history are passed over.
"""

import math
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec import Struct

from deciban.config.schema import Fields
from deciban.errors import NONSENSE, damaged
from deciban.events.event import NEVER, Event
from deciban.events.features import derivations_of
from deciban.events.labels import Label
from deciban.histories import Visit
from deciban.model_file import ReplayPoint
from deciban.names import MADE_UP_ID
from deciban.scoring.fit import Ignored
from deciban.scoring.policy import late_label
from deciban.scoring.state.case import Case
from deciban.scoring.state.closed import is_repeated
from deciban.scoring.state.entries import ENTRY, Unsampled, pack
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.turns import TurnsState
from deciban.scoring.state.watermark import Watermark

_DIGEST_BYTES = 8


class Counted(Struct, array_like=True, gc=False):
    """What is saved of an open case. It holds none of its event's values."""

    features: dict[str, Any] = {}  # those that the histories gave
    inputs: bytes | None = None  # None: only its label had come
    visit: Visit | None = None
    label: Label | None = None  # what the histories have been told
    # As in `Case`. Format 1 has none of these, since no open case had taught anything.
    since: float | None = None
    presumed: bool = False
    turn: int | None = None
    in_batch: bool = False
    yeses: float = 0.0
    events: float = 0.0
    stopped: bool = False
    stands_for: float = 1.0

    def reopen(self, case: Case) -> None:
        case.inputs = self.inputs or b""
        case.since, case.presumed, case.turn = self.since, self.presumed, self.turn
        case.yeses, case.events = self.yeses, self.events
        case.stopped, case.stands_for = self.stopped, self.stands_for


class Resume:
    """`input.start` is the time `start`, which may be a model file's `point`."""

    def __init__(self, start: float, point: ReplayPoint | None, fields: Fields) -> None:
        self.start = start
        self._point = point = point or ReplayPoint(start, NEVER)
        self._ignored = Ignored(fields)
        digests = [
            point.settled[at : at + _DIGEST_BYTES] for at in range(0, len(point.settled), _DIGEST_BYTES)
        ]
        self._settled = dict(zip_longest(digests, point.endings))

    def prepare(self, partition: Partition) -> None:
        """A partition that has had no record starts with the delays that the history showed."""
        if self._point.turns is not None and not partition.turns.timed and not partition.cases.serial:
            try:
                partition.turns.restore(msgspec.msgpack.decode(self._point.turns, type=TurnsState))
            except NONSENSE as error:
                raise damaged("model", error) from None
            partition.turns.counted_from = 0

    def counted(self, event: Event, now: float) -> Counted | None:
        """For a record of the history, what was saved of its case. `now` is its partition's watermark."""
        if event.id is None or min(now, event.start) > self._point.end:
            return None
        packed = self._point.open.get(_digest(event.id))
        try:
            counted = None if packed is None else msgspec.msgpack.decode(packed, type=Counted)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None
        if counted is None or counted.inputs is None:
            return None
        counted.features = self._ignored.without(counted.features)
        return counted

    def passes_over(self, event: Event, watermark: Watermark) -> bool:
        """Raises Rejected for a new label of a case that the history closed, since its event is not kept."""
        point, event_id = self._point, event.id
        time = None if event.start == NEVER or watermark.is_wild(event.start) else event.start
        if time is not None and time < self.start:
            return True
        if event_id is None or not (point.open or self._settled):
            return time is not None and point.known_before is not None and time <= point.end
        key = _digest(event_id)
        ending = self._settled.get(key)
        is_news = ending is not None and event.label is not None and not is_repeated(event.label, ending)
        if is_news and time is not None and time > point.end:
            raise late_label()
        is_known = time is not None and point.known_before is not None and time < point.known_before
        return key in self._settled or (is_known and key not in point.open)


def replay_point(partition: Partition, fields: Fields) -> ReplayPoint | None:
    """None if its events had no times."""
    end = partition.latest_event
    if end == NEVER:
        return None
    start, saved, derivations = math.inf, {}, derivations_of(fields)
    for case_id, entry in partition.cases.scan():
        counted = Counted()
        if isinstance(entry, Unsampled):
            continue
        if isinstance(entry, Case):
            given = {name: it for name, it in entry.features.items() if derivations.is_of_history(name)}
            counted = Counted(given, *[getattr(entry, name) for name in Counted.__struct_fields__[1:]])
            if entry.start != NEVER and partition.is_plausible(entry):
                start = min(start, entry.start)
        saved[_digest(case_id)] = pack(counted)
    milliseconds = math.floor(1000 * start) if start <= end else math.floor(1000 * end) + 1  # as printed
    settled, endings = bytearray(), bytearray()
    for case_id, ending in partition.closed.scan():
        settled += _digest(case_id)
        endings.append(ending)
    return ReplayPoint(
        milliseconds / 1000,
        end,
        bytes(settled),
        saved,
        min(math.nextafter(end, math.inf), _ids_known_from(partition)),
        endings=bytes(endings),
        turns=pack(partition.turns.state(whole=True)),
    )


def _ids_known_from(partition: Partition) -> float:
    """The time from which it remembers every event's id, so that any other id is new, however late."""
    now, room = partition.watermark.now, partition.room
    some_id = next((case_id for case_id, _ in partition.table.scan()), MADE_UP_ID)
    if some_id.startswith(MADE_UP_ID):
        return math.inf
    if partition.sample.share() < 1.0:
        return now
    is_full = room.closed + room.entries >= room.max_entries
    return partition.closed.oldest(now) if is_full else now - partition.watermark.window


def written(time: float) -> str:
    """In ISO 8601, as `input.start` takes it."""
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=round(time * 1000))
    return moment.isoformat(timespec="milliseconds").removesuffix("+00:00").removesuffix(".000") + "Z"


def _digest(event_id: str) -> bytes:
    return blake2b(event_id.encode(errors="replace"), digest_size=_DIGEST_BYTES).digest()
