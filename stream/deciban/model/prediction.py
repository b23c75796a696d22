# cython: boundscheck=False, wraparound=False, cdivision=True
"""One event's score, with its reasons and its inputs. Making one changes nothing in the model."""

from typing import Any

from deciban.model import bounds
from deciban.model.features import feature as features
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.features.pairs import PairReading
from deciban.model.leaves import forest as forests
from deciban.model.leaves import words
from deciban.model.leaves.walk import Walk
from deciban.model.parameters import Parameters
from deciban.model.reasons import Reason
from deciban.model.regression import bias as biases
from deciban.model.values import plain_name, plain_sign, plain_value

FORESEEN = 16  # reasons: up to this limit, the weakest that stays in is found before any is built


class Prediction:
    """It stays as it was made, whatever the model scores or learns afterwards."""

    def __init__(self) -> None:
        self.log_odds = self.prior = 0.0
        self.base = self.lever = self.curved = 0.0  # as `Calibration` has them
        self.leaves = 0.0  # what they would add to the lever, at a share of 1
        self.walk = Walk()
        self.version = 0  # lessons that the model had learned
        self.features: dict[Any, Any] = {}
        self.readings = Readings()
        self.pairs: list[PairReading] = []
        self.unknown: dict[Any, Any] = {}  # name: plain value, for features that the model has not met
        self.run = self.recent = self.lasting = self.corrections = 0.0  # the inputs of `BiasAndDrift`
        self.corrections_share = 0.0
        self.feature_scale = self.leaf_scale = 0.0  # from what each adds to its sum, to its reason
        self.model: Parameters | None = None
        self.revision = -1
        self._given: list[Reading] = []  # the first `_count` are this event's, in the order of its keys
        self._ranking = _Ranking()
        self._count = 0
        self._keys = 0  # how many of them the event gave itself
        self._drops = 0  # the vocabulary's, when it was made
        self._lacks = False  # whether any is of an absence
        self._is_partial = False
        self._in_order = False  # whether `readings` still holds just those, sorted

    @property
    def probability(self) -> float:
        return bounds.probability(self.log_odds)

    def is_current(self, model: Parameters) -> bool:
        return self.model is model and self.revision == model.revision

    def is_about(self, x: dict[Any, Any]) -> bool:
        """Whether this is the event that was scored, object for object."""
        if len(x) != self._keys or self.unknown:
            return False
        index = 0
        for name, value in x.items():
            reading = self._given[index]
            if reading.key is not name or reading.value is not value:
                return False
            index += 1  # noqa: SIM113 (enumerate would not compile to C here)
        return True

    def make(self, model: Parameters, x: dict[Any, Any]) -> None:
        # The last event's readings tell which features these keys are, if no feature has gone since.
        familiar = self._keys if self.model is model and self._drops == model.vocabulary.drops else 0
        self.model, self._drops = None, model.vocabulary.drops  # None in case the event is refused
        self._read(model, x, familiar)
        self._weigh(model)
        self.features, self.model, self.revision, self.version = x, model, model.revision, model.base.labels

    def remake(self, model: Parameters) -> None:
        """Score the same event after one lesson that evicted nothing, which spares reading it again."""
        if self.unknown or self._lacks:
            self.make(model, self.features)
            return
        for reading in self.readings.all:
            if reading.cell is None and reading.kind != features.NUMBER:  # the lesson gave it one
                reading.hold(reading.value, model.symmetric)
        self._read_absences(model)
        self._weigh(model)
        self.revision, self.version = model.revision, model.base.labels

    def _weigh(self, model: Parameters) -> None:
        """log-odds = prior + sharpness * (kept * the features' sum + share * the leaves')."""
        base, bias, readings, shrinkage = model.base, model.bias, self.readings, model.width.shrinkage
        self.run, self.recent, self.lasting = bias.run_mean, bias.recent_mean, bias.lasting_mean
        self.corrections_share = bias.corrections.share
        for reading in readings.all:
            reading.weigh(base)
        model.twins.stand_in(readings)
        total = self.corrections = 0.0
        for reading in readings.all:
            total += reading.contribute(self.corrections_share)
            self.corrections += reading.gate * reading.correction
        if len(self.pairs) != len(model.pairs.active):
            self.pairs = [PairReading() for _ in model.pairs.active]
        for index in range(len(self.pairs)):
            pair = self.pairs[index]
            pair.weigh(model.pairs.active[index], readings, base, model.pairs.overlap)
            total += pair.contribute(shrinkage, self.corrections_share)
            self.corrections += shrinkage * pair.correction
        self._add_leaves(model, total)

    def _add_leaves(self, model: Parameters, total: float) -> None:
        """The trees were grown on top of a part of the features' sum, so they stand in for the rest."""
        base, calibration, walk, lever = model.base.log_odds, model.calibration, self.walk, model.bias.lever()
        walk.take(
            model.forest.trees, model.forest.columns, self.readings, self._is_partial, model.base.labels
        )
        share, replaced = (calibration.share(), 1.0 - forests.GIVEN) if walk.count else (0.0, 0.0)
        self.lever, self.leaves = lever + total, walk.total - replaced * total
        kept, sharpness = 1.0 - share * replaced, 1.0
        lever, total = lever + share * walk.constant, kept * total + share * (walk.total - walk.constant)
        self.prior = base
        if model.decorrelate:
            self.base, self.curved = base, calibration.curve(lever + total)
            self.prior, sharpness = (
                calibration.published(base, lever),
                calibration.sharpness(base, lever, total),
            )
        self.log_odds = self.prior + sharpness * total
        self.feature_scale, self.leaf_scale = sharpness * kept, sharpness * share

    def alone(self, model: Parameters, reading: Reading) -> float:
        """The reason that one value gives when nothing else is known."""
        self.readings.all, self._in_order, self.model = [reading], False, None
        self._is_partial = model.vocabulary.usual.is_partial(reading.feature.usual)
        reading.weigh(model.base)
        self._add_leaves(model, reading.contribute(model.bias.corrections.share))
        return self.log_odds - self.prior

    def _read(self, model: Parameters, x: dict[Any, Any], familiar: int) -> None:
        known, self._count = model.vocabulary.features, 0
        if self.unknown:
            self.unknown = {}
        for name, value in x.items():
            if self._count < familiar and type(name) is str:
                reading = self._given[self._count]
                if _is_same_name(reading.key, name) and not model.symmetric and reading.hold_usual(value):
                    reading.key = name
                    self._count += 1
                    continue
            feature = known.get(name)
            if feature is not None and not model.symmetric and self._next(feature, name).hold_usual(value):
                self._count += 1
            else:
                plain = plain_sign(name, value) if model.symmetric else plain_value(name, value)
                self._take(model, name if feature is not None else plain_name(name), plain)
        self._keys = self._count
        for names in model.named_pairs:
            self._take(model, names, _joint_value(x, names, model.symmetric))
        if not self._in_order or self._count != len(self.readings.all):
            self._sort()
        self._read_absences(model)

    def _read_absences(self, model: Parameters) -> None:
        usual = model.vocabulary.usual
        present = usual.count(self.readings)
        missing = usual.missing(self.readings, present, model.base)
        self._lacks, self._is_partial = bool(missing), usual.is_partial(present)
        if missing:
            for feature in missing:
                reading = self._next(feature, None)
                reading.hold(None, False)
                self._count += 1
                self._insert(reading)

    def _take(self, model: Parameters, name: Any, plain: Any) -> None:
        if plain is None:
            return
        feature = model.vocabulary.features.get(name)
        if feature is None:
            self.unknown[name] = plain
        else:
            self._next(feature, name).hold(plain, model.symmetric)
            self._count += 1

    def _next(self, feature: Feature, name: Any) -> Reading:
        if self._count == len(self._given):
            self._given.append(Reading(feature))
            self._in_order = False
        reading = self._given[self._count]
        if reading.feature is not feature:
            reading.feature, self._in_order = feature, False
        reading.key = name
        return reading

    def _sort(self) -> None:
        self.readings.all = []
        for index in range(self._count):
            self._insert(self._given[index])
        self._in_order = len(self.readings.all) == self._count

    def _insert(self, reading: Reading) -> None:
        """Put a reading at its feature's place in the order, which is mostly the end."""
        readings, order = self.readings.all, reading.feature.order
        low, high = 0, len(readings)
        middle = high - 1
        while low < high:
            other = readings[middle]
            if other.feature.order == order:  # of two spellings of one name, the last counts
                readings[middle] = reading
                return
            if other.feature.order < order:
                low = middle + 1
            else:
                high = middle
            middle = (low + high) >> 1
        if low == len(readings):
            readings.append(reading)
        else:
            readings.insert(low, reading)

    def reasons(self, limit: int = -1, say: words.Say | None = None) -> list[Reason]:
        """The strongest first; all of them if `limit` is -1. With the prior, all add up to the log-odds."""
        ranking, walk = self._ranking, self.walk
        ranking.start(limit)
        for reading in self.readings.all:
            reading.reason = self.feature_scale * reading.contribution
        walk.group()
        for group in range(walk.groups):
            if self._joins_its_feature(group):
                walk.sums[group] = 0.0
            ranking.expect(self.leaf_scale * walk.sums[group])
        for reading in self.readings.all:
            if reading.kind != features.TOKENS:
                ranking.expect(reading.reason)
        for reading in self.readings.all:
            self._rank(reading)
        for pair in self.pairs:
            log_odds = self.feature_scale * pair.contribution
            if pair.placed and abs(log_odds) >= ranking.floor:
                names = [pair.pair.first.name, pair.pair.second.name]
                ranking.add(names, [pair.first.value, pair.second.value], log_odds, -1)
        for group in range(walk.groups):
            log_odds = self.leaf_scale * walk.sums[group]
            if log_odds:
                feature = walk.only_feature(group)
                if feature is None:
                    ranking.add(None, None, log_odds, group)
                else:  # it is absent, or a list with no known token
                    own = self.readings.of(feature)
                    ranking.add(feature.name, None if own is None else own.value, log_odds, -1)
        return ranking.reasons(walk, self.readings, say)

    def _joins_its_feature(self, group: int) -> bool:
        """Leaves that read one feature are part of its reason, if it has one."""
        feature = self.walk.only_feature(group)
        reading = None if feature is None else self.readings.of(feature)
        if reading is None or (reading.kind == features.TOKENS and not reading.tokens):
            return False
        reading.reason += self.leaf_scale * self.walk.sums[group]
        return True

    def _rank(self, reading: Reading) -> None:
        name = reading.feature.name
        if type(reading.value) is list:
            of_leaves = reading.reason - self.feature_scale * reading.contribution
            for token, evidence, correction in reading.tokens:
                own = self.feature_scale * reading.part(evidence, correction, self.corrections_share)
                self._ranking.add(name, token, own + of_leaves / len(reading.tokens), -1)
        elif type(reading.value) is tuple:  # a named pair of categories
            self._ranking.add(list(name), list(reading.value), reading.reason, -1)
        elif reading.value is not None or reading.reason:
            self._ranking.add(name, reading.value, reading.reason, -1)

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


