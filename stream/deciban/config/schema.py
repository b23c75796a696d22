"""Every config key, with its type and default."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from msgspec import Meta, Struct, field, structs

from deciban.config.registry import SchemaRegistry
from deciban.model.settings import Settings
from deciban_connectors.settings import KafkaSettings

_DAY = 86_400.0

Duration = Annotated[float, Meta(gt=0, extra={"duration": True})]  # written as "7d", held as seconds
Delay = Annotated[float, Meta(ge=0, extra={"duration": True})]
Time = Annotated[float, Meta(extra={"time": True})]  # written as "2026-03-01T12:00Z", held as Unix seconds
Size = Annotated[int, Meta(ge=1000, extra={"size": True})]  # written as "500MB", held as bytes
Share = Annotated[float, Meta(ge=0, lt=1, extra={"share": True})]  # written as "2%" or 0.02
Probability = Annotated[float, Meta(ge=0, le=1)]
Kind = Literal["score", "revision", "outcome", "expired", "correction"]
LabelValues = tuple[str | int | float | bool, ...]
Names = str | tuple[str, ...]  # one, or the parts of one

# What `fields.time_formats` takes, besides patterns. A unit is given in seconds.
DATE, SPREADSHEET, ORDERS = "date", "spreadsheet", ("day_first", "month_first")
TIME_UNITS = {"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}
TIME_UNITS |= {"minutes": 60.0, "hours": 3600.0, "days": _DAY, SPREADSHEET: _DAY}


def parts(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names or ()


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Input(Section, frozen=True):
    topic: str | None = None
    labels_topic: str | None = None
    start: Literal["earliest", "latest"] | Time = "earliest"
    file: Names | None = None
    labels_file: str | None = None
    http: bool = False
    labels_id: Names | None = None  # in place of fields.id, in `labels_topic` or `labels_file`
    labels_time: str | None = None  # the same for fields.time
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    schema_registry: SchemaRegistry | None = None


class Decision(Section, frozen=True, omit_defaults=True):
    at: Probability | None = None  # the least
    share: Share | None = None  # of recent events: the riskiest
    expected_value: Annotated[float, Meta(gt=0)] | None = None  # the least
    stops: bool | None = None  # whether no outcome follows it
    let_through: Share = 0.0

    @property
    def kind(self) -> str:
        """The one of its first three keys that is set."""
        return " and ".join(key for key in self.__struct_fields__[:3] if getattr(self, key) is not None)

    @property
    def strictness(self) -> float:
        """Among those of its kind."""
        return self.at or self.expected_value or -(self.share or 0.0)


class Output(Section, frozen=True):
    topic: str | None = None
    file: str | None = None
    rejects: str | None = None  # a topic beside `topic`, a file beside `file`
    reasons: Annotated[int, Meta(ge=0, le=10_000)] = 3
    weights_topic: str | None = None
    weights_interval: Duration = 60.0
    decisions: dict[str, Probability | Decision] = {}
    copy: tuple[str, ...] = ()
    name: str | None = None
    kinds: tuple[Kind, ...] = get_args(Kind)
    rescore: bool = False


class State(Section, frozen=True):
    dir: str | None = None
    initial_model: str | None = None  # a model file to start from when there is no state yet


class Fields(Section, frozen=True):
    id: Names = "id"
    id_from_key: bool = False
    time: Names = "time"
    time_formats: dict[str, str] = {}  # by field
    label: str = "label"
    positive: LabelValues = ()
    negative: LabelValues = ()
    features: str | tuple[str, ...] | None = None  # the path of an object, or a list of fields
    ignore: tuple[str, ...] = ()
    missing: dict[str, tuple[str, ...]] = {}  # by field, the values that stand for none
    categorical: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    private_key: str | None = None
    entities: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    due: str | None = None
    weight: str | None = None
    value: str | None = None  # what is at stake


class Labels(Section, frozen=True):
    window: Duration = 7 * _DAY
    on_expiry: Literal["drop", "negative"] = "drop"
    max_open: Annotated[int, Meta(ge=1, le=10**10)] | None = None
    max_open_bytes: Size | None = None
    implied: bool = False
    filled: bool = False  # any value that is not known as another label is a yes
    void: LabelValues = ()
    corrections: bool = True
    keep: Delay | None = None  # after a case has closed
    grace: Delay | None = None  # after fields.due
    expected_rate: Annotated[float, Meta(gt=0, lt=1)] | None = None

    @property
    def settling(self) -> float:
        """The grace. Few labels take longer than two weeks past their due time."""
        return min(self.window / 4, 14 * _DAY) if self.grace is None else self.grace

    @property
    def keeping(self) -> float:
        return min(self.window, 30 * _DAY) if self.keep is None else self.keep


class Model(Settings, frozen=True, omit_defaults=True):
    """AgreementClassifier's arguments, and the cap on histories."""

    max_entities: Annotated[int, Meta(ge=1, le=10**10)] | None = None

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__struct_fields__})


class Http(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    advertise: str | None = None  # the URL at which other workers reach this one
    token: str | None = None
    write_token: str | None = None
    allow_unauthenticated: bool = False


class Config(Section, frozen=True):
    input: Input = field(default_factory=Input)
    output: Output = field(default_factory=Output)
    kafka: KafkaSettings | None = None
    state: State = field(default_factory=State)
    fields: Fields = field(default_factory=Fields)
    labels: Labels = field(default_factory=Labels)
    model: Model = field(default_factory=Model)
    http: Http | None = None
    _emptied: frozenset[str] = frozenset()  # keys of `fields` that are written, and empty
    _lent: frozenset[str] = frozenset()  # those that are not written, and come from a model

    @property
    def decisions(self) -> dict[str, Decision]:
        """Each in full. Where silence is a no, a block would teach that whatever it blocks is good."""
        full = {}
        for name, given in self.output.decisions.items():
            decision = given if isinstance(given, Decision) else Decision(given)
            stops = bool(decision.let_through) or (
                name.lower() == "block" and self.labels.on_expiry == "negative"
            )
            full[name] = decision if decision.stops is not None else structs.replace(decision, stops=stops)
        return full

    def is_silent_on(self, name: str) -> bool:
        """Whether a key of `fields` is left out. `entities: []` says something: no entities."""
        return name in self._lent or not (getattr(self.fields, name) or name in self._emptied)

    def lent(self, fields: Mapping[str, Any]) -> Self:
        """With these values for the keys of `fields` that are left out, in place of any lent before."""
        taken = {name: value for name, value in fields.items() if self.is_silent_on(name)}
        cleared = {name: getattr(Fields(), name) for name in self._lent}
        return structs.replace(
            self, fields=structs.replace(self.fields, **cleared | taken), _lent=frozenset(taken)
        )
