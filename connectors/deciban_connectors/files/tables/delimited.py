"""A CSV or TSV file as the view `body`: each row's number, and its cells as text."""

import logging
import re

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout, is_gzipped, lies_in
from deciban_connectors.files.tables.columns import TEXT, Column, choose_columns
from deciban_connectors.files.tables.database import FILE, UNEVEN, Database, Row
from deciban_connectors.files.tables.header import column_names, loosely, require_narrow
from deciban_connectors.files.tables.survey import survey

log = logging.getLogger(__name__)

# The sniffer sees only the top of a file, and would take a quote or a # further down for something else.
_OPTIONS = (
    """quote = '"', escape = '"', comment = '', all_varchar = true, parallel = false, buffer_size = 4194304"""
)
_OPENING_ROWS = 20


class DelimitedTable:
    def __init__(self, database: Database, layout: Layout) -> None:
        self._database = database
        self._layout = layout
        self._path = path = database.path
        self._file = f"{FILE}, compression = '{'gzip' if is_gzipped(path) else 'none'}', {_OPTIONS}"
        # Unless it may pad them, one uneven row makes the sniffer miss the separator, or drop all above it.
        sniffed = f"SELECT Delimiter, len(Columns) FROM sniff_csv({self._file}, null_padding = true)"
        [(self._separator, width)] = database.all(sniffed)
        require_narrow(path, width)
        if width < 2:
            raise ConnectorError(f"{path} is empty, has only one column, or {UNEVEN}")
        self._all = [f"c{index}" for index in range(width + 1)]  # one more, for a separator that ends a row
        # This scanner keeps all that it has read, unless a limit makes it let go.
        database.all(f"SET memory_limit = '{128 + width // 2}MB'")
        self._header_number, header = self._header()
        names = column_names(path, [cell or "" for cell in header], layout.names)
        self.cells = {name: cell for name, cell in zip(names, self._all, strict=True) if name}
        if not names[0]:
            log.info("%s: the first column has no name, so it is passed over as a row index", path)
        joined = f"concat({', '.join(self._all)})"
        database.all("SET VARIABLE header = ?", "".join(filter(None, header)))  # joined exports repeat it
        database.all(rf"""
            CREATE VIEW written AS FROM whole WHERE number > {self._header_number}
                AND regexp_matches({joined}, '\S') AND {joined} != getvariable('header');
            CREATE VIEW body AS SELECT number, but_missing(COLUMNS('^c'))
                FROM (SELECT number, trimmed(COLUMNS('^c')) FROM written)
        """)

    def columns(self) -> dict[str, Column]:
        self._require_even_rows()
        text = set(self._layout.text).difference(self._layout.times)
        cells = {name: cell for name, cell in self.cells.items() if not lies_in(name, text)}
        surveys = survey(self._database, cells, self._layout.times)
        chosen = choose_columns(surveys, self._layout, commas_separate=self._separator == ",")
        return dict.fromkeys(self.cells, TEXT) | chosen

    def _header(self) -> tuple[int, list[str | None]]:
        """The row that names the label, since the sniffer misses a title that a spreadsheet has padded."""
        opening = self._read_from(0)
        label = loosely(self._layout.label)
        if naming := [row for row in opening if label in map(loosely, filter(None, row[1:]))]:
            header = max(naming, key=_fullness)  # a title may name it too
            if not _is_data(header, opening[: opening.index(header)]):
                return header[0], list(header[1:])
        written = ",".join(cell for row in opening for cell in row[1:] if cell)
        if not naming and label in map(loosely, re.split("[,;\t|]", written)):
            raise ConnectorError(
                f"the separator of {self._path} is unclear: quote the cells that hold {self._separator!r}"
            )
        [(titles,)] = self._database.all(f"SELECT if(HasHeader, SkipRows, 0) FROM sniff_csv({self._file})")
        for number, *cells in self._read_from(titles) if titles else opening:
            if any(cell and cell.strip() for cell in cells):
                return number, cells
        raise ConnectorError(f"{self._path} is empty")

    def _read_from(self, skip: int) -> list[Row]:
        # No cell equals this nullstr, so an empty cell differs from one that a short row lacks.
        self._database.all(f"""
            CREATE OR REPLACE VIEW whole AS SELECT {skip} + row_number() OVER () AS number, * FROM read_csv(
                {self._file}, auto_detect = false, header = false, skip = {skip}, delim = '{self._separator}',
                columns = {dict.fromkeys(self._all, "VARCHAR")}, null_padding = true, nullstr = chr(1)
            )
        """)
        return self._database.all(f"FROM whole LIMIT {_OPENING_ROWS}")

    def _require_even_rows(self) -> None:
        if self._header_number > 1:
            log.info(
                "%s: the header is row %d; those above it are passed over", self._path, self._header_number
            )
        named = list(self.cells.values())
        unnamed = sorted(set(self._all[1:]).difference(named))
        stray = f"trim(concat({', '.join(unnamed)})) != ''"
        uneven = f"SELECT number, {stray} FROM written WHERE {stray} OR {named[-1]} IS NULL LIMIT 1"
        for number, is_long in self._database.all(uneven):
            problem = "a value in a column with no name in" if is_long else "fewer cells than"
            raise ConnectorError(
                f"row {number} has {problem} the header (row {self._header_number}, parted by "
                f"{self._separator!r}): mend or remove one of the two rows"
            )


def _fullness(row: Row) -> int:
    return sum(map(bool, row[2:]))  # without the first cell, which over a row index is empty


def _is_data(row: Row, above: list[Row]) -> bool:
    """Whether the label's name is only a value here. A title is rarely as wide as its table."""
    has_number = any(re.fullmatch(r"[-\d., ]+", cell or "") for cell in row[1:])
    return (has_number or _fullness(row) > 1) and any(_fullness(other) >= _fullness(row) for other in above)
