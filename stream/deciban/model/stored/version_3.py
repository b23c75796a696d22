"""The third model format has the fields of the second, but every absence's own weight counts."""

from deciban.model.stored.version_2 import Model


def lift(old: Model) -> Model:
    """Without numbers that weight was learned but never added, so it grew without limit."""
    for feature in old.features:
        if feature.numbers is None:
            feature.absence.correction = feature.absence.squares = bytes(8)
    return old
