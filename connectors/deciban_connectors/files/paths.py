"""Checks on the names of files, made before anything is overwritten."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import STANDARD_STREAM


def refuse_shared_files(source: str, outputs: Mapping[str, str | None]) -> None:
    """Refuse an output, keyed by its role, that is the input or another output under any name."""
    roles = {_identity(source, 0): "input"}
    for role, path in outputs.items():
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
