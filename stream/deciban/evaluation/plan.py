"""The config for one evaluation: the user's, completed from the start of the file."""

import logging
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from deciban.config.schema import Config, Input, Output, State
from deciban.daemon.connect import file_layout
from deciban.errors import DecibanError
from deciban.evaluation.answers import implied_negative, label_values, require_usable_labels
from deciban.evaluation.opening import field_names, has_field, missing_column
from deciban.scoring.paths import covers
from deciban.scoring.rejects import brief
from deciban_connectors.files.source import Layout, Source

log = logging.getLogger(__name__)

_NO_WINDOW = 1000 * 365 * 86400.0


class Plan(Struct, frozen=True):
    config: Config
    label_time: str | None = None
    infer_negative: bool = False  # the command line named the yes, and nothing names the no
    keep_window: bool = True  # without a config, a label counts however late it is

    def layout(self) -> Layout:
        layout = file_layout(self.config)
        if self.label_time is None:
            return layout
        return replace(layout, names=(*layout.names, self.label_time), times=(*layout.times, self.label_time))

    def check_columns(self, source: Source) -> None:
        """A table says at once what it has."""
        for name, option in {self.config.fields.label: "--label", **self._times()}.items():
            if source.columns is not None and not covers(frozenset(source.columns), name):
                raise missing_column(source, name, option, source.columns)

    def complete(self, source: Source, rows: list[dict[str, Any]]) -> Config:
        fields, labels = replace(self.config.fields, id_from_key=False), self.config.labels
        for name, option in self._times().items():
            if rows and source.columns is None and not has_field(rows, name):
                raise missing_column(source, name, option, field_names(rows))
        values = label_values(rows, fields)
        if self.infer_negative and (negative := implied_negative(values, fields)) is not None:
            log.info("in %r, %s is read as the no; --negative names others", fields.label, brief(negative))
            fields = replace(fields, negative=(negative,))
        require_usable_labels(values, fields)
        if self.label_time is not None:
            if self.label_time in (fields.label, fields.id):
                raise DecibanError(f"--label-time must name the label's time, not {self.label_time!r}")
            labels = labels if self.keep_window else replace(labels, window=_NO_WINDOW)
        # Nothing is stored, and the model starts empty: state.initial_model may be what this run will save.
        return replace(
            self.config, input=Input(), output=Output(reasons=0), state=State(), fields=fields, labels=labels
        )

    def _times(self) -> dict[str, str]:
        if self.label_time is None:
            return {}
        return {self.label_time: "--label-time", self.config.fields.time: "fields.time in a --config"}
