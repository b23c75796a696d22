"""The rules that span several keys."""

import ipaddress
import re
from collections.abc import Iterator

from deciban.config.schema import Config, Fields, Http

MIN_TOKEN_LENGTH = 16
_TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


def problems(config: Config, need_io: bool) -> Iterator[str]:
    if need_io:
        yield from _io_problems(config)
    yield from _field_problems(config.fields)
    if config.http:
        yield from _http_problems(config.http)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _io_problems(config: Config) -> Iterator[str]:
    source, sink = config.input, config.output
    for name, section in ("input", source), ("output", sink):
        if section.topic is None and section.file is None:
            yield f"{name} is required: set {name}.topic or {name}.file, or pass --{name}"
        if section.topic is not None and section.file is not None:
            yield f"{name} takes {name}.topic or {name}.file, not both"
    if (source.topic is None) != (sink.topic is None):
        yield "input and output must both be topics or both be files"
    if source.topic is not None:
        yield from _kafka_problems(config)
    elif source.labels_topic is not None:
        yield "input.labels_topic needs input.topic; in a file, labels are lines among the events"
    elif sink.weights_topic is not None:
        yield "output.weights_topic needs output.topic; `deciban inspect` prints the weights of a file run"


def _kafka_problems(config: Config) -> Iterator[str]:
    if config.kafka is None:
        yield "kafka.bootstrap_servers is required with input.topic"
    if config.state.dir is not None:
        yield "state.dir (--state) is for file runs; with input.topic the state is kept in Kafka"
    topics = {
        "input.topic": config.input.topic,
        "input.labels_topic": config.input.labels_topic,
        "output.topic": config.output.topic,
        "output.rejects": config.output.rejects,
        "output.weights_topic": config.output.weights_topic,
    }
    used_by: dict[str, str] = {}
    for key, topic in topics.items():
        if topic is None:
            continue
        if not _TOPIC_NAME.fullmatch(topic):
            yield f"{key} must be one topic name: up to 249 letters, digits, dots, dashes and underscores"
        if used_by.setdefault(topic, key) != key:
            yield f"{key} must differ from {used_by[topic]}"


def _field_problems(fields: Fields) -> Iterator[str]:
    if fields.private and fields.private_key is None:
        yield 'fields.private needs fields.private_key, a secret such as "${DECIBAN_PRIVATE_KEY}"'
    if isinstance(fields.features, str) and "," in fields.features:
        yield "fields.features holds a comma: write a list of fields as [a, b]"
    if isinstance(fields.features, tuple) and fields.label in fields.features:
        yield "fields.features must not list fields.label, which would give the answer away"
    if fields.features == ():
        yield "fields.features must list at least one field, or be left out"
    if {str(value).lower() for value in fields.positive} & {str(value).lower() for value in fields.negative}:
        yield "fields.positive and fields.negative must have no value in common"


def _http_problems(http: Http) -> Iterator[str]:
    if http.token is None:
        if not is_loopback(http.host) and not http.allow_unauthenticated:
            yield "http.host is not loopback, so set http.token, or waive it with http.allow_unauthenticated"
    elif len(http.token) < MIN_TOKEN_LENGTH or not re.fullmatch(r"[!-~]+", http.token):
        yield f"http.token must be at least {MIN_TOKEN_LENGTH} ASCII characters, with no spaces"
