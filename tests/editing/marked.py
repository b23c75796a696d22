"""Simulated events in which one customer's values are marked, in every shape that is accepted."""

import math
import random
import re
import struct
from typing import Any, NamedTuple

from deciban import model_file
from deciban.histories import snapshot
from deciban.histories.updates import key_of

START = 1_750_000_000
CUSTOMERS = 8


class Shape(NamedTuple):
    field: str  # as `forget` and `fields.private` name it
    holds: Any  # from a value to what the record has under the field's first name
    kind: str = "name"
    listed: tuple[str, ...] = ()  # the keys of `fields` that have it

    @property
    def top(self):
        return self.field.partition(".")[0]


SHAPES = [
    Shape("plain", lambda it: it),
    Shape("deep.er.still", lambda it: {"er": {"still": it, "beside": "kept"}}),
    Shape("whole", lambda it: {"inner": {"most": it}}),
    Shape("friends", lambda it: ["kept", it]),
    Shape("passengers.name", lambda it: [{"name": "Kept Passenger", "age": 40}, {"name": it, "age": 30}]),
    Shape("legs.seats.holder", lambda it: [{"seats": [{"holder": it}]}]),
    Shape("note", lambda it: f"please call {it.upper()}, about a refund", listed=("text",)),
    Shape("lines", lambda it: ["kept", f"from {it}"], listed=("text",)),
    Shape("remark", lambda it: f"ask for {it} at the desk"),
    Shape("contacts", lambda it: {it: True, "kept": False}),
    Shape("calls", lambda it: {it: {"minutes": 3, "via": "phone"}}, "address"),
    Shape("card", lambda it: it, "code", ("entities",)),
    Shape("device", lambda it: it, "code", ("entities", "ignore")),
    Shape("email", lambda it: it, "address", ("entities", "text")),
    Shape("raw", lambda it: it, listed=("ignore",)),
    Shape("phone", lambda it: it, "number"),
    Shape("postcode", lambda it: it, "number", ("categorical",)),
    Shape("account", lambda it: it, "number", ("entities",)),
    Shape("phones.number", lambda it: [{"number": it}, {"number": 9_999_999_999}], "number"),
    Shape("codes", lambda it: [7, it], "number"),
    Shape("balance", lambda it: f"${it:,}.00", "number", ("numbers",)),
]


def value_of(shape, customer):
    rng = random.Random(f"{shape.field} {customer}")
    first, last = ("".join(rng.choices("bcdfghjklmnpqrstvwxz", k=9)) for _ in range(2))
    return {
        "name": f"{first.title()} {last.title()}",
        "address": f"{first}@{last}.example",
        "code": f"{first}-{rng.randrange(10**6)}",
        "number": rng.randrange(10**9, 9 * 10**9),
    }[shape.kind]


def sections(shapes, **fields):
    """Every field is copied too, and every reason published."""
    listed = {"entities": ["user"]}
    for shape in shapes:
        for key in shape.listed:
            listed.setdefault(key, []).append(shape.field)
    for key, value in fields.items():
        listed[key] = [*listed.get(key, []), *value] if isinstance(value, list) else value
    output = {"copy": [shape.top for shape in shapes], "reasons": 999, "rescore": True}
    return {"fields": listed | {"features": "features"}, "output": output, "labels": {"window": "3d"}}


def event(shapes, number, customer=None):
    """Customer 0 is the marked one, and a fraudster."""
    customer = number % CUSTOMERS if customer is None else customer
    features = {shape.top: shape.holds(value_of(shape, customer)) for shape in shapes}
    features |= {"user": f"u{customer}", "shop": "abc"[number % 3]}
    return {"id": f"p{number}", "time": START + 60 * number, "features": features}


def label(number):
    return {"id": f"p{number}", "label": number % CUSTOMERS == 0}


def story(shapes, overwritten=False):
    """It leaves cases that are kept, revised and open, a waiting label, and rejects."""
    for number in range(80):
        yield event(shapes, number)
        if number % 3 == 0:
            yield event(shapes, number)
        if number < 56:
            yield label(number)
    if overwritten:  # so the marked values are left only in that case's earlier scores
        yield event(shapes, 72, customer=1)
    marked = event(shapes, 80)
    yield {"id": "p900", "time": marked["time"], "label": True} | marked["features"]
    yield marked | {"label": "neither"}
    yield marked | {"time": "never"}
    yield {"time": marked["time"], "features": marked["features"], "label": True}


def ending():
    """All that was left is published: outcomes, corrections, and the reject of the waiting label."""
    yield from map(label, range(56, 80))
    yield {"id": "p0", "label": False}
    for number in range(1000, 1250):
        yield {"id": f"p{number}", "time": START + 5 * 86_400 + number, "features": {"shop": "a"}}


def found(shape, content, customer=0, hashed=None):
    """The forms of a customer's value that are in these bytes. `hashed` gives a text's keyed hash."""
    value = value_of(shape, customer)
    held = shape.holds(value)
    texts = [str(value), *[held] * isinstance(held, str)]
    words = re.split("[ @-]", str(value).removesuffix(".example"))
    forms = [word.encode() for word in words if len(word) > 6]
    if shape.kind == "number":
        forms += [f"{value:,}".encode(), value.to_bytes(5), value.to_bytes(5, "little")]
        forms += [struct.pack(f"{end}d", number) for end in "<>" for number in (value, value + 9_999_999_999)]
    if hashed:
        texts += [hashed(text) for text in texts]
        forms += [hashed(str(value)).encode()]
    forms += [key_of(shape.field, text).to_bytes(8, end) for text in texts for end in ("big", "little")]
    lowered = content.lower()
    return [form for form in forms if form.lower() in lowered]


def usuals(path):
    """Each mean that a model file's histories hold, as the number that it stands for."""
    means = []
    for part in map(snapshot.FORMAT.unseal, model_file.read(path).histories):
        if getattr(part, "table", None) == "usuals":
            rows = [dict(zip(part.columns, it, strict=True)) for it in struct.iter_unpack("<4d", part.cells)]
            means += [round(math.expm1(row["total"] / row["weight"])) for row in rows]
    return means
