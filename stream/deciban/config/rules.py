"""The rules that span several keys."""

import ipaddress
import re
from collections.abc import Iterator
from itertools import combinations

from deciban.config.schema import DATE, ORDERS, TIME_UNITS, Config, Fields, Http, parts
from deciban_connectors.dates import is_pattern

MIN_TOKEN_LENGTH = 16
MAX_ENTITY_FIELDS = 16
LEAST_SHARE = 1e-4  # of a decision, whose window of events grows as its share shrinks
_BASE_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?/?", re.ASCII)
_TOPIC_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


def problems(config: Config, need_io: bool) -> Iterator[str]:
    if need_io:
        yield from _io_problems(config)
    yield from _field_problems(config.fields)
    if config.input.labels_id is not None and len(parts(config.input.labels_id)) != len(
        parts(config.fields.id)
    ):
        yield "input.labels_id must have as many parts as fields.id"
    yield from _label_problems(config)
    yield from _output_problems(config)
    if config.input.encoding is not None and not _is_encoding(config.input.encoding):
        yield "input.encoding must name a text encoding, such as utf-8, utf-16, cp1252 or shift_jis"
    if config.http:
        yield from _http_problems(config.http, config.input.http)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def _io_problems(config: Config) -> Iterator[str]:
    source, sink = config.input, config.output
    for name, section in ("input", source), ("output", sink):
        if section.topic is None and not section.file and not (section is source and source.http):
            yield f"{name} is required: set {name}.topic or {name}.file, or pass --{name}"
        if section.topic is not None and section.file is not None:
            yield f"{name} takes {name}.topic or {name}.file, not both"
    if source.http and config.http is None:
        yield "input.http needs an http section, such as `http: {port: 8080}`"
    if source.http and source.topic is None and sink.topic is not None:
        yield "beside output.topic, input.http needs input.topic too, whose partitions hold the cases"
    if source.http and source.topic is None and config.state.dir is None:
        yield "input.http needs state.dir, or a topic: an answer promises that its record is stored"
    if (source.topic is None) != (sink.topic is None):
        yield "input and output must both be topics or both be files"
    if source.topic is not None:
        yield from _kafka_problems(config)
    elif source.labels_topic is not None:
        yield "input.labels_topic needs input.topic; beside input.file, use input.labels_file"
    elif sink.weights_topic is not None:
        yield "output.weights_topic needs output.topic; `deciban inspect` prints the weights of a file run"
    elif source.schema_registry is not None:
        yield "input.schema_registry needs input.topic"
    elif source.labels_file is not None and not source.file:
        yield "input.labels_file needs input.file; with input.http alone, post the labels too"
    elif source.file and source.labels_file == source.file:
        yield "input.labels_file must differ from input.file; leave it out if that holds the labels too"


def _kafka_problems(config: Config) -> Iterator[str]:
    if config.kafka is None:
        yield "kafka.bootstrap_servers is required with input.topic"
    if config.input.labels_file is not None:
        yield "input.labels_file needs input.file; beside input.topic, use input.labels_topic"
    if config.input.labels_time is not None and config.input.labels_topic is None:
        yield "input.labels_time needs input.labels_topic; among the events, a label's time is fields.time"
    if config.input.labels_id is not None and config.input.labels_topic is None:
        yield "input.labels_id needs input.labels_topic; among the events, a label's id is fields.id"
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
    readings = {key: set(getattr(fields, key)) for key in ("categorical", "times", "text", "numbers")}
    for one, other in combinations(readings, 2):
        for name in sorted(readings[one] & readings[other]):
            yield f"fields.{one} and fields.{other} both list {name}, which can be read in only one way"
    for key in "times", "numbers":
        for name in sorted(readings[key] & set(fields.private)):
            yield f"fields.private and fields.{key} both list {name}, but a private value is only a hash"
    if fields.value in fields.private:
        yield f"fields.private lists fields.value, {fields.value}, but a private value is only a hash"
    if len(fields.entities) > MAX_ENTITY_FIELDS:
        yield f"fields.entities may list at most {MAX_ENTITY_FIELDS} fields"
    for key in "entities", "times", "text", "numbers":
        if fields.label in getattr(fields, key):
            yield f"fields.{key} must not list fields.label, which would give the answer away"
    for key in "due", "weight", "value":
        if getattr(fields, key) in (fields.label, *parts(fields.id)):
            yield f"fields.{key} must differ from fields.label and fields.id"
    if fields.id_from_key and len(parts(fields.id)) > 1:
        yield "fields.id_from_key takes the whole key as the id, so fields.id cannot have parts"
    named = (*TIME_UNITS, *ORDERS, DATE)
    for name, form in fields.time_formats.items():
        if form not in named and not is_pattern(form):
            yield f"fields.time_formats.{name} must be a pattern such as %Y%m%d, or one of {', '.join(named)}"


def _label_problems(config: Config) -> Iterator[str]:
    meanings = {
        "fields.positive": config.fields.positive,
        "fields.negative": config.fields.negative,
        "labels.void": config.labels.void,
    }
    words = {key: {str(value).lower() for value in values} for key, values in meanings.items()}
    for one, other in combinations(words, 2):
        if words[one] & words[other]:
            yield f"{one} and {other} must have no value in common"


def _output_problems(config: Config) -> Iterator[str]:
    decisions = config.decisions
    if not config.output.kinds:
        yield "output.kinds must list at least one kind, or be left out"
    for name, decision in decisions.items():
        if decision.kind not in ("at", "share", "expected_value"):
            yield f"output.decisions.{name} needs one of at, share and expected_value, and only one"
        if decision.share is not None and decision.share < LEAST_SHARE:
            yield f"output.decisions.{name}.share must be at least {LEAST_SHARE:.2%}"
        if decision.expected_value is not None and config.fields.value is None:
            yield f"output.decisions.{name}.expected_value needs fields.value: what is at stake"
    for (one, first), (other, second) in combinations(decisions.items(), 2):
        if (first.kind, first.strictness) == (second.kind, second.strictness):
            same = "probability" if first.kind == "at" else first.kind
            yield f"output.decisions gives {one} and {other} the same {same}"


def _http_problems(http: Http, writes: bool) -> Iterator[str]:
    if writes and http.write_token is None and (http.token is not None or not is_loopback(http.host)):
        yield "input.http needs http.write_token where http.token is set, or http.host is not loopback"
    if http.token is None and not is_loopback(http.host) and not http.allow_unauthenticated:
        yield "http.host is not loopback, so set http.token, or waive it with http.allow_unauthenticated"
    for key, token in ("token", http.token), ("write_token", http.write_token):
        if token is not None and (len(token) < MIN_TOKEN_LENGTH or not re.fullmatch(r"[!-~]+", token)):
            yield f"http.{key} must be at least {MIN_TOKEN_LENGTH} ASCII characters, with no spaces"
    if http.write_token is not None and http.write_token == http.token:
        yield "http.write_token must differ from http.token, or whoever reads the page could post labels"
    if http.advertise is not None and not _BASE_URL.fullmatch(http.advertise):
        yield "http.advertise must be a URL with no path, such as http://worker-1:8080"
