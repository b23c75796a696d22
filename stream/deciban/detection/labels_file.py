"""`--labels FILE`: a second file of labels as it was exported, in any order and under its own names."""

import itertools
import logging
from collections.abc import Iterator
from typing import Any

from deciban.detection import roles
from deciban.detection.outcomes import meaning
from deciban.detection.source import missing_field, read_sample
from deciban.errors import DecibanError
from deciban.events.labels import LabelReader
from deciban.events.sample import MOST
from deciban_connectors.contract import Record
from deciban_connectors.files.source import Source

log = logging.getLogger(__name__)

_SAMPLE_CELLS = 200_000


class LabelsFile:
    """`label` and `label_time` are what the user named; `time` is the name of the events' time."""

    def __init__(self, source: Source, label: str | None, label_time: str | None, time: str | None) -> None:
        self.sample, first, rest = read_sample(source, _SAMPLE_CELLS)
        self.records: Iterator[Record] = itertools.chain(first, rest)
        if not self.sample.columns:
            raise DecibanError(f"{source.name} has no labels to read")
        self.label = self._find_label(label)  # None: each record is a yes
        self.time = self._find_time(label_time, time)
        said = f"the label is {self.label!r}" if self.label else "there is no label, so each record is a yes"
        log.info("in %s %s%s", source.name, said, f", and its time is {self.time!r}" if self.time else "")

    def require_id(self, name: str | None) -> str:
        if name is None:
            raise DecibanError("--labels needs an id that names one event, and the events have none")
        if name not in self.sample.columns:
            names = ", ".join(map(repr, itertools.islice(self.sample.columns, 20)))
            raise DecibanError(
                f"{self.sample.name} has no {name!r}, which is the events' id: give its own id that name "
                f"(it has {names})"
            )
        return name

    def _find_label(self, given: str | None) -> str | None:
        columns, reader = self.sample.columns, LabelReader()
        if given is not None:
            if given not in columns:
                raise missing_field(self.sample, given, "--label")
            return given
        if found := roles.find_label(columns.values(), ""):
            return found.name
        for name, column in columns.items():  # to take its noes for yeses would be a silent misread
            if len(column.counts) == 2 and {meaning(reader, it) for it in column.counts} == {True, False}:
                raise DecibanError(
                    f"{name!r} in {self.sample.name} may be the label: name it with --label or, "
                    "if every record is a yes, add a label that says so"
                )
        return None

    def _find_time(self, given: str | None, of_events: str | None) -> str | None:
        columns = self.sample.columns
        if given is not None:
            if given not in columns:
                raise missing_field(self.sample, given, "--label-time")
            return given
        filled = [it for it in columns.values() if len(it.cells) >= MOST * len(self.sample.rows)]
        times = [column.name for column in filled if roles.is_time(column)]
        if len(times) > 1:  # one is likely to be the event's own
            raise DecibanError(
                f"{self.sample.name} has the times {', '.join(map(repr, times))}: "
                "name the one at which each label became known with --label-time"
            )
        return times[0] if times else of_events if of_events in columns else None

    def renamed(self, label: str, time: str | None, id_name: str) -> list[dict[str, Any]]:
        """The sample's labels, as if they had come among the events."""
        return [
            {
                id_name: row.get(id_name),
                label: row.get(self.label) if self.label else True,
                time or "": row.get(self.time or ""),
            }
            for row in self.sample.rows
        ]
