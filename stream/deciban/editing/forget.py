"""`deciban forget`: erase one value of one field from a stopped daemon's state."""

from collections import Counter
from typing import NamedTuple

from msgspec import structs

from deciban.config.schema import Config, parts
from deciban.daemon.connect import rewrite_state
from deciban.daemon.engine import Engine
from deciban.editing.value import Value, source
from deciban.editing.value_eraser import ValueEraser
from deciban.errors import DecibanError
from deciban.events.features import feature_name
from deciban.events.paths import both_spellings, covers, holders, named_fields
from deciban.events.private import privacy_of
from deciban.scoring import fit
from deciban.scoring.erasure import erase_from_cases, erase_from_forwarded
from deciban.scoring.state.case import Case
from deciban.scoring.state.worker import State

_MOST_LISTED = 30
_READINGS = "text", "numbers", "times"
_PLACES = {
    "model": "cells of the model",
    "histories": "rows of the histories",
    "cases": "open cases and waiting labels, which go on without it",
    "kept": "closed cases that are kept for corrections",
    "ids": "cases with that id, whole",
}
_REMAINS = """\
What remains:
  records that were published (scores, rejects and weights), and the input itself
  model files that were saved or exported, and backups
  its influence on the base rate and on other weights, from which it cannot be read back
An event that brings the value again is learned like any other."""


class Forgotten(NamedTuple):
    report: list[str]
    failures: list[str]  # where the value still is


def forget(config: Config, field: str, text: str) -> Forgotten:
    if not text.strip():
        raise DecibanError("the value to forget is empty")
    fields = config.fields
    # One that has parts is named as in a score.
    id_name = parts(fields.id)[0] if len(parts(fields.id)) == 1 else "id"
    if field in (*parts(fields.time), fields.label, fields.due, fields.weight):
        raise DecibanError(f"a case cannot go on without its {field}: forget its {id_name} instead")
    engine, removed, failures = Engine(config, check_fit=False), Counter[str](), list[str]()
    state = engine.scorer.state

    def erase() -> None:
        made_with = state.model.made_with
        fit.require_key(made_with, config)
        read_as = structs.replace(
            fields, **{key: getattr(made_with, key) + getattr(fields, key) for key in _READINGS}
        )
        value = Value(field, text, state.model.followed, read_as)
        _refuse_unknown(field, value, state, config)
        eraser = ValueEraser(value, feature_name(field, fields), state)
        if field == id_name:
            removed["ids"] = _erase_id(state, value)
        for store in state.stores.values():
            changed = erase_from_cases(store, eraser)
            removed.update(cases=changed[True], kept=changed[False])
        erase_from_forwarded(state.forwarded, eraser)
        removed.update(model=eraser.erase_from_model(), histories=eraser.erase_from_histories())
        if removed["model"]:
            state.model.branch(b"forget")
        failures.extend(f"{name} holds it too: forget it there" for name in sorted(eraser.elsewhere))
        if ids := sum(
            value.turns_up_in(it) for each in state.partitions.values() for it, _ in each.table.scan()
        ):
            failures.append(f"it is in the ids of {ids:,} cases: forget each of those by its {id_name}")

    rewritten = rewrite_state(config, engine, erase)
    lines = [f"  {removed[place]:,} {what}" for place, what in _PLACES.items() if place in removed]
    found = f"Erased that value of {field} from:" if removed.total() else f"Found no such value of {field}:"
    if not removed.total() and covers(privacy_of(config).names, field):
        lines.append("The field is private, so its value must be spelt as the events had it.")
    report = [found, *lines, f"The state is written anew. {rewritten.when}", *_REMAINS.splitlines()]
    return Forgotten(report, failures[:_MOST_LISTED] + [rewritten.when] * (not rewritten.is_gone))


def _refuse_unknown(field: str, value: Value, state: State, config: Config) -> None:
    """A misspelt field must not pass for an erasure."""
    fields = config.fields
    named = [name for _, name in named_fields(fields)]
    known = dict.fromkeys([*named, *state.model.made_with.entities, *config.output.copy])
    known |= dict.fromkeys(source(name) for name in state.learner.feature_names() if isinstance(name, str))
    # Whatever lies within a field that is copied whole may be there.
    within_copy = holders(value.paths) & both_spellings(config.output.copy, fields)
    if within_copy or any(map(value.owns, known)):
        return
    for partition in state.partitions.values():
        for _, entry in partition.entries():
            known |= dict.fromkeys(map(source, entry.features) if isinstance(entry, Case) else ())
    if not any(map(value.owns, known)):
        listed = ", ".join([name for name in known if ":" not in name][:_MOST_LISTED])
        raise DecibanError(f"the state has no field {field!r}; it has {listed}")


def _erase_id(state: State, value: Value) -> int:
    erased = 0
    for case_id in value.texts:
        state.forwarded.put(case_id, [])
        for partition in state.partitions.values():
            if partition.table.get(case_id) is not None:
                partition.table.delete(case_id)
                erased += 1
    return erased
