"""One file, so that one registry serves a parallel run too."""

import base64
import datetime
import decimal
import json
import random
import ssl
import sys
import time
import uuid

import pytest
import trustme
from google.protobuf import descriptor_pb2

from deciban import AgreementClassifier
from deciban.config.registry import SchemaRegistry
from deciban.config.schema import Fields, Input
from deciban.events.decode import Decoder
from deciban.events.registry import framing
from deciban.events.registry.avro import avro_reader
from deciban.events.registry.client import UnusableSchema
from deciban.events.registry.protobuf import ProtobufReader
from deciban.events.rejects import Rejected
from deciban.names import EVENTS, LABELS
from deciban_connectors.contract import ConnectorError, Record, RetriableError
from deciban_connectors.settings import Tls
from tests.broker.cluster import DEADLINE
from tests.broker.jars import BrokerUnavailable
from tests.broker.tokens import TokenEndpoint
from tests.faults.group import DRIVERS, Group
from tests.files.helpers import payments
from tests.registry.server import Gate, running_registry
from tests.registry.writers import Writers, avro_record, message_classes

pytestmark = pytest.mark.broker

MOMENT = datetime.datetime(2024, 1, 31, 10, 0, 0, 250_000, datetime.UTC)


@pytest.fixture(scope="module")
def registry():
    try:
        with running_registry() as url:
            yield url
    except BrokerUnavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="module")
def writers(registry):
    return Writers(registry)


@pytest.fixture
def gate(registry):
    with Gate(registry) as started:
        yield started


@pytest.fixture(scope="module")
def one(writers):
    """A record that holds {"n": 1}."""
    return writers.avro(avro_record("One", n="int"))({"n": 1})


def decoder(url, fields=None, **settings):
    return Decoder(
        SchemaRegistry(url, **settings),
        fields or Fields(),
        Input("pay", labels_topic="paid", labels_time="settled"),
    )


def decoded(url, *values, **settings):
    """Each record's fields, or the cause of its reject."""
    results = decoder(url, **settings).decode([Record(value, 0) for value in values])
    return [it.cause if isinstance(it, Rejected) else it for it in results]


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def test_avro_types_become_what_json_would_hold(registry, writers):
    cases = {
        "at": (logical("long", "timestamp-millis"), MOMENT, "2024-01-31T10:00:00.250000Z"),
        "seen": (["null", logical("long", "timestamp-micros")], MOMENT, "2024-01-31T10:00:00.250000Z"),
        "day": (logical("int", "date"), MOMENT.date(), "2024-01-31"),
        "born": ({"type": "int", "connect.name": "io.debezium.time.Date"}, 365, "1971-01-01"),
        "clock": (logical("int", "time-millis"), datetime.time(3, 4), "03:04:00"),
        "price": (logical("bytes", "decimal", precision=9, scale=2), decimal.Decimal("-64.54"), -64.54),
        "serial": (
            logical("fixed", "decimal", name="S", size=16, precision=30),
            decimal.Decimal(10**25 + 1),
            10**25 + 1,
        ),
        "trace": (logical("string", "uuid"), uuid.UUID(int=5), str(uuid.UUID(int=5))),
        "share": ("float", 0.1, 0.1),
        "raw": ("bytes", b"\xff", "/w=="),
        "channel": ({"type": "enum", "name": "Channel", "symbols": ["WEB", "APP"]}, "APP", "APP"),
        "other": (["null", "Channel"], "WEB", "WEB"),
        "label": (["null", "boolean"], False, False),
        "absent": (["null", "string", "double"], None, None),
        "tags": ({"type": "array", "items": "string"}, ["a"], ["a"]),
        "limits": ({"type": "map", "values": "float"}, {"day": 2.7}, {"day": 2.7}),
        "card": (["null", avro_record("Card", country="string")], {"country": "NO"}, {"country": "NO"}),
    }
    schema, event, expected = ({name: case[at] for name, case in cases.items()} for at in range(3))
    assert decoded(registry, writers.avro(avro_record("Types", **schema))(event)) == [expected]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_typed_time_that_stands_for_never_is_missing(registry, writers, messages, sign):
    def end(bits):
        return 2 ** (bits - 1) - 1 if sign > 0 else -(2 ** (bits - 1))

    kinds = [f"{zone}timestamp-{unit}" for zone in ("", "local-") for unit in ("millis", "micros", "nanos")]
    schema = {f"t{at}": logical("long", kind) for at, kind in enumerate(kinds)}
    event = dict.fromkeys(schema, end(64)) | {"day": end(32)}
    avro = writers.avro(avro_record("Never", **schema, day=logical("int", "date")))(event)
    protobuf = writers.protobuf(messages("shop.Payment"))({"time": {"seconds": end(64)}, "day": {}})
    from_avro, from_protobuf = decoded(registry, avro, protobuf)
    assert from_avro == dict.fromkeys(event)
    assert (from_protobuf["time"], from_protobuf["day"]) == (None, None)


