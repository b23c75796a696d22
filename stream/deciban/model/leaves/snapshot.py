"""The forest in its stored form. What is loaded is checked, since compiled code looks it up unchecked."""

from array import array

from msgspec import structs

from deciban.model.features.feature import Feature
from deciban.model.inputs import little_endian
from deciban.model.leaves.forest import Forest
from deciban.model.leaves.tree import Tree
from deciban.model.stored import version_3 as stored


def dump(forest: Forest) -> stored.Forest:
    columns, sample = forest.columns, forest.sample
    return stored.Forest(
        columns=[
            None
            if feature is None
            else stored.Column(
                feature.order, columns.kinds[slot], columns.gains[slot], _packed(sample.column(slot))
            )
            for slot, feature in enumerate(columns.features[: columns.span])
        ],
        trees=[_stored(tree) for tree in forest.trees],
        facts=_packed(sample.all_facts()),
        threshold=sample.threshold,
        oldest=forest.oldest,
        lessons=forest.lessons,
        due=forest.due,
        random=sample.random,
    )


def load(forest: Forest, saved: stored.Forest, features: dict[int, Feature]) -> None:
    columns, sample = forest.columns, forest.sample
    sample.restore(_unpacked(saved.facts))
    for slot, column in enumerate(saved.columns):
        sample.open_column(slot)
        columns.seat(slot, None, 0)
        if column is not None:
            if features[column.feature].column >= 0:
                raise ValueError("a feature has two columns")
            columns.seat(slot, features[column.feature], column.kind)
            columns.gains[slot] = column.gain
            sample.restore_column(slot, column.kind, _unpacked(column.values))
    for number, tree in enumerate(saved.trees):
        forest.plant(number, _tree(tree, forest))
    forest.oldest, forest.lessons, forest.due = saved.oldest, saved.lessons, saved.due
    sample.threshold, sample.random = saved.threshold, saved.random


def _stored(tree: Tree) -> stored.Tree:
    return stored.Tree(*map(list, zip(*map(tree.stored, range(tree.size)), strict=True)))


def _tree(saved: stored.Tree, forest: Forest) -> Tree:
    tree, fields = Tree(), structs.astuple(saved)
    if any(len(field) != len(saved.left) for field in fields):
        raise ValueError("a tree lacks part of a leaf")
    for node, (left, column, minus, cut, levels, missing, *cell) in enumerate(zip(*fields, strict=True)):
        if node >= tree.size or (left and not tree.size == left < len(saved.left) - 1):
            raise ValueError("a tree has a leaf out of place")
        if left:
            if not forest.columns.can_split(column, minus, bool(levels)):
                raise ValueError("a leaf has a condition on no feature")
            tree.split(node, column, minus, cut, levels, missing & 3)
        tree.fill(node, *cell)
    return tree


def _packed(native: bytes) -> bytes:
    return little_endian(native, "d")


def _unpacked(packed: bytes) -> "array[float]":
    return array("d", little_endian(packed, "d"))
