"""Whether something in a stream has changed, judged against its own past, a window at a time.

All that is watched is a share: of events that lack a field, of its values that are new, and so on. A share
has changed when, two windows running, it lies well above the highest of its recent past.
"""

import math
import operator
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

_PAST_WINDOWS = 64
_LEAST_PAST_WINDOWS = 2
_STANDARD_ERRORS = 5.0  # not chance, though dozens of shares are tested in every window for months
_ODDS_RATIO = 4.0  # and large enough to matter
_NORMAL_AFTER_SECONDS = 3600.0  # long enough for an alert to reach someone
# A number is far from the usual sizes (the 10th to the 90th percentile) if it is past them by this factor,
# or by twice their own width if that is less. Seasons stay inside; another unit does not.
_FAR = 3.0
_LEAST_NUMBERS = 20  # a field that is mostly zero or missing makes them up from earlier windows
# A field follows the clock, as a weekday does, if its value changes from one event to the next under this
# share as often as in a shuffled window. A window is then one observation of it, and not eighty.
_IN_RUNS = 0.25
_TYPES = {
    "its values are numbers": (int, float),
    "its values are text": (str,),
    "its values are true or false": (bool,),
    "its values are lists": (list,),
}

# What a rise is called in metrics, what is counted (as it reads after "80% of"), the count and the total.
Share = tuple[str, str, int, int]


class Change(NamedTuple):
    kind: str
    words: str


