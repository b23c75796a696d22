"""What is said before a long run: how the fields were read, and which of them look wrong."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from deciban.config.schema import Fields
from deciban.evaluation.giveaways import by_feature, giveaways, labelled_examples
from deciban.evaluation.opening import has_field
from deciban_connectors.files.source import Source

log = logging.getLogger(__name__)

_KINDS = {bool: "true or false", int: "numbers", float: "numbers", str: "text", tuple: "lists"}
_DECIMAL = re.compile(r"-?\d+\.\d+")
_LISTED_NAMES = 1000


def first_impressions(
    source: Source, rows: list[dict[str, Any]], fields: Fields, label_time: str | None
) -> Iterator[str]:
    """Logs how the opening rows were read, and yields the warnings."""
    if label_time is not None:
        fields = replace(fields, ignore=(*fields.ignore, label_time))
    examples = labelled_examples(rows, fields)
    features = by_feature(examples[True] + examples[False]) if source.columns is None else {}
    _announce(features)  # a table has said how it was read
    roles = {"label": fields.label, "id": fields.id, "time": fields.time}
    if found := [f"the {role} is {name!r}" for role, name in roles.items() if has_field(rows, name)]:
        log.info("%s", ", ".join(found))
    for name, values in features.items():
        quoted = sum(isinstance(value, str) and bool(_DECIMAL.fullmatch(value)) for value in values)
        if quoted > len(values) / 2 and name not in fields.categorical:
            yield f"{name!r} holds numbers in quotes, which are read as text: write them as JSON numbers"
    for name in giveaways(examples):
        yield (
            f"{name!r} alone gives the label away: if it is not known when the event is scored, "
            "list it under fields.ignore in a --config"
        )


def _announce(features: dict[str, list[Any]]) -> None:
    by_kind: dict[str, list[str]] = {}
    for name, values in features.items():
        kinds = " and ".join(sorted({_KINDS[type(value)] for value in values}))
        by_kind.setdefault(kinds, []).append(repr(name))
    for kinds, names in by_kind.items():
        log.info("read as %s: %s", kinds, ", ".join(names[:_LISTED_NAMES]))
