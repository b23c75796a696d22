# cython: boundscheck=False, wraparound=False, cdivision=True
"""What one lesson changes. The steps are numbered as under "The update" in docs/maths.md.

No part steers by an error that it can no longer change. The quick ones learn from today's sum, which answers
to them at once. The shares and the calibration learn from what was known at scoring, which is settled.
"""

from deciban.model import bounds
from deciban.model.counts.cells import BaseRate
from deciban.model.features import feature as features
from deciban.model.features.feature import Reading, Readings
from deciban.model.inputs import Inputs
from deciban.model.leaves import columns as slots
from deciban.model.leaves import forest as forests
from deciban.model.parameters import Parameters
from deciban.model.prediction import Prediction
from deciban.model.regression import bias as biases
from deciban.model.regression.kalman import Term

EASY = 0.0067  # an error so small that one such event in 8 can step for all 8
SMALL = 2.0  # times the typical error: below it, the chance of a step follows the error
MATURE = 16_000.0  # labels, over which that threshold rises from nothing
YOUNG = 500  # labels, before which nothing is sampled
OUTGROWN = 2  # evidence from a model less than half this one's age says little of how far to trust today's
# These three are lags, in lessons.
PROMPT = 0.1  # below it, nearly every lesson follows its own score
# Past this, certainty fades by the square of the lag more slowly: no quicker than it can be checked.
SLOW = 100.0
STALE = 1000.0  # past it, any drift is over before its lessons come
CURVE_AGES = 0.5  # the curve forgets so much as the model's age grows e-fold, since young scores were others
CURVE_FADES = 3e-5  # and so much a lesson
RECORD = 4000.0  # lessons at full pace over which the hedge remembers,
RECORD_LAGS = 3.0  # or so many lags
ENOUGH = 150.0  # lessons of the rarer class, with which the estimate of the delays has settled
SETTLING = 4.0  # lags, after which it has anyway
TELLING = 1.0  # nats of evidence
UNDONE = 0.7  # of a wrong yes, at the least, for the filters: they make up for little in the meantime
FIRM = 0.25  # what a stopped event tells of its own score: as much as a label at even odds
LEAST_DOUBT = 0.1  # of a step: a certain mistake must still be mended
UPKEEP = 64  # steps of the filter between two rounds of upkeep, once it has taken the square of that


