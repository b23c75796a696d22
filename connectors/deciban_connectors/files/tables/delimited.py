"""The cells of a CSV or TSV file.

Left to itself, DuckDB takes an uneven row for the header and drops all rows above it, renames repeated
columns, and guesses at dates. So it gives us every row as text, padded with NULL to one width.
"""

import contextlib
import itertools
import logging
import operator
import statistics
from collections.abc import Iterator

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout, is_gzipped
from deciban_connectors.files.tables.columns import Column, choose_columns
from deciban_connectors.files.tables.database import QuotedLineBreak, Row, query
from deciban_connectors.files.tables.header import column_names
from deciban_connectors.files.tables.survey import Survey

log = logging.getLogger(__name__)

_OPTIONS = """
    header = false, all_varchar = true, quote = '"', escape = '"', comment = '', buffer_size = 4194304,
    hive_partitioning = false, compression = $compression
"""
# Free to skip rows, DuckDB's sniffer skips the header and takes commas in the cells for the separator. So
# it is asked for the first even table from the top, and last for one with uneven rows, which we can name.
_SNIFFS = (*(f"skip = {titles}" for titles in range(8)), "null_padding = true")


class DelimitedTable:
    def __init__(self, path: str, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        self._compression = "gzip" if is_gzipped(path) else "none"
        self._separator, width = self._sniff()
        self._width = width + 1  # room for a separator at the end of a row
        first_rows = list(itertools.islice(itertools.chain.from_iterable(self._all_rows()), 100))
        self._titles = _count_titles(first_rows)
        if self._titles == len(first_rows):
            raise ConnectorError(f"{path} is empty")
        self._header = first_rows[self._titles]
        if self._titles and any(";" in cell or "\t" in cell for cell in filter(None, self._header)):
            raise ConnectorError(f"the separator of {path} is unclear: remove any rows above its header")
        self._names = column_names(path, self._header[: _extent(self._header)], layout.names)
        self.names = [name for name in self._names if name]
        if len(self.names) < 2:
            raise ConnectorError(f"{path} has no two columns: check its header, separators and quotes")
        if self._titles:
            log.info("%s: the header is row %d; the rows above it are passed over", path, self._titles + 1)
        if not self._names[0]:
            log.info("%s: the first column has no name, so it is passed over as a row index", path)

    def new_surveys(self) -> dict[str, Survey]:
        return {name: Survey(dates=name in self._layout.times) for name in self.names}

    def columns(self, surveys: dict[str, Survey]) -> list[Column]:
        return choose_columns(surveys, self._layout, commas_separate=self._separator == ",")

    def rows(self) -> Iterator[list[tuple[int, Row]]]:
        """The cells under `names` of each row that has any, with the row's number."""
        named = [index for index, name in enumerate(self._names) if name]
        unnamed = sorted(set(range(1, self._width)).difference(named))
        pick, number = operator.itemgetter(*named), 0
        for batch in self._all_rows():
            rows = []
            for row in batch:
                number += 1
                if number <= self._titles or row == self._header or not "".join(filter(None, row)).strip():
                    continue
                cells = pick(row)
                if cells[-1] is None or [index for index in unnamed if row[index] and row[index].strip()]:
                    raise self._uneven(number, row, unnamed)
                rows.append((number, cells))
            yield rows

    def _sniff(self) -> tuple[str, int]:
        for allowed in _SNIFFS:
            options = f"{_OPTIONS}, parallel = false, {allowed}"
            sql = f"SELECT Delimiter, len(Columns) FROM sniff_csv($path, {options})"
            with contextlib.nullcontext() if allowed == _SNIFFS[-1] else contextlib.suppress(ConnectorError):
                [[(separator, width)]] = query(self._path, sql, compression=self._compression)
                if width > 1:
                    break
        return separator, width

    def _all_rows(self) -> Iterator[list[Row]]:
        done = 0
        try:
            for rows in self._scan("parallel = true", "4GB"):
                done += len(rows)
                yield rows
        except QuotedLineBreak:
            # The other scanner keeps all that it has read in memory, unless a limit makes it let go.
            for rows in self._scan("parallel = false", "192MB"):
                if rest := rows[max(done, 0) :]:
                    yield rest
                done -= len(rows)

    def _scan(self, scanner: str, memory_limit: str) -> Iterator[list[Row]]:
        # No cell equals this nullstr, so an empty cell differs from one that a short row lacks.
        padding = "null_padding = true, nullstr = chr(1)"
        dialect = "auto_detect = false, delim = $separator, columns = $columns"
        return query(
            self._path,
            f"FROM read_csv($path, {_OPTIONS}, {padding}, {dialect}, {scanner})",
            memory_limit,
            compression=self._compression,
            separator=self._separator,
            columns={f"c{index}": "VARCHAR" for index in range(self._width)},
        )

    def _uneven(self, number: int, row: Row, unnamed: list[int]) -> ConnectorError:
        stray = next((index for index in unnamed if (row[index] or "").strip()), None)
        cells = len(row) - row.count(None)
        problem = (
            f"has {cells} cells where the header has {len(self._names)}"
            if stray is None
            else f"has a value in column {stray + 1}, which has no name in the header"
        )
        return ConnectorError(f"row {number} of {self._path} {problem}: mend or remove it")


def _extent(row: Row) -> int:
    """The number of cells up to the last one that holds anything."""
    extent = len(row)
    while extent and not (row[extent - 1] or "").strip():
        extent -= 1
    return extent


def _count_titles(rows: list[Row]) -> int:
    """The rows at the top that are far shorter than the rest."""
    extents = [_extent(row) for row in rows]
    usual = statistics.median_high([extent for extent in extents if extent] or [1])
    tables = (index for index, extent in enumerate(extents) if extent >= usual or extent > max(usual / 2, 2))
    return next(tables, len(rows))
