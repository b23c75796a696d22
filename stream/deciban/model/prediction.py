# cython: boundscheck=False, wraparound=False, cdivision=True
"""One event's score, with its reasons and its inputs. Making one changes nothing in the model."""

from typing import Any

from deciban.model import bounds
from deciban.model.features.feature import Reading
from deciban.model.features.pairs import PairReading
from deciban.model.leaves import forest as forests
from deciban.model.leaves import words
from deciban.model.leaves.walk import Walk
from deciban.model.parameters import Parameters
from deciban.model.pool import Pool
from deciban.model.ranking import Ranking
from deciban.model.reasons import Reason
from deciban.model.regression import bias as biases
from deciban.model.row import Row


class Prediction:
    """It stays as it was made, whatever the model scores or learns afterwards."""

    def __init__(self) -> None:
        self.log_odds = self.prior = 0.0
        self.base = self.lever = self.curved = 0.0  # as `Calibration` has them
        self.leaves = 0.0  # what they would add to the lever, at a share of 1
        self.walk = Walk()
        self.version = 0  # lessons that the model had learned
        self.features: Any = {}  # the dict or the row that was scored
        self._pool = Pool()
        self.readings, self.unknown = self._pool.readings, self._pool.unknown
        self.pairs: list[PairReading] = []
        self.run = self.recent = self.lasting = self.corrections = 0.0  # the inputs of `BiasAndDrift`
        self.corrections_share = 0.0
        self.feature_scale = self.leaf_scale = 0.0  # from what each adds to its sum, to its reason
        self.model: Parameters | None = None
        self.revision = -1
        self._ranking = Ranking(self.readings, self.walk)

    @property
    def probability(self) -> float:
        return bounds.probability(self.log_odds)

    def is_current(self, model: Parameters) -> bool:
        return self.model is model and self.revision == model.revision

    def is_about(self, x: dict[Any, Any]) -> bool:
        return self._pool.is_about(x)

    def make(self, model: Parameters, x: dict[Any, Any] | Row) -> None:
        is_new, self.model = self.model is not model, None  # in case the event is refused
        self._pool.read(model, x, is_new)
        self._weigh(model)
        self.features, self.model, self.revision, self.version = x, model, model.revision, model.base.labels

    def remake(self, model: Parameters) -> None:
        """Score the same event again."""
        if self.model is model and self._pool.renew(model):
            self._weigh(model)
            self.revision, self.version = model.revision, model.base.labels
        else:
            self.make(model, self.features)

    def _weigh(self, model: Parameters) -> None:
        """log-odds = prior + sharpness * (kept * the features' sum + share * the leaves')."""
        base, bias, readings, shrinkage = model.base, model.bias, self.readings, model.width.shrinkage
        self.run, self.recent, self.lasting = bias.run_mean, bias.recent_mean, bias.lasting_mean
        self.corrections_share = bias.corrections.share
        readings.weigh(base)
        model.twins.stand_in(readings)
        total, self.corrections = readings.contribute(self.corrections_share), readings.corrections
        if len(self.pairs) != len(model.pairs.active):
            self.pairs = [PairReading() for _ in model.pairs.active]
        for index in range(len(self.pairs)):
            pair = self.pairs[index]
            pair.weigh(model.pairs.active[index], readings, base, model.pairs.overlap)
            total += pair.contribute(shrinkage, self.corrections_share)
            self.corrections += shrinkage * pair.correction
        self._add_leaves(model, total, self._pool.is_partial)

    def _add_leaves(self, model: Parameters, total: float, is_partial: bool) -> None:
        """The trees were grown on top of a part of the features' sum, so they stand in for the rest."""
        base, calibration, walk, lever = model.base.log_odds, model.calibration, self.walk, model.bias.lever()
        walk.take(model.forest.trees, model.forest.columns, self.readings, is_partial, model.base.labels)
        share, replaced = (calibration.share(), 1.0 - forests.GIVEN) if walk.count else (0.0, 0.0)
        self.lever, self.leaves = lever + total, walk.total - replaced * total
        kept, sharpness = 1.0 - share * replaced, 1.0
        lever, total = lever + share * walk.constant, kept * total + share * (walk.total - walk.constant)
        self.prior = base
        if model.decorrelate:
            self.base, self.curved = base, calibration.curve(lever + total)
            self.prior = calibration.published(base, lever)
            sharpness = calibration.sharpness(base, lever, total, self.prior)
        self.log_odds = self.prior + sharpness * total
        self.feature_scale, self.leaf_scale = sharpness * kept, sharpness * share

    def alone(self, model: Parameters, reading: Reading) -> float:
        """The reason that one value gives when nothing else is known."""
        self.readings.all, self.model = [reading], None
        is_partial = model.vocabulary.usual.is_partial(reading.feature.usual)
        reading.weigh(model.base)
        self._add_leaves(model, reading.contribute(model.bias.corrections.share), is_partial)
        return self.log_odds - self.prior

    def reasons(self, limit: int = -1, say: words.Say | None = None) -> list[Reason]:
        """The strongest first; all of them if `limit` is -1. With the prior, all add up to the log-odds."""
        self._ranking.start(limit, self.feature_scale, self.leaf_scale, self.corrections_share)
        return self._ranking.reasons(self.pairs, say)

    def inputs(self) -> bytes:
        """What the filter's terms were given, to be kept for a label that comes late."""
        if self.model is None or not self.model.decorrelate:
            return b""
        bias, inputs = self.model.bias, self.model.inputs
        inputs.start(self.version, 3 + len(bias.terms) + len(self.readings.all) + len(self.pairs))
        inputs.add(biases.LEVER_KEY, self.lever)
        inputs.add(biases.CURVED_KEY, self.curved)
        inputs.add(biases.BASE_KEY, self.base)
        inputs.add(biases.LEAVES_KEY, self.leaves)
        inputs.add(bias.run.key, self.run)
        inputs.add(bias.recent.key, self.recent)
        inputs.add(bias.lasting.key, self.lasting)
        inputs.add(bias.corrections.key, self.corrections)
        for reading in self.readings.all:
            inputs.add(reading.feature.counted.key, reading.gate * reading.evidence)
        for pair in self.pairs:
            inputs.add(pair.pair.term.key, pair.input)
        return inputs.pack()
