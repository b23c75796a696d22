"""A config with the reason for each setting, and that as YAML in which a user's text stays text."""

import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

import yaml

from deciban.config.schema import Labels, Names
from deciban.terminal import printable

_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_/][\w./-]*", re.ASCII)
_COMMENT_COLUMN = 32
_MAX_EXPLAINED_ITEMS = 40  # of a list; a config's size is limited


class Verbatim(str):
    """A value that is written as it stands: a duration, a number or a reference to a variable."""


class Setting(NamedTuple):
    key: str  # such as fields.id
    value: str | dict[str, str]  # a dict is a list: each item, with its reason
    reason: str = ""
    suggested: bool = False  # it is written as a comment


class Proposal:
    def __init__(self) -> None:
        self.settings: list[Setting] = []
        self.window = Labels().window
        self.notes: list[str] = []  # what was read
        self.warnings: list[str] = []  # what the user must check

    def set(self, key: str, value: Names | dict[str, str], reason: str = "") -> None:
        if value:
            self.settings.append(Setting(key, _flow(value) if isinstance(value, tuple) else value, reason))

    def set_mapping(self, key: str, mapping: Mapping[str, Names], reason: str) -> None:
        entries = [f"{_scalar(name)}: {_flow(value)}" for name, value in mapping.items()]
        self.set(key, Verbatim(f"{{{', '.join(entries)}}}" if entries else ""), reason)

    def suggest(self, key: str, value: str | dict[str, str], reason: str = "") -> None:
        if value:
            self.settings.append(Setting(key, value, reason, suggested=True))

    def listed(self, key: str) -> list[str]:
        """The items of a list that is set."""
        return [item for it in self.settings if it.key == key and not it.suggested for item in it.value]

    def as_yaml(self) -> str:
        lines = [_comment(note) for note in self.notes] + [_comment(f"CHECK: {it}") for it in self.warnings]
        for section in "input", "output", "state", "fields", "labels":
            settings = [it for it in self.settings if it.key.startswith(section + ".")]
            lines += ["", f"{section}:"]
            for setting in settings:
                lines += _lines(setting)
        return "\n".join(lines) + "\n"


def _lines(setting: Setting) -> list[str]:
    indent = "  # " if setting.suggested else "  "
    key = setting.key.partition(".")[2]
    if isinstance(setting.value, str):
        return [_explained(f"{indent}{key}: {_scalar(setting.value)}", setting.reason)]
    if len(setting.value) > _MAX_EXPLAINED_ITEMS or not any(setting.value.values()):
        return [_explained(f"{indent}{key}: {_flow(tuple(setting.value))}", setting.reason)]
    items = [_explained(f"{indent}  - {_scalar(item)}", reason) for item, reason in setting.value.items()]
    return [_explained(f"{indent}{key}:", setting.reason), *items]


def _explained(line: str, reason: str) -> str:
    return f"{line:<{_COMMENT_COLUMN - 2}}  {_comment(reason)}" if reason else line


def _comment(text: str) -> str:
    """On one line, whatever it holds. YAML ends a line at more characters than a newline."""
    return "# " + printable(text)


def _flow(value: Names) -> Verbatim:
    return Verbatim(_scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]")


def _scalar(text: str) -> str:
    if isinstance(text, Verbatim) or _PLAIN.fullmatch(text):
        return text
    literal = text.replace("${", "$${")  # or else the config would read a variable or a file into it
    quoted: str = yaml.safe_dump(
        literal, default_style='"', allow_unicode=text.isprintable(), width=sys.maxsize
    )
    return quoted.strip()
