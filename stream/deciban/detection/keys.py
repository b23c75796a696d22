"""The fields of a sample that are no features, and how the sample is to be read."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from deciban.config.schema import Config, Names, parts
from deciban.detection import roles, times
from deciban.detection.join import Join, find_join
from deciban.detection.labels_file import LabelsFile
from deciban.detection.source import missing_field
from deciban.detection.times import Time
from deciban.errors import DecibanError
from deciban.events import words
from deciban.events.envelopes import SNAPSHOT
from deciban.events.sample import MOST, Column, Sample, columns_of, flatten
from deciban.events.times import TimeReader, formats_of


class Keys(NamedTuple):
    """`config` has what was found for the keys of `fields`, `input` and `labels` that say how to read."""

    config: Config
    time: Time | None
    label_time: str | None  # in the event's own row
    file: LabelsFile | None = None

    @property
    def names(self) -> set[str]:
        fields = self.config.fields
        return {
            *parts(fields.id),
            *parts(fields.time),
            fields.label,
            *parts(fields.weight),
            *parts(self.label_time),
        }

    @property
    def known(self) -> Column | None:
        """The labels' time, with its own format, though the events' may have its name."""
        return self.file.sample.columns.get(self.file.time or "") if self.file else None

    def label_clock(self) -> TimeReader:
        if self.known:
            return TimeReader((self.known.name,), {self.known.name: self.known.format or ""})
        return TimeReader(parts(self.label_time), formats_of(self.config.fields))

    @property
    def join(self) -> Join:
        own = parts(self.config.fields.id)
        return Join(own, parts(self.config.input.labels_id) or own)


def find_label(
    sample: Sample, later: Iterator[dict[str, Any]], given: str | None
) -> tuple[str | None, Iterator[dict[str, Any]]]:
    """Its name, and the later records from the first that has one: labels may begin after the sample."""
    if name := _label_among(sample, sample.columns, given):
        return name, later
    for record in later:
        new = {name: value for name, value in flatten(record).items() if name not in sample.columns}
        if new and (name := _label_among(sample, columns_of([new]), given)):
            return name, itertools.chain([record], later)
    if given is not None:
        raise missing_field(sample, given, "--label")
    return None, later


def find_keys(sample: Sample, flags: Config, label_time: str | None, file: LabelsFile | None) -> Keys:
    """`flags` name the label, and may say which of its values is the yes."""
    envelope, columns, label = sample.envelope, sample.columns, flags.fields.label
    if label_time is not None and (label_time := _as_named(sample, columns, given := label_time)) is None:
        raise missing_field(sample, given, "--label-time")
    own = [it for name, it in columns.items() if envelope is None or name.startswith(sample.prefix)]
    time = _find_time(sample, [it for it in own if it.name not in (label, label_time)])
    if time is None and label_time is not None:
        raise DecibanError(f"--label-time needs the event's own time too, and {sample.name} has none")
    if time is not None:
        times.read_beside(time, columns.values(), label_time)
    times.read_as_named(columns.get(label_time or ""))
    if label_time is not None and not columns[label_time].is_time:
        raise DecibanError(f"--label-time must name a field of times, and {label_time!r} holds none")
    if time is not None and label_time is None and not (file or sample.has_updates):
        others = [it for it in own if it.name not in time.formats]
        label_time = _name(times.find_label_time(others, time.seconds, label))
    # With a file of labels, the join chooses the id.
    ids = () if file else roles.find_ids(own, sample.rows, label, updates=sample.has_updates)
    found_id = next(iter(ids), None)
    fields = replace(
        flags.fields,
        id=() if file else _name(found_id or columns.get((envelope and envelope.id) or "")) or (),
        time=_one_or_several(tuple(time.formats)) if time else (),
        weight=_name(
            roles.find_weight([*own, *(file.sample.columns.values() if file else ())], columns.get(label))
        ),
        features=envelope.features if envelope else None,
    )
    dated = [it.name for it in own if it.is_time and it.name != label]
    return complete_keys(sample, Keys(replace(flags, fields=fields), time, label_time, file), dated)


def given_keys(sample: Sample, config: Config, label_time: str | None, file: LabelsFile | None) -> Keys:
    """A config's own. Only what it leaves open is found: how times are written, and how the labels join."""
    fields, columns = config.fields, sample.columns
    time = times.read_time_in(parts(fields.time), fields.time_formats, sample)
    for name, option in (
        (label_time, "--label-time"),
        (label_time and parts(fields.time or "time")[0], "fields.time"),
    ):
        if name and sample.names and not sample.has(name):
            raise missing_field(sample, name, option)
    if time is not None:
        times.read_beside(time, columns.values(), label_time)
    if file and not all(name in columns for name in parts(fields.id)):
        config = replace(config, fields=replace(fields, id=()))
    others = [it for name in (*fields.times, *parts(fields.due)) for it in (name, sample.prefix + name)]
    return complete_keys(sample, Keys(config, time, label_time, file), others)