class Past:
    """The shares of earlier windows. It stands still during a change, which so ends when they return.

    The last `onset_windows` are not compared with, as they may hold the start of the change.
    """

    def __init__(self, onset_windows: int = 0) -> None:
        self._onset_windows = onset_windows
        self.forget()

    def forget(self) -> None:
        self.change: Change | None = None
        self._windows: deque[dict[str, float]] = deque(maxlen=_PAST_WINDOWS)
        self._risen: dict[str, Change] = {}  # in the last window
        self._changed_at = 0.0

    @property
    def is_unusual(self) -> bool:
        return bool(self._risen)

    def has_become_normal(self, now: float) -> bool:
        return self.change is not None and now - self._changed_at > _NORMAL_AFTER_SECONDS

    def judge(self, shares: list[Share], now: float) -> None:
        """Of several shares that have risen, the first is named."""
        before, past = self._risen, self._reference()
        self._risen = {share[1]: change for share in shares if share[2] and (change := _rise(past, *share))}
        if not self._risen:
            self.change = None
            self._windows.append({subject: count / total for _, subject, count, total in shares if total})
        elif self.change is None:
            self.change = next((change for each, change in self._risen.items() if each in before), None)
            self._changed_at = now

    def _reference(self) -> list[dict[str, float]]:
        """The later half of the past: while it was short, more values were new than ever will be again."""
        windows = list(self._windows)
        end = len(windows) - min(self._onset_windows, len(windows) // 3)
        return windows[max(0, end - max(_LEAST_PAST_WINDOWS, len(windows) // 2)) : end]


class FieldPast(Past):
    """With what the field's values have been like, by which the next window's are counted."""

    least_far = 1.0  # the factor that is far, however narrow the usual range

    def forget(self) -> None:
        super().forget()
        self._texts: deque[set[int]] = deque()  # as hashes, since a text may be long
        self._known: Counter[int] = Counter()  # in how many of those windows
        self._numbers: list[float] = []
        self._sizes: deque[tuple[float, float, float]] = deque(maxlen=8)  # 10th, 50th and 90th percentiles
        self._turns = self._shuffled_turns = 0.0  # neighbours that differ

    def observe(self, values: list[Any], now: float) -> None:
        """One value of the field for each event of a window, with None for those that lack it."""
        types = Counter(map(type, values))
        if list in types:  # one token stands for each list, since those of one event are not independent
            types[list] -= values.count([])
            values = [_middle(each) if type(each) is list else each for each in values]
        counts = Counter(values)
        missing = counts.pop(None, 0)
        present = len(values) - missing
        shares = [("missing", "events lack it", missing, len(values))]
        for subject, kinds in _TYPES.items():
            shares.append(("type", subject, sum([types.get(kind, 0) for kind in kinds]), present))
        shares.append(("stuck", "its values are the same", max(counts.values(), default=0), present))

        texts: dict[int, int] = {}
        if str in types or list in types:
            texts = {hash(each): count for each, count in counts.items() if type(each) is str}
        if texts and self._known:
            new = sum([count for each, count in texts.items() if each not in self._known])
            shares.append(("new_values", "its values are new", new, sum(texts.values())))

        sizes: list[float] = []
        # Zero is the same in any unit, and a constant has no usual range.
        if len(counts) > 1 or self._sizes:
            numbers = [each for each in values if each and type(each) in (int, float)]
            if numbers:
                self._numbers = (self._numbers + numbers)[-max(len(numbers), _LEAST_NUMBERS) :]
                sizes = sorted(self._numbers)
        if sizes:
            negative = bisect_left(sizes, 0)
            sizes = sorted(map(abs, sizes)) if negative else sizes
            shares += self._shifts(sizes, negative)

        if self._turns <= _IN_RUNS * self._shuffled_turns:
            shares = [share for share in shares if share[0] in ("missing", "type")]
        earlier = self.change
        self.judge(shares, now)
        if not self.is_unusual:
            self._count_turns([each for each in values if each is not None], counts)
            self._remember(set(texts), sizes)
        elif self.change and not earlier and self.change.kind == "shift":
            usual = median([middle for _, middle, _ in self._sizes])
            words = f"{self.change.words}; the median size has gone from {usual:.4g} to {_middle(sizes):.4g}"
            self.change = self.change._replace(words=words)

    def _count_turns(self, values: list[Any], counts: Counter[Any]) -> None:
        if values:
            self._turns += sum(map(operator.ne, values, values[1:]))
            self._shuffled_turns += len(values) - sum([each * each for each in counts.values()]) / len(values)

    def _shifts(self, sizes: list[float], negative: int) -> Iterator[Share]:
        if self._sizes:
            lows, _, highs = zip(*self._sizes, strict=True)
            low, high, total = median(lows), median(highs), len(sizes)
            far = min(_FAR, max(self.least_far, (high / low) * (high / low))) if high > low else _FAR
            yield "shift", "its values are far larger", total - bisect_right(sizes, high * far), total
            yield "shift", "its values are far smaller", bisect_left(sizes, low / far), total
            yield "shift", "its values are negative", negative, total
            yield "shift", "its values are positive", total - negative, total

    def _remember(self, texts: set[int], sizes: list[float]) -> None:
        if texts:
            self._texts.append(texts)
            self._known.update(texts)
        if len(self._texts) > _PAST_WINDOWS:
            for each in self._texts.popleft():
                if left := self._known.pop(each) - 1:
                    self._known[each] = left
        if sizes:
            tenth = len(sizes) // 10
            self._sizes.append((sizes[tenth], _middle(sizes), sizes[-1 - tenth]))


class OddsPast(FieldPast):
    """Of scores. Where they hardly vary, a slight drift of the base rate is no news."""

    least_far = _FAR


def _rise(past: list[dict[str, float]], kind: str, subject: str, count: int, total: int) -> Change | None:
    share = count / total
    if not past or _errors_above(past[-1].get(subject, 0.0), share, total) < _STANDARD_ERRORS:
        return None  # the usual case, which one window settles
    earlier = [window[subject] for window in past if subject in window]
    if len(earlier) < _LEAST_PAST_WINDOWS:
        return None
    most = max(earlier)
    needed = _STANDARD_ERRORS * (1 + 2 / len(earlier))  # a short past understates the range
    if _errors_above(most, share, total) < needed or share * (1 - most) < _ODDS_RATIO * most * (1 - share):
        return None
    return Change(kind, f"{_percent(share)} of {subject} (usually {_percent(median(earlier))})")


def _errors_above(usual: float, share: float, total: int) -> float:
    """On the arcsine scale, a share's standard error depends on the sample's size alone."""
    return 2 * math.sqrt(total) * (math.asin(math.sqrt(share)) - math.asin(math.sqrt(usual)))


def _middle(items: list[Any]) -> Any:
    return items[len(items) // 2] if items else None


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
