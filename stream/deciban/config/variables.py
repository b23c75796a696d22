"""`${VAR}`, `${VAR:-default}` and `${file:PATH}`. They expand inside one parsed value, so cannot add YAML."""

import os
import re
from pathlib import Path

from deciban.config.document import MAX_BYTES

_REFERENCE = re.compile(
    r"""\$\$\{
      | \$\{ file: (?P<path>[^{}]+) \}
      | \$\{ (?P<name>[A-Za-z_]\w*) (?: :- (?P<default>[^{}]*) )? \}
      | \$\{""",
    re.VERBOSE,
)


def expand(text: str) -> str:
    """Raises ValueError, with a message to put after the key's name."""
    return _REFERENCE.sub(_replacement, text)


def _replacement(match: re.Match[str]) -> str:
    if match[0] == "$${":
        return "${"
    if match["path"]:
        return _read(match["path"])
    name, default = match["name"], match["default"]
    if name is None:
        raise ValueError("has a ${ that starts no ${VAR}, ${VAR:-default} or ${file:PATH}; $${ is a plain ${")
    if default is not None:
        return os.environ.get(name) or default
    if not os.environ.get(name):
        raise ValueError(f"needs the environment variable {name}, which is not set or is empty")
    return os.environ[name]


def _read(path: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"needs the file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"needs the file {path}, which is not UTF-8 text") from None
    if not 0 < len(content.rstrip("\n")) < MAX_BYTES:
        raise ValueError(f"needs the file {path}, which is empty or over {MAX_BYTES // 1024} KB")
    return content.rstrip("\n")
