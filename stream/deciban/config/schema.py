"""Every config key, with its type and default."""

from typing import Any, Literal

from msgspec import Struct, field

from deciban_connectors.kafka.settings import KafkaSettings


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Input(Section):
    topic: str | None = None
    labels_topic: str | None = None
    start: Literal["earliest", "latest"] = "earliest"
    file: str | None = None
    decimal: Literal[".", ","] | None = None


class Output(Section):
    topic: str | None = None
    file: str | None = None
    rejects: str | None = None  # a topic beside `topic`, a file beside `file`
    reasons: int = 3
    weights_topic: str | None = None
    weights_interval: float = 60.0  # seconds


class State(Section):
    dir: str | None = None
    initial_model: str | None = None  # a model file to start from when there is no state yet


class Fields(Section):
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


class Labels(Section):
    window: float = 7 * 86400.0  # seconds
    on_expiry: Literal["drop", "negative"] = "drop"
    max_open: int = 1_000_000
    implied: bool = False


class Http(Section):
    host: str = "127.0.0.1"
    port: int = 8080
    token: str | None = None
    allow_unauthenticated: bool = False


class Config(Section):
    input: Input = field(default_factory=Input)
    output: Output = field(default_factory=Output)
    kafka: KafkaSettings | None = None
    state: State = field(default_factory=State)
    fields: Fields = field(default_factory=Fields)
    labels: Labels = field(default_factory=Labels)
    model: dict[str, Any] = {}  # AgreementClassifier's arguments
    http: Http | None = None
