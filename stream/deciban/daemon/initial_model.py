"""`state.initial_model`: the file that a daemon with no state starts from."""

from contextlib import suppress

from deciban import model_file
from deciban.config.schema import Config
from deciban.daemon import resume
from deciban.errors import DecibanError
from deciban.model.learner import Learner
from deciban.model_file import ModelFile
from deciban.scoring import fit


def read(path: str | None, config: Config) -> ModelFile:
    """With no path, an empty model."""
    if path is None:
        return ModelFile(Learner(config.model.settings))
    model = model_file.read_named(path, "state.initial_model")
    if resume.starts_earlier(model.replay, config) and model.replay and model.replay.earlier:
        model = model_file.load(model.replay.earlier)
    fit.check_file(model, config, path)
    return model


def foreseen(config: Config) -> Config:
    """The config that a first run will have. A table's columns are typed before any state is read."""
    if config.state.initial_model is not None:
        with suppress(OSError, DecibanError):  # the engine reports it, if it needs the file
            return fit.following(config, model_file.read_made_with(config.state.initial_model).carried())
    return config
