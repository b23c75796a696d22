"""`--scores` and `--features`: rows as CSV, Parquet or JSON Lines, written in flat memory."""

import csv
import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from deciban.errors import DecibanError
from deciban.evaluation.rows import SCORE_COLUMNS, Row, typed_reasons
from deciban.saving import writing_whole
from deciban.terminal import inert, printable
from deciban_connectors.disk import scratch
from deciban_connectors.files.source import PART

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}
_REASONS = 'STRUCT(feature VARCHAR, "value" VARCHAR, log_odds DOUBLE, "text" VARCHAR)[]'

Table = Callable[[], Iterator[dict[str, Any]]]  # it is read twice: for its columns, and for its cells


def write_scores(path: str, rows: Iterable[Row], parts: Sequence[str]) -> None:
    def cells(row: Row) -> dict[str, Any]:
        score = {name: row.score.get(name) for name in SCORE_COLUMNS}
        if path.lower().endswith(".parquet"):
            score["reasons"] = typed_reasons(score["reasons"])
        return _place(row, parts) | score

    _write(path, lambda: map(cells, rows), {"probability": "DOUBLE", "reasons": _REASONS})


def write_features(path: str, rows: Iterable[Row], parts: Sequence[str]) -> None:
    """An input that is itself called `row`, `file` or `id` takes that column."""
    taken = {name for row in rows for name in ("row", "file", "id") if name in row.inputs}

    def cells(row: Row) -> dict[str, Any]:
        keys = _place(row, parts) | {"id": row.score.get("id")}
        return {name: it for name, it in keys.items() if name not in taken} | row.inputs

    _write(path, lambda: map(cells, rows), {})


def _place(row: Row, parts: Sequence[str]) -> dict[str, Any]:
    return ({"file": parts[row.offset // PART]} if parts else {}) | {"row": row.offset % PART}


def _write(path: str, table: Table, types: dict[str, str]) -> None:
    suffix = Path(path).suffix.lower()
    with writing_whole(Path(path)) as file:
        if suffix == ".parquet":
            _write_parquet(file, table, types)
        elif suffix in (".csv", ".tsv"):
            names = list(dict.fromkeys(name for row in table() for name in row))
            text = io.TextIOWrapper(file, "utf-8", newline="")
            writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t")
            writer.writerow(map(inert, names))
            writer.writerows([_cell(row.get(name)) for name in names] for row in table())
            text.detach()
        else:
            file.writelines(msgspec.json.encode(row) + b"\n" for row in table())


def _cell(value: Any) -> Any:
    if isinstance(value, (list, bool)):
        return printable(msgspec.json.encode(value).decode())
    return inert(value) if isinstance(value, str) else value


def _write_parquet(file: BinaryIO, table: Table, given: dict[str, str]) -> None:
    import duckdb  # slow to import

    seen: dict[str, set[str | None]] = {}
    for row in table():
        for name, value in row.items():
            seen.setdefault(name, set()).add(_sql_type(value))
    # By position, since a user's name is never SQL or JSON's key.
    types = {
        f"c{at}": given.get(name) or _common(kinds - {None}) for at, (name, kinds) in enumerate(seen.items())
    }
    places = dict(zip(seen, types, strict=True))
    columns = ", ".join(
        f'{key} AS "{printable(name).replace(chr(34), 2 * chr(34)) or key}"' for name, key in places.items()
    )
    with tempfile.TemporaryDirectory(prefix="deciban-", dir=scratch.folder()) as folder:
        lines, written = Path(folder, "rows.jsonl"), Path(folder, "rows.parquet")
        with lines.open("wb") as spool:
            spool.writelines(
                msgspec.json.encode({places[name]: it for name, it in row.items()}) + b"\n" for row in table()
            )
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "threads": 1,
            "temp_directory": folder,
        }
        try:
            with duckdb.connect(config=settings) as database:
                database.execute("SET enable_progress_bar = false")
                source = "read_json($lines, format = 'newline_delimited', columns = $types)"
                database.execute(
                    f"COPY (SELECT {columns} FROM {source}) TO $written (ROW_GROUP_SIZE 20480)",
                    {"lines": str(lines), "types": types, "written": str(written)},
                )
        except duckdb.Error as error:
            raise DecibanError(f"cannot write Parquet ({str(error).splitlines()[0]}): try CSV") from None
        with written.open("rb") as whole:
            shutil.copyfileobj(whole, file)


def _sql_type(value: Any) -> str | None:
    return "VARCHAR[]" if isinstance(value, list) else _SQL_TYPES.get(type(value))


def _common(kinds: set[str | None]) -> str:
    """Values of several types are written as JSON."""
    if kinds == {"BIGINT", "DOUBLE"}:
        return "DOUBLE"
    return (kinds.pop() if len(kinds) == 1 else None) or "VARCHAR"