class Update:
    def __init__(self, model: Parameters) -> None:
        self.model = model
        self._error = 0.0  # what the gradient steps leave for the corrections
        self._listed: list[Term] = []  # what `_terms` last gave, which mostly need not change

    def apply(
        self, prediction: Prediction, yeses: float, events: float, inputs: bytes | None, whole: bool
    ) -> None:
        """`prediction` is today's. `inputs` are those of the score that was published, if it is older."""
        model, weight = self.model, max(abs(yeses), abs(events))
        target, exposure = yeses / weight, events / weight
        model.revision += 1
        if model.decorrelate:
            self._measure_width(prediction)
        readings = self._admit_unknown(prediction) if prediction.unknown else prediction.readings
        missed = target - exposure * bounds.probability(model.base.log_odds + prediction.lever)
        if model.decorrelate:
            # Scaling all weights up adds no information.
            relative = model.base.relative(weight)
            self._descend(prediction, readings, target, exposure, relative, inputs, whole)
            # 4. The drift. The order of partial lessons is only that of their delivery.
            if whole and model.base.lag < STALE:
                model.bias.follow(target - model.base.rate, missed, relative)
            else:
                model.bias.follow(0.0, 0.0, relative)
        else:
            for reading in readings.all:
                reading.feature.note_strength(reading.contribution)
        self._count(prediction, readings, yeses, events - yeses, weight * self._error)
        if model.has_leaves:  # 6. A new tree, if one is due.
            model.forest.tend(readings, model.base)
        self._pin_pairs()
        model.vocabulary.confine(model.base)

    def hold(self, prediction: Prediction, inputs: bytes) -> None:
        """Keep a stopped event's score from sinking, as the other events move the shares.

        Nothing is counted. The filters take its own score as a measurement, or its earlier one if higher.
        """
        model, base, then = self.model, self.model.base, self.model.inputs
        lowest = highest = 0.0
        for reading in prediction.readings.all:
            highest = max(highest, reading.evidence)
            if reading.kind == features.CATEGORY:  # a history's numbers change once the yeses stop
                lowest = min(lowest, reading.evidence)
        # Its counts must bear it out, or a wrong block would spread.
        if lowest < -TELLING or highest < TELLING:
            return
        model.revision += 1
        then.unpack(inputs)
        said, today = then.of(biases.BASE_KEY), base.log_odds + prediction.lever
        sunk = max(0.0, min(1.0, said + then.of(biases.LEVER_KEY) - today))
        model.kalman.step(
            self._terms(prediction, prediction.readings), today, FIRM * sunk, FIRM, True, False, 0.0
        )
        published = bounds.probability(
            max(said + then.of(biases.CURVED_KEY), base.log_odds + prediction.curved)
        )
        model.calibration.learn(base.log_odds, prediction.lever, prediction.leaves, published, 1.0, 0.0)
        if model.has_leaves:
            self._teach_leaves(prediction, base.log_odds, prediction.lever, published, 1.0)

    def _descend(
        self,
        prediction: Prediction,
        readings: Readings,
        target: float,
        exposure: float,
        weight: float,
        inputs: bytes | None,
        whole: bool,
    ) -> None:
        """`target` and `exposure` are the lesson's yeses and events, over its weight."""
        model, base, bias = self.model, self.model.base, self.model.bias

        # 1. The errors. That of the shares has the inputs as they were at scoring.
        lever, scored, late, lag = prediction.lever, prediction.lever, None, 0.0
        base_then, curved, leaves, kinship = prediction.base, prediction.curved, prediction.leaves, 1.0
        if inputs:
            then = model.inputs
            then.unpack(inputs)
            lag = float(abs(base.labels - then.labels))
            if lag:
                late, outgrown = (
                    self._terms(prediction, readings),
                    OUTGROWN * float(then.labels) < base.labels,
                )
                lever += self._recall(late, then, outgrown)
                base_then, curved = then.of(biases.BASE_KEY), then.of(biases.CURVED_KEY)
                leaves = then.of(biases.LEAVES_KEY)
                self._recall_evidence(prediction)
                scored, kinship = then.of(biases.LEVER_KEY), min(1.0, then.labels / (base.labels + 1.0))
                # Halfway: the shares have since mended part of that score's fault, and may have overdone it.
                scored = lever if outgrown or not scored else (scored + lever) / 2.0
        base.note_lag(lag)
        imbalance = 0.0 if whole else bias.imbalance
        level = base.log_odds + imbalance
        predicted = bounds.probability(level + lever)
        error, variance = target - exposure * predicted, predicted * (1.0 - predicted)
        # Under a lag the corrections' error has them in full, or at a small share they would grow for ever.
        unshared = (1.0 - base.step) * (1.0 - bias.corrections.share) * prediction.corrections
        corrected = bounds.probability(level + prediction.lever + unshared)
        left = target - exposure * corrected

        # 2. Each feature's relevance.
        sampled = bounds.one_in_eight(base.labels)
        for reading in readings.all:
            if sampled or model.width.prior < 1.0 or reading.feature.learned < YOUNG:  # else all are relevant
                reading.feature.note_strength(reading.contribution)
                reading.feature.test_relevance(reading, model.width, base, target, exposure)

        # 3. The shares and the calibration, from a sample of the easier lessons, and the leaves.
        memory = min(max(RECORD / base.pace, RECORD_LAGS * base.lag), YOUNG + base.labels / 2.0)
        model.calibration.fade_score(1.0 / memory, kinship * kinship)
        kinship *= weight  # the score of a much younger model says little of this one
        model.calibration.keep_score(
            base_then + imbalance,
            curved,
            kinship * target,
            kinship * exposure,
            base.lag / (base.per_yes * base.per_no),
        )
        if target < 0.0 and late is not None:
            # The lessons since have made up for part of a wrong yes, so it is taken back only so far.
            sunk = corrected / bounds.probability(base_then + curved)
            taken = min(1.0, 2.0 * sunk * sunk)
            left, weight = taken * left, (UNDONE + (1.0 - UNDONE) * taken) * weight
        repeats = self._stands_for(abs(error))
        if repeats:
            terms = self._terms(prediction, readings) if late is None else late
            size, prompt = repeats * weight, base.lag < PROMPT
            pace = base.pace / (1.0 + base.lag * base.lag / (SLOW * SLOW))
            if not whole:
                size *= _maturity(base)
            # In a quiet spell corrections are only noise. Late labels could not restore their share in time.
            model.kalman.confine(bias.corrections, bias.corrections.ceiling * base.step * base.step)
            model.kalman.step(
                terms, level + lever, size * error, size * variance, exposure > 0.0, prompt, pace
            )
            self._keep_up(terms, readings)
            forgotten = repeats * (CURVE_AGES / (base.labels + 100.0) + CURVE_FADES * pace)
            model.calibration.learn(level, scored, leaves, size * target, size * exposure, forgotten)
        if model.has_leaves:
            self._teach_leaves(prediction, level, lever, weight * target, weight * exposure)

        bias.note_error(error, base)
        if not whole:  # the Poisson gradient: yeses that are ahead of their silence push less and less
            bias.absorb(error, weight, base)
            left *= max(LEAST_DOUBT, min(1.0, (1.0 - corrected) * base.per_no))
        self._error = repeats * left

    def _teach_leaves(
        self, prediction: Prediction, level: float, lever: float, yeses: float, events: float
    ) -> None:
        model, drift = self.model, self.model.bias.lever()
        offset = level + drift + forests.GIVEN * (lever - drift)
        missed = yeses - events * bounds.probability(level + lever)
        model.forest.learn(prediction.walk, model.base, yeses, events, offset, missed)

    def _stands_for(self, miss: float) -> float:
        """An event with a small error takes a step only by chance, and then for those that took none."""
        labels = self.model.base.labels
        small = min(0.5, self.model.bias.typical_error * SMALL * min(1.0, labels / MATURE))
        if labels < YOUNG or miss >= max(EASY, small):
            return 1.0
        chance = max(1.0 / bounds.SAMPLE, miss / small if miss > EASY else 0.0)
        return 1.0 / chance if bounds.lot(labels) < chance else 0.0

    def _count(self, prediction: Prediction, readings: Readings, yes: float, no: float, error: float) -> None:
        """5. The counts and corrections."""
        model, base = self.model, self.model.base
        base.count(yes, no)
        for reading in readings.all:
            feature = reading.feature
            had_numbers = feature.has_numbers
            model.vocabulary.values += feature.count(reading, base, yes, no, error)
            if feature.has_numbers and not had_numbers:
                model.kalman.admit(feature.slope)
        for pair in prediction.pairs:
            pair.count(base, yes, no, error)
        if model.has_leaves:
            base.heed_rarity()
            model.vocabulary.usual.review(readings, base)

    def _pin_pairs(self) -> None:
        model = self.model
        for names in model.named_pairs:
            first, second = model.vocabulary.features.get(names[0]), model.vocabulary.features.get(names[1])
            if first is not None and second is not None and (first.has_numbers or second.has_numbers):
                model.pairs.pin(first, second, model.base.labels)

    def _measure_width(self, prediction: Prediction) -> None:
        width, features = self.model.width, len(prediction.readings.all) + len(prediction.unknown)
        if not width.is_settled(features):
            relevant = len(prediction.unknown) * width.prior
            for reading in prediction.readings.all:
                relevant += reading.feature.relevance
            width.observe(features, relevant, self.model.base.labels + 1)

    def _admit_unknown(self, prediction: Prediction) -> Readings:
        """The prediction's readings, and one that says nothing for each new feature."""
        model, width, readings = self.model, self.model.width, Readings()
        readings.all += prediction.readings.all
        share = width.first_share() if model.decorrelate else 1.0
        for name in model.vocabulary.admissible(prediction.unknown, model.base.labels):
            reading = Reading(model.vocabulary.admit(name, share, width.prior * width.shrinkage))
            reading.hold(prediction.unknown[name], model.symmetric)
            readings.all.append(reading)
        return readings

    def _terms(self, prediction: Prediction, readings: Readings) -> list[Term]:
        """The filter's terms in this event, each with its input."""
        bias = self.model.bias
        bias.run.input, bias.recent.input = prediction.run, prediction.recent
        bias.lasting.input, bias.corrections.input = prediction.lasting, prediction.corrections
        terms, count = self._listed, 0
        for term in bias.terms:
            count = _put(terms, count, term)
        for reading in readings.all:
            feature = reading.feature
            feature.counted.input = reading.gate * reading.evidence
            count = _put(terms, count, feature.counted)
            if feature.has_numbers:
                feature.slope.input = reading.gate * reading.standard
                count = _put(terms, count, feature.slope)
        for pair in prediction.pairs:
            if pair.placed:
                pair.pair.term.input = pair.input
                count = _put(terms, count, pair.pair.term)
        while len(terms) > count:
            terms.pop()
        return terms

    def _recall(self, terms: list[Term], inputs: Inputs, outgrown: bool) -> float:
        """Put the terms' inputs back as they were at scoring, and return what that adds to the log-odds."""
        change = 0.0
        for term in terms:
            if term.key and (not outgrown or self.model.bias.is_drift(term)):
                then = inputs.of(term.key)
                change += term.share * (then - term.input)
                term.input = then
        return change

    def _recall_evidence(self, prediction: Prediction) -> None:
        """Trees are grown from the evidence that was known at scoring, as the shares are fitted to it."""
        for reading in prediction.readings.all:
            slot = reading.feature.column
            if slot >= 0 and self.model.forest.columns.kinds[slot] == slots.EVIDENCE and reading.gate:
                evidence, prediction.walk.is_plain = reading.feature.counted.input / reading.gate, False
                prediction.walk.row[slot] = (
                    evidence if evidence and reading.kind != features.ABSENT else slots.MISSING
                )

    def _keep_up(self, terms: list[Term], readings: Readings) -> None:
        """Watch for twins, and keep the strongest terms in the filter's core: often at first."""
        model = self.model
        model.steps += 1
        if model.steps % min(UPKEEP, 1 + model.steps // UPKEEP) == 0:
            model.twins.observe(readings)
            model.kalman.promote(terms, len(model.bias.terms))
        if model.steps % UPKEEP == 0:
            model.twins.review()


def _put(terms: list[Term], at: int, term: Term) -> int:
    if at == len(terms):
        terms.append(term)
    elif terms[at] is not term:
        terms[at] = term
    return at + 1


def _maturity(base: BaseRate) -> float:
    """At first the estimate of the delays moves so much that the yeses and their silence come in waves.

    Counts bear that, but a young filter would leap after each wave.
    """
    met = min(1.0, max(0.0, min(base.yes, base.no)) / ENOUGH)
    return max(met * met, 1.0 - SETTLING * base.lag / (base.labels + 1.0) if met * ENOUGH > SETTLING else 0.0)
