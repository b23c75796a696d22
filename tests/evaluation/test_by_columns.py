"""What is done by whole columns, or in runs, gives what one value at a time gives."""

import random
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import deciban
from deciban import mini_batches
from deciban.cli import main
from deciban.detection.outcomes import Outcomes
from deciban.evaluation import sorter
from deciban.evaluation.frame_table import cell, cells
from deciban.evaluation.sorter import Sorter
from deciban_connectors.disk import scratch


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize("disorder", [0, 50, 10**6])
def test_a_sorter_sorts_across_runs_and_can_be_read_twice(monkeypatch, on_disk, disorder):
    monkeypatch.setattr(sorter, "RUN_BYTES", 20_000)
    monkeypatch.setattr(sorter, "CHUNK_BYTES", 200)
    rng = random.Random(0)
    entries = [(at // 7 + rng.randint(0, disorder), at, {"at": at}) for at in range(20_000)]
    with closing(scratch.database()[0]) as database:
        waiting = Sorter(2, database if on_disk else None)
        assert not any(waiting)
        for start in range(0, len(entries), 300):
            waiting.add(entries[start : start + 300])
        for _ in range(2):
            assert [entry for batch in waiting for entry in batch] == sorted(entries)
        assert max(map(len, waiting)) < len(entries) / 8


def table():
    rng, count = random.Random(1), 300

    def column(value, kind):
        return pa.array([None if rng.random() < 0.1 else value() for _ in range(count)], kind)

    def moment():
        step = rng.choice([1, 1000, 10**6, 86_400 * 10**6])
        return datetime(1950, 1, 1) + timedelta(microseconds=rng.randrange(3 * 10**15) // step * step)

    columns = {
        f"{unit} {zone}": column(moment, pa.timestamp(unit, zone))
        for unit in ("s", "ms", "us", "ns")
        for zone in (None, "UTC", "Europe/Paris")
    }
    numbers = [0.1, 1e20, -0.0, 7.0, 1e-7, np.nan]
    return pa.table(
        columns
        | {
            "ends": column(lambda: rng.choice([datetime.min, datetime.max]), pa.timestamp("us")),
            "nanoseconds": column(lambda: rng.randrange(10**18), pa.timestamp("ns")),
            "never": pa.nulls(count, pa.timestamp("us")),
            "day": column(lambda: date(2024, 1, rng.randint(1, 31)), pa.date32()),
            "single": column(lambda: rng.choice([*numbers, rng.random()]), pa.float32()),
            "infinite": column(lambda: rng.choice([*numbers, np.inf]), pa.float32()),
            "double": column(lambda: rng.choice([*numbers, np.inf]), pa.float64()),
            "whole": column(lambda: rng.randrange(2**62), pa.int64()),
            "flag": column(lambda: rng.random() < 0.5, pa.bool_()),
            "text": column(lambda: rng.choice(["a", "", "nan"]), pa.string()),
            "category": column(lambda: rng.choice("ab"), pa.string()).dictionary_encode(),
            "code": column(lambda: rng.randrange(3), pa.int64()).dictionary_encode(),
            "decimal": column(lambda: Decimal("1.50"), pa.decimal128(5, 2)),
        }
    )


FRAMES = {
    "arrow": lambda it: it,
    "polars": lambda it: pl.from_arrow(it.drop_columns("code")),
    "pandas": lambda it: it.to_pandas(),
    "pandas with masks": lambda it: it.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda it: it.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas of objects": lambda it: it.to_pandas().astype(object),
}


@pytest.mark.parametrize("library", FRAMES)
def test_a_column_has_the_cells_of_its_values(library):
    frame = nw.from_native(FRAMES[library](table()))
    for column in frame.iter_columns():
        values = list(column.to_numpy()) if column.dtype == nw.Float32 else column.to_list()
        assert repr(cells(column)) == repr(list(map(cell, values))), column.name


@pytest.mark.parametrize("library", FRAMES)
def test_a_frame_has_the_rows_that_its_library_gives(monkeypatch, library):
    monkeypatch.setattr(mini_batches, "_BLOCK_ROWS", 64)
    frame = nw.from_native(FRAMES[library](table()))
    assert repr(list(mini_batches.rows_of(frame))) == repr(list(frame.iter_rows(named=True)))


def test_rows_become_columns_in_the_order_in_which_their_names_came():
    rng = random.Random(2)
    rows = [{f"n{rng.randrange(1 + at // 40)}": at for _ in range(3)} for at in range(1000)]
    frame = mini_batches.frame_of(rows, nw.from_native(pa.table({"row": range(1000)})))
    names = dict.fromkeys(name for row in rows for name in row)
    assert list(frame.to_pydict().items()) == [(name, [row.get(name) for row in rows]) for name in names]


def test_a_backtest_is_the_same_in_many_runs_as_in_one(monkeypatch):
    rng = random.Random(3)
    times = [1.7e9 + 60 * rng.randrange(1500) for _ in range(4500)]
    rows = [
        {"id": f"e{at}", "time": time, "amount": rng.random(), "label": rng.random() < 0.3}
        | {"known": time + rng.choice([0, 60, 7200])}
        for at, time in enumerate(times)
    ]
    whole = deciban.backtest(pl.DataFrame(rows), label_time="known", config={})
    monkeypatch.setattr(sorter, "RUN_BYTES", 1)
    monkeypatch.setattr(sorter, "CHUNK_BYTES", 500)
    parted = deciban.backtest(pl.DataFrame(rows), label_time="known", config={})
    assert parted.metrics == whole.metrics
    assert parted.scores.equals(whole.scores)
    assert parted.features["amount"].to_list() == [row["amount"] for row in rows]


@pytest.mark.parametrize("name", ["id", "order_id"])
def test_outcomes_that_are_kept_equal_those_that_are_read_again(monkeypatch, tmp_path, name):
    rng, under, kept = random.Random(4), Outcomes.under, []

    def checked(self, keys, sample):
        outcomes, again = under(self, keys, sample), Outcomes(keys, sample)
        assert repr((outcomes.cases, outcomes.values, outcomes.latest, outcomes.keys)) == repr(
            (again.cases, again.values, again.latest, again.keys)
        )
        kept.append(outcomes.cases is self.cases)
        return outcomes

    monkeypatch.setattr(Outcomes, "under", checked)
    lines = [
        f"e{at},{datetime(2024, 1, 1) + timedelta(minutes=at)},{rng.random()},{rng.randrange(2)}"
        for at in range(300)
    ]
    (path := tmp_path / "rows.csv").write_text("\n".join([f"{name},time,amount,label", *lines]))
    assert main(["evaluate", str(path)]) == 0
    assert kept == [name == "id"]
