"""The whole of `deciban init`: read the files, detect, and add where the records come from and go."""

import itertools
import logging
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from deciban.config.document import MAX_BYTES
from deciban.config.schema import Config
from deciban.detection.detect import detect
from deciban.detection.keys import Keys, find_keys, find_label
from deciban.detection.labels_file import open_labels
from deciban.detection.outcomes import Outcomes
from deciban.detection.proposal import Proposal
from deciban.detection.source import Opener, decoded, nothing_to_read, read_sample, unknown_layout
from deciban.errors import DecibanError
from deciban.events.rejects import brief
from deciban.events.sample import Sample
from deciban.garbage import rare_collections
from deciban_connectors.files.reading import open_source

log = logging.getLogger(__name__)

# Each is some seconds' work. Fields are judged on the sample, and its labels looked for much further on.
SAMPLE_CELLS = 1_000_000
SEARCHED_CELLS = 10_000_000
_MAX_TABLE_ROWS = 300_000  # a table is surveyed before it is read, and its labels are in its rows
_MAX_LABEL_VALUES = 20
_MAX_SUGGESTED = 20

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


@rare_collections()
def propose(
    opener: Opener, flags: Config, label: str | None, label_time: str | None
) -> tuple[Proposal, Sample, Keys]:
    """`flags` holds the rest of the command line."""
    with ExitStack() as stack:
        path = flags.input.labels_file
        in_row = None if path else label_time
        layout = replace(unknown_layout(flags, in_row), sample_rows=_MAX_TABLE_ROWS)
        sample, records = read_sample(stack.enter_context(closing(opener(layout))), SAMPLE_CELLS)
        if not sample.columns:
            raise nothing_to_read(sample, records, "events")
        file = open_labels(path, flags, label, label_time, stack) if path else None
        count = len(sample.rows)
        later: Iterator[dict[str, Any]]
        later = itertools.islice(
            decoded(records), sample.taken, sample.taken + count * SEARCHED_CELLS // sample.cells
        )
        if not file:
            label, later = find_label(sample, later, label)
        named = replace(flags, fields=replace(flags.fields, label=label or flags.fields.label))
        outcomes = Outcomes(find_keys(sample, named, in_row, file), sample)
        # Where labels are in their rows, only rare ones and long delays are left to find.
        is_known = not sample.has_updates and outcomes.is_complete()
        for record in itertools.islice(later, 0 if file else count if is_known else None):
            outcomes.note(record)
    if len(outcomes.values) > _MAX_LABEL_VALUES:
        raise DecibanError(
            f"{named.fields.label!r} has over {_MAX_LABEL_VALUES} values, and a label is a yes or a no: "
            "name another field with --label"
        )
    proposal = detect(sample, outcomes)
    if label is None and not file:
        proposal.warnings.insert(0, _no_label_found(sample))
    for warning in proposal.warnings:
        log.warning("%s", warning)
    return proposal, sample, outcomes.keys


def write_config(paths: list[str], flags: Config, label: str | None, label_time: str | None) -> str:
    proposal, sample, keys = propose(partial(open_source, paths), flags, label, label_time)
    _add_files(proposal, paths, flags)
    late = ["--label-time", keys.label_time] if keys.label_time else []
    proposal.notes[:0] = [
        f"Written by `deciban init` from {len(sample.rows):,} records. Save it as config.yaml, then:",
        "    " + shlex.join(["deciban", "evaluate", *paths, "--config", "config.yaml", *late]),
        "    deciban run config.yaml",
        *["`run` learns a label in its event's own row at once, which flatters the scores."] * bool(late),
    ]
    text = proposal.as_yaml() + _KAFKA
    if len(text.encode()) > MAX_BYTES:
        raise DecibanError(f"{sample.name} has too many fields to list in a config: leave some out of it")
    return text


def _no_label_found(sample: Sample) -> str:
    two_valued = [brief(name) for name, column in sample.columns.items() if len(column.counts) == 2]
    hint = f" (these have two values: {', '.join(two_valued[:_MAX_SUGGESTED])})" if two_valued else ""
    return f"no field looks like the label: name it with --label{hint}, or its file with --labels"


def _add_files(proposal: Proposal, paths: list[str], flags: Config) -> None:
    given = flags.input
    found = [it for it in proposal.settings if not (it.key == "input.decimal" and given.decimal)]
    proposal.settings = []
    proposal.set("input.file", paths[0] if len(paths) == 1 else tuple(paths))
    for key in "labels_file", "encoding", "decimal":
        proposal.set(f"input.{key}", getattr(given, key) or "")
    is_taken = any(Path(path).name == "scores.jsonl" for path in paths)
    proposal.set("output.file", "scored.jsonl" if is_taken else "scores.jsonl")
    proposal.suggest("state.dir", "state", "keep the state, so that a later run resumes")
    proposal.suggest("state.initial_model", "start.model", "from `deciban evaluate --save`")
    proposal.settings += found
