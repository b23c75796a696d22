"""`evaluate --save`: all that was learned, and the point from which a daemon goes on."""

from deciban import model_file
from deciban.config.schema import Config
from deciban.config.scoring_keys import scoring_keys
from deciban.model_file import ModelFile, ReplayPoint
from deciban.scoring.scorer import Scorer


class SavedModel:
    """The end of a file teaches the lessons that still wait. For a daemon that goes on, they must wait on."""

    def __init__(self, scorer: Scorer, config: Config) -> None:
        self._scorer, self._config = scorer, config
        self._point: ReplayPoint | None = None
        self._lessons = 0

    def note_before_the_end(self, *, knows_delays: bool) -> None:
        model = self._scorer.model_file()
        self._point, model.replay, self._lessons = model.replay, None, model.learner.version
        if self._point is not None:
            self._point.earlier = model_file.dump(model)
            self._point.turns = self._point.turns if knows_delays else None

    def at_the_end(self) -> ModelFile:
        model = self._scorer.state.model_file()
        model.config, model.replay = scoring_keys(self._config), self._point
        if self._point is not None and model.learner.version == self._lessons:
            self._point.earlier = None
        return model
