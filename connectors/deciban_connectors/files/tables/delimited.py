"""A CSV or TSV file's rows, without its titles, empty rows and footer."""

import contextlib
import csv
import itertools
import logging
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import LISTED_ROWS, Layout, Omission
from deciban_connectors.files.tables.dialect import OPENING_LINES, Row, counts_up, find_dialect, is_row_index
from deciban_connectors.files.tables.header import column_names, require_narrow
from deciban_connectors.files.tables.survey import NUMBERS, kind_of
from deciban_connectors.files.tables.table import BLOCK_BYTES, Block, block_rows
from deciban_connectors.files.text import TextFile, explained, wrong_encoding
from deciban_connectors.numerals import MISSING

log = logging.getLogger(__name__)

_FIRST_COLUMN = "column_1"
_TITLE = "it is a title above the header"
_FOOTER = "it is a footer"
_FOOTER_ROWS = 20
_RULE = re.compile("[-+:]+")  # under the header, from a database's shell or in Markdown
_TOTALS = {
    spell(word) + colon
    for word in ("total", "totals", "grand total", "subtotal", "sum")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
}
_UNWRITTEN = MISSING | {"NA"}  # blank in stored checksums


class DelimitedTable:
    def __init__(self, path: str, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        self.types: dict[str, str] = {}
        self.left_out: list[Omission] = []
        self.warnings: list[str] = []
        self._bytes = 0  # read in this pass
        self._row_start = 0  # in bytes
        self._row_line = self._header_line = 1
        self._reading: Generator[str, None, None] | None = None
        # The limit is the whole process's, so it is only ever raised. Our own comes first.
        csv.field_size_limit(max(csv.field_size_limit(), layout.max_record_bytes + BLOCK_BYTES))
        self._separator, self._above, self._header, sample = find_dialect(path, self._opening(), layout)
        self.commas_separate = self._separator == ","
        require_narrow(path, len(self._header) - (not self._header[-1]))
        names = column_names(path, self._header, layout.names)
        self.header = list(filter(None, names))
        if not names[0]:
            names[0] = self._name_first_column([row[0] for row in sample])
        self._places = {name: place for place, name in enumerate(names) if name}
        self._unnamed = [place for place, name in enumerate(names) if place and not name]
        self._needed = max(self._places.values(), default=0) + 1
        self.names = list(self._places)

    def survey_blocks(self, names: list[str], stopping: Callable[[], bool]) -> Iterator[Block]:
        passed_over: dict[str, Omission] = {}

        def pass_over(why: str, number: int) -> None:
            known = passed_over.get(why) or Omission("rows", why, count=0)
            rows = [*known.rows, number][:LISTED_ROWS]
            passed_over[why] = Omission("rows", why, None, known.count + 1, rows)

        yield from self._blocks(pass_over, written=False)
        self.left_out += passed_over.values()
        if _TITLE in passed_over:
            log.info(
                "%s: the header is row %d; those above it are passed over", self._path, self._header_line
            )
        if footer := passed_over.get(_FOOTER):
            self.warnings.append(
                f"{self._path} has a footer from row {footer.rows[0]} on, which is passed over"
            )

    def blocks(self, *, written: bool) -> Iterator[Block]:
        return self._blocks(lambda why, number: None, written=written)

    def close(self) -> None:
        if self._reading is not None:
            self._reading.close()

    def _name_first_column(self, cells: list[str]) -> str:
        """Empty, if it is left out."""
        if not is_row_index(cells):
            name = _FIRST_COLUMN
            while name in self.header:
                name += "_"
            self.warnings.append(f"the first column has no name, and is no row index: it is read as {name!r}")
            return name
        self.left_out.append(Omission("columns", "it has no name, and looks like a row index", "the first"))
        said = "the first column has no name, so it is passed over as a row index"
        if counts_up(cells):
            log.info("%s: %s", self._path, said)
        else:
            self.warnings.append(f"{said}: if it holds values, give it a name")
        return ""

    def _blocks(self, pass_over: Callable[[str, int], None], *, written: bool) -> Iterator[Block]:
        body, size = self._body(pass_over), block_rows(len(self.names))
        while True:
            numbers, rows, end = [], [], self._bytes + BLOCK_BYTES
            for number, row in itertools.islice(body, size):
                numbers.append(number)
                rows.append(row)
                if self._bytes > end:
                    break
            if not rows:
                return
            columns = list(zip(*rows, strict=False))
            cells: dict[str, Sequence[str]] = {name: columns[place] for name, place in self._places.items()}
            yield Block(numbers, cells, _as_written([cells[name] for name in self.header]) if written else [])

    def _body(self, pass_over: Callable[[str, int], None]) -> Iterator[tuple[int, Row]]:
        """The rows of data, each with the number of the line on which it starts."""
        width, last, unnamed = len(self._header), self._needed - 1, self._unnamed
        unusual = {"", self._header[0], self._header[0] + " ", *_TOTALS}
        notes: list[tuple[int, Row]] = []  # a footer, unless data follows
        above, gap, has_data = self._above, False, False
        for number, row in self._rows():
            if not row:
                gap = True
                continue
            if above:
                above, self._header_line = above - 1, number
                if above:
                    pass_over(_TITLE, number)
                continue
            is_usual = len(row) == width and row[last] and row[0] not in unusual and "--" not in row[last]
            if not is_usual or (unnamed and any(row[place] for place in unnamed)):
                cells = [cell.strip() for cell in row]
                if not any(cells) or list(filter(None, cells)) == list(filter(None, self._header)):
                    pass_over("it repeats the header" if any(cells) else "it is empty", number)
                    gap = True
                    continue
                if _RULE.fullmatch("".join(cells)) and all("--" in cell for cell in filter(None, cells)):
                    pass_over("it is a ruled line", number)
                    continue
                if has_data and len(notes) < _FOOTER_ROWS and self._is_note(cells, gap or bool(notes)):
                    notes.append((number, row))
                    continue
                notes.append((number, row))
            elif notes:
                notes.append((number, row))
            else:
                yield number, row
            while notes:
                yield self._required_even(*notes.pop(0))
            gap, has_data = False, True
        for number, _ in notes:
            pass_over(_FOOTER, number)

    def _is_note(self, cells: Row, set_apart: bool) -> bool:
        first, *others = filter(None, cells)
        if first in _TOTALS:
            return all(re.search(r"\d", cell) for cell in others)
        if kind_of(first) in NUMBERS:
            return False
        is_phrase = set_apart or bool(re.search(r"[^\W\d]{2}[ :)]", first))
        if self._problem(cells):
            return is_phrase or not others
        return is_phrase and not others and first == cells[0] and self._needed > 2

    def _problem(self, row: Row) -> str | None:
        if len(row) < self._needed:
            return "fewer cells than"
        stray = [*(row[place] for place in self._unnamed if place < len(row)), *row[len(self._header) :]]
        return "a value in a column with no name in" if "".join(stray).strip() else None

    def _required_even(self, number: int, row: Row) -> tuple[int, Row]:
        if problem := self._problem(row):
            raise ConnectorError(
                f"in {self._path}, row {number} has {problem} the header (row {self._header_line}, parted by "
                f"{self._separator!r}): mend or remove one of the two rows"
            )
        return number, row

    def _opening(self) -> list[str]:
        opening = []
        with contextlib.closing(self._lines()) as lines:
            for line in itertools.islice(lines, OPENING_LINES):
                opening.append(line)
                self._row_start, self._row_line = self._bytes, len(opening) + 1
                if self._bytes > BLOCK_BYTES // 2:
                    break
        if opening and "\0" in opening[0]:  # UTF-16 with no byte-order mark
            raise wrong_encoding(self._path, self._layout.encoding)
        return opening

    def _rows(self) -> Iterator[tuple[int, Row]]:
        self._reading = lines = self._lines()
        # The strict reader finds an unclosed quote, but takes no space after a closing one.
        padding = re.compile(rf'(?<!")((?:"")*") +(?={re.escape(self._separator)}|\r?$)')
        unpadded = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
        reader = csv.reader(unpadded, delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                number = self._row_line
                self._row_start, self._row_line = self._bytes, reader.line_num + 1
                yield number, row
        except csv.Error:
            raise ConnectorError(
                f"the quotes of the row on line {self._row_line} of {self._path} are uneven: "
                'close each one, and write one within a cell as ""'
            ) from None

    def _lines(self) -> Generator[str, None, None]:
        path, encoding, limit = self._path, self._layout.encoding, self._layout.max_record_bytes
        self._bytes, self._row_start, self._row_line = 0, 0, 1
        with contextlib.closing(TextFile(path, encoding)) as file, explained(path, encoding):
            for number, line in enumerate(iter(partial(file.text.readline, limit + 3), ""), 1):
                try:
                    self._bytes += len(line) if line.isascii() else len(line.encode())
                except UnicodeError:
                    raise wrong_encoding(f"line {number} of {path}", encoding) from None
                if self._bytes - self._row_start > limit + len("\r\n"):
                    raise ConnectorError(
                        f"the row on line {self._row_line} of {path} is over the limit of {limit:,} bytes"
                        + ("" if number == self._row_line else ": one of its quotes may be unclosed")
                    )
                yield line.removeprefix("\ufeff")  # joined exports have one each


def _as_written(columns: list[Sequence[str]]) -> list[str]:
    blanked = [["" if (it := cell.strip(" ")) in _UNWRITTEN else it for cell in cells] for cells in columns]
    return list(map("\x1f".join, zip(*blanked, strict=True)))