class _Ranking:
    """Keeps the strongest reasons. Only those that stay in are built."""

    def __init__(self) -> None:
        self.limit = -1  # all
        self.floor = 0.0  # no weaker reason can stay in
        self._strongest = bounds.zeros(FORESEEN)
        self._kept: list[_Candidate] = []

    def start(self, limit: int) -> None:
        self.limit, self.floor, self._kept = limit, 0.0, []
        for place in range(min(limit, FORESEEN)):
            self._strongest[place] = 0.0

    def expect(self, log_odds: float) -> None:
        """Raise the floor by a reason that will be added."""
        strength, place = abs(log_odds), self.limit - 1
        if strength > self.floor and 0 <= place < FORESEEN:
            while place and self._strongest[place - 1] < strength:
                self._strongest[place] = self._strongest[place - 1]
                place -= 1
            self._strongest[place] = strength
            self.floor = self._strongest[self.limit - 1]

    def add(self, name: Any, value: Any, log_odds: float, group: int) -> None:
        """`group` is that of some leaves, which are named only if they stay in; else -1."""
        strength = abs(log_odds)
        if strength < self.floor:
            return
        low, high = 0, len(self._kept)
        while low < high:
            middle = (low + high) >> 1
            other = self._kept[middle]
            if abs(other.log_odds) < strength:
                high = middle
            else:
                low = middle + 1
        self._kept.insert(low, _Candidate(name, value, log_odds, group))
        if len(self._kept) > self.limit >= 0:
            self._kept.pop()
        if len(self._kept) == self.limit > 0:
            other = self._kept[self.limit - 1]
            self.floor = max(self.floor, abs(other.log_odds))

    def reasons(self, walk: Walk, readings: Readings, say: words.Say | None) -> list[Reason]:
        reasons = []
        for kept in self._kept:
            if kept.group < 0:
                reasons.append(Reason(kept.name, kept.value, kept.log_odds))
            else:
                reasons.append(words.reason(walk, kept.group, readings, kept.log_odds, say))
        return reasons


class _Candidate:
    def __init__(self, name: Any, value: Any, log_odds: float, group: int) -> None:
        self.name, self.value, self.log_odds, self.group = name, value, log_odds, group


def _is_same_name(key: Any, name: str) -> bool:
    return key is name or (type(key) is str and name == key)


def _joint_value(x: dict[Any, Any], names: tuple[Any, Any], symmetric: bool) -> Any:
    """Two categories make one. A pair with a number in it has a grid instead."""
    plain = plain_sign if symmetric else plain_value
    first, second = plain(names[0], x.get(names[0])), plain(names[1], x.get(names[1]))
    if isinstance(first, list) or isinstance(second, list):
        raise ValueError(f"the pair {names!r} holds a list: only categories and numbers can be paired")
    return (first, second) if isinstance(first, (str, bool)) and isinstance(second, (str, bool)) else None
