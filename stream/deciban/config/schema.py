"""Every config key, with its type and default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from deciban.model.settings import Settings
from deciban_connectors.kafka.settings import KafkaSettings

Duration = Annotated[float, Meta(gt=0, extra={"duration": True})]  # written as "7d", held as seconds


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Input(Section, frozen=True):
    topic: str | None = None
    labels_topic: str | None = None
    start: Literal["earliest", "latest"] = "earliest"
    file: str | None = None
    decimal: Literal[".", ","] | None = None


class Output(Section, frozen=True):
    topic: str | None = None
    file: str | None = None
    rejects: str | None = None  # a topic beside `topic`, a file beside `file`
    reasons: Annotated[int, Meta(ge=0, le=10_000)] = 3
    weights_topic: str | None = None
    weights_interval: Duration = 60.0


class State(Section, frozen=True):
    dir: str | None = None
    initial_model: str | None = None  # a model file to start from when there is no state yet


class Fields(Section, frozen=True):
    id: str = "id"
    id_from_key: bool = False
    time: str = "time"
    label: str = "label"
    positive: tuple[str | int | float | bool, ...] = ()
    negative: tuple[str | int | float | bool, ...] = ()
    features: str | tuple[str, ...] | None = None  # the path of an object, or a list of fields
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    private_key: str | None = None


class Labels(Section, frozen=True):
    window: Duration = 7 * 86400.0
    on_expiry: Literal["drop", "negative"] = "drop"
    max_open: Annotated[int, Meta(ge=1, le=10**10)] = 1_000_000
    implied: bool = False


class Http(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    token: str | None = None
    allow_unauthenticated: bool = False


class Config(Section, frozen=True):
    input: Input = field(default_factory=Input)
    output: Output = field(default_factory=Output)
    kafka: KafkaSettings | None = None
    state: State = field(default_factory=State)
    fields: Fields = field(default_factory=Fields)
    labels: Labels = field(default_factory=Labels)
    model: Settings = field(default_factory=Settings)  # AgreementClassifier's arguments
    http: Http | None = None