def test_avro_references_and_versions(registry, writers):
    place = writers.reference("shop.Place", avro_record("shop.Place", country="string"))
    card = writers.reference("shop.Card", avro_record("shop.Card", place="shop.Place"), [place])
    event = {"card": {"place": {"country": "NO"}}, "amount": 5}
    old = writers.avro(avro_record("shop.Payment", card="shop.Card", amount="int"), [card])(event)
    newer = {"device": "d1", "amount": 5.5}
    new = writers.avro(avro_record("shop.Payment", device="string", amount="double"))(newer)
    assert decoded(registry, old, new, old) == [event, newer, event]


def test_avro_that_would_never_end_is_rejected(registry, writers):
    chain = writers.avro(avro_record("Link", next=["null", "Link"]))({"next": None})[:5]
    nulls = writers.avro(avro_record("Nulls", all={"type": "array", "items": "null"}))({"all": []})[:5]
    values = [chain + b"\2\0", chain + b"\2" * 900_000 + b"\0", nulls + b"\0", nulls + b"\xfe" * 8 + b"\1\0"]
    assert decoded(registry, *values) == [{"next": {"next": None}}, "too_deep", {"all": []}, "bad_encoding"]


CARD = "package parts; message Card { string country = 1; }"
PROTO = """
package shop;
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "confluent/type/decimal.proto";
import "parts/card.proto";
message Label { string id = 1; bool label = 2; string time = 3; }
message Payment {
  enum Channel { WEB = 0; APP = 1; }
  message Line { sint64 count = 1; }
  int64 cents = 1; float share = 2; string city = 3; Channel channel = 4; optional bool label = 5;
  google.protobuf.Timestamp time = 6; google.protobuf.Duration took = 7; google.protobuf.Int32Value age = 8;
  google.type.Date day = 9; confluent.type.Decimal price = 10; parts.Card card = 11;
  repeated Line lines = 12; map<string, double> limits = 13; repeated Channel before = 14;
  oneof payer { string user = 15; int32 guest = 16; }
}
"""


@pytest.fixture(scope="module")
def messages():
    return message_classes(PROTO, {"parts/card.proto": CARD})


def test_protobuf_types_become_what_json_would_hold(registry, writers, messages):
    same = {"cents": 2**60, "share": 0.1, "city": "Oslo", "channel": "APP", "label": False, "guest": 0}
    same |= {"card": {"country": "NO"}, "lines": [{"count": -2}], "limits": {"day": 2.5}, "before": ["WEB"]}
    typed = {
        "time": (MOMENT, "2024-01-31T10:00:00.250000Z"),
        "took": (datetime.timedelta(seconds=19.5), 19.5),
        "age": ({"value": 0}, 0),
        "day": ({"year": 2024, "month": 1, "day": 31}, "2024-01-31"),
        "price": ({"value": (6454).to_bytes(2), "scale": 2}, 64.54),
    }
    event, expected = (same | {name: case[at] for name, case in typed.items()} for at in range(2))
    assert decoded(registry, writers.protobuf(messages("shop.Payment"))(event)) == [expected]


def test_protobufs_omitted_defaults_are_values(registry, writers, messages):
    names = ["shop.Label", "shop.Payment", "shop.Payment.Line"]
    label, payment, line = decoded(registry, *(writers.protobuf(messages(name))({}) for name in names))
    assert label == {"label": False}
    assert payment == {
        "cents": 0,
        "share": 0,
        "city": "",
        "channel": "WEB",
        "lines": [],
        "limits": {},
        "before": [],
    }
    assert line == {"count": 0}


