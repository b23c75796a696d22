"""Reading a config, and laying the command line over it, or it over a model file's."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec import structs

from deciban.config.convert import NULLS, convert
from deciban.config.document import ConfigError, Node, as_node, read_document
from deciban.config.rules import problems
from deciban.config.schema import Config
from deciban.config.scoring_keys import IO_KEYS, Keys

log = logging.getLogger(__name__)

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None  # a YAML file, or the same as a dict


def load_config(
    source: ConfigSource, overrides: Mapping[str, Any] | None = None, *, need_io: bool = True
) -> Config:
    """The whole config, checked. Without `need_io`, servers are skipped and input is optional."""
    with _reading(source) as document:
        if isinstance(document.value, dict):
            _override(document.value, as_node(_given(overrides or {})))
            if not need_io:
                _drop(document, "kafka", "http")
                _drop(_section(document.value, "input"), "schema_registry", "http")
        return _checked(document, need_io)


def load_scoring_config(source: ConfigSource, beneath: Keys | None = None) -> Config:
    """Without what does I/O, whose variables need not be set. The keys `beneath` hold where it is silent."""
    with _reading(source) as document:
        sections = _entries(document)
        if "initial_model" in _entries(sections.get("state")) and beneath is None:
            log.warning("state.initial_model is for a daemon: in Python, open the file with Scorer.load")
        _drop(document, "kafka", "http", "state")
        for name, keys in IO_KEYS.items():
            _drop(_section(sections, name), *keys)
        for name, section in _entries(as_node(beneath or {})).items():
            for key, value in _entries(section).items():
                _entries(_section(sections, name)).setdefault(key, value)
        return _checked(document, need_io=False)


def load_state_config(path: str, folder: str | None = None) -> Config:
    """For a command that works on a daemon's state. With a folder, the input may be left out."""
    config = load_config(path, {"state": {"dir": folder}}, need_io=False)
    if folder is None and config.input.topic is not None:
        return load_config(path)
    if config.state.dir is None:
        raise ConfigError(f"{path} keeps no state: set state.dir, or name the folder of `run --state`")
    return structs.replace(config, input=structs.replace(config.input, topic=None))


@contextmanager
def _reading(source: ConfigSource) -> Iterator[Node]:
    """An error in the block names the file and the line."""
    if source is None or isinstance(source, Mapping):
        yield as_node(source or {}, line=0)
        return
    path = os.fspath(source)
    try:
        yield read_document(path)
    except ConfigError as error:
        raise ConfigError(
            f"{path}, line {error.line}: {error}" if error.line else f"{path}: {error}"
        ) from None


def _checked(document: Node, need_io: bool) -> Config:
    config: Config = convert(document, Config)
    config = structs.replace(config, _emptied=_emptied(document, config))
    for problem in problems(config, need_io):
        raise ConfigError(problem)
    return config


def _given(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """On the command line, None means not given."""
    inner = {key: _given(it) if isinstance(it, Mapping) else it for key, it in overrides.items()}
    return {key: it for key, it in inner.items() if it is not None and it != {}}


def _emptied(document: Node, config: Config) -> frozenset[str]:
    written = _entries(_entries(document).get("fields"))
    return frozenset(name for name in written if not getattr(config.fields, name))


def _override(sections: dict[str, Node], overrides: Node) -> None:
    if "file" in _entries(_entries(overrides).get("input")):
        # A file on the command line needs no output named, and replays a Kafka config without a broker.
        sections.pop("kafka", None)
        _drop(_section(sections, "input"), "topic", "labels_topic", "schema_registry", "http")
        output = _section(sections, "output")
        if "topic" in _entries(output):
            _drop(output, "topic", "weights_topic", "rejects")
        _entries(output).setdefault("file", Node("-"))
    for name, given in _entries(overrides).items():
        _entries(_section(sections, name)).update(_entries(given))


def _section(sections: dict[str, Node], name: str) -> Node:
    if name not in sections or sections[name].value in ("", *NULLS):
        sections[name] = Node({})
    return sections[name]


def _entries(node: Node | None) -> dict[str, Node]:
    return node.value if node is not None and isinstance(node.value, dict) else {}


def _drop(node: Node, *names: str) -> None:
    for name in names:
        _entries(node).pop(name, None)
