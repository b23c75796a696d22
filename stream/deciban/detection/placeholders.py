"""Values that stand for no one among a field's names, and would otherwise be one very busy entity."""

import re
from collections import Counter

from deciban.events import words
from deciban.events.gate import placeholder
from deciban.events.sample import MOST, Column

_BUSIER = 3  # times the busiest real value
_MOST_FOUND = 10
_FILLER = re.compile(r"-?9{3,}|-1|127\.0\.0\.1|::1")
_NAMING_DIGIT = re.compile("[1-9]")
_LETTERS = re.compile(r"[^\W\d_]+")


def without_placeholders(column: Column) -> tuple[Column, list[str]]:
    """The rest of the column, and its placeholders, the commonest first.

    One says so in words, or else looks unlike the other values and is far busier than any of them.
    """
    counts = Counter[str]()
    for value, count in column.counts.items():
        counts[placeholder(value)] += count
    are_numbered = sum(bool(_NAMING_DIGIT.search(it)) for it in counts) >= MOST * len(counts)
    odd = {
        it
        for it in counts
        if _FILLER.fullmatch(it)
        or (not _NAMING_DIGIT.search(it) and (are_numbered or not _LETTERS.search(it)))
    }
    busiest = max([count for it, count in counts.items() if it not in odd and not _says_so(it)], default=0)
    found = [
        text
        for text, count in counts.most_common()
        if text and count > 1 and (_says_so(text) or (text in odd and count >= _BUSIER * busiest))
    ][:_MOST_FOUND]
    rest = Column(column.name)
    rest.cells = {at: it for at, it in column.cells.items() if placeholder(it) not in found} if found else {}
    return (rest, found) if rest.cells else (column, [])


def _says_so(text: str) -> bool:
    """An address does by its first part, as in unknown@example.com."""
    name = text.partition("@")[0]
    return not any(map(str.isdigit, name)) and "".join(_LETTERS.findall(name)) in words.NOBODY
