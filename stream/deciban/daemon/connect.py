"""The connector that a config asks for."""

from deciban.config.schema import Config
from deciban.scoring.limits import MAX_RECORD_BYTES
from deciban.scoring.paths import both_spellings
from deciban_connectors.contract import Connector
from deciban_connectors.files.connector import FileConnector
from deciban_connectors.files.source import Layout
from deciban_connectors.kafka.settings import Topics


def build_connector(config: Config) -> Connector:
    if config.input.topic:
        from deciban_connectors.kafka.connector import KafkaConnector

        assert config.kafka
        return KafkaConnector(config.kafka, kafka_topics(config))
    assert config.input.file and config.output.file
    return FileConnector(
        config.input.file,
        config.output.file,
        rejects=config.output.rejects,
        state_dir=config.state.dir,
        layout=file_layout(config),
    )


def kafka_topics(config: Config) -> Topics:
    assert config.input.topic and config.output.topic
    return Topics(
        events=config.input.topic,
        labels=config.input.labels_topic,
        start=config.input.start,
        scores=config.output.topic,
        rejects=config.output.rejects,
        weights=config.output.weights_topic,
    )


def file_layout(config: Config) -> Layout:
    fields = config.fields
    features = (fields.features,) if isinstance(fields.features, str) else fields.features or ()
    text = (fields.id, *fields.categorical, *fields.private, *fields.ignore)
    return Layout(
        max_record_bytes=MAX_RECORD_BYTES,
        decimal=config.input.decimal,
        label=fields.label,
        names=(*text, fields.time, fields.label, *features),
        text=tuple(both_spellings(text, fields)),
        times=(fields.time,),
    )
