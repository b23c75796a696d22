"""A folder, or several files, as one export; and rows as an editor numbers them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from deciban import backtest
from tests.evaluation.exports import PLAIN, essence, rewritten, spelled
from tests.files.helpers import write_lines, write_table

# Only the last part shows that these are codes, and that the day comes first.
ROWS = rewritten(PLAIN, zip=lambda it: "02134" if it["id"] > 200 else "90210")
WRITERS = {
    "csv": write_table,
    "jsonl": write_lines,
    "parquet": lambda path, rows: pd.DataFrame(rows).to_parquet(path),
}


def write_parts(form, rows=ROWS, size=25):
    Path("export").mkdir(exist_ok=True)
    Path("export/_SUCCESS").write_text("done")
    Path("export/README.md").write_text("An export.")
    paths = [Path(f"export/part-{n}.{form}") for n in range(len(rows) // size)]
    for n, path in enumerate(paths):
        WRITERS[form](path, rows[n * size : (n + 1) * size])
    return paths


@pytest.mark.parametrize("form", WRITERS)
def test_parts_give_the_whole(judged, command, form):
    paths, expected = write_parts(form, size=100 if form == "parquet" else 25), judged(ROWS)
    assert judged("export") == expected
    assert essence(judged(*paths[::-1])) == essence(expected)
    assert judged(*paths, config=True)["log_loss"] == backtest("export").metrics["log_loss"]
    published = command("run", "config.yaml", "--output", "-")[1].splitlines()
    assert [json.loads(line)["id"] for line in published] == [str(row["id"]) for row in ROWS]


def test_a_partitions_column_is_in_its_folders_name(judged):
    frame = pd.DataFrame(rewritten(PLAIN[:60], size=lambda it: "large" if it["amount"] > 70 else "small/ish"))
    frame.to_parquet("export", partition_cols=["size"])
    frame.to_parquet("whole.parquet")
    assert essence(judged("export")) == essence(judged("whole.parquet"))


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_run_goes_on_with_a_new_part(judged, command, form):
    for count in 100, 300:
        write_parts(form, PLAIN[:count])
        assert command("run", "--input", "export", "--output", "out.jsonl", "--state", "state")[0] == 0
    whole = command("run", "--input", write_table(Path("whole.csv"), PLAIN))[1]
    assert Path("out.jsonl").read_text() == whole


def test_a_row_is_named_by_its_file_and_as_an_editor_counts(judged, command):
    rows = rewritten(
        PLAIN, time=lambda it: spelled(it["time"]), note=lambda it: "a\nb" if it["id"] == 52 else "c"
    )
    rows[55]["label"] = "perhaps"
    path = write_parts("csv", rows)[2]
    path.write_text("\n\n" + path.read_text())
    [line] = [n for n, it in enumerate(path.read_text().split("\n"), 1) if "perhaps" in it]
    assert f"first row {line} of {path}:" in judged("export", "--scores", "s.csv")["warnings"][-1]
    assert f"first row {line}:" in " ".join(judged(path)["warnings"])
    assert pd.read_csv("s.csv").loc[55, ["file", "row"]].tolist() == [str(path), line]
    assert f'"partition":2,"offset":{line},' in command("run", "--input", "export")[2]


def test_files_that_are_not_one_export_are_refused(judged):
    first, *_ = write_parts("csv")
    assert "named twice" in judged("export", first)
    assert "lies in the input's folder" in judged("export", "--scores", "export/scores.csv")
    write_table(Path("export/labels.csv"), [{"id": 1, "label": 1}])
    assert "has the column 'amount'" in judged("export")
    write_lines(Path("export/more.jsonl"), ROWS)
    assert "differ in format" in judged("export")
    Path("empty").mkdir()
    assert "holds no file" in judged("empty")
