"""Reading a config file, and laying the command line over it."""

from collections.abc import Mapping
from typing import Any

from msgspec import inspect

from deciban.config.convert import convert
from deciban.config.document import ConfigError, Node, as_node, read_document
from deciban.config.rules import problems
from deciban.config.schema import Config


def load_config(
    path: str | None, overrides: Mapping[str, Any] | None = None, *, need_io: bool = True
) -> Config:
    """The whole config, checked. Without `need_io`, `kafka` and `http` are skipped and input is optional."""
    try:
        document = Node({}) if path is None else read_document(path)
        if isinstance(document.value, dict):
            _override(document.value, as_node(overrides or {}))
            if not need_io:
                _drop(document, "kafka", "http")
        config: Config = convert(document, inspect.type_info(Config))
        for problem in problems(config, need_io):
            raise ConfigError(problem)
    except ConfigError as error:
        if path is None:
            raise
        place = path if error.line is None else f"{path}, line {error.line}"
        raise ConfigError(f"{place}: {error}") from None
    return config


def _override(sections: dict[str, Node], overrides: Node) -> None:
    for name, given in _entries(overrides).items():
        section = sections.get(name)
        if section is None or section.value == "":
            section = sections[name] = Node({})
        if "file" in _entries(given) and "topic" in _entries(section):
            # A file on the command line replays a Kafka config without a broker.
            _drop(section, "topic", "labels_topic", "weights_topic", "rejects")
            sections.pop("kafka", None)
        _entries(section).update(_entries(given))
    if "file" in _entries(_entries(overrides).get("input")) and not _entries(
        sections.get("output")
    ).keys() & {
        "file",
        "topic",
    }:
        _override(sections, as_node({"output": {"file": "-"}}))


def _entries(node: Node | None) -> dict[str, Node]:
    return node.value if node is not None and isinstance(node.value, dict) else {}


def _drop(node: Node, *names: str) -> None:
    for name in names:
        _entries(node).pop(name, None)
