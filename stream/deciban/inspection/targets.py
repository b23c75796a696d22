"""The model in a file, a state folder or a Kafka group, with a summary of it."""

from pathlib import Path
from typing import Any

import msgspec

from deciban.config import load_config
from deciban.config.schema import Config
from deciban.daemon.engine import Engine
from deciban.errors import DecibanError, StoredDataError
from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban_connectors.files import connector as files
from deciban_connectors.files.paths import refuse_shared_files
from deciban_connectors.files.store import DATABASE

_CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def load_target(target: str) -> tuple[Learner, dict[str, Any]]:
    path = Path(target)
    if path.is_dir():
        return _load_state(Config(), target)
    if path.suffix.lower() in _CONFIG_SUFFIXES:
        config = load_config(target)
        if config.input.topic is None and config.state.dir is None:
            raise DecibanError(f"{target} keeps no state: set state.dir, or inspect the folder of --state")
        return _load_state(config, config.state.dir)
    try:
        learner = snapshot.load(path.read_bytes())
    except StoredDataError as error:
        raise StoredDataError(f"{target}: {error}") from None
    return learner, _summary(learner)


def export(learner: Learner, target: str, path: str) -> None:
    from deciban import AgreementClassifier

    refuse_shared_files(target, {"exported model": path})
    if Path(path).name.startswith(DATABASE):
        raise DecibanError(f"{path} is named like the database of a state folder: export under another name")
    AgreementClassifier._around(learner).save(path)


def _load_state(config: Config, folder: str | None) -> tuple[Learner, dict[str, Any]]:
    engine = Engine(config, check_fit=False)
    if folder is not None:
        position: dict[str, Any] = files.read_state(folder, engine)
    else:
        from deciban_connectors.kafka import connector as kafka

        assert config.kafka is not None
        position = {"offsets": kafka.read_state(config.kafka, engine)}
    return engine.learner, {**_summary(engine.learner), "open_cases": engine.open_cases, **position}


def _summary(learner: Learner) -> dict[str, Any]:
    return {
        "labels": learner.labels,
        "positives": learner.positives,
        "negatives": learner.negatives,
        "values": learner.size,
        "evictions": learner.evictions,
        "settings": msgspec.to_builtins(learner.settings),
    }
