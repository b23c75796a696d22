"""What the figures leave out, and how to mend it."""

from collections.abc import Iterator, Mapping

from deciban.scoring.rejects import Reject

NOT_COUNTED = "NOT COUNTED: "
NEW_ID = (
    "if the id names a customer and not an event, rename that column, "
    "or pass --config with a file that says `fields: {id: event_id}`"
)
_ADVICE = {
    "repeated_labels": f"their id had been labelled before: {NEW_ID}",
    "resent_events": f"their id had been closed before: {NEW_ID}",
    "contradicting_label": f"their id already had the opposite label: {NEW_ID}",
    "unsampled_labels": "more cases were open than labels.max_open allows: raise it in a --config",
    "unlabelled": "no label had been learned for them by the end of the file",
    "expired": "they had no label within labels.window",
    "no_time": "they have no time, which --label-time needs: fill it in, or set fields.time in a --config",
    "no_label_time": "their label has no readable time: fill it in or, if a no never arrives, "
    "set labels.on_expiry to negative in a --config",
}
_FORMATS = " (JSON Lines has one object on each line, and a table's name ends in .csv, .tsv or .parquet)"
_HINTS = {"bad_label": " (--positive or --negative)", "not_json": _FORMATS, "not_object": _FORMATS}


def explain(not_counted: Mapping[str, int], first_rejects: Mapping[str, Reject], noun: str) -> Iterator[str]:
    """A warning for each cause. `noun` is what a record is called in this file: a row or a line."""
    for cause, count in not_counted.items():
        reject = first_rejects.get(cause)
        reason = _ADVICE.get(cause) or (reject.message + _HINTS.get(cause, "") if reject else cause)
        place = f", first {noun} {reject.offset}" if reject else ""
        yield f"{NOT_COUNTED}{count:,} {noun}{'s' * (count != 1)}{place}: {reason}"
