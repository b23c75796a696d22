"""The lists under `fields`: what to derive from each feature, and which to leave out."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from deciban.config.schema import Fields, parts
from deciban.detection import due, kinds, leakage, times
from deciban.detection.bursts import Bursts
from deciban.detection.keys import Keys
from deciban.detection.outcomes import Case
from deciban.detection.placeholders import without_placeholders
from deciban.detection.proposal import Proposal, Verbatim
from deciban.events import words
from deciban.events.doubts import Doubts
from deciban.events.numbers import Disguise
from deciban.events.paths import covers
from deciban.events.rejects import brief
from deciban.events.sample import MOST, Column, Row, Sample, columns_of
from deciban.histories.scales import MOST_FOLLOWED

_LISTS = {
    "entities": "a history is kept for each value",
    "times": "each gives its hour, its weekday and its distance",
    "text": "split into tokens",
    "numbers": "read as numbers, however they are written",
    "categorical": "numbers that are names",
    "ignore": "no features",
}
_NO_ENTITY = (
    "no field looks like a card, a customer or a device that comes back, so there are no histories, "
    "which are most of what catches fraud: if there is one, list it in fields.entities"
)


class Features:
    """`labels` has each case's label, where that is known."""

    def __init__(
        self, proposal: Proposal, sample: Sample, keys: Keys, cases: list[Case], labels: list[bool | None]
    ) -> None:
        self._proposal = proposal
        self._sample = sample
        self._keys, self._key_names = keys, keys.names
        inside = [name for name in sample.columns if name.startswith(sample.prefix)]
        self._short_names = {it: it[len(sample.prefix) :] for it in inside if it not in self._key_names}
        self._cases, self._labels = cases, labels
        self._bursts = Bursts(cases, labels)
        self._events = [self._features_of(case.event) for case in cases]
        self._columns = columns_of(self._events)
        self._time = keys.time
        self._lists: defaultdict[str, dict[str, str]] = defaultdict(dict)  # each name, with its reason

    def propose(self) -> None:
        lists, keys = self._lists, self._keys
        if keys.label_time and keys.label_time != keys.config.fields.label:
            name = keys.label_time.removeprefix(self._sample.prefix)
            lists["ignore"][name] = "the label's time, unknown when scoring"
        if self._time:
            lists["times"][list(self._time.formats)[-1]] = "the event's own"
        missing = self._find_placeholders()
        self._find_leaks()
        self._find_numbers()
        settled = frozenset(lists["ignore"] | lists["numbers"])
        for name, column in self._columns.items():
            if not covers(settled, name):
                self._sort(column)
        for name in parts(keys.config.fields.id)[:-1]:  # such as the store of a receipt
            if reason := dict(kinds.kinds(self._sample.columns[name])).get("entities"):
                lists["entities"][name], self._columns[name] = reason, self._sample.columns[name]
        chosen = kinds.chosen_entities([self._columns[name] for name in lists["entities"]])
        lists["entities"] = {column.name: lists["entities"][column.name] for column in chosen}
        if chosen and self._time:
            self._have_amounts_followed()
        elif self._time:
            self._proposal.warnings.append(_NO_ENTITY)
        for key, reason in _LISTS.items():
            if key == "entities" and self._time is None:
                self._proposal.suggest("fields.entities", lists[key], "once the events have a time")
            else:
                self._proposal.set(f"fields.{key}", lists[key], reason)
        missing = {name: found for name, found in missing.items() if name not in lists["ignore"]}
        self._proposal.set_mapping(
            "fields.missing", keys.config.fields.missing | missing, "what stands for none"
        )
        self._propose_due()
        self._suggest_value()
        self._suggest_private()

    def _features_of(self, row: Row) -> Row:
        names = self._short_names
        return {names[name]: value for name, value in row.items() if name in names}

    def _find_placeholders(self) -> dict[str, tuple[str, ...]]:
        """Only among names, which are then judged without them. In a category, one is a value."""
        missing = {}
        for name, column in self._columns.items():
            rest, found = without_placeholders(column)
            if found and not self._is_time(name) and kinds.names_many(rest):
                self._columns[name], missing[name] = rest, tuple(found)
        return missing

    def _find_leaks(self) -> None:
        for name, accuracy in leakage.accuracies(zip(self._events, self._labels, strict=True)).items():
            column = self._columns[name]
            # One bad terminal may well be behind all the frauds of a sample.
            is_whole = sum(name in event for event in self._events) >= MOST * len(self._events)
            is_entity = is_whole and "entities" in dict(kinds.kinds(column))
            if column.says(words.AFTERWARDS) or (accuracy >= leakage.LEAK and not is_entity):
                self._lists["ignore"][name] = f"a leak: alone it is right {accuracy:.0%} of the time"
            elif not is_entity:
                self._proposal.warnings.append(leakage.warning(name, accuracy))

    def _find_numbers(self) -> None:
        fields = replace(self._keys.config.fields, ignore=tuple(self._lists["ignore"]))
        disguised = disguised_numbers(self._sample, fields)
        mark = decimal_mark(disguised)
        self._proposal.set("input.decimal", mark or "", "the decimal mark")
        for name, found in disguised.items():
            self._lists["numbers"][name] = f"such as {brief(found.example)}"
            if found.ambiguous and mark is None:
                self._proposal.warnings.append(
                    f"{brief(name)} does not show its decimal mark: give it with --decimal , or --decimal ."
                )
        settled = replace(fields, categorical=tuple(Doubts(self._sample, fields).disguised()))
        self._proposal.warnings += Doubts(self._sample, settled, mark).about_values()

    def _sort(self, column: Column) -> None:
        name, lists = column.name, self._lists
        if not self._is_time(name):
            for key, reason in kinds.kinds(column):
                lists[key][name] = reason
            if kinds.is_plain_category(column) and self._bursts.come_in(column.cells):
                lists["entities"][name] = "few values, but each has its bursts of yeses"
        elif column.says(words.AFTERWARDS) and self._follows_event(name):
            lists["ignore"][name] = "written after the event, so unknown when scoring"
        else:
            lists["times"][name] = ""

    def _have_amounts_followed(self) -> None:
        """Histories follow only an event's first few numbers, and those of `fields.numbers` come first."""
        taken = frozenset(name for names in self._lists.values() for name in names)
        numbers = [
            column
            for name, column in self._columns.items()
            if not covers(taken, name) and all(type(value) in (int, float) for value in column.cells.values())
        ]
        room = max(0, MOST_FOLLOWED - len(self._lists["numbers"]))
        if len(numbers) > room:
            for column in [column for column in numbers if column.says(words.MONEY)][:room]:
                self._lists["numbers"][column.name] = "compared with each entity's usual"

    def _propose_due(self) -> None:
        ahead = [name for name in self._lists["times"] if name in self._columns and self._follows_event(name)]
        for name in ahead:
            self._lists["times"][name] = "ignore it, unless it is known when the event is scored"
        paths = [self._sample.prefix + name for name in ahead]
        if shown := [
            path for path in paths if due.settles(self._sample.columns[path], self._cases, self._labels)
        ]:
            self._proposal.set("fields.due", shown[0], "the labels show that the outcome is settled then")
        elif paths:
            self._proposal.suggest("fields.due", paths[0], "if the outcome is settled then")

    def _suggest_private(self) -> None:
        unhashed = self._lists["times"] | self._lists["numbers"] | self._lists["ignore"]
        personal = [
            name for name, it in self._columns.items() if name not in unhashed and kinds.is_personal(it)
        ]
        if personal:
            self._proposal.suggest(
                "fields.private", dict.fromkeys(personal, ""), "store and publish only hashes"
            )
            self._proposal.suggest("fields.private_key", Verbatim("${DECIBAN_PRIVATE_KEY}"))

    def _suggest_value(self) -> None:
        for name, column in self._columns.items():
            is_number = column.mostly(int, float) or name in self._lists["numbers"]
            if is_number and column.ends_in(words.MONEY) and name not in self._lists["ignore"]:
                self._proposal.suggest("fields.value", name, "what is at stake")
                return

    def _is_time(self, name: str) -> bool:
        return self._sample.columns[self._sample.prefix + name].is_time

    def _follows_event(self, name: str) -> bool:
        later = {
            at: it for at, it in self._sample.columns[self._sample.prefix + name].seconds.items() if it > 0
        }
        return self._time is not None and times.follows(later, self._time.seconds)


def disguised_numbers(sample: Sample, fields: Fields) -> dict[str, Disguise]:
    """What belongs in `fields.numbers`: not ids in quotes, nor times."""

    def is_quantity(name: str) -> bool:
        column = sample.columns.get(sample.prefix + name) or Column(name)
        return not kinds.names_something(column) and not column.is_time

    return {name: found for name, found in Doubts(sample, fields).disguised().items() if is_quantity(name)}


def decimal_mark(disguised: Mapping[str, Disguise]) -> Literal[".", ","] | None:
    """What `input.decimal` must say for these to be read rightly, where they show it."""
    mark = next((found.decimal for found in disguised.values() if found.decimal), None)
    if mark == ",":
        return ","
    return "." if mark and any(found.needs_mark for found in disguised.values()) else None