def test_a_protobuf_field_with_a_role_is_missing_unless_it_is_set(registry, writers):
    message = message_classes("""
        message Event {
          message Inner { int64 card = 1; fixed64 ends = 2; int32 count = 3; }
          int64 id = 1; int64 time = 2; int64 settled = 3; string label = 4; float weight = 5; double due = 6;
          Inner features = 7;
        }
        message Optional { optional int64 id = 1; optional float weight = 2; int32 label = 3; }
        message Key { int64 id = 1; string shop = 2; }""")
    event, optional, key = (writers.protobuf(message(name)) for name in ("Event", "Optional", "Key"))
    fields = Fields(id_from_key=True, weight="weight", due="due", times=("ends",), entities=("card",))
    whole = {"id": 1, "time": 2, "settled": 3, "label": "yes", "weight": 0.5, "due": 4}
    whole["features"] = {"card": 5, "ends": 6, "count": 7}
    records = [
        Record(event({"features": {}}), 0, key=key({})),
        Record(event(whole), 1, key=key({"shop": "a"})),
        Record(optional({"id": 0, "weight": 0}), 2),
    ]
    expected = [{"features": {"count": 0}}, whole, {"id": 0, "weight": 0, "label": 0}]
    assert decoder(registry, fields).decode(records) == expected
    assert [record.key for record in records] == [None, b'{"id":0,"shop":"a"}', None]


MAPPED = """message Order {
  map<string, int32> limits = 1;
  message Line { string sku = 1; }
  message Refund { string reason = 1; }
}"""
# What Confluent's registry holds once a serializer has registered the class that protoc made of that.
SPELLED_OUT = """message Order {
  repeated .Order.LimitsEntry limits = 1;

  message LimitsEntry {
    option map_entry = true;

    string key = 1;
    int32 value = 2;
  }
  message Line { string sku = 1; }
  message Refund { string reason = 1; }
}"""
ORDERS = {"Order": {"limits": {"day": 3}}, "Order.Line": {"sku": "a"}, "Order.Refund": {"reason": "b"}}


def served(gate, text, serialized=None):
    """The frame of a schema that the gate gives as text, and in `serialized` its answer to that format."""
    answer = json.dumps({"schemaType": "PROTOBUF", "schema": 'syntax = "proto3";\n' + text}).encode()
    gate.answers = {
        "/schemas/ids/9": (200, answer),
        "/schemas/ids/9?format=serialized": serialized or (200, answer),
    }
    return b"\0\0\0\0\x09"


def javas_orders():
    """For a schema with `map<K, V>`, Java's serializer counts only the messages that the text declares."""
    message, indexes = message_classes(MAPPED), [b"\0", b"\4\0\0", b"\4\0\2"]
    return [
        at + message(name)(**ORDERS[name]).SerializeToString()
        for at, name in zip(indexes, ORDERS, strict=True)
    ]


@pytest.mark.parametrize(
    "serialized",
    [None, (400, b"{}"), (501, b"no"), (200, b'{"schemaType":"PROTOBUF","schema":"\\n\\u0005raw"}')],
)
def test_a_map_in_text_takes_no_position(gate, serialized):
    frame = served(gate, MAPPED, serialized)
    values = [frame + it for it in [*javas_orders(), b"\4\0\4"]]
    assert decoded(gate.url, *values) == [*ORDERS.values(), "bad_encoding"]


def test_an_entry_type_that_is_spelled_out_takes_a_position(gate, writers):
    message = message_classes(MAPPED)
    written = [writers.protobuf(message(name))(fields) for name, fields in ORDERS.items()]
    frame = served(gate, SPELLED_OUT)
    assert decoded(gate.url, *written, *(frame + it[5:] for it in written)) == [*ORDERS.values()] * 2


