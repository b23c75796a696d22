"""`deciban.backtest`: what `init` and `evaluate` do, for a frame or a file, with each row's score."""

import importlib.util
import os
import re
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import yaml

from deciban.config.loading import ConfigSource, load_config
from deciban.config.scoring_keys import scoring_keys
from deciban.detection.init import propose
from deciban.detection.source import Opener
from deciban.errors import DecibanError
from deciban.evaluation import frame_table, summary
from deciban.evaluation.evaluate import Evaluation, evaluate
from deciban.evaluation.plan import Plan
from deciban.evaluation.rows import Rows, typed_reasons
from deciban.events.paths import covers
from deciban.events.private import Privacy
from deciban.mini_batches import frame_of
from deciban.saving import write_whole
from deciban.web.report import render_report
from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.source import Layout, Source
from deciban_connectors.files.tables.source import TableSource

# The commands' options, as errors name them.
_IN_PYTHON = {"label-time": "label_time", "labels": "input.labels_file", "label": "label", "config": "config"}
_IN_PYTHON |= {"positive": "fields.positive", "negative": "fields.negative"}
_IN_PYTHON |= {"decimal": "input.decimal", "encoding": "input.encoding"}
_OPTION = re.compile(f"--({'|'.join(_IN_PYTHON)})")
_LIBRARIES = ("pandas", "polars", "pyarrow")
_REASON = nw.Struct({"feature": nw.String, "value": nw.String, "log_odds": nw.Float64, "text": nw.String})
_COLUMNS = {
    "id": nw.String(),
    "probability": nw.Float64(),
    "decision": nw.String(),
    "reasons": nw.List(_REASON),
}


def backtest(
    frame: Any, label: str | None = None, label_time: str | None = None, config: ConfigSource = None
) -> "Backtest":
    """Score each row with only what was known at its time, and learn each label when it really came.

    Parameters
    ----------
    frame
        A pandas, Polars or Arrow frame, or the path of a file or a folder. Its rows may be in any order.
    label
        The label's column. By default the config's, or else it is found by its name.
    label_time
        The column that says when each label became known. With no config, it too is found by its name.
    config
        A dict, or the path of a YAML file. By default, the one that `deciban init` would write.
    """
    if isinstance(frame, str | os.PathLike):
        table, title = None, Path(frame).name
        opener: Opener = partial(open_source, os.fspath(frame))
        if config is None and (frame == "-" or Path(frame).is_fifo() or Path(frame).is_char_device()):
            raise ValueError(f"{frame} is no file, and with no config it would have to be read twice")
    else:
        table, title = frame_table.as_frame(frame), "a backtest"
        opener = partial(_open_frame, table)
    label, label_time = (None if name is None else str(name) for name in (label, label_time))
    try:
        named = {"fields": {"label": label}}
        if config is None:
            proposal, _, keys = propose(opener, load_config(None, named, need_io=False), label, label_time)
            config = yaml.load(proposal.as_yaml(), yaml.BaseLoader)  # as text, which the schema then types
            label_time = keys.label_time
        given = load_config(config, named, need_io=False)
        evaluation = evaluate(opener, Plan(given, label=label, label_time=label_time), rows := Rows(None))
    except (DecibanError, ConnectorError) as error:
        raise ValueError(_OPTION.sub(lambda option: _IN_PYTHON[option[1]], str(error))) from None
    return Backtest(evaluation, rows, table, title)


def _open_frame(frame: nw.DataFrame[Any], layout: Layout) -> Source:
    return TableSource(frame_table.NAME, layout, False, frame_table.FrameTable(frame))


class Backtest:
    """What a backtest found.

    Attributes
    ----------
    metrics
        What `deciban evaluate --json` prints.
    config
        The config that was used, as a dict, without its I/O and its private key.
    scorer
        The trained `Scorer`, with the cases that were still open.
    """

    def __init__(
        self, evaluation: Evaluation, rows: Rows, like: nw.DataFrame[Any] | None, title: str
    ) -> None:
        self.metrics = summary.figures(evaluation)
        self.config = _escaped(scoring_keys(evaluation.config))
        self.scorer = evaluation.scorer
        self._evaluation, self._rows, self._like, self._title = evaluation, rows, like, title

    @cached_property
    def scores(self) -> Any:
        """A frame with each row's `id`, `probability`, `decision` and `reasons`. Private values are hashed.

        For a file it is of the first library that is installed, and lacks the lines that are only labels.
        """
        fields, scores = self._evaluation.config.fields, [row.score for row in self._rows]
        like = _blank(len(scores)) if self._like is None else self._like
        columns = {name: [score.get(name) for score in scores] for name in _COLUMNS}
        if like.implementation.is_pandas_like():
            frame = nw.get_native_namespace(like).DataFrame(columns, index=nw.maybe_get_index(like))
        else:
            columns["reasons"] = list(map(typed_reasons, columns["reasons"]))
            frame = _typed(columns, like)
        name = fields.id if isinstance(fields.id, str) and self._like is not None else ""
        if name not in like.columns or covers(Privacy(fields).names, name):
            return frame
        return nw.from_native(frame).with_columns(id=like[name]).to_native()  # in the caller's own type

    @cached_property
    def features(self) -> Any:
        """A frame with each row's inputs, as they stood when it was scored."""
        inputs = [row.inputs for row in self._rows]
        return frame_of(inputs, _blank(len(inputs)) if self._like is None else self._like)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the self-contained page of `deciban evaluate --report`."""
        write_whole(
            Path(path), render_report(summary.as_report(self._evaluation, self._title), self.scorer.state)
        )

    def __repr__(self) -> str:
        return summary.as_table(self._evaluation)


def _typed(columns: dict[str, list[Any]], like: nw.DataFrame[Any]) -> Any:
    if not like.implementation.is_polars():
        return nw.from_dict(columns, _COLUMNS, backend=like.implementation).to_native()
    # From columns, Polars would make a series of each row's reasons, which takes four times as long.
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return nw.get_native_namespace(like).from_dicts(rows, nw.Schema(_COLUMNS).to_polars())


def _blank(length: int) -> nw.DataFrame[Any]:
    """For a file's rows: a frame of the first library that is installed."""
    for name in _LIBRARIES:
        if importlib.util.find_spec(name):
            return nw.from_dict({"row": list(range(length))}, backend=importlib.import_module(name))
    raise ImportError(f"the rows of a file are given as a frame: install one of {', '.join(_LIBRARIES)}")


def _escaped(value: Any) -> Any:
    """A config reads a variable where its text has ${...}."""
    if isinstance(value, dict):
        return {key: _escaped(it) for key, it in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("${", "$${") if isinstance(value, str) else value
