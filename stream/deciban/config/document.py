"""The config as a tree of text. The schema, not YAML, gives values their types, so `no` and `007` survive."""

import re
from collections.abc import Collection, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from deciban.errors import DecibanError

MAX_BYTES = 128 * 1024
MAX_DEPTH = 16
_KEY_WITHOUT_SPACE = re.compile(r"([\w.-]+)[:=].*", re.DOTALL)
# Both come with text pasted from a web page or a word processor, and to YAML both are letters.
_FALSE_SPACE = re.compile(r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]")
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_RETYPE_SPACE = "has a no-break or invisible space: type a plain one, or quote a value that needs it"


class ConfigError(DecibanError, ValueError):
    """The config cannot be used. The message never holds a value that could be a secret."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Node(Struct):
    value: "str | list[Node] | dict[str, Node]"
    line: int | None = None  # 0 in a dict. None if it is not the user's config, so its ${...} is plain text
    quoted: bool = False


def read_document(path: str) -> Node:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read the config: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"a config is at most {MAX_BYTES // 1024} KB; is this a data file?")
    try:
        loader: Any = yaml.SafeLoader(content)
        documents = []
        while loader.check_event():
            if isinstance(loader.get_event(), yaml.DocumentStartEvent):
                documents.append(_read_node(loader, "", 0))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except yaml.YAMLError:
        raise ConfigError("the config is not plain text: save it as UTF-8") from None
    documents = [document for document in documents if document.value != ""]
    if len(documents) > 1:
        raise ConfigError("a config is one YAML document: remove the --- above", documents[1].line)
    return documents[0] if documents else Node({})


def as_node(value: Any, line: int | None = None, depth: int = 0) -> Node:
    """Python's values as a tree, so that they are checked like a file's."""
    if depth > MAX_DEPTH:
        raise ConfigError(f"the config is nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return Node({str(key): as_node(child, line, depth + 1) for key, child in value.items()}, line)
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return Node([as_node(item, line, depth + 1) for item in value], line)
    if isinstance(value, timedelta):
        return Node(f"{value.total_seconds():f}s", line)
    return Node("null" if value is None else str(value), line, quoted=isinstance(value, str))


def child_key(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name


def _read_node(loader: Any, key: str, depth: int) -> Node:
    event = loader.get_event()
    line = event.start_mark.line + 1
    if isinstance(event, yaml.AliasEvent) or event.anchor or event.tag:
        raise ConfigError(
            f"{key or 'the config'} starts with *, & or !: quote it (YAML anchors and tags are not read)",
            line,
        )
    if isinstance(event, yaml.ScalarEvent):
        if event.style is None and _FALSE_SPACE.search(event.value):
            raise ConfigError(f"{key or 'the config'} {_RETYPE_SPACE}", line)
        if event.style is None and event.value.startswith(_CURLY_QUOTES):
            raise ConfigError(f"{key or 'the config'} has curly quotes: type straight ones", line)
        if re.search(r"[\0\ud800-\udfff]", event.value):
            raise ConfigError(
                f"{key or 'the config'} has an escape that is no character: type the character", line
            )
        # A block scalar ends in a newline that its author never means.
        text = event.value.rstrip("\n") if event.style in ("|", ">") else event.value
        return Node(text, line, quoted=event.style is not None)
    if depth == MAX_DEPTH:
        raise ConfigError(f"the config is nested more than {MAX_DEPTH} deep", line)
    if isinstance(event, yaml.MappingStartEvent):
        return Node(_read_entries(loader, key, depth + 1), line)
    items = []
    while not loader.check_event(yaml.SequenceEndEvent):
        items.append(_read_node(loader, key, depth + 1))
    loader.get_event()
    return Node(items, line)


def _read_entries(loader: Any, key: str, depth: int) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    where = key or "the config"
    while not loader.check_event(yaml.MappingEndEvent):
        name = _read_node(loader, key, depth)
        if not isinstance(name.value, str):
            raise ConfigError(
                f"{where} has a key that is not text; quote a value that starts with {{", name.line
            )
        if joined := _KEY_WITHOUT_SPACE.fullmatch(name.value):
            raise ConfigError(f"{child_key(key, joined[1])} needs a colon and a space after it", name.line)
        if not loader.check_token(yaml.ValueToken):
            # Not shown: it may be the rest of a password that holds a comma.
            raise ConfigError(
                f"{where} has an entry with no colon; quote a value that holds a comma", name.line
            )
        if name.value in entries:
            first = entries[name.value].line
            raise ConfigError(
                f"{child_key(key, name.value)} is given twice (first on line {first})", name.line
            )
        entries[name.value] = _read_node(loader, child_key(key, name.value), depth)
        entries[name.value].line = name.line
    loader.get_event()
    return entries


def _syntax_error(error: yaml.MarkedYAMLError) -> ConfigError:
    """PyYAML's own message quotes the line, which may hold a secret."""
    mark = error.problem_mark
    assert mark is not None
    begun = error.context_mark or mark
    if _FALSE_SPACE.search((mark.buffer or "")[begun.pointer : mark.pointer]):
        return ConfigError(f"the config {_RETYPE_SPACE}", begun.line + 1)
    if "'\\t'" in (error.problem or ""):
        advice = "indent with spaces, not tabs"
    elif "quoted scalar" in (error.context or "") and error.context_mark:
        mark = error.context_mark
        advice = "close this quote, and put text that holds a backslash in single quotes"
    else:
        advice = 'check the indentation, colons and brackets, and quote values such as "-", "," and "${VAR}"'
    return ConfigError(f"not valid YAML at column {mark.column + 1}: {advice}", mark.line + 1)
