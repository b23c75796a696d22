"""From a sample and its keys to the `input`, `fields` and `labels` of its config."""

from collections import defaultdict
from collections.abc import Mapping

from deciban.config.schema import Fields, parts
from deciban.detection.delays import propose_labels, silence_is_no
from deciban.detection.features import Features
from deciban.detection.keys import Keys
from deciban.detection.outcomes import Outcomes, given_meaning, guess_meanings
from deciban.detection.proposal import Proposal, Verbatim
from deciban.events.labels import LabelReader
from deciban.events.rejects import brief
from deciban.events.sample import Sample

NO_TIME = (
    "the events have no time, so there are no histories of cards or customers, no label can come late, and "
    "the rows are taken in the order of the file: if they have one, see fields.time and fields.time_formats"
)


def detect(sample: Sample, outcomes: Outcomes) -> Proposal:
    proposal, keys = Proposal(), outcomes.keys
    fields = keys.config.fields
    meanings = guess_meanings(outcomes.values, fields)
    _propose_keys(proposal, sample, keys)
    _propose_meanings(proposal, outcomes.values, meanings, fields)
    labels = outcomes.labels(meanings, silence_is_no(outcomes, meanings) or keys.config.labels.filled)
    Features(proposal, sample, keys, outcomes.cases, labels).propose()
    propose_labels(proposal, outcomes, meanings)
    return proposal


def _propose_keys(proposal: Proposal, sample: Sample, keys: Keys) -> None:
    fields, source, labels = keys.config.fields, keys.config.input, keys.config.labels
    if sample.envelope:
        proposal.set("fields.features", sample.envelope.features, f"inside {sample.envelope.name}")
    for key, found, lacking in (
        ("id", "names one event, so that its label can come later", "a label that comes later needs one"),
        ("time", "histories and expiry follow it", "histories and expiry need one"),
    ):
        if names := getattr(fields, key):
            proposal.set(f"fields.{key}", names, found)
        elif key in sample.columns:
            proposal.set(f"fields.{key}", Verbatim("[]"), f"none was found, and `{key}` is not the event's")
        else:
            proposal.suggest(f"fields.{key}", key, f"none was found; {lacking}")
    proposal.set_mapping("fields.time_formats", fields.time_formats, "how each time is written")
    if keys.time is None:
        proposal.warnings.append(NO_TIME)
    elif keys.time.is_counted:
        [(name, unit)] = keys.time.formats.items()
        proposal.warnings.append(f"{brief(name)} is read as {unit} from an origin: see fields.time_formats")
    if keys.time and not keys.time.is_sorted:
        proposal.warnings.append(
            "the records are not in order of time: `evaluate` sorts them, and `run` does not"
        )
    proposal.set("fields.label", fields.label)
    proposal.set("fields.weight", fields.weight or "", "each event counts as so many")
    if labels.filled:
        proposal.set("labels.filled", Verbatim("true"), f"any value of {brief(fields.label)} is a yes")
    if keys.file:
        proposal.set(
            "input.labels_id", source.labels_id or "", f"holds the events' {', '.join(parts(fields.id))}"
        )
        proposal.set("input.labels_time", source.labels_time or "", "when each label became known")
        proposal.set(
            "labels.implied", Verbatim("true" * labels.implied), "each record among the labels is a yes"
        )
        proposal.notes.append(f"It joins {keys.join}.")
    if keys.known and fields.time_formats.get(keys.known.name, keys.known.format) != keys.known.format:
        proposal.warnings.append(
            f"the two files write {brief(keys.known.name)} in two ways: for `run`, rename one"
        )
    if keys.file and keys.file.time is None:
        proposal.warnings.append(
            f"{keys.file.sample.name} has no times, which `run` needs: `evaluate` learns each label at once"
        )


def _propose_meanings(
    proposal: Proposal, values: Mapping[str, int], meanings: Mapping[str, bool | None], fields: Fields
) -> None:
    usual = LabelReader()
    listed: defaultdict[bool | None, dict[str, str]] = defaultdict(dict)
    for value, it in meanings.items():
        if it is None or it != usual.meaning(value):
            listed[it][value] = f"{values[value]:,} labels"
    proposal.set("fields.positive", listed[True], "the labels that mean yes")
    proposal.set("fields.negative", listed[False], "the labels that mean no")
    proposal.set("labels.void", listed[None], "neither yes nor no: they close a case and teach nothing")
    said = {True: "yes", False: "no", None: "neither"}
    if guessed := [value for value in values if given_meaning(fields, value) is None]:
        readings = ", ".join(f"{brief(value)} as {said[meanings[value]]}" for value in guessed)
        proposal.warnings.append(
            f"the labels are read so: {readings}; --positive and --negative say otherwise"
        )