def test_the_registrys_own_descriptor_is_preferred(gate):
    """Confluent's puts entry types last, names them after the field as it is, and leaves names unresolved."""
    entry = {"name": "limitsEntry", "options": {"map_entry": True}}
    entry["field"] = [
        {"name": "key", "number": 1, "type": "TYPE_STRING"},
        {"name": "value", "number": 2, "type": "TYPE_INT32"},
    ]
    nested = [
        {"name": name, "field": [{"name": field, "number": 1, "type": "TYPE_STRING"}]}
        for name, field in [("Line", "sku"), ("Refund", "reason")]
    ]
    limits = {"name": "limits", "number": 1, "label": "LABEL_REPEATED", "type_name": "limitsEntry"}
    order = {"name": "Order", "field": [limits], "nested_type": [*nested, entry]}
    file = descriptor_pb2.FileDescriptorProto(name="default", syntax="proto3", message_type=[order])
    answer = {"schemaType": "PROTOBUF", "schema": base64.b64encode(file.SerializeToString()).decode()}
    frame = served(gate, "text that protoc refuses", (200, json.dumps(answer).encode()))
    assert decoded(gate.url, *(frame + it for it in javas_orders())) == list(ORDERS.values())


def test_a_protobuf_schema_that_was_registered_as_text(registry, writers, messages):
    """As Java's serializer does; Python's sends a descriptor."""
    card = writers.reference("parts/card.proto", 'syntax = "proto3"; ' + CARD, kind="PROTOBUF")
    schema_id = writers.register('syntax = "proto3";' + PROTO, [card], "PROTOBUF")
    written = writers.protobuf(messages("shop.Payment"))(
        {"card": {"country": "NO"}, "price": {"value": b"\7"}}
    )
    assert schema_id != int.from_bytes(written[1:5])
    as_text, as_descriptor = decoded(registry, b"\0" + schema_id.to_bytes(4) + written[5:], written)
    assert as_text == as_descriptor and (as_text["card"], as_text["price"]) == ({"country": "NO"}, 7)


def test_confluents_field_options_need_no_reference():
    text = """syntax = "proto3"; import "confluent/meta.proto";
        message M { int32 n = 1 [(confluent.field_meta) = {tags: ["PII"], params: {key: "a"}}]; }"""
    assert ProtobufReader(text, {})(b"\0\x08\x05") == {"n": 5}


@pytest.mark.parametrize(
    ("reader", "text", "references"),
    [
        (ProtobufReader, "message {", {}),
        (ProtobufReader, "AAAA", {}),
        (ProtobufReader, 'import "../up.proto";', {"../up.proto": ""}),
        (avro_reader, "{", {}),
        (avro_reader, '{"type": "record", "name": "R", "fields": [{"name": "a", "type": "Other"}]}', {}),
        (avro_reader, '{"type": "record", "name": "R", "fields": [5]}', {}),
    ],
)
def test_a_broken_schema_is_unusable(reader, text, references):
    with pytest.raises(UnusableSchema):
        reader(text, references)


def test_json_schema_and_plain_json_share_a_topic(registry, writers):
    framed = writers.json({"type": "object", "title": "Event"})({"n": 1})
    assert decoded(registry, framed, b'{"n":2}', None, b"x") == [{"n": 1}, {"n": 2}, "tombstone", "not_json"]


def test_connects_decimals_in_json_schema(registry, writers):
    cents = {"title": "org.apache.kafka.connect.data.Decimal", "connect.parameters": {"scale": "2"}}
    properties = {"amount": {"oneOf": [{"type": "null"}, cents]}, "code": {"type": "string"}}
    schema_id = writers.register({"type": "object", "properties": properties}, kind="JSON")
    value = b"\0" + schema_id.to_bytes(4) + b'{"amount":"1234","code":"1234"}'
    assert decoded(registry, value) == [{"amount": (0xD76DF8 - 2**24) / 100, "code": "1234"}]


def test_glues_framing_is_named(registry):
    [reject] = decoder(registry).decode([Record(b"\3\0" + uuid.UUID(int=7).bytes + b"\2", 0)])
    assert "AWS Glue" in str(reject)


