"""Each mechanism of the model, as the edit of one module that turns it off."""

from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    module: str  # within deciban/model
    old: str
    new: str = "pass"

    def path(self, package):
        return Path(package, "model", f"{self.module}.py")

    def applied(self, package):
        """The module's source, with the mechanism off."""
        source = self.path(package).read_text()
        if (matches := source.count(self.old)) != 1:
            raise ValueError(f"{self.module}.py has {self.old!r} {matches} times, and the edit needs it once")
        return source.replace(self.old, self.new)


CELLS, KNOTS = "counts/cells", "counts/knots"
FEATURE, FOREST, GROWER = "features/feature", "leaves/forest", "leaves/grower"
BIAS, KALMAN, RELEVANCE = "regression/bias", "regression/kalman", "regression/relevance"

MECHANISMS = {
    # This one turns nothing off: it shows how far a figure moves by chance.
    "another-seed": Edit("leaves/sample", "self.random = 1 ", "self.random = 12345 "),
    # Numbers
    "interpolation": Edit(KNOTS, "place.fraction = max(", "place.fraction = 0.0 * max("),
    "moving-knots": Edit(KNOTS, " or gap.passing + 1.0 > self.crowded", ""),
    "telling-knots": Edit(KNOTS, "in_use = min(1.0, knot.traffic)", "in_use = 0.0"),
    "slopes": Edit(FEATURE, "Term(0, 0.0, SLOPE_VARIANCE)", "Term(0, 0.0, 0.0)"),
    "outlier-recovery": Edit(FEATURE, "self.spread.confine(self.knots)"),
    # The filter
    "shares": Edit(FEATURE, "share, SHARE_VARIANCE)", "share, 0.0)"),
    "core": Edit(KALMAN, "for j in range(span):", "for j in range(i, i + 1):"),
    "promotion": Edit("update", "model.kalman.promote(terms, len(model.bias.terms))"),
    "process-noise": Edit(KALMAN, "noise = pace * ", "noise = 0.0 * "),
    "rising-noise": Edit(KALMAN, "self._watch_lag(terms, error)"),
    "step-limit": Edit(KALMAN, "(abs(log_odds) + OVERSHOOT) / (uncertainty + 1e-12)", "1e300"),
    "sampling": Edit("update", "if labels < YOUNG or miss >= max(EASY, small):", "if True:"),
    # The terms beside the features
    "bias": Edit(BIAS, "Term(0, 0.0, BIAS_VARIANCE)", "Term(0, 0.0, 0.0)"),
    "drift": Edit(BIAS, "DRIFT_VARIANCE = ", "DRIFT_VARIANCE = 0.0 * "),
    "corrections": Edit(BIAS, "CORRECTIONS_KEY, 1.0, CORRECTIONS_VARIANCE", "CORRECTIONS_KEY, 0.0, 0.0"),
    "curve": Edit(
        "update", "model.calibration.learn(level, scored, leaves, size * target, size * exposure, forgotten)"
    ),
    "hedge": Edit("regression/calibration", "if self.lead > SETTLED:", "if True:"),
    # Wide events
    "relevance": Edit(RELEVANCE, "self.prior = share * math.sqrt(share)", "self.prior = 1.0"),
    "shrinkage": Edit(RELEVANCE, "math.sqrt(FULL_WIDTH / max(FULL_WIDTH, self.relevant))", "1.0"),
    # Missing features
    "absence": Edit("update", "model.vocabulary.usual.review(readings, base)"),
    "absence-weight": Edit(FEATURE, "self.own_weight = feature.absence.faded_correction(base)"),
    "twins": Edit("prediction", "model.twins.stand_in(readings)"),
    # Rare yeses
    "rare-doubt": Edit("update", "base.heed_rarity()"),
    "rare-pace": Edit(CELLS, "min(1.0, 1.0 / (self.per_yes * self.per_no * FULL_PACE))", "1.0"),
    # Leaves
    "leaves": Edit("update", "model.forest.tend(readings, model.base)"),
    "deep-leaves": Edit(GROWER, "DEEPEST = 8", "DEEPEST = 2"),
    "half-given": Edit(FOREST, "GIVEN = 0.5", "GIVEN = 1.0"),
    "moving-leaves": Edit(FOREST, "RATE = ", "RATE = 0.0 * "),
    "pruning": Edit(FOREST, "PROOF = 4.0", "PROOF = 0.0"),
    "priorities": Edit(FOREST, "max(abs(error), abs(missed)) + 1e-3", "1.0"),
    "close-numbers": Edit("leaves/boosting", "bag.add_differences(columns)"),
    # Late labels
    "recalled-inputs": Edit("update", "then = inputs.of(term.key)", "then = term.input"),
    "outgrown-inputs": Edit("update", "OUTGROWN * float(then.labels) < base.labels", "False"),
    "closed-corrections": Edit("update", "unshared = (1.0 - base.step)", "unshared = 0.0"),
    "slow-corrections": Edit(CELLS, "self.lag * self.pace / STEADY_LAG", "0.0"),
    "growing-corrections": Edit(CELLS, "MOMENTUM = 5.0", "MOMENTUM = 0.0"),
    "late-noise": Edit("update", "base.lag * base.lag / (SLOW * SLOW)", "0.0"),
    "imbalance": Edit("update", "bias.absorb(error, weight, base)"),
    "maturity": Edit("update", "size *= _maturity(base)"),
}
