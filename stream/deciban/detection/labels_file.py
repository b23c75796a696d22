"""`--labels FILE`: a second file of labels as it was exported, in any order and under its own names."""

from collections.abc import Collection
from contextlib import ExitStack, closing

from msgspec.structs import replace

from deciban.config.schema import Config, Fields
from deciban.detection import roles
from deciban.detection.source import missing_field, nothing_to_read, read_sample, unknown_layout
from deciban.errors import DecibanError
from deciban.events import words
from deciban.events.labels import LabelReader
from deciban.events.sample import Column
from deciban.events.values import as_text
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.source import Source

_SAMPLE_CELLS = 200_000


def open_labels(
    path: str, config: Config, label: str | None, time: str | None, stack: ExitStack
) -> "LabelsFile":
    source = open_source(path, replace(unknown_layout(config, time), sole_column="id"))
    return LabelsFile(stack.enter_context(closing(source)), label, time, config.fields)


class LabelsFile:
    """`label` and `time` are what the command line names."""

    def __init__(self, source: Source, label: str | None, time: str | None, fields: Fields) -> None:
        self.parts = source.parts
        self.sample, self.records = read_sample(source, _SAMPLE_CELLS)
        columns = self.sample.columns
        if not columns:
            raise nothing_to_read(self.sample, self.records, "labels")
        for name, option in (label, "--label"), (time, "--label-time"):
            if name is not None and name not in columns:
                raise missing_field(self.sample, name, option)
        self.label = label or (
            fields.label if fields.label in columns else self._find_label(fields.ignore)
        )  # None: each record is a yes
        self._times = [time] if time else [name for name, column in columns.items() if column.is_time]
        self.time = self._times[0] if len(self._times) == 1 else None
        self.candidates = [name for name, it in columns.items() if name != self.label and self._may_name(it)]

    def settle_time(self, ids: Collection[str]) -> None:
        """A time that is part of the id is the event's."""
        times = [name for name in self._times if name not in ids]
        if len(times) > 1:  # one is likely to be the event's own
            raise DecibanError(
                f"{self.sample.name} has the times {', '.join(map(repr, times))}: "
                "name the one at which each label became known with --label-time"
            )
        self.time = times[0] if times else None

    def _find_label(self, ignored: Collection[str]) -> str | None:
        columns, reader = self.sample.columns, LabelReader(negative=words.NO)
        if found := roles.find_label(columns.values(), ""):
            return found.name
        for name, column in columns.items():  # to take its noes for yeses would be a silent misread
            meanings = {reader.meaning(it) for it in column.counts}
            is_doubtful = column.says(words.VERDICT) or (len(column.counts) == 2 and True in meanings)
            if is_doubtful and False in meanings and name not in ignored:
                raise DecibanError(
                    f"{name!r} in {self.sample.name} may be the label: name it with --label or, "
                    "if every record is a yes, list it under fields.ignore in a --config"
                )
        return None

    def _may_name(self, column: Column) -> bool:
        """Whether it may hold the events' ids. A list of yeses that counts up has only its own numbers."""
        if column.is_time or not (column.is_whole or column.mostly(str, int)) or column.says(words.QUANTITY):
            return False
        numbers = sorted(
            int(text) for it in column.counts if (text := as_text(it)).isdecimal() and len(text) < 20
        )
        counts_up = len(numbers) >= 10 and numbers[-1] - numbers[0] < len(numbers)
        is_alone = len(self.sample.columns) - len(self._times) == 1
        return 5 * len(column.counts) >= len(column.cells) and (is_alone or bool(self.label) or not counts_up)
