"""Checks on the names of files, made before anything is overwritten."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import (
    JSON_SUFFIXES,
    STANDARD_STREAM,
    TABLE_SUFFIXES,
    Paths,
    format_suffix,
    listed_paths,
)


def refuse_shared_files(source: Paths, outputs: Mapping[str, str | None]) -> None:
    """Refuse an output, keyed by its role, that is the input or another output under any name."""
    roles = {_identity(file, 0): "input" for file in listed_paths(source)}
    folders = {Path(it).resolve() for it in listed_paths(source) if Path(it).is_dir()}
    for role, path in outputs.items():
        if (
            path
            and format_suffix(path) in TABLE_SUFFIXES + JSON_SUFFIXES
            and folders & set(Path(path).resolve().parents)
        ):
            raise ConnectorError(f"the {role} ({path}) lies in the input's folder, so would be read as input")
        identity = None if path is None else _identity(path, 1)
        if identity is not None and identity in roles:
            raise ConnectorError(f"the {role} ({path}) is the same file as the {roles[identity]}: rename one")
        roles[identity] = role


def _identity(path: str, standard_descriptor: int) -> object:
    """None for a pipe or a device, which can be shared."""
    try:
        status = os.fstat(standard_descriptor) if path == STANDARD_STREAM else Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
