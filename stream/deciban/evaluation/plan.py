"""The config for one evaluation: the user's, completed from the start of the file."""

import logging
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from deciban.config.schema import Config, State, parts
from deciban.daemon.connect import file_layout
from deciban.detection.delays import silence_is_no
from deciban.detection.detect import detect
from deciban.detection.features import decimal_mark, disguised_numbers
from deciban.detection.keys import Keys, find_keys, given_keys
from deciban.detection.labels_file import LabelsFile
from deciban.detection.outcomes import Outcomes, guess_meanings
from deciban.detection.proposal import Proposal
from deciban.detection.source import missing_field, unknown_layout
from deciban.evaluation.label_values import complete_meanings
from deciban.events.rejects import brief
from deciban.events.sample import Column, Sample
from deciban.events.time_guess import seconds_of
from deciban.events.times import slack_of
from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.header import loosely

log = logging.getLogger(__name__)

_NO_WINDOW = 1000 * 365 * 86400.0


class Settled(NamedTuple):
    outcomes: Outcomes  # of the sample, with the keys and the config
    proposal: Proposal | None  # of `init`, if there was no config
    in_rows: bool  # whether labels come with their events
    no_is_silent: bool  # whether a row with no label is a no at once
    warnings: list[str]


class Plan(Struct, frozen=True):
    config: Config
    has_config: bool = True
    label: str | None = None  # as the command line names it
    label_time: str | None = None
    labels_file: str | None = None
    infer_negative: bool = False  # the command line named the yes, and nothing names the no
    saves: bool = False
    against: str | None = None
    budgets: tuple[float, ...] = ()
    precisions: tuple[float, ...] = ()

    @property
    def row_label_time(self) -> str | None:
        """The label's time, where it is in the event's own row."""
        return None if self.labels_file else self.label_time

    def for_sample(self, sample: Sample) -> "Plan":
        """With names as the table spells them. A config's file of labels is for events that bring none."""
        source, spellings = self.config.input, {loosely(name): name for name in sample.header or ()}
        file = self.labels_file or (None if sample.has(self.config.fields.label) else source.labels_file)
        label_time, against = (
            it if it is None or sample.has(it) else spellings.get(loosely(it), it)
            for it in (self.label_time, self.against)
        )
        label_time = (self.label_time or source.labels_time) if file else label_time
        return replace(self, labels_file=file, label_time=label_time, against=against)

    def layout(self) -> Layout:
        named = parts(self.row_label_time)
        layout = (
            file_layout(self.config) if self.has_config else unknown_layout(self.config, self.row_label_time)
        )
        names = (*layout.names, *named, *parts(self.against))
        return replace(layout, names=names, other_times=(*layout.other_times, *named))

    def settle(self, sample: Sample, file: LabelsFile | None) -> Settled:
        given, label_time, proposal, found = self.config, self.row_label_time, None, None
        for name, option in (
            (None if file or not sample.header else given.fields.label, "--label"),
            (self.against, "--against"),
        ):
            if name and sample.names and not (sample.has(name) or sample.has(sample.prefix + name)):
                raise missing_field(sample, name, option)
        if not self.has_config and sample.columns:
            given, proposal, found = self._found(sample, file)
        keys = given_keys(sample, given, label_time, file)
        config, of_labels = keys.config, file.sample if file else sample
        told = self.config.fields.time_formats
        formats = {
            name: form
            for name, form in config.fields.time_formats.items()
            if name in told
            or name in parts(config.fields.time)[1:]
            or any(_matters(it.columns.get(name), form) for it in (sample, of_labels))
        }
        # Nothing is stored, and the model starts empty: state.initial_model may be what this run will save.
        fields = replace(
            complete_meanings(of_labels, config, self.infer_negative),
            id_from_key=False,
            time_formats=formats,
            ignore=tuple(dict.fromkeys([*config.fields.ignore, *parts(label_time), *parts(self.against)])),
        )
        source = replace(
            config.input, start="earliest", file=None, labels_file=None, topic=None, labels_topic=None
        )
        config = replace(config, input=source, state=State(), fields=fields)
        keys = Keys(config, keys.time, label_time, file)
        outcomes = found.under(keys, sample) if found else Outcomes(keys, sample)
        in_rows = bool(label_time or file or outcomes.are_in_rows or (sample.header and not outcomes.values))
        meanings = set(guess_meanings(outcomes.values, fields).values())
        only_yeses = config.labels.filled or (meanings == {True} and not self.has_config)
        assumed = {
            f"{name!r} is read as {form!r}": "fields.time_formats"
            for name, form in formats.items()
            if name not in told
        }
        if config.labels.filled and not self.config.labels.filled:
            assumed[f"any value of {fields.label!r} is read as a yes"] = "labels.filled"
        for what in () if self.has_config else assumed:
            log.info("%s", what)
        warnings = [
            f"{what}: a daemon must be told so in {key}" for what, key in assumed.items() if self.has_config
        ]
        return Settled(outcomes, proposal, in_rows, only_yeses and in_rows and not label_time, warnings)

    def _found(self, sample: Sample, file: LabelsFile | None) -> tuple[Config, Proposal, Outcomes]:
        """What `init` finds of how to read the file, and none of what it finds to derive."""
        keys = find_keys(sample, self.config, self.row_label_time, file)
        outcomes, found, labels = Outcomes(keys, sample), keys.config.fields, self.config.labels
        proposal, in_connect = detect(sample, outcomes), sample.prefix.startswith("payload.")
        needs_id = file or in_connect or not outcomes.are_in_rows
        fields = replace(
            self.config.fields,
            id=found.id if needs_id and found.id else self.config.fields.id,
            time=found.time,
            time_formats={name: it for name, it in found.time_formats.items() if name in parts(found.time)},
            weight=found.weight,
            features=found.features if in_connect else None,  # beside it is Connect's schema
        )
        disguised = disguised_numbers(sample, replace(fields, ignore=parts(self.row_label_time)))
        decimal = self.config.input.decimal or decimal_mark(disguised)
        numbers = tuple(name for name, it in disguised.items() if decimal or not it.ambiguous)
        for name in numbers:
            example = brief(disguised[name].example)
            log.info("%s holds numbers in disguise, such as %s, and is read as numbers", brief(name), example)
        is_late = file.time if file else self.label_time or (outcomes.values and not outcomes.are_in_rows)
        if is_late and silence_is_no(outcomes, guess_meanings(outcomes.values, found)):
            log.info("only yeses are reported, so silence is a no, after a window that fits their delays")
            labels = replace(labels, on_expiry="negative", window=proposal.window)
        elif self.label_time or file:
            labels = replace(labels, window=_NO_WINDOW)
        source = replace(self.config.input, decimal=decimal, labels_id=keys.config.input.labels_id)
        fields = replace(fields, numbers=numbers)
        return replace(self.config, input=source, fields=fields, labels=labels), proposal, outcomes


def _matters(column: Column | None, form: str) -> bool:
    """Whether a format reads any of its values otherwise than a daemon would with none."""

    def latest(value: object, form: str) -> float:
        return (seconds := seconds_of(value, form) or 0.0) + slack_of(value, form, seconds)

    return column is not None and any(abs(latest(it, form) - latest(it, "")) > 0.01 for it in column.counts)
