"""`--labels FILE`: a second file of labels as it was exported, in any order and under its own names."""

from collections.abc import Collection
from contextlib import ExitStack, closing

from msgspec.structs import replace

from deciban.config.schema import Config, Fields
from deciban.detection import roles
from deciban.detection.source import missing_field, nothing_to_read, read_sample, unknown_layout
from deciban.errors import DecibanError
from deciban.events import words
from deciban.events.labels import LabelReader, acquits
from deciban.events.sample import Column
from deciban.events.time_guess import guess_format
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
        for name, column in columns.items():  # its one kind of time is likely to be a date
            form = fields.time_formats.get(name) or (
                (name == time or column.says(words.TIME)) and guess_format(["date"], column.tried)
            )
            if form and not column.is_time:
                column.read_as(form)
        label = label or (fields.label if fields.label in columns else None)
        self.label = label or self._find_label(fields.ignore, time)  # None: each record is a yes
        self._times = [time] if time else [name for name, column in columns.items() if column.is_time]
        self.time = self._times[0] if len(self._times) == 1 else None
        self.candidates = [name for name, it in columns.items() if name != self.label and _may_be_ids(it)]

    def settle_time(self, ids: Collection[str]) -> None:
        """A time that is part of the id is the event's."""
        times = [name for name in self._times if name not in ids]
        if len(times) > 1:  # one is likely to be the event's own
            raise DecibanError(
                f"{self.sample.name} has the times {', '.join(map(repr, times))}: "
                "name the one at which each label became known with --label-time"
            )
        self.time = times[0] if times else None

    def _find_label(self, ignored: Collection[str], time: str | None) -> str | None:
        """To take a list's noes for yeses would be a silent misread."""
        columns, reader = self.sample.columns, LabelReader(negative=words.NO)
        if found := roles.find_label(columns.values(), ""):
            return found.name
        for name, column in columns.items():
            meanings = {reader.meaning(it) for it in column.counts}
            is_verdict = column.says(words.VERDICT) or (len(column.counts) == 2 and True in meanings)
            is_sparse = name != time and column.is_time and 2 * len(column.seconds) < len(self.sample.rows)
            says_no = (is_verdict and False in meanings) or any(map(acquits, column.counts))
            if (
                says_no or (is_sparse and sum(it.is_time for it in columns.values()) == 1)
            ) and name not in ignored:
                raise DecibanError(
                    f"{name!r} in {self.sample.name} may be the label: name it with --label or, "
                    "if every record is a yes, list it under fields.ignore in a --config"
                )
        return None


def _may_be_ids(column: Column) -> bool:
    is_name = (column.is_whole or column.mostly(str, int)) and not column.says(words.QUANTITY)
    return is_name and not column.is_time and 5 * len(column.counts) >= len(column.cells)
