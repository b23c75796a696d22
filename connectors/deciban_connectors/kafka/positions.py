"""Where to go on reading an input partition: the policy for offsets that are lost or were changed."""

import logging
from typing import NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers.interface import GroupOffset, Partition
from deciban_connectors.kafka.entries import Position, damaged
from deciban_connectors.kafka.settings import KafkaSettings
from deciban_connectors.kafka.topics import StateTopics

log = logging.getLogger(__name__)


class Extent(NamedTuple):
    """An input partition as it is today."""

    topic_id: str
    start: int
    end: int


def resume_offset(
    settings: KafkaSettings,
    partition: Partition,
    extent: Extent,
    stored: Position | None,
    group: GroupOffset | None,
    new_offset: int,
) -> int:
    """The position stored with the state counts. The group's offset shows whether someone has meddled."""
    name = f"partition {partition[1]} of {partition[0]}"

    def depart(problem: str, offset: int, undo: str = "") -> int:
        if settings.offset_policy == "stop":
            raise ConnectorError(f"{problem}: {undo}set kafka.offset_policy to accept to go on from {offset}")
        log.warning("%s: going on from %d, as kafka.offset_policy says", problem, offset)
        return offset

    if stored is not None and stored.topic_id and extent.topic_id and stored.topic_id != extent.topic_id:
        return depart(f"{name} was deleted and created again since it was last read", extent.start)
    if (
        group is not None
        and group.ours
        and settings.exactly_once
        and (not stored or stored.offset < group.offset)
    ):
        cases = StateTopics.of(settings.group).cases
        raise damaged(cases, f"the group has read {name} up to offset {group.offset}, but that state is gone")

    if stored is None:
        offset = new_offset if group is None else group.offset
    elif group is not None and not group.ours and group.offset != stored.offset:
        problem = f"the group's offset for {name} was reset from {stored.offset} to {group.offset}"
        offset = depart(problem, group.offset, undo="set it back, or ")
    else:
        if group is None:
            log.warning(
                "the group has no offset for %s: going on from the stored one, %d", name, stored.offset
            )
        offset = stored.offset

    if offset < extent.start:
        return depart(f"offsets {offset} to {extent.start - 1} of {name} were deleted unread", extent.start)
    if offset > extent.end:
        return depart(f"{name} ends at offset {extent.end}, before the group's position {offset}", extent.end)
    return offset
