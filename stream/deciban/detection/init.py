"""The whole of `deciban init`: read the files, detect, and add where the records come from and go."""

import itertools
import logging
import shlex
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from deciban.config.document import MAX_BYTES
from deciban.config.schema import Config
from deciban.daemon.connect import file_layout
from deciban.detection.detect import Given, detect
from deciban.detection.keys import Keys
from deciban.detection.labels_file import LabelsFile
from deciban.detection.proposal import Proposal
from deciban.detection.source import Opener, decoded, read_sample
from deciban.errors import DecibanError
from deciban.events.decode import decode
from deciban.events.rejects import Rejected
from deciban.events.sample import Sample
from deciban_connectors.contract import Record
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.source import Source

log = logging.getLogger(__name__)

# Each is some seconds' work. Fields are judged on the sample, and its labels looked for much further on.
SAMPLE_CELLS = 1_000_000
SEARCHED_CELLS = 10_000_000
_MAX_TABLE_ROWS = 300_000  # a table is surveyed before it is read, and its labels are in its rows

_KAFKA = """
# For Kafka, put these in place of the files under input and output, and leave out state.dir:
#
# kafka:
#   bootstrap_servers: localhost:9092
#   group: deciban
# input:
#   topic: events
#   labels_topic: labels        # if the labels have a topic of their own; key both by the id
# output:
#   topic: scores
#   rejects: rejects
"""


def propose(
    opener: Opener, flags: Config, label: str | None, label_time: str | None
) -> tuple[Proposal, Sample, Keys]:
    """`flags` holds the rest of the command line."""
    with ExitStack() as stack:
        labels_path, labels_file = flags.input.labels_file, None
        source = stack.enter_context(
            closing(open_unknown(opener, flags, None if labels_path else label_time))
        )
        sample, first, rest = read_sample(source, SAMPLE_CELLS)
        if not sample.columns:
            raise DecibanError(f"{sample.name} has no events to read{_why_not(first[:1])}")
        if labels_path:
            labels = stack.enter_context(
                closing(open_unknown(partial(open_source, labels_path), flags, label_time))
            )
            labels_file = LabelsFile(labels, label, label_time, flags.fields.time)
        later = itertools.islice(decoded(rest), len(sample.rows) * SEARCHED_CELLS // sample.cells)
        proposal, keys, *_ = detect(sample, Given(flags.fields, label, label_time, labels_file), later)
    for warning in proposal.warnings:
        log.warning("%s", warning)
    return proposal, sample, keys


def write_config(path: str, flags: Config, label: str | None, label_time: str | None) -> str:
    proposal, sample, keys = propose(partial(open_source, path), flags, label, label_time)
    _add_files(proposal, path, flags)
    _add_notes(proposal, path, sample, keys.label_time or label_time)
    if keys.label_time:
        proposal.notes.append(
            "`run` learns a label in its event's own row at once, which flatters the scores."
        )
    text = proposal.as_yaml() + _KAFKA
    if len(text.encode()) > MAX_BYTES:
        raise DecibanError(f"{sample.name} has too many fields to list in a config: leave some out of it")
    return text


def open_unknown(
    opener: Opener, config: Config, label_time: str | None, rows: int | None = _MAX_TABLE_ROWS
) -> Source:
    """A prepared source, of which no column is yet known to hold times but the label's."""
    layout, named = file_layout(config), (label_time,) if label_time else ()
    layout = replace(
        layout, names=(*layout.names, *named), times=(), other_times=(*named, config.fields.time)
    )
    source = opener(replace(layout, find_times=True, sample_rows=rows))
    try:
        source.prepare(lambda: False)
    except BaseException:
        source.close()
        raise
    return source


def _why_not(records: list[Record]) -> str:
    try:
        for record in records:
            decode(record.value)
    except Rejected as error:
        return f": {error}"
    return ""


def _add_files(proposal: Proposal, path: str, flags: Config) -> None:
    given = flags.input
    found = [it for it in proposal.settings if not (it.key == "input.decimal" and given.decimal)]
    proposal.settings = []
    proposal.set("input.file", path)
    for key in "labels_file", "encoding", "decimal":
        proposal.set(f"input.{key}", getattr(given, key) or "")
    proposal.set("output.file", "scored.jsonl" if Path(path).name == "scores.jsonl" else "scores.jsonl")
    proposal.suggest("state.dir", "state", "keep the state, so that a later run resumes")
    proposal.suggest("state.initial_model", "start.model", "from `deciban evaluate --save`")
    proposal.settings += found


def _add_notes(proposal: Proposal, path: str, sample: Sample, label_time: str | None) -> None:
    late = ["--label-time", label_time] if label_time else []
    proposal.notes += [
        f"Written by `deciban init` from {len(sample.rows):,} records. Save it as config.yaml, then:",
        "    " + shlex.join(["deciban", "evaluate", path, "--config", "config.yaml", *late]),
        "    deciban run config.yaml",
    ]