def test_a_framed_key_becomes_the_id(registry, writers, messages, one):
    keys = {
        writers.avro({"type": "string"})("p7"): b"p7",
        writers.avro(avro_record("Key", id="long"))({"id": 7}): b"7",
        writers.avro(avro_record("Pair", shop="string", id="long"))(
            {"shop": "a", "id": 7}
        ): b'{"id":7,"shop":"a"}',
        writers.protobuf(messages("shop.Payment.Line"))({"count": 8}): b"8",
        writers.json({"type": "string", "title": "Key"})("p9"): b"p9",
        b"plain": b"plain",
    }
    records = [Record(one, 0, key=key) for key in keys]
    decoder(registry).decode(records)
    assert [record.key for record in records] == list(keys)
    decoder(registry, Fields(id_from_key=True)).decode(records)
    assert [record.key for record in records] == list(keys.values())


def test_a_schema_named_in_a_header(gate, one):
    guid = uuid.UUID(int=7)
    gate.aliases[f"/schemas/guids/{guid}"] = f"/schemas/ids/{int.from_bytes(one[1:5])}"
    names = [b"\1" + guid.bytes, one[:5], b"\1" + bytes(16)]
    found = decoder(gate.url).decode(
        [Record(one[5:], 0, headers=[("__value_schema_id", it)]) for it in names]
    )
    assert found[:2] == [{"n": 1}] * 2 and found[2].cause == "unknown_schema"


def test_a_bad_record_is_rejected_alone_and_each_schema_is_asked_for_once(gate, one):
    bad = {b"\0\0\x7f\0\0x": "unknown_schema", b"\0\xff\xff\xff\xffx": "unknown_schema"}
    bad |= dict.fromkeys([b"\0\0", one[:5], one + b"\0"], "bad_encoding")
    assert decoded(gate.url, *[*bad, one] * 3) == [*bad.values(), {"n": 1}] * 3
    assert len(gate.paths) == 2


def test_a_schema_that_is_registered_late_is_found(gate, one, monkeypatch):
    monkeypatch.setattr(framing, "_UNKNOWN_SECONDS", -1)
    reader, records = decoder(gate.url), [Record(b"\0\0\x7f\0\0" + one[5:], 0)]
    assert reader.decode(records)[0].cause == "unknown_schema"
    gate.aliases[f"/schemas/ids/{0x7F0000}"] = f"/schemas/ids/{int.from_bytes(one[1:5])}"
    assert reader.decode(records) == [{"n": 1}]


@pytest.mark.parametrize("fault", ["drop", 200, 302, 404, 429, 500, 503])
def test_a_registry_that_is_down_rejects_nothing_and_changes_nothing(gate, writers, one, fault):
    key = writers.avro({"type": "string"})("p7")
    reader = decoder(gate.url, Fields(id_from_key=True))
    reader.decode([Record(b"{}", 0, key=key)])
    gate.fault, records = fault, [Record(b"{}", 0, key=key), Record(one, 1)]
    with pytest.raises(RetriableError, match=f"schema registry at {gate.url}"):
        reader.decode(records)
    assert records[0].key == key
    gate.fault = None
    assert reader.decode(records) == [{}, {"n": 1}]


def test_a_wrong_path_is_no_unknown_schema(registry, one):
    with pytest.raises(RetriableError, match=r"input\.schema_registry\.url"):
        decoded(registry + "/wrong", one)


def test_addresses_are_tried_in_turn(registry, gate, one):
    gate.fault = 503
    assert decoded((gate.url, registry), one) == [{"n": 1}]
    with pytest.raises(RetriableError):  # the one that is down may have it
        decoded((registry, gate.url), b"\0\0\x7f\0\0x")


@pytest.mark.parametrize(
    ("authorization", "settings"),
    [
        (
            "Basic " + base64.b64encode("ann:sé:cret".encode()).decode(),
            {"username": "ann", "password": "sé:cret"},
        ),
        ("Bearer secret", {"token": "secret"}),
    ],
)
def test_credentials(registry, one, authorization, settings):
    with Gate(registry, authorization=authorization) as gate:
        assert decoded(gate.url, one, **settings) == [{"n": 1}]
        with pytest.raises(ConnectorError, match="HTTP 401") as refusal:
            decoded(gate.url, one, username="ann", password="guess")
    assert "guess" not in str(refusal.value)


JUNK = b"\0\0\x7f\0\0x"
PAY = "/subjects/pay-value/versions/latest"


