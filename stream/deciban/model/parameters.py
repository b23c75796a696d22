# cython: boundscheck=False, wraparound=False, cdivision=True
"""Everything that a model has learned. Predictions read it, and only updates and edits write it."""

from deciban.model.counts.cells import BaseRate
from deciban.model.features.pairs import Pairs
from deciban.model.features.twins import Twins
from deciban.model.features.vocabulary import Vocabulary
from deciban.model.inputs import Inputs
from deciban.model.leaves import forest as forests
from deciban.model.leaves.forest import Forest
from deciban.model.regression.bias import BiasAndDrift
from deciban.model.regression.calibration import Calibration
from deciban.model.regression.kalman import Filter
from deciban.model.regression.relevance import Width
from deciban.model.settings import Settings


class Parameters:
    def __init__(self, settings: Settings) -> None:
        self.base = BaseRate(settings.smoothing, settings.half_life)
        self.kalman = Filter()
        self.bias = BiasAndDrift(self.kalman)
        self.calibration = Calibration()
        self.width = Width()
        self.twins = Twins(len(self.kalman.core))
        self.pairs = Pairs(self.kalman, settings.decorrelate)
        self.forest = Forest()
        self.vocabulary = Vocabulary(settings.max_values, self.kalman, self.pairs, self.twins, self.forest)
        self.inputs = Inputs()  # room to work in, which holds nothing learned
        self.events = 0  # that were counted, whatever their weights
        self.steps = 0  # of the filter
        self.revision = 0  # rises at every change, so that a prediction knows when it is out of date
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.symmetric = settings.symmetric
        self.decorrelate = settings.decorrelate
        self.has_leaves = settings.decorrelate and not settings.symmetric  # the others stay their formulas
        self.named_pairs = settings.pairs if isinstance(settings.pairs, tuple) else ()
        self.base.configure(settings.smoothing, settings.half_life)
        self.vocabulary.max_values = settings.max_values
        self.forest.configure(settings.max_values, None if settings.pairs == "auto" else self.named_pairs)

    def published(self, evidence: float) -> float:
        """What this much evidence, alone, adds to a score."""
        if not self.decorrelate:
            return evidence
        base, lever, calibration = self.base.log_odds, self.bias.lever(), self.calibration
        return evidence * calibration.sharpness(base, lever, evidence, calibration.published(base, lever))

    def kept(self) -> float:
        """How much of the features' sum is left in a score, beside the leaves."""
        return 1.0 - self.calibration.share() * (1.0 - forests.GIVEN) if self.forest.trees else 1.0
