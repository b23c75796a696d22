# cython: boundscheck=False, wraparound=False, cdivision=True
"""A leaf's conditions in words: as a rule for `weights`, and as they hold of one event for its reason."""

from collections.abc import Callable
from typing import Any

from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.leaves import columns as slots
from deciban.model.leaves import tree as trees
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.tree import Tree
from deciban.model.leaves.walk import Walk
from deciban.model.reasons import Reason

Say = Callable[[Any, Any], str | None]  # a derived feature and its value in words; None for any other
INFINITE = float("inf")
TOKENS_SAID = 3


class Condition:
    """All that the splits above a leaf ask of one column, or of one difference."""

    def __init__(self, column: int, minus: int) -> None:
        self.column, self.minus = column, minus
        self.low, self.high, self.levels, self.takes_missing = -INFINITE, INFINITE, -1, True

    def narrow(self, tree: Tree, node: int, side: int) -> None:
        self.takes_missing = self.takes_missing and tree.missing[node] == side
        if tree.levels[node]:
            self.levels &= tree.levels[node] if side else ~tree.levels[node]
        elif side:
            self.low = max(self.low, tree.cut[node])
        else:
            self.high = min(self.high, tree.cut[node])

    def bounds(self) -> str:
        if self.high == INFINITE:
            return "present" if self.low == -INFINITE else f"over {self.low:,.15g}"
        if self.low == -INFINITE:
            return f"up to {self.high:,.15g}"
        return f"over {self.low:,.15g} and up to {self.high:,.15g}"

    def rule(self, columns: Columns) -> str:
        feature, is_number = columns.features[self.column], columns.numbers >> self.column & 1
        if self.levels != -1:
            levels = feature.levels
            ways = [
                _shown(levels[at])
                for at in range(len(levels))
                if self.levels >> at & 1 and levels[at] is not None
            ]
        elif self.low == INFINITE:
            ways = []
        elif self.minus != slots.ZERO:
            ways = [f"minus {columns.features[self.minus].name} {self.bounds()}"]
        else:
            ways = [self.bounds() if is_number else f"evidence {self.bounds()}"]
        return (
            " or ".join(ways + ["missing" if is_number else "new or missing"] * self.takes_missing)
            or "another value"
        )


def conditions(tree: Tree, leaf: int) -> list[Condition]:
    """From the root down."""
    found: dict[int, Condition] = {}
    while leaf:
        node = tree.parent[leaf]
        key = tree.column[node] * trees.NODES + tree.minus[node]
        condition = found.pop(key, None) or Condition(tree.column[node], tree.minus[node])
        condition.narrow(tree, node, leaf - tree.left[node])
        found[key], leaf = condition, node
    return list(found.values())[::-1]


def rule(tree: Tree, leaf: int, columns: Columns) -> tuple[str, ...]:
    """What a leaf asks of each of its features, in the model's order."""
    asked: dict[Feature, list[str]] = {}
    seated = columns.features
    for condition in conditions(tree, leaf):
        asked.setdefault(seated[condition.column], []).append(condition.rule(columns))
        if condition.minus != slots.ZERO:
            asked.setdefault(seated[condition.minus], [])
    return tuple([", ".join(asked[it]) or "any" for it in sorted(asked, key=_order)])


def reason(walk: Walk, group: int, readings: Readings, log_odds: float, say: Say | None) -> Reason:
    """It is worded as the group's strongest leaf."""
    visit = walk.strongest[group]
    tree, used = walk.trees[walk.nodes[visit] // trees.NODES], walk.sets[visit]
    values: dict[Feature, Any] = {}
    phrases: dict[str, None] = {}
    for condition in conditions(tree, walk.nodes[visit] % trees.NODES):
        involved = []
        for slot in condition.column, condition.minus:
            if used >> slot & 1:
                feature = walk.features[slot]
                reading = readings.of(feature)
                values[feature] = None if reading is None else reading.value
                involved.append(feature)
        number = walk.row[condition.column] - walk.row[condition.minus]
        if len(involved) == 2 and number == number:
            phrases[f"{involved[0].name} minus {involved[1].name} {condition.bounds()}"] = None
            continue
        for feature in involved:
            value = values[feature]
            said = None if say is None else say(feature.name, value)
            if said is None and number == number and walk.numbers >> condition.column & 1:
                said = f"{feature.name} {condition.bounds()}"
            phrases[said or _stated(feature.name, readings.of(feature))] = None
    ordered = sorted(values, key=_order)
    return Reason(
        [it.name for it in ordered], [values[it] for it in ordered], log_odds, ", and ".join(phrases)
    )


def _order(feature: Feature) -> int:
    return feature.order


def _stated(name: Any, reading: Reading | None) -> str:
    if reading is None or type(reading.value) is not list:
        return f"{name} is {_shown(None if reading is None else reading.value)}"
    telling = [_shown(token) for token, _, _ in sorted(reading.tokens, key=_weakness)[:TOKENS_SAID]]
    more = " and more" * (len(reading.value) > len(telling) > 0)
    return f"{name} has {', '.join(telling) or 'nothing that is known'}{more}"


def _weakness(token: tuple[Any, float, float]) -> float:
    return -abs(token[1])


def _shown(value: Any) -> str:
    return "missing" if value is None else str(value).lower() if type(value) is bool else str(value)