def path_of(value):
    return f"/schemas/ids/{int.from_bytes(value[1:5])}"


def outcomes(reader, *values, name=EVENTS):
    found = reader.decode([Record(value, 0, input=name) for value in values])
    return [it.cause if isinstance(it, Rejected) else it for it in found]


def test_a_forbidden_id_is_rejected_if_the_topics_subject_may_be_read(gate, one):
    gate.readable, gate.aliases[PAY] = {PAY}, path_of(one)
    assert outcomes(decoder(gate.url), JUNK) == ["unknown_schema"]


def test_a_forbidden_id_is_rejected_while_the_topics_other_schemas_may_be_read(gate, one):
    reader, gate.readable = decoder(gate.url), {path_of(one)}
    assert outcomes(reader, JUNK, one) == ["unknown_schema", {"n": 1}]
    assert outcomes(reader, JUNK) == ["unknown_schema"]
    gate.readable = set()
    with pytest.raises(ConnectorError, match="HTTP 403"):
        outcomes(reader, JUNK, one)


def test_a_forbidden_id_is_rejected_on_a_topic_of_plain_json(gate):
    gate.readable = {PAY}  # which does not exist
    assert outcomes(decoder(gate.url), JUNK, b"{}") == ["unknown_schema", {}]


@pytest.mark.parametrize("readable", [set(), {"/schemas/types", "/subjects"}, {PAY}])
def test_missing_rights_reject_nothing(gate, one, readable):
    gate.readable = readable
    with pytest.raises(ConnectorError, match=r"HTTP 403.*'pay-value'"):
        outcomes(decoder(gate.url), one)


def test_rights_to_events_are_none_to_labels_or_keys(gate, writers, one):
    other = writers.avro(avro_record("Other", id="string"))({"id": "a"})
    reader, gate.readable = decoder(gate.url, Fields(id_from_key=True)), {path_of(one), PAY}
    assert outcomes(reader, one, other) == [{"n": 1}, "unknown_schema"]
    with pytest.raises(ConnectorError, match="'paid-value'"):
        outcomes(reader, other, name=LABELS)
    with pytest.raises(ConnectorError, match="'pay-key'"):
        reader.decode([Record(one, 0, key=other, input=EVENTS)])


def test_a_forbidden_reference_is_a_missing_right(gate, writers):
    place = writers.reference("far.Place", avro_record("far.Place", country="string"))
    value = writers.avro(avro_record("far.Card", place="far.Place"), [place])({"place": {"country": "NO"}})
    gate.readable, gate.aliases[PAY] = {path_of(value), PAY}, path_of(value)
    with pytest.raises(ConnectorError, match=place.subject):
        outcomes(decoder(gate.url), value)


def test_oauth_as_confluent_cloud_takes_it(gate, one, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with TokenEndpoint() as endpoint:
        keys = {"token_url": endpoint.url, "client_id": endpoint.client_id, "scope": "schemas"}
        extensions = {"logicalCluster": "lsrc-1", "identityPoolId": "pool-1"}
        reader = decoder(gate.url, **keys, client_secret=endpoint.client_secret, extensions=extensions)
        with pytest.raises(ConnectorError, match="HTTP 401"):  # the gate does not know this token yet
            outcomes(reader, one)
        gate.authorization = "Bearer " + endpoint.granted[0]
        assert outcomes(reader, one) == [{"n": 1}]
        assert (gate.headers["target-sr-cluster"], gate.headers["Confluent-Identity-Pool-Id"]) == (
            "lsrc-1",
            "pool-1",
        )

        later = time.time() + endpoint.seconds
        monkeypatch.setattr(time, "time", lambda: later)
        endpoint.fault = 503, {}
        assert outcomes(reader, one) == [{"n": 1}]
        with pytest.raises(RetriableError, match=r"input\.schema_registry\.token_url"):
            outcomes(reader, JUNK)
        endpoint.fault = None
        with pytest.raises(ConnectorError, match="HTTP 401"):
            outcomes(reader, JUNK)
        assert gate.headers["Authorization"] == "Bearer " + endpoint.granted[1]

        with pytest.raises(ConnectorError, match=r"input\.schema_registry\.client_id") as refusal:
            decoded(gate.url, one, **keys, client_secret="guess")
        assert "guess" not in str(refusal.value)


CLIENT = {"token_url": "https://login.test/token", "client_id": "a", "client_secret": "b"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"scope": "schemas"}, "must be set together"),
        (CLIENT | {"token": "a"}, "set only one"),
        (CLIENT | {"token_url": "https://a:b@login.test"}, "hold no user name"),
        (CLIENT | {"extensions": {"cluster": "a"}}, "logicalCluster"),
        (CLIENT | {"extensions": {"logicalCluster": "a\r\nb"}}, "one word"),
    ],
)
def test_oauth_settings_that_cannot_work(settings, said):
    with pytest.raises(ValueError, match=said):
        SchemaRegistry("https://registry.test", **settings)


