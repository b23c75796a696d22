"""The risks of a partition's latest events, among which a decision by `share` ranks a new one.

While risks are rising, more than a share of events would rank within that share. So each share keeps count of
the events that it has flagged too many, and narrows until they are made up for: adaptive conformal inference.
"""

import math
from bisect import bisect_left, bisect_right, insort

from msgspec import Struct

from deciban.config.schema import Config
from deciban.envelope import Format
from deciban.errors import damaged
from deciban.scoring import lots
from deciban.scoring.state.case_rows import CaseRows

# The window holds so many events of the smallest share. Fewer would make its threshold jump about, and more
# would make it lag behind the model.
FLAGGED = 30
_PAGE = 64  # risks to a row, so that a commit stores only the last few

_RISKS = Format("list of recent risks", b"RISK", list[float])


class RecentState(Struct, array_like=True):
    size: int = 0
    value: str | None = None  # the field by which they are expected values
    count: int = 0
    excesses: list[tuple[float, float]] = []


class RecentRisks:
    def __init__(self, table: CaseRows, config: Config) -> None:
        self._shares = [it.share for it in config.decisions.values() if it.share is not None]
        self.size = math.ceil(FLAGGED / min(self._shares)) if self._shares else 0
        self._table, self._value = table, config.fields.value
        self.clear()

    def clear(self) -> None:
        self.count = 0  # of all that were ever added
        self._excesses = dict.fromkeys(self._shares, 0.0)  # events flagged, less those that were due
        self._ring: list[float] = []
        self._sorted: list[float] = []
        self._changed: set[int] = set()  # pages

    def is_within(self, share: float, risk: float, case_id: str | None) -> bool:
        """With a lot to settle ties, its rank is uniform from the first event on, whatever the risks."""
        lot = lots.lot(str(self.count) if case_id is None else case_id, lots.TIE)
        low, high = bisect_left(self._sorted, risk), bisect_right(self._sorted, risk)
        rank = (len(self._sorted) - high + lot * (high - low + 1)) / (len(self._sorted) + 1)
        return math.log(rank / share) <= -self._excesses[share] / FLAGGED

    def add(self, risk: float, case_id: str | None) -> None:
        for share in self._shares:
            self._excesses[share] += self.is_within(share, risk, case_id) - share
        place = self.count % self.size
        if place < len(self._ring):
            del self._sorted[bisect_left(self._sorted, self._ring[place])]
        self._ring[place : place + 1] = [risk]
        insort(self._sorted, risk)
        self._changed.add(place // _PAGE)
        self.count += 1

    def store(self) -> RecentState:
        while self._changed:
            page = self._changed.pop()
            self._table.put_note(f"risks {page}", _RISKS.seal(self._ring[page * _PAGE : (page + 1) * _PAGE]))
        return RecentState(self.size, self._value, self.count, list(self._excesses.items()))

    def restore(self, state: RecentState) -> None:
        """Under another share or value, it starts empty."""
        if (state.size, state.value) != (self.size, self._value):
            return
        held = min(state.count, self.size)
        pages = [self._table.note(f"risks {page}") or b"" for page in range(math.ceil(held / _PAGE))]
        self._ring = [risk for page in pages for risk in _RISKS.unseal(page)]
        if len(self._ring) != held:
            raise damaged(_RISKS.name, "some are missing")
        self._excesses |= {share: excess for share, excess in state.excesses if share in self._shares}
        self.count, self._sorted = state.count, sorted(self._ring)
