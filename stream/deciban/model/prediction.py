# cython: boundscheck=False, wraparound=False, cdivision=True
"""One event's score, with its reasons and its inputs. Making one changes nothing in the model."""

from typing import Any

from deciban.model import bounds
from deciban.model import row as rows
from deciban.model.features import feature as features
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.features.pairs import PairReading
from deciban.model.leaves import forest as forests
from deciban.model.leaves import words
from deciban.model.leaves.walk import Walk
from deciban.model.parameters import Parameters
from deciban.model.reasons import Reason
from deciban.model.regression import bias as biases
from deciban.model.row import Cursor, Row
from deciban.model.values import MAX_TEXT, plain_name, plain_sign, plain_value

LONGEST_PLAIN = MAX_TEXT
SPARE = 32  # readings, beyond twice the last event's, that are kept for features that may come back
FORESEEN = 16  # reasons: up to this limit, the weakest that stays in is found before any is built


class Prediction:
    """It stays as it was made, whatever the model scores or learns afterwards."""

    def __init__(self) -> None:
        self.log_odds = self.prior = 0.0
        self.base = self.lever = self.curved = 0.0  # as `Calibration` has them
        self.leaves = 0.0  # what they would add to the lever, at a share of 1
        self.walk = Walk()
        self.version = 0  # lessons that the model had learned
        self.features: Any = {}  # the dict or the row that was scored
        self.readings = Readings()
        self.pairs: list[PairReading] = []
        self.unknown: dict[Any, Any] = {}  # name: plain value, for features that the model has not met
        self.run = self.recent = self.lasting = self.corrections = 0.0  # the inputs of `BiasAndDrift`
        self.corrections_share = 0.0
        self.feature_scale = self.leaf_scale = 0.0  # from what each adds to its sum, to its reason
        self.model: Parameters | None = None
        self.revision = -1
        self._ranking = _Ranking()
        self._cursor = Cursor()
        # Events are much alike, so each recent feature keeps its reading, and that knows which came next.
        self._pool: list[Reading] = []  # in the order of their features
        self._made: list[Reading] = []  # the same by their indexes, and then some to use again
        self._first = 0  # the index of the reading that came first
        self._last: Reading | None = None
        self._turn = 0  # counts the events. The readings that have it are this one's
        self._keys = 0  # how many the event had, if it was a dict
        self._drops = 0  # the vocabulary's, when it was made
        self._lacks = False  # whether any reading is of an absence
        self._is_partial = False

    @property
    def probability(self) -> float:
        return bounds.probability(self.log_odds)

    def is_current(self, model: Parameters) -> bool:
        return self.model is model and self.revision == model.revision

    def is_about(self, x: dict[Any, Any]) -> bool:
        """Whether this is the event that was scored, object for object."""
        if len(x) != self._keys or self.unknown:
            return False
        index = self._first
        for name, value in x.items():
            if index >= len(self._pool):
                return False
            reading = self._made[index]
            if reading.key is not name or reading.value is not value:
                return False
            if value is None or reading.turn != self._turn:
                return False
            index = reading.follower
        return True

    def make(self, model: Parameters, x: dict[Any, Any] | Row) -> None:
        is_crowded = len(self._pool) > 2 * len(self.readings.all) + SPARE
        if self.model is not model or self._drops != model.vocabulary.drops or is_crowded:
            self._pool = []
        self.model, self._drops = None, model.vocabulary.drops  # None in case the event is refused
        if isinstance(x, Row):
            self._read_row(model, x)
        else:
            self._read(model, x)
        for names in model.named_pairs:
            joint = _joint_value(x.features() if isinstance(x, Row) else x, names, model.symmetric)
            if joint is not None:
                self._hold_plain(model, self._reading_for(model, names), names, joint)
        self._gather()
        self._read_absences(model)
        self._weigh(model)
        self.features, self.model, self.revision, self.version = x, model, model.revision, model.base.labels

    def remake(self, model: Parameters) -> None:
        """Score the same event again. Unless a feature has come or gone since, that spares reading it."""
        if self.model is not model or self._drops != model.vocabulary.drops or self.unknown:
            self.make(model, self.features)
            return
        for reading in self.readings.all:
            if reading.kind == features.ABSENT:
                reading.turn = 0
            elif reading.kind != features.NUMBER and reading.cell is None:  # a lesson may have given it one
                reading.hold(reading.value, model.symmetric)
        if self._lacks:
            self._gather()
        self._read_absences(model)
        self._weigh(model)
        self.revision, self.version = model.revision, model.base.labels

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
            self.prior = calibration.published(base, lever)
            sharpness = calibration.sharpness(base, lever, total, self.prior)
        self.log_odds = self.prior + sharpness * total
        self.feature_scale, self.leaf_scale = sharpness * kept, sharpness * share

    def alone(self, model: Parameters, reading: Reading) -> float:
        """The reason that one value gives when nothing else is known."""
        self.readings.all, self.model = [reading], None
        self._is_partial = model.vocabulary.usual.is_partial(reading.feature.usual)
        reading.weigh(model.base)
        self._add_leaves(model, reading.contribute(model.bias.corrections.share))
        return self.log_odds - self.prior

    def _read(self, model: Parameters, x: dict[Any, Any] | None) -> None:
        self._turn, self._last, self._keys = self._turn + 1, None, 0 if x is None else len(x)
        if self.unknown:
            self.unknown = {}
        if x is not None:
            for name, value in x.items():
                reading = self._reading_for(model, name)
                if reading is not None and not model.symmetric and reading.hold_usual(value):
                    reading.turn = self._turn
                else:
                    self._hold(model, reading, name, value)

    def _read_row(self, model: Parameters, row: Row) -> None:
        try:
            self._read(model, row.given)
            self._read_packed(model, row)
        except (TypeError, ValueError):  # what was refused may be a value over which a later one wins
            self._read(model, row.features())
        self._keys = -1

    def _read_packed(self, model: Parameters, row: Row) -> None:
        cursor = self._cursor
        cursor.start(row)
        while cursor.advance():
            reading = self._reading_for(model, cursor.name)
            is_usual = cursor.kind <= rows.REAL and abs(cursor.number) < features.MAX_WHOLE
            if is_usual and reading is not None and not model.symmetric:
                reading.kind, reading.number, reading.value = features.NUMBER, cursor.number, None
                reading.is_whole, reading.turn = cursor.kind != rows.REAL, self._turn
            else:
                self._hold(model, reading, cursor.name, cursor.value())

    def _read_absences(self, model: Parameters) -> None:
        usual = model.vocabulary.usual
        present = usual.count(self.readings)
        missing = usual.missing(self.readings, present, model.base)
        self._lacks, self._is_partial = bool(missing), usual.is_partial(present)
        if missing:
            for feature in missing:
                reading = self._pooled(feature)
                reading.kind, reading.value, reading.turn = features.ABSENT, None, self._turn
            self._gather()

    def _hold(self, model: Parameters, reading: Reading | None, name: Any, value: Any) -> None:
        if model.symmetric:
            value = plain_sign(name, value)
        elif not _is_plain(value):
            value = plain_value(name, value)
        if reading is None and not (type(name) is str and _is_plain_text(name)):
            name = plain_name(name)
            reading = self._reading_for(model, name)
        self._hold_plain(model, reading, name, value)

    def _hold_plain(self, model: Parameters, reading: Reading | None, name: Any, plain: Any) -> None:
        """Of two values for one feature the last counts, even if it is missing."""
        if reading is not None:
            reading.hold(plain, model.symmetric)
            reading.turn = 0 if plain is None else self._turn
        elif plain is not None:
            self.unknown[name] = plain
        else:
            self.unknown.pop(name, None)

    def _reading_for(self, model: Parameters, name: Any) -> Reading | None:
        """None if the model has not met that name."""
        index = self._first if self._last is None else self._last.follower
        reading = self._made[index] if index < len(self._pool) else None
        if reading is None or not _is_same_name(reading.key, name):
            feature = model.vocabulary.features.get(name)
            if feature is None:
                return None
            reading = self._pooled(feature)
            if self._last is None:
                self._first = reading.index
            else:
                self._last.follower = reading.index
        if reading.key is not name:
            reading.key = name
        self._last = reading
        return reading

    def _pooled(self, feature: Feature) -> Reading:
        """Its reading. One that is new goes to its feature's place in the order, which is mostly the end."""
        pool = self._pool
        at = features.place_of(feature, pool)
        if at < len(pool):
            reading = pool[at]
            if reading.feature is feature:
                return reading
        if len(pool) == len(self._made):
            self._made.append(Reading(feature))
        reading = self._made[len(pool)]
        reading.feature, reading.key, reading.index, reading.turn = feature, feature.name, len(pool), 0
        pool.insert(at, reading)
        return reading

    def _gather(self) -> None:
        """Bring `readings` to this event's, which are mostly the last one's."""
        readings, count = self.readings.all, 0
        for reading in self._pool:
            if reading.turn == self._turn:
                if count == len(readings):
                    readings.append(reading)
                elif readings[count] is not reading:
                    readings[count] = reading
                count += 1
        while len(readings) > count:
            readings.pop()

    def reasons(self, limit: int = -1, say: words.Say | None = None) -> list[Reason]:
        """The strongest first; all of them if `limit` is -1. With the prior, all add up to the log-odds."""
        ranking, walk = self._ranking, self.walk
        ranking.start(limit)
        for reading in self.readings.all:
            reading.reason = self.feature_scale * reading.contribution
        walk.group()
        for group in range(1, walk.groups):
            used = walk.sets[group]
            if not used & (used - 1) and self._joins_its_feature(group):
                walk.sums[group] = 0.0
            ranking.expect(self.leaf_scale * walk.sums[group])
        for reading in self.readings.all:
            if reading.kind != features.TOKENS:
                ranking.expect(reading.reason)
        for reading in self.readings.all:
            if reading.kind == features.TOKENS or abs(reading.reason) >= ranking.floor:
                self._rank(reading)
        for pair in self.pairs:
            log_odds = self.feature_scale * pair.contribution
            if pair.placed and abs(log_odds) >= ranking.floor:
                names = [pair.pair.first.name, pair.pair.second.name]
                ranking.add(names, [pair.first.held(), pair.second.held()], log_odds, -1)
        for group in range(1, walk.groups):
            log_odds = self.leaf_scale * walk.sums[group]
            if abs(log_odds) >= ranking.floor and log_odds:
                feature = walk.only_feature(group)
                if feature is None:
                    ranking.add(None, None, log_odds, group)
                else:  # it is absent, or a list with no known token
                    ranking.add(feature.name, self.readings.value_of(feature), log_odds, -1)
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
        elif reading.kind != features.ABSENT or reading.reason:
            self._ranking.add(name, reading.held(), reading.reason, -1)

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


def _is_same_name(key: Any, name: Any) -> bool:
    return key is name or (type(key) is str and type(name) is str and _is_same_text(key, name))


def _is_same_text(one: str, other: str) -> bool:
    return one == other


def _is_plain_text(text: str) -> bool:
    return len(text) <= LONGEST_PLAIN and text.isascii()


def _is_plain(value: Any) -> bool:
    """For the usual kinds, without the cost of `plain_value`."""
    if type(value) is str:
        return _is_plain_text(value)
    if type(value) is float or type(value) is int:
        return bool(-features.MAX_WHOLE < value < features.MAX_WHOLE)
    return value is None or type(value) is bool


def _joint_value(x: dict[Any, Any], names: tuple[Any, Any], symmetric: bool) -> Any:
    """Two categories make one. A pair with a number in it has a grid instead."""
    plain = plain_sign if symmetric else plain_value
    first, second = plain(names[0], x.get(names[0])), plain(names[1], x.get(names[1]))
    if isinstance(first, list) or isinstance(second, list):
        raise ValueError(f"the pair {names!r} holds a list: only categories and numbers can be paired")
    return (first, second) if isinstance(first, (str, bool)) and isinstance(second, (str, bool)) else None