def test_tls_with_a_client_certificate(registry, one, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    ca, client = str(tmp_path / "ca.pem"), str(tmp_path / "client.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("deciban.test").private_key_and_cert_chain_pem.write_to_path(client)
    with Gate(registry, tls=context) as gate:
        assert decoded(gate.url, one, tls=Tls(ca, client, client)) == [{"n": 1}]
        refused = {
            Tls(): "not trusted",
            Tls(ca): "our TLS client certificate",
            Tls(ca + "x"): "registry.tls.ca_file",
            Tls(ca + ".kafka.tls"): r"registry.tls.ca_file .*ca.pem.kafka.tls:",
        }
        for tls, cause in refused.items():
            with pytest.raises(ConnectorError, match=cause):
                decoded(gate.url, one, tls=tls)


def test_a_missing_extra_is_named(registry, one, monkeypatch):
    monkeypatch.setitem(sys.modules, "deciban.events.registry.avro", None)
    with pytest.raises(ConnectorError, match=r"deciban\[registry\]"):
        decoded(registry, one)


def test_damaged_records_are_read_or_rejected(registry, writers, messages):
    moments = {"type": "array", "items": logical("long", "timestamp-millis")}
    price = logical("bytes", "decimal", precision=9, scale=2)
    schema = avro_record("Fuzzed", at=moments, name=["null", "string"], price=price, share="float")
    payment = {"city": "Oslo", "time": MOMENT, "lines": [{"count": 1}], "price": {"value": b"1", "scale": 2}}
    whole = [
        writers.avro(schema)({"at": [MOMENT], "name": "a", "price": decimal.Decimal(1), "share": 0.5}),
        writers.protobuf(messages("shop.Payment"))(payment),
        writers.json({"type": "object", "title": "Fuzzed"})({"a": [1.5, "é"]}),
    ]
    rng, damaged = random.Random(1), []
    for _ in range(6000):
        value = bytearray(rng.choice(whole))
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(5, len(value))
            value[at : at + rng.randrange(3)] = rng.choice(
                [rng.randbytes(1), b"\xff" * 9, b"\xfe\xff\xff\x7f", b""]
            )
        damaged.append(bytes(value))
    outcomes = {it if isinstance(it, str) else "read" for it in decoded(registry, *damaged)}
    assert (
        {"read", "bad_encoding", "not_json"} <= outcomes <= {"read", "bad_encoding", "not_json", "not_object"}
    )


PAYMENTS = [
    {**row, "time": f"2024-01-31T10:{at // 60:02}:{at % 60:02}Z"} for at, row in enumerate(payments(120))
]
FEATURES = ("amount", "postcode", "city", "new_card")


@pytest.fixture(scope="module")
def formats(writers):
    """For each format, what writes an event, a label and a key. The id is in the key alone."""
    moment = logical("long", "timestamp-millis")
    price = logical("bytes", "decimal", precision=9, scale=2)
    avro_event = avro_record(
        "E", time=moment, amount=price, postcode="string", city=["null", "string"], new_card="boolean"
    )
    avro = [
        writers.avro(it)
        for it in (avro_event, avro_record("L", time=moment, label="boolean"), {"type": "string"})
    ]
    message = message_classes("""import "google/protobuf/timestamp.proto";
        message E {
          google.protobuf.Timestamp time = 1; double amount = 2; string postcode = 3; string city = 4;
          bool new_card = 5;
        }
        message L { google.protobuf.Timestamp time = 1; bool label = 2; }
        message K { string id = 1; }""")
    protobuf = [writers.protobuf(message(name)) for name in "ELK"]
    schema = writers.json({"title": "Anything"})

    def timed(row):
        return row | {"time": datetime.datetime.fromisoformat(row["time"])}

    return {
        "avro": (
            lambda row: avro[0](timed(row) | {"amount": decimal.Decimal(str(row["amount"]))}),
            lambda row: avro[1](timed(row)),
            avro[2],
        ),
        "protobuf": (
            lambda row: protobuf[0](timed(row)),
            lambda row: protobuf[1](timed(row)),
            lambda text: protobuf[2]({"id": text}),
        ),
        "json schema": (schema, schema, schema),
    }


def send(group, rows, writers_of_format):
    event, label, key = writers_of_format
    producer = group.cluster.producer()
    for row in rows:
        producer.produce(
            group.events, event({name: row[name] for name in ("time", *FEATURES)}), key(row["id"])
        )
        later = row["time"].replace("Z", ".500Z")
        producer.produce(group.labels, label({"time": later, "label": row["label"]}), key(row["id"]))
    assert producer.flush(DEADLINE) == 0


@pytest.mark.clients
@pytest.mark.parametrize("driver", DRIVERS)
def test_every_format_on_kafka_gives_a_plain_loops_scores(broker, registry, formats, driver, tmp_path):
    model, expected = AgreementClassifier(), []
    for row in PAYMENTS:
        features = {name: row[name] for name in FEATURES}
        expected.append((row["id"], row["label"], model.predict_proba_one(features)[True]))
        model.learn_one(features, row["label"])
    sections = {"input": {"schema_registry": {"url": registry}}, "fields": {"id_from_key": True}}
    with Group(broker, tmp_path, driver, labels_topic=True, **sections) as group:
        for part, writers_of_format in enumerate(formats.values()):
            send(group, PAYMENTS[40 * part : 40 * part + 40], writers_of_format)
        group.start()
        group.catch_up()
        outcomes = [score for score in broker.read_json(group.scores) if score["kind"] == "outcome"]
        assert [(it["id"], it["label"], it["probability"]) for it in outcomes] == expected
        assert not broker.read(group.rejects)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_worker_waits_for_the_registry_and_keeps_private_values(broker, gate, writers, driver, tmp_path):
    write = writers.avro(avro_record("Private", id="string", card="string", label=["null", "string"]))
    good, bad_label = (write({"id": "1", "card": "4111-2222", "label": it}) for it in (None, "maybe"))
    sections = {
        "input": {"schema_registry": {"url": gate.url}},
        "fields": {"private": ["card"], "private_key": "a key for this test alone"},
        "kafka": {"give_up_after": "1s"},
    }
    gate.fault = 503
    with Group(broker, tmp_path, driver, **sections) as group:
        broker.produce(group.events, [good, bad_label, good + b"!", b"\0\0\x7f\0\0" + good[5:]])
        worker = group.start()
        group.wait(lambda: len(gate.paths) >= 3 and "schema registry" in worker.log, "some tries")
        assert not broker.read(group.scores) and not broker.read(group.rejects)
        gate.fault = None
        group.catch_up()
        assert [score["id"] for score in broker.read_json(group.scores)] == ["1"]
        masked, *others = broker.read_json(group.rejects)
    assert masked["cause"] == "bad_label" and json.loads(masked["value"])["card"].startswith("#")
    assert [(it["cause"], it["withheld"]) for it in others] == [
        ("bad_encoding", True),
        ("unknown_schema", True),
    ]
    assert "4111" not in str([masked, others]) + worker.log


def test_a_worker_passes_a_forbidden_id_at_the_head_of_its_topic(broker, gate, one, tmp_path):
    with Group(broker, tmp_path, DRIVERS[0], input={"schema_registry": {"url": gate.url}}) as group:
        subject = f"/subjects/{group.events}-value/versions/latest"
        gate.readable, gate.aliases[subject] = {subject}, path_of(one)
        broker.produce(group.events, [JUNK])
        group.start()
        group.catch_up()
        assert [it["cause"] for it in broker.read_json(group.rejects)] == ["unknown_schema"]
