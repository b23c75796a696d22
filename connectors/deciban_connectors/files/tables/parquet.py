"""A Parquet file as the view `body`. Its columns have types, so only times held as text need a survey."""

from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.columns import Column, choose_columns
from deciban_connectors.files.tables.database import FILE, Database
from deciban_connectors.files.tables.header import column_names, require_narrow
from deciban_connectors.files.tables.survey import survey

_TABLE = f"read_parquet({FILE}, hive_partitioning = false)"
_PANDAS_INDEX = "__index_level_"
_TEXT = Column("text", "{0}::VARCHAR")


class ParquetTable:
    def __init__(self, database: Database, layout: Layout) -> None:
        self._database = database
        self._layout = layout
        described = database.all(f"DESCRIBE FROM {_TABLE}")
        require_narrow(database.path, len(described))
        names = column_names(database.path, [row[0] for row in described], layout.names)
        # By position: a name is never SQL.
        aliases = [f"c{index}" for index in range(len(names))]
        table = f"{_TABLE} AS stored({', '.join(aliases)})"
        database.all(f"CREATE VIEW body AS SELECT row_number() OVER () AS number, * FROM {table}")
        self.cells, self._typed = {}, {}
        for name, alias, row in zip(names, aliases, described, strict=True):
            if name and not name.startswith(_PANDAS_INDEX):
                self.cells[name], self._typed[name] = alias, _column(row[1])

    def columns(self) -> dict[str, Column]:
        times = {
            name: f"but_missing({self.cells[name]}::VARCHAR)"
            for name in self._layout.times
            if self._typed.get(name) is _TEXT
        }
        surveys = survey(self._database, times, times)
        return self._typed | choose_columns(surveys, self._layout, commas_separate=True)


def _column(sql_type: str) -> Column:
    if sql_type.endswith(("]", ")")) and not sql_type.startswith(("DECIMAL", "ENUM")):
        return Column("lists or nested fields", "to_json({0})::VARIANT")
    if sql_type.endswith(("INT", "INTEGER")):
        return Column("numbers", "{0}")
    if sql_type.startswith("DECIMAL") and sql_type.endswith(",0)"):  # long ids, which a double would round
        return Column("numbers", "{0}::HUGEINT")
    if sql_type.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        # By way of text, a 32-bit 0.1 stays 0.1. NaN is how pandas writes a missing number.
        return Column("numbers", "CASE WHEN {0}::VARCHAR NOT LIKE '%nan' THEN {0}::VARCHAR::DOUBLE END")
    if sql_type == "BOOLEAN":
        return Column("true or false", "{0}")
    return Column("dates", _TEXT.sql) if sql_type.startswith(("DATE", "TIMESTAMP")) else _TEXT
