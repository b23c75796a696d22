"""The config for one evaluation: the user's, completed from the start of the file."""

import logging
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from deciban.config.schema import Config, Fields, Input, State
from deciban.daemon.connect import file_layout
from deciban.detection.detect import Detected, Given, detect
from deciban.detection.features import decimal_mark, disguised_numbers
from deciban.detection.labels_file import LabelsFile
from deciban.detection.source import missing_field
from deciban.errors import DecibanError
from deciban.evaluation.label_values import complete_meanings
from deciban.events.rejects import brief
from deciban.events.sample import Sample
from deciban_connectors.files.source import Layout

log = logging.getLogger(__name__)

_NO_WINDOW = 1000 * 365 * 86400.0


class Plan(Struct, frozen=True):
    config: Config
    has_config: bool = True  # without one, a label counts however late it is, and disguised numbers are read
    label: str | None = None  # as the command line names it
    label_time: str | None = None
    labels_file: str | None = None
    infer_negative: bool = False  # the command line named the yes, and nothing names the no
    saves: bool = False

    @property
    def row_label_time(self) -> str | None:
        """The label's time, where it is in the event's own row."""
        return None if self.labels_file else self.label_time

    def for_sample(self, sample: Sample) -> "Plan":
        """A config's file of labels is for the events that bring none."""
        source = self.config.input
        file = self.labels_file or (None if sample.has(self.config.fields.label) else source.labels_file)
        return (
            replace(self, labels_file=file, label_time=self.label_time or source.labels_time)
            if file
            else self
        )

    def layout(self) -> Layout:
        layout = file_layout(self.config)
        if self.labels_file and not self.has_config:
            return replace(layout, find_times=True)
        if (name := self.row_label_time) is None:
            return layout
        return replace(layout, names=(*layout.names, name), other_times=(*layout.other_times, name))

    def detect(self, sample: Sample, labels: LabelsFile | None) -> Detected | None:
        """What `init` would find. Its doubts do not stop a run that needs none of it."""
        if self.has_config or not sample.columns:
            return None
        try:
            return detect(
                sample, Given(self.config.fields, self.config.fields.label, self.row_label_time, labels)
            )
        except DecibanError:
            if labels:
                raise
            return None

    def complete(self, sample: Sample, labels_file: LabelsFile | None, found: Detected | None) -> Config:
        config, labels = self.config, self.config.labels
        fields, decimal = replace(config.fields, id_from_key=False), config.input.decimal
        if found:
            fields = _with_keys(fields, sample, found, joins=labels_file is not None)
        if labels_file:
            fields = replace(fields, label=labels_file.label or fields.label)
            labels_file.require_id(fields.id if fields.id in sample.columns else None)
        else:
            self._require_columns(sample, fields)
        if not self.has_config:
            fields, decimal = self._with_numbers(fields, sample)
            if found and labels_file and labels_file.time and found.silence_is_no:
                log.info("only yeses are listed, so silence is a no, after a window that fits their delays")
                labels = replace(labels, on_expiry="negative", window=found.window)
            elif self.label_time or labels_file:
                labels = replace(labels, window=_NO_WINDOW)
        fields = complete_meanings(
            labels_file.sample if labels_file else sample, fields, labels, self.infer_negative
        )
        # Nothing is stored, and the model starts empty: state.initial_model may be what this run will save.
        return replace(
            config,
            input=Input(
                decimal=decimal, labels_time=config.input.labels_time, encoding=config.input.encoding
            ),
            state=State(),
            fields=fields,
            labels=labels,
        )

    def _require_columns(self, sample: Sample, fields: Fields) -> None:
        """In JSON the labels may begin after the sample."""
        needed = {fields.label: "--label"} if sample.header else {}
        if self.label_time is not None:
            if self.label_time in (fields.label, fields.id):
                raise DecibanError(f"--label-time must name the label's time, not {self.label_time!r}")
            needed |= {self.label_time: "--label-time", fields.time: "fields.time in a --config"}
        for name, option in needed.items():
            if sample.names and not sample.has(name):
                raise missing_field(sample, name, option)

    def _with_numbers(self, fields: Fields, sample: Sample) -> tuple[Fields, Literal[".", ","] | None]:
        disguised = disguised_numbers(sample, replace(fields, ignore=(self.row_label_time or "",)))
        decimal = self.config.input.decimal or decimal_mark(disguised)
        numbers = tuple(name for name, found in disguised.items() if decimal or not found.ambiguous)
        for name in numbers:
            example = brief(disguised[name].example)
            log.info("%s holds numbers in disguise, such as %s, and is read as numbers", brief(name), example)
        return replace(fields, numbers=numbers), decimal


def _with_keys(fields: Fields, sample: Sample, found: Detected, *, joins: bool) -> Fields:
    """The usual names hold, except where nothing could be scored or joined by them."""
    if sample.prefix.startswith("payload."):  # beside it is Connect's schema
        fields = replace(fields, features=sample.prefix.removesuffix("."))
    elif not joins:
        return fields
    return replace(fields, id=found.keys.id or fields.id, time=found.keys.time or fields.time)
