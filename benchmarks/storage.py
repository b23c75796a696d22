"""The bytes on disk of an open case, and of a payment's histories.

    python -m benchmarks.storage [--cases 600000]

The simulated payments of `benchmarks.volume` go to a state folder, with a chargeback for one in 100 as they
go, so that the cases hold what a trained model puts in them. Rows reach their tables only once memory is
full, so the figures are the tables' growth over the last third of the run. Each case's row is also a record
in Kafka's state topic.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

from benchmarks.volume import CONFIG, RATE, START, payment_id, payments

ONE_YES_IN = 100


def with_chargebacks(cases):
    """Each payment's line, followed now and then by the label of an earlier one."""
    for number, line in enumerate(islice(payments(cases), cases)):
        label = {"id": payment_id(number // 2), "time": START + number / RATE, "label": True}
        yield line if number % ONE_YES_IN else f"{line}{json.dumps(label)}\n"


def table_sizes(database, store):
    """A store's rows, their bytes, and the bytes of their pages with the indexes."""
    with closing(sqlite3.connect(database)) as connection:
        names = "SELECT name FROM sqlite_schema WHERE tbl_name = ?"
        query = f"SELECT sum(pgsize) FROM dbstat WHERE name IN ({names})"
        if not (pages := connection.execute(query, [f"{store}_rows"]).fetchone()[0]):
            return 0, 0, 0
        query = f"SELECT count(*), total(length(key) + length(value)) FROM {store}_rows"
        return *connection.execute(query).fetchone(), pages


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=600_000)
    cases = parser.parse_args().cases
    lines, last_third, sizes = with_chargebacks(cases), cases // 3, []
    with tempfile.TemporaryDirectory() as name:
        events, config, state = (Path(name, each) for each in ("events.jsonl", "config.yaml", "state"))
        config.write_text(json.dumps(CONFIG))
        command = [sys.executable, "-m", "deciban", "run", config, "--input", events, "--state", state]
        for count in cases - last_third, last_third:
            with events.open("a") as file:
                file.writelines(islice(lines, count))
            subprocess.run([*command, "--output", "-"], stdout=subprocess.DEVNULL, check=True)
            sizes.append({store: table_sizes(state / "state.db", store) for store in ("cases", "histories")})
    for store, before in sizes[0].items():
        if not before[0]:
            sys.exit(f"the {store} were all still in memory: raise --cases")
        rows, content, pages = (late - early for early, late in zip(before, sizes[1][store], strict=True))
        count, unit = (rows, "a row") if store == "cases" else (last_third, "a payment")
        print(f"{store}: {content / count:.0f} bytes {unit}, and {pages / count:.0f} on disk")


if __name__ == "__main__":
    main()
