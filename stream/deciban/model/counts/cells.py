# cython: boundscheck=False, wraparound=False, cdivision=True
"""The two counts of a value, and the base rate against which they are evidence."""

import math

CORRECTION_RATE = 0.3  # nats: the most that one label moves a correction
SQUARES_FORGOTTEN = 0.001  # AdaGrad that forgets, so that a correction can always change
FULL_PACE = 0.05  # the variance of a label, below which labels tell so little that forgetting slows down
RARE = 10.0  # labels for each of the rarer kind, from which its first few in a cell are doubted
DOUBT = 0.25  # of the smoothing, for each label more than that
BEYOND_CHANCE = 9.0  # three deviations, squared
LAG_HORIZON = 1000.0  # lessons
STEADY_LAG = 33.0  # lessons at full pace, past which corrections slow down by the root of the lag
MOMENTUM = 5.0  # times its full step, for a correction that has grown to a nat in spite of that
HORIZON = 50_000.0  # lessons at full pace, in which the clock of the leaves moves by 1
RECENT_KEPT = 0.9995  # per label: "lately" is the last 2,000 or so


class BaseRate:
    """How often the label is yes: the odds before any evidence."""

    def __init__(self, smoothing: float, half_life: float | None) -> None:
        self.labels = 0  # lessons: the clock by which everything fades
        self.yes = 0.0
        self.no = 0.0
        self.expected = 0.5  # the rate before any label
        self.lag = 0.0  # lessons between a score and its own, in the mean
        self.clock = 0.0  # what trees are grown from fades by the exponential of this
        self.caution = 0.0  # more smoothing, for a value that has hardly met the rarer label
        self.configure(smoothing, half_life)

    def configure(self, smoothing: float, half_life: float | None) -> None:
        self.smoothing = smoothing
        self.fading = math.log(2.0) / half_life if half_life else 0.0  # per label
        self.derive()

    def count(self, yes: float, no: float) -> None:
        self.labels += 1
        self.clock += max(self.pace / HORIZON, self.fading)
        kept = self.kept(self.labels - 1)
        self.yes = self.yes * kept + yes
        self.no = self.no * kept + no
        self.derive()

    def relative(self, weight: float) -> float:
        """A weight over the mean of all so far, where that mean is above 1."""
        labels = (1.0 - self.kept(0)) / (1.0 - math.exp(-self.fading)) if self.fading > 1e-12 else self.labels
        return weight / max(1.0, (self.yes + self.no + weight) / (labels + 1.0))

    def kept(self, stamp: int) -> float:
        """What is left today of a count made when `stamp` labels had been learned."""
        return math.exp(self.fading * (stamp - self.labels)) if self.fading else 1.0

    def recency(self, stamp: int) -> float:
        """The same for what describes recent events, whatever the half-life."""
        age = self.labels - stamp
        return RECENT_KEPT if age == 1 else math.pow(RECENT_KEPT, age)

    def recent_labels(self) -> float:
        return (1.0 - self.recency(0)) / (1.0 - RECENT_KEPT)

    def derive(self) -> None:
        # The class that is expected to be rarer gets a quarter of the smoothing, the other in proportion.
        unseen = self.smoothing / 4.0 / min(self.expected, 1.0 - self.expected)
        yes = max(self.yes, 0.0) + unseen * self.expected
        no = max(self.no, 0.0) + unseen * (1.0 - self.expected)
        self.rate = yes / (yes + no)
        self.per_yes = (yes + no) / yes  # 1 / rate
        self.per_no = (yes + no) / no  # 1 / (1 - rate), exact also where the rate rounds to 1
        self.log_odds = math.log(yes / no)
        self.pace = min(1.0, 1.0 / (self.per_yes * self.per_no * FULL_PACE))
        self.step = 1.0 / math.sqrt(1.0 + self.lag * self.pace / STEADY_LAG)

    def note_lag(self, lag: float) -> None:
        """The lesson's own lag would not do, since one class may be the slower."""
        self.lag += (lag - self.lag) / min(self.labels + 1.0, LAG_HORIZON)

    def heed_rarity(self) -> None:
        """Where a label is rare, its first few in a cell are mostly chance."""
        self.caution = DOUBT * max(0.0, max(self.per_yes, self.per_no) - RARE)


class Cell:
    """What is remembered about one value: its two counts, and a small learned correction.

    A count is below 0 while a lesson that takes from it is ahead of the one that gives. It then reads as 0.
    """

    __slots__ = ("correction", "level", "no", "squares", "stamp", "yes")

    def __init__(self) -> None:
        self.yes = 0.0
        self.no = 0.0
        self.correction = 0.0
        self.squares = 0.0  # of the errors that moved the correction
        self.stamp = 0  # labels learned when it was last counted: it fades only when it is used
        self.level = -1  # its place in a pair's grid and in a leaf's conditions, if it has one

    def evidence(self, base: BaseRate) -> float:
        """ln(P(value | yes) / P(value | no)), drawn toward 0 by the smoothing."""
        kept, smoothing = base.kept(self.stamp), base.smoothing
        yes, no = max(self.yes, 0.0) * kept, max(self.no, 0.0) * kept
        if base.caution:
            met = 1.0 + 0.5 * (yes if base.rate < 0.5 else no)
            smoothing += smoothing * base.caution / (met * met)
        return math.log((yes * base.per_yes + smoothing) / (no * base.per_no + smoothing))

    def agreement(self, base: BaseRate) -> float:
        """ln(agreed / disagreed), for a cell that counts agreement as yes."""
        kept, smoothing = base.kept(self.stamp), base.smoothing / 2.0
        return math.log((max(self.yes, 0.0) * kept + smoothing) / (max(self.no, 0.0) * kept + smoothing))

    def faded_correction(self, base: BaseRate) -> float:
        return self.correction * base.kept(self.stamp)

    def fade(self, base: BaseRate) -> None:
        if base.fading:
            kept = base.kept(self.stamp)
            self.yes *= kept
            self.no *= kept
            self.correction *= kept
            self.squares *= kept
        self.stamp = base.labels

    def differs(self, base: BaseRate) -> bool:
        """Whether its share of yeses is further from the base rate than chance would put it."""
        events = max(self.yes, 0.0) + max(self.no, 0.0)
        excess = max(0.0, abs(self.yes - events * base.rate) - 0.5)
        return excess * excess * base.kept(self.stamp) > BEYOND_CHANCE * (
            events / base.per_yes / base.per_no + 0.1
        )

    def count(self, base: BaseRate, yes: float, no: float) -> None:
        if base.fading:
            self.fade(base)
        self.stamp = base.labels
        self.yes += yes
        self.no += no

    def learn(self, base: BaseRate, yes: float, no: float, error: float) -> None:
        self.count(base, yes, no)
        self.squares *= 1.0 - SQUARES_FORGOTTEN * base.pace
        if error:
            self.squares += error * error
            # Small moves are noise that is gone before a late label tells of it. A large one is a change.
            step = base.step + (1.0 - base.step) * MOMENTUM * min(abs(self.correction), 1.0)
            self.correction += step * CORRECTION_RATE * error / math.sqrt(self.squares + 1.0)

    def take_from(self, other: "Cell", part: float) -> None:
        """Move a part of another cell's counts here. Both have just faded."""
        self.yes += part * other.yes
        self.no += part * other.no
        self.squares += part * other.squares
        other.yes *= 1.0 - part
        other.no *= 1.0 - part
