"""What looks wrong: in the sample before a long run, and in the figures after it."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from deciban.config.schema import Fields, Labels
from deciban.detection import leakage, times
from deciban.detection.detect import NO_TIME
from deciban.detection.keys import Keys
from deciban.detection.outcomes import Outcomes
from deciban.evaluation.left_out import NEW_ID
from deciban.evaluation.timeline import Timeline
from deciban.events.doubts import Doubts
from deciban.events.features import FeatureReader
from deciban.events.gate import Gate
from deciban.events.labels import LabelReader
from deciban.events.rejects import Rejected
from deciban.events.sample import Sample
from deciban.monitor.exact import WARM_UP, Metrics, Predictions

AT_ONCE = (
    "Each label is learned as soon as its event is scored. If yours come later, these figures are "
    "too good: name their time with --label-time."
)
_FEW = 100  # labels of a class: with fewer, chance may hide what the features say
_SORTED = 0.1  # of the base rate's loss, for repeating the last label
_RANKS = 0.6  # a ROC AUC that is clearly more than chance


def about_sample(sample: Sample, admitted: Sample, outcomes: Outcomes) -> Iterator[str]:
    """`admitted` is the sample past the gate."""
    config, time, label_time, file = outcomes.keys
    fields, gate = config.fields, Gate(config)
    yield from Doubts(admitted, fields, config.input.decimal).warnings(file.sample.records if file else ())
    if time and not (label_time or file):
        others = [it for name, it in admitted.columns.items() if name not in time.formats]
        times.read_beside(time, others, None)
        if found := times.find_label_time(others, time.seconds, fields.label):
            yield (
                f"{found.name!r} looks like the labels' time, yet each label is learned at once, "
                "which flatters the figures: name it with --label-time"
            )
    reader = LabelReader(fields.positive, fields.negative)
    meanings = {value: reader.meaning(value) for value in outcomes.values}
    labels = list(zip(outcomes.cases, outcomes.labels(meanings, False not in meanings.values()), strict=True))
    orders = leakage.orders(sample.columns.values(), labels)
    apart = (name for name, at_one_moment in orders.items() if not at_one_moment and name in admitted.columns)
    if not outcomes.label_time and (name := next(apart, None)):
        yield (
            f"the rows of one {name!r} share their label, and each label is learned at once, which flatters "
            "the figures: give those rows one time, or name the labels' time with --label-time"
        )
    as_written = FeatureReader(_as_written(fields), config.input.decimal)
    events = [
        (_features(as_written, gate, sample.records[case.at]), it) for case, it in leakage.chosen(labels)
    ]
    for name, accuracy in leakage.accuracies(events).items():
        if sample.prefix + name not in orders:
            yield leakage.warning(name, accuracy)


def about_figures(whole: Predictions, warm: Predictions | None, has_time: bool) -> Iterator[str]:
    metrics = whole.metrics
    rarer, count = _rarer(metrics)
    if rarer == "yes" and not count:
        yield "every label is a no: check --label and --positive"
    elif not count:
        yield "every label is a yes: check --label and --positive or, if silence is a no, labels.on_expiry"
    elif count < WARM_UP:
        are = "label is" if count == 1 else "labels are"
        yield f"only {count} {are} a {rarer}: too few to support any of these figures, which may be chance"
    elif not has_time and metrics.last_label_log_loss < _SORTED * metrics.base_rate_log_loss:
        yield "the rows look sorted by their label, which flatters the figures: add their time"
    elif warm and 0 < (left := _rarer(warm.metrics)[1]) < WARM_UP:
        yield f"after warm-up the rarer class has only {left}: too few to support the figures"


def _rarer(metrics: Metrics) -> tuple[str, int]:
    return min(("yes", metrics.positives), ("no", metrics.labels - metrics.positives), key=lambda it: it[1])


def about_timeline(timeline: Timeline, keys: Keys, merged: int, has_config: bool) -> Iterator[str]:
    """`merged` counts the rows that were taken for more evidence."""
    if keys.file and not keys.file.time:
        yield "without times, each label counts as known as soon as its event is scored"
    if keys.time is None and keys.config.fields.entities:
        yield NO_TIME
    if merged:
        yield f"{merged:,} records were merged into an open case with the same id: {NEW_ID}"
    if early := timeline.counts["before_event"]:
        yield (
            f"{early:,} labels are dated before their event, so they are learned right after it, which "
            "flatters the figures: check that their time is when they became known, and its zone"
        )
    if untimed := timeline.counts["untimed"]:
        yield f"{untimed:,} yeses have no time, so each is learned at the end of its window"
    if not has_config and timeline.longest_delay > Labels().window:
        days = math.ceil(timeline.longest_delay / 86400)
        yield f"labels came up to {days:,} days late: give the daemon a labels.window of {days}d or more"


def notes(timeline: Timeline, keys: Keys) -> Iterator[str]:
    """What the figures rest on."""
    counts = timeline.counts
    if timeline.is_at_once:
        yield AT_ONCE
    if keys.time is None and not keys.config.fields.entities:
        yield f"{NO_TIME[0].upper()}{NO_TIME[1:]}."
    if counts["out_of_order"]:
        yield f"The records were sorted by time: {counts['out_of_order']:,} were earlier than the one before."
    if keys.file:
        yield f"Joined {keys.join}: {counts['matched']:,} of {counts['listed']:,} labels matched an event."


def verdict(
    whole: Predictions, warm: Predictions | None, *, unused_entities: bool, has_start: bool
) -> str | None:
    """Said when the log loss is no better than the base rate's, with the likely cause."""
    all_of, judged = whole.metrics, (warm or whole).metrics
    if all_of.roc_auc is None or (_beats(all_of) and _beats(judged)):
        return None
    if warm and _beats(judged):
        return (
            "Over the whole file the model does not beat the base rate, but after warm-up it does: "
            f"{all_of.labels - judged.labels:,} of its scores came before it had learned."
            + ("" if has_start else " labels.expected_rate gives those a sane start.")
        )
    if warm and judged.roc_auc is None:
        return (
            None if _beats(all_of) else _loses("the file has one class only after warm-up: check fields.time")
        )
    rarer = min(all_of.positives, all_of.labels - all_of.positives)
    if warm is None and rarer > WARM_UP:
        return _loses(
            "every event was scored before the labels had come: use a file that spans several times "
            "their delay, or a shorter labels.window"
        )
    if warm is None or rarer < _FEW:
        return _loses(f"there are too few labels to learn from: the rarer class has {rarer:,}")
    if (judged.roc_auc or 0) >= _RANKS:
        return _loses(
            f"it ranks the events, but its probabilities are off (they average {warm.mean_probability:.2%}, "
            f"and {warm.base_rate:.2%} were a yes): the rate changed faster than labels came, or one class "
            "is reported sooner (see fields.due and labels.on_expiry)"
        )
    cure = "; histories of its entities may, with the config from `deciban init`" if unused_entities else ""
    return _loses(f"the features, as they were read, say nothing of the label{cure}")


def _loses(cause: str) -> str:
    return f"The model does not beat the base rate. The likely cause: {cause}."


def _beats(metrics: Metrics) -> bool:
    return metrics.log_loss < metrics.base_rate_log_loss


def _as_written(fields: Fields) -> Fields:
    """With nothing derived: a leak is a field, and a sample's hours would only mislead."""
    return replace(fields, entities=(), times=(), text=(), due=None, private=())


def _features(reader: FeatureReader, gate: Gate, record: dict[str, Any]) -> dict[str, Any]:
    with contextlib.suppress(Rejected):
        return reader.read(gate.admit(record, record, [])) or {}
    return {}
