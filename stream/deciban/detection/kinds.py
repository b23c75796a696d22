"""What kind of feature each field is: an entity, a time, text, a number in disguise, a code, or of no use."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from deciban.detection import roles
from deciban.events import words
from deciban.events.sample import MOST, Column

MAX_ENTITIES = 6  # each costs time and memory for every event, and the likeliest come first

_MANY_VALUES = 50  # with fewer, a category's own weights learn all that its history would say
_FEW_VALUES = 10  # with an entity's name, so many will do
_MIN_REPEATS = 0.02  # of its cells; a large population shows few in a sample
_MIN_NAMED_REPEATS = 0.002
_RETRY_ROWS = 20
_ENOUGH_CELLS = 20  # to call a field unique

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+$")
_IP_ADDRESS = re.compile(r"(\d{1,3}\.){3}\d{1,3}$|(?i:[\da-f]{4}(:[\da-f]{0,4}){2,7})$")
_URL = re.compile(r"(\w+://|www\.)\S+$")
_WORDS = re.compile(r"\s*\S+\s+\S")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?$")
_OTHER_DATE = re.compile(r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}\b")
_ADDRESSES = {"e-mail addresses": _EMAIL, "IP addresses": _IP_ADDRESS, "URLs": _URL}


def kinds(column: Column) -> Iterator[tuple[str, str]]:
    """Each key under `fields` that should list a column that is neither a time nor in disguise, and why."""
    values = f"{len(column.counts):,} values in {len(column.cells):,} events"
    if column.looks_like(roles.ROUNDED_ID):
        yield "ignore", "ids that a spreadsheet has rounded: export them again, as text"
    elif column.looks_like(_OTHER_DATE) or column.looks_like(_TIME_OF_DAY):
        if len(column.counts) >= _MANY_VALUES or column.looks_like(_OTHER_DATE):
            yield "ignore", "times that cannot be read: list them under times, with their time_formats"
    elif roles.is_running_number(column):
        yield "ignore", "a running number"
    elif text := _text(column):
        yield "text", text
        if _recurs(column) and (column.says(words.ENTITY) or text in ("e-mail addresses", "IP addresses")):
            yield "entities", values
    elif column.mostly(str) or _is_code(column):
        if _is_unique(column):
            yield "ignore", f"{values}, so it predicts nothing"
            return
        if not column.mostly(str):
            yield "categorical", values
        if _recurs(column):
            yield "entities", values


def chosen_entities(columns: list[Column]) -> list[Column]:
    """The likeliest few, without one that only renames another, as an e-mail address may a customer."""
    chosen: list[Column] = []
    for column in sorted(columns, key=lambda it: (not it.says(words.ENTITY), -it.repeats * len(it.counts))):
        if len(chosen) < MAX_ENTITIES and not any(_is_alias(column, other) for other in chosen):
            chosen.append(column)
    return [column for column in columns if column in chosen]


def names_many(column: Column) -> bool:
    """Whether it is an entity, or would be if its values recurred."""
    keys = dict(kinds(column))
    return "entities" in keys or ("ignore" in keys and _is_unique(column))


def is_plain_category(column: Column) -> bool:
    """Text with too few values to be an entity for that alone."""
    return 1 < len(column.counts) < _MANY_VALUES and column.mostly(str) and not any(kinds(column))


def is_personal(column: Column) -> bool:
    if column.looks_like(_EMAIL) or column.looks_like(_IP_ADDRESS):
        return True
    if len(column.counts) < _FEW_VALUES or not (column.is_whole or column.mostly(str)):
        return False
    is_card = column.says({"card", "cc"}) and column.ends_in(words.CODE | {"card"})
    is_name = column.ends_in({"name"}) and (column.says(words.NAME_OF_A_PERSON) or len(column.words) == 1)
    return is_card or is_name or column.says(words.PERSONAL)


def names_something(column: Column) -> bool:
    """Whether its name says that its digits are no quantity: `card_id`, `merchant`, `zip`."""
    if column.ends_in(words.ID) or column.ends_in(words.CODE - {"no", "nr", "num", "number"}):
        return True
    if column.says(words.QUANTITY | {"is", "has", "n", "of", "per"}) or column.words[:1] == ["num"]:
        return False
    return column.ends_in(words.CODE) or (column.ends_in(words.ENTITY) and len(column.counts) >= _FEW_VALUES)


def _text(column: Column) -> str | None:
    for name, pattern in _ADDRESSES.items():
        if column.looks_like(pattern, 0.5):
            return name
    if not column.looks_like(_WORDS, 0.5 if not column.says(words.TEXT) else 0.1):
        return None
    is_varied = len(column.counts) >= min(_MANY_VALUES, max(len(column.cells) // 2, _FEW_VALUES))
    return "free text" if is_varied else None


def _is_unique(column: Column) -> bool:
    return len(column.cells) >= _ENOUGH_CELLS and _returns(column) < _least_repeats(column)


def _recurs(column: Column) -> bool:
    least_values = _FEW_VALUES if column.says(words.ENTITY) and names_something(column) else _MANY_VALUES
    return len(column.counts) >= least_values and _returns(column) >= _least_repeats(column)


def _returns(column: Column) -> int:
    """Its repeats. Where nearly all values are new, one that comes again at once is only a retry."""
    if len(column.counts) < MOST * len(column.cells) or column.says(words.ENTITY):
        return column.repeats
    first: dict[str, int] = {}
    gaps = [at - first.setdefault(str(value), at) for at, value in column.cells.items()]
    return 0 if column.says(words.TRACE) else sum(gap > _RETRY_ROWS for gap in gaps)


def _least_repeats(column: Column) -> float:
    is_named = column.says(words.ENTITY) and not column.says(words.TRACE)
    return (_MIN_NAMED_REPEATS if is_named else _MIN_REPEATS) * len(column.cells)


def _is_code(column: Column) -> bool:
    """Whether numbers are names, by the field's name or else, if they are whole, by how they are spread."""
    if len(column.counts) <= 2 or not column.is_whole:
        return len(column.counts) > 2 and column.ends_in(words.ID) and column.mostly(int, float)
    if names_something(column):
        return True
    if column.says(words.QUANTITY | words.TIME) or not all(type(it) in (int, float) for it in column.counts):
        return False
    values = sorted(column.counts)
    if values[0] < 0 or len(values) < _FEW_VALUES:
        return False
    is_one_width = values[0] >= 1000 and len(str(int(values[0]))) == len(str(int(values[-1])))
    is_round = 2 * sum(value % 10 == 0 for value in values) > len(values)
    is_dense = len(values) >= 0.8 * (values[-1] - values[0] + 1)
    if is_one_width and not is_dense and not is_round:  # postcodes, card numbers
        return values[0] >= 10**11 or 2 * column.repeats >= len(column.cells)
    return is_dense and len(values) >= 2 * _MANY_VALUES and _is_serial([column.counts[it] for it in values])


def _is_serial(counts: list[int]) -> bool:
    """Serial numbers are as common at one end as at the other, yet each is as busy as its own bearer is.

    Neighbouring values of a quantity are equally common but for chance, for which `roughness` is 1.
    """
    quarter = len(counts) // 4
    shares = [sum(counts[at * quarter : (at + 1) * quarter]) / sum(counts) for at in range(4)]
    roughness = sum((one - other) ** 2 for one, other in itertools.pairwise(counts)) / (2 * sum(counts))
    return roughness > 2 and max(shares) < 2 * min(shares)


def _is_alias(column: Column, other: Column) -> bool:
    """Whether each value of one goes with one value of the other, both ways."""
    if not MOST < len(column.counts) / len(other.counts) < 1 / MOST:
        return False
    partners: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for at, value in column.cells.items():
        partners[str(value)][str(other.cells.get(at))] += 1
    # Strictly: a card's odd visit from another device is just what a history should see.
    return all(len(met) == 1 for met in partners.values()) and len(column.counts) == len(other.counts)
