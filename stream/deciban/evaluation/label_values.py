"""The label's values: which mean no once `--positive` has named the yes, and whether any can be used."""

import logging
from collections import Counter

from msgspec.structs import replace

from deciban.config.schema import Config, Fields
from deciban.detection.outcomes import given_meaning
from deciban.errors import DecibanError
from deciban.events.gate import placeholder
from deciban.events.labels import LabelReader
from deciban.events.rejects import brief
from deciban.events.sample import Sample

log = logging.getLogger(__name__)

_CLEAR_MAJORITY = 0.75
_LISTED_VALUES = 8


def complete_meanings(sample: Sample, config: Config, infer_negative: bool) -> Fields:
    fields, labels = config.fields, config.labels
    column = sample.columns.get(fields.label)
    if labels.filled:
        return fields
    if column is None:
        if inside := [name for name in sample.columns if name.startswith(fields.label + ".")]:
            raise DecibanError(
                f"{fields.label!r} holds objects: name the field in them, as with --label {inside[0]}"
            )
        return fields
    void = set(map(placeholder, labels.void))
    values = Counter(value for value in map(placeholder, column.cells.values()) if value not in void)
    if infer_negative and (negative := _implied_negative(values, fields)) is not None:
        log.info("in %r, %s is read as the no; --negative names others", fields.label, brief(negative))
        fields = replace(fields, negative=(negative,))
    reader = LabelReader(fields.positive, fields.negative)
    if values and all(reader.meaning(value) is None for value in values):
        raise DecibanError(
            f"{fields.label!r} holds {listed(values)}, and none is a yes or a no: "
            "name the yes with --positive or, if any value is a yes, set labels.filled in a --config"
        )
    return fields


def listed(values: Counter[str]) -> str:
    shown = [f"{brief(value)} ({count:,})" for value, count in values.most_common(_LISTED_VALUES)]
    return ", ".join(shown) + (", ..." if len(values) > _LISTED_VALUES else "")


def _implied_negative(values: Counter[str], fields: Fields) -> str | None:
    """The value that is plainly the opposite of `fields.positive`. None: there is no need for one.

    Any third value, such as "pending", stays neither yes nor no.
    """
    usual = LabelReader()
    others = Counter({value: count for value, count in values.items() if not given_meaning(fields, value)})
    meanings = {usual.meaning(value) for value in others}
    if not others or (False in meanings and True not in meanings):
        return None
    [(commonest, count)] = others.most_common(1)
    # A stray 1 would be read as a yes, against the flag, so it cannot be left as a third value.
    stray_yes = any(usual.meaning(value) for value in others if value != commonest)
    if count < _CLEAR_MAJORITY * others.total() or stray_yes:
        raise DecibanError(
            f"besides the positive, {fields.label!r} holds {listed(others)}: "
            "give each value that means no with --negative"
        )
    return commonest
