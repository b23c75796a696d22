"""The connector that a config asks for, and its stored state from outside."""

from collections.abc import Callable
from typing import Any, TypeVar

from deciban.config.schema import DATE, TIME_UNITS, Config, parts
from deciban.errors import DecibanError
from deciban.events.limits import MAX_RECORD_BYTES
from deciban.events.paths import both_spellings
from deciban.events.times import formats_of
from deciban.names import EVENTS, LABELS, REJECTS, SCORES, WEIGHTS
from deciban_connectors.contract import Application, Connector, Rewritten
from deciban_connectors.files import connector as files
from deciban_connectors.files.source import Layout
from deciban_connectors.settings import Topics

Place = TypeVar("Place")


def build_connector(config: Config) -> Connector:
    if config.input.topic:
        from deciban_connectors.kafka.connector import KafkaConnector

        assert config.kafka
        return KafkaConnector(config.kafka, kafka_topics(config), config.state.dir)
    return files.FileConnector(
        _given({EVENTS: config.input.file, LABELS: config.input.labels_file}),
        {SCORES: config.output.file, REJECTS: config.output.rejects},
        state_dir=config.state.dir,
        layout=file_layout(config),
        unsorted=(LABELS,),
    )


def read_state(config: Config, application: Application) -> dict[str, Any]:
    """Load every store, and say how far the input was read. Disturbs no running daemon."""
    if config.input.topic:
        from deciban_connectors.kafka import offline as kafka

        assert config.kafka
        return {"offsets": kafka.read_state(config.kafka, application, config.state.dir)}
    return files.read_state(_state_dir(config), application)


def rewrite_state(
    config: Config,
    application: Application,
    change: Callable[[], None],
    conclude: Callable[[], None] = lambda: None,
) -> Rewritten:
    """Load every store of a stopped daemon, call `change`, and store the result atomically.

    What `conclude` does to the model is stored no sooner than the old state is erased.
    """
    if config.input.topic:
        from deciban_connectors.kafka import offline as kafka

        assert config.kafka
        topics = kafka_topics(config)
        return kafka.rewrite_state(config.kafka, topics, application, change, config.state.dir, conclude)

    def whole_change() -> None:
        change()
        conclude()

    return files.rewrite_state(_state_dir(config), application, whole_change)


def kafka_topics(config: Config) -> Topics:
    output = config.output
    return Topics(
        inputs=_given({EVENTS: config.input.topic, LABELS: config.input.labels_topic}),
        outputs=_given({SCORES: output.topic, REJECTS: output.rejects, WEIGHTS: output.weights_topic}),
        compacted=(WEIGHTS,),
        start=config.input.start,
    )


def file_layout(config: Config) -> Layout:
    fields, source, formats = config.fields, config.input, formats_of(config.fields)
    ids = (*parts(fields.id), *parts(source.labels_id))
    text = (*ids, *fields.categorical, *fields.private, *fields.ignore, *fields.entities, *fields.text)
    counted = {name for name, form in formats.items() if form in TIME_UNITS}
    spelled = {name for name, form in formats.items() if form != DATE} - counted
    numbers = (*fields.numbers, *parts(fields.weight), *counted)
    own = parts(fields.time)
    times = (*(own if len(own) == 1 else ()), *parts(source.labels_time))
    other_times = (*own, *fields.times, *parts(fields.due))
    named = (
        *fields.missing,
        *config.output.copy,
        fields.label,
        *parts(fields.features),
        *parts(fields.value),
    )
    return Layout(
        max_record_bytes=MAX_RECORD_BYTES,
        encoding=source.encoding,
        decimal=source.decimal,
        label=fields.label,
        label_is_implied=config.labels.implied,
        names=(*text, *numbers, *times, *other_times, *named),
        text=tuple(both_spellings(text, fields) - {fields.weight}),
        numbers=tuple(both_spellings(numbers, fields)),
        times=times,
        other_times=tuple(both_spellings(other_times, fields)),
        own_times=tuple(spelled),
    )


def _given(places: dict[str, Place | None]) -> dict[str, Place]:
    return {name: place for name, place in places.items() if place}


def _state_dir(config: Config) -> str:
    if config.state.dir is None:
        raise DecibanError("this config keeps no state: set state.dir")
    return config.state.dir