def complete_keys(sample: Sample, keys: Keys, other_times: list[str]) -> Keys:
    """With the join, the format and the placeholders of each time, and what a filled label means."""
    config, time, label_time, file = keys
    fields, source, labels = config.fields, config.input, config.labels
    formats, missing = dict(time.formats if time else {}), {}
    for column in map(sample.columns.get, other_times):
        if column and column.is_time and column.name not in formats:
            formats[column.name] = column.format or ""
            missing[column.name] = times.unset(column, is_of_labels=False)
    if file:
        given = Join(parts(fields.id), parts(source.labels_id))
        join = find_join(sample, time.seconds if time else {}, file, given)
        file.settle_time(join.labels)
        fields = replace(fields, id=_one_or_several(join.events), label=file.label or fields.label)
        source = replace(
            source,
            labels_id=None if join.labels == join.events else _one_or_several(join.labels),
            labels_time=None if file.time == fields.time else file.time,
        )
        labels = replace(
            labels, implied=file.label is None or (labels.implied and file.label == config.fields.label)
        )
    of_labels = file.sample if file else sample
    if column := of_labels.columns.get((file.time if file else label_time) or ""):
        if file and time and time.is_counted and not column.is_time:
            column.read_as(*time.formats.values())
        times.read_as_named(column)
        form, is_shared = times.label_format(column, time, in_row=not file), column.name in parts(fields.time)
        if not (is_shared and column.is_time):
            form = fields.time_formats.get(column.name, form)
        column.read_as(form)
        formats[column.name] = times.shared_format(formats.get(column.name, ""), form) if is_shared else form
        missing[column.name] = [] if is_shared else times.unset(column, is_of_labels=True)
    label = of_labels.columns.get(fields.label)
    if label and not fields.positive and roles.is_filled(label, len(of_labels.rows)):
        labels = replace(labels, filled=True, implied=False)
        missing[label.name] = times.unset(label, is_of_labels=label.is_time)
    fields = replace(
        fields,
        time_formats={name: it for name, it in formats.items() if it and name not in formats_of(fields)}
        | fields.time_formats,
        missing={name: tuple(it) for name, it in missing.items() if it} | fields.missing,
    )
    return keys._replace(config=replace(config, fields=fields, input=source, labels=labels))


def _find_time(sample: Sample, columns: list[Column]) -> Time | None:
    time, envelope = times.find_time(columns, sample.rows), sample.envelope
    if envelope is None or envelope.time not in sample.columns:
        return time
    # A row may have any dates, but the envelope of a snapshot's row says only when that was read.
    is_named = time is not None and Column(next(iter(time.formats))).says(words.EVENT_TIME)
    is_doubtful = sample.has_updates and not (is_named or SNAPSHOT in sample.changes)
    if is_doubtful or time is None or len(time.seconds) < MOST * len(sample.rows):
        return times.time_of(sample.columns[envelope.time])
    return time


def _label_among(sample: Sample, columns: dict[str, Column], given: str | None) -> str | None:
    if given is None:
        return _name(roles.find_label(columns.values(), sample.prefix))
    return _as_named(sample, columns, given)


def _as_named(sample: Sample, columns: dict[str, Column], given: str) -> str | None:
    """The user may leave out the path of the envelope, and the type's name that Avro's JSON adds."""
    for name in given, sample.prefix + given:
        inside = [other for other in columns if other.startswith(name + ".")]
        if name in columns or len(inside) == 1:
            return name if name in columns else inside[0]
    return None


def _one_or_several(names: tuple[str, ...]) -> Names:
    return names[0] if len(names) == 1 else names


def _name(column: Column | None) -> str | None:
    return None if column is None else column.name
