"""SQL macros that give a cell's value, or NULL where it has none of that kind."""

_MISSING = ["", "NA", "N/A", "n/a", "null", "NULL", "Null", "NaN", "nan", "NaT", "<NA>"]
_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
_DASHES = ["-", "\u2013", "\u2014", ".", "?", "na", "None", "none"]  # missing, except among text

# Each separator has become a space by the time these are tried.
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")
_OFFSET = r"(?i)(:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?(?:UTC|GMT|Z)?(?:([-+])(\d\d):?(\d\d)?)?$"
_WITH_MONTH_NAME = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def _date(name: str, *days: str) -> str:
    # DuckDB takes any digits for a year, and would put 13/01/24 in the year 13.
    return rf"""
        CREATE MACRO {name}(cell) AS CASE
            WHEN regexp_matches(cell, '^\d{{4}}\D')
            THEN coalesce(TRY_CAST(cell AS TIMESTAMPTZ)::TIMESTAMP, {_spelled("%Y %m %d")})
            ELSE {_spelled(*days, *_WITH_MONTH_NAME)}
        END;
    """


def _spelled(*days: str) -> str:
    spellings = [day + clock for day in days for clock in _CLOCKS]
    local = f"try_strptime(regexp_replace(without_offset(cell), '[-/., ]+', ' ', 'g'), {spellings})"
    # Digits after the clock are a fraction of a second only if a point or a comma comes first.
    return rf"""CASE WHEN NOT regexp_matches(without_offset(cell), ':\d\d[-/ ]+\d')
        THEN {local}::TIMESTAMP - utc_offset(cell) END"""


def _number(name: str, decimal: str, thousands: str) -> str:
    # DuckDB's own `thousands` option drops the mark wherever it stands, and so reads 1,5 as 15.
    gap = f"[{thousands}''\u2019 \u00a0\u202f]"
    grammar = rf"[-+\x{{2212}}]?(\d*|[1-9]\d{{0,2}}({gap}\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?"
    plain = f"translate(cell, '{decimal}\u2212{gap[1:-1]}', '.-')"
    return f"""
        CREATE MACRO {name}(cell) AS
            CASE WHEN regexp_full_match(cell, '{grammar}') THEN TRY_CAST({plain} AS DOUBLE) END;
    """


NUMBER = {".": "with_point", ",": "with_comma"}  # by decimal mark
MACROS = rf"""
    CREATE MACRO trimmed(cell) AS if(prefix(cell, ' ') OR suffix(cell, ' '), trim(cell), cell);
    CREATE MACRO but_missing(cell) AS
        CASE WHEN cell NOT IN {(*_MISSING, *_SPREADSHEET_ERRORS)} AND cell != '\N' THEN cell END;
    CREATE MACRO but_dash(cell) AS CASE WHEN cell NOT IN {tuple(_DASHES)} THEN cell END;
    CREATE MACRO as_boolean(cell) AS
        CASE WHEN regexp_full_match(cell, '(?i)true|false') THEN cell::BOOLEAN END;
    {_number(NUMBER["."], ".", ",")}
    {_number(NUMBER[","], ",", ".")}
    CREATE MACRO without_offset(cell) AS regexp_replace(cell, '{_OFFSET}', '\1');
    CREATE MACRO offset_part(cell, part) AS
        TRY_CAST(regexp_extract(cell, '{_OFFSET}', 2) || part AS INTEGER);
    CREATE MACRO utc_offset(cell) AS
        to_hours(coalesce(offset_part(cell, regexp_extract(cell, '{_OFFSET}', 3)), 0))
        + to_minutes(coalesce(offset_part(cell, regexp_extract(cell, '{_OFFSET}', 4)), 0));
    {_date("day_first", "%d %m %y", "%d %m %Y")}
    {_date("month_first", "%m %d %y", "%m %d %Y")}
"""
