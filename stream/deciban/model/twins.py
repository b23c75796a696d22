# cython: boundscheck=False, wraparound=False, cdivision=True
"""Features that say the same thing. They split one share, so when one is missing another speaks for it."""

import math
from array import array

from deciban.model import bounds
from deciban.model.feature import Feature

KEPT = 0.995  # per sampled event
ALIKE = 0.7  # the correlation of two features' evidence from which they are twins
FEWEST_SAMPLES = 20.0
LARGEST_RATIO = 4.0
# For each two seats: events with both, the sum and squares of the first's evidence, and its products with the
# second's. For a seat with itself, the products are with its own contribution.
MOMENTS = 4


class Link:
    def __init__(self, feature: Feature, twin: Feature, correlation: float, ratio: float) -> None:
        self.feature = feature
        self.twin = twin
        self.correlation = correlation
        self.ratio = ratio  # the feature's contribution over the twin's evidence


class Twins:
    """Watches the features that have a seat in the core of the shares."""

    def __init__(self, seats: int) -> None:
        self.owners: list[Feature | None] = [None] * seats
        self.moments = array("d", [0.0]) * (seats * seats * MOMENTS)
        self.links: list[Link] = []  # by feature, and then the closest twin first

    def stand_in(self, event: int) -> None:
        covered = None
        for link in self.links:
            if link.feature.speaks(event) or link.feature is covered:
                continue
            if link.twin.speaks(event):
                link.twin.borrowed += link.ratio
                covered = link.feature

    def observe(self, present: list[Feature], event: int) -> None:
        seated = []
        for feature in present:
            seat = feature.counted.slot
            if seat >= 0 and feature.speaks(event) and not feature.borrowed:
                if self.owners[seat] is not feature:
                    self._clear(seat)
                    self.owners[seat] = feature
                seated.append(feature)
        for feature in seated:
            for other in seated:
                at = self._at(feature.counted.slot, other.counted.slot)
                self._add(at, 1.0)
                self._add(at + 1, feature.evidence)
                self._add(at + 2, feature.evidence * feature.evidence)
                self._add(
                    at + 3, feature.evidence * (other.contribution if other is feature else other.evidence)
                )

    def review(self) -> None:
        self.links = []
        for seat in range(len(self.owners)):
            feature = self.owners[seat]
            if feature is not None and feature.counted.slot != seat:
                self._clear(seat)
        for seat in range(len(self.owners)):
            start = len(self.links)
            for other in range(len(self.owners)):
                link = self._link(seat, other) if other != seat else None
                if link is not None:
                    self.links.append(link)
            if len(self.links) > start + 1:
                self.links[start:] = sorted(self.links[start:], key=_distance)

    def _link(self, seat: int, other: int) -> Link | None:
        at, back = self._at(seat, other), self._at(other, seat)
        samples = self.moments[at]
        if samples < FEWEST_SAMPLES:
            return None
        mean, other_mean = self.moments[at + 1] / samples, self.moments[back + 1] / samples
        variance = self.moments[at + 2] / samples - mean * mean
        other_variance = self.moments[back + 2] / samples - other_mean * other_mean
        # Two features that never vary would seem alike only because their weights move together.
        if variance < 0.25 * mean * mean + 1e-4 or other_variance < 0.25 * other_mean * other_mean + 1e-4:
            return None
        covariance = self.moments[at + 3] / samples - mean * other_mean
        correlation = min(1.0, abs(covariance) / math.sqrt(variance * other_variance))
        feature, twin = self.owners[seat], self.owners[other]
        if correlation < ALIKE or feature is None or twin is None:
            return None
        own = self._at(seat, seat)
        ratio = self.moments[own + 3] / (self.moments[own + 2] + 1e-12) * covariance / other_variance
        return Link(feature, twin, correlation, bounds.clip(ratio, LARGEST_RATIO))

    def _clear(self, seat: int) -> None:
        self.owners[seat] = None
        for other in range(len(self.owners)):
            for moment in range(MOMENTS):
                self.moments[self._at(seat, other) + moment] = 0.0
                self.moments[self._at(other, seat) + moment] = 0.0

    def _at(self, seat: int, other: int) -> int:
        return (seat * len(self.owners) + other) * MOMENTS

    def _add(self, at: int, value: float) -> None:
        self.moments[at] = self.moments[at] * KEPT + value


def _distance(link: Link) -> float:
    return -link.correlation
