"""Which values of the label mean no, once `--positive` has named the yes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from deciban.config.schema import Fields
from deciban.errors import DecibanError
from deciban.scoring.labels import LabelReader
from deciban.scoring.paths import find
from deciban.scoring.rejects import Rejected, brief
from deciban.scoring.values import as_text

_CLEAR_MAJORITY = 0.75
_LISTED_VALUES = 8


def label_values(rows: Iterable[dict[str, Any]], fields: Fields) -> Counter[str]:
    values = (find(row, fields.label) for row in rows)
    return Counter(as_text(value).strip().casefold() for value in values if value is not None)


def implied_negative(values: Counter[str], fields: Fields) -> str | None:
    """The value that is plainly the opposite of `fields.positive`. None: there is no need for one.

    Any third value, such as "pending", stays neither yes nor no.
    """
    usual, as_yes, as_no = LabelReader(), LabelReader(fields.positive), LabelReader((), fields.positive)
    usual_yes = all(_meaning(usual, value) for value in fields.positive)
    others: Counter[str] = Counter()
    for value, count in values.items():
        listed = _meaning(as_yes, value) != _meaning(as_no, value)  # only a listed value follows its list
        if not listed and not (usual_yes and _meaning(usual, value)):
            others[value] = count
    meanings = {_meaning(usual, value) for value in others}
    if not others or (False in meanings and True not in meanings):
        return None
    [(commonest, count)] = others.most_common(1)
    # A stray 1 would be read as a yes, against the flag, so it cannot be left as a third value.
    stray_yes = any(_meaning(usual, value) for value in others if value != commonest)
    if count < _CLEAR_MAJORITY * others.total() or stray_yes:
        raise DecibanError(
            f"besides the positive, {fields.label!r} holds {_listed(others)}: "
            "give each value that means no with --negative"
        )
    return commonest


def require_usable_labels(values: Counter[str], fields: Fields) -> None:
    reader = LabelReader(fields.positive, fields.negative)
    if values and all(_meaning(reader, value) is None for value in values):
        raise DecibanError(
            f"{fields.label!r} holds {_listed(values)}, and none is a yes or a no: "
            "name the yes with --positive"
        )


def _meaning(reader: LabelReader, value: object) -> bool | None:
    try:
        return reader.read(value)
    except Rejected:
        return None


def _listed(values: Counter[str]) -> str:
    shown = [f"{brief(value)} ({count:,})" for value, count in values.most_common(_LISTED_VALUES)]
    return ", ".join(shown) + (", ..." if len(values) > _LISTED_VALUES else "")
