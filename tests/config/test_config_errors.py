"""A mistake gets one line that names the key and what is allowed, and never a secret."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deciban.config import load_config
from deciban.errors import DecibanError

FILES = "input: {file: in.jsonl}\noutput: {file: out.jsonl}\n"
KAFKA = "kafka: {bootstrap_servers: 'a:1'}\n"
SECRET = "hunter2"


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refusal(content):
        (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        with pytest.raises(DecibanError) as caught:
            load_config("c.yaml")
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


def test_a_message_has_the_place_the_key_and_the_choices(refusal):
    assert refusal(FILES + "labels:\n  windw: 7d") == (
        "c.yaml, line 4: unknown key labels.windw (did you mean labels.window?); "
        "labels allows window, on_expiry, max_open, max_open_bytes, implied, filled, void, corrections, "
        "keep, grace, expected_rate"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("feilds: {}", "did you mean fields?"),
        ("labels: {Max-Open: 5}", "did you mean labels.max_open?"),
        ("labels:\nwindow: 7d", "did you mean labels.window?"),
        (
            "labels: {on_expiry: negatve}",
            'must be "drop" or "negative", not "negatve" (did you mean negative?)',
        ),
        ("labels: {window: 7}", "labels.window must be a duration (above 0s) with a unit"),
        ("labels: {window: 1M}", "labels.window must be a duration"),
        ("labels: {window: -1d}", "labels.window must be a duration"),
        ("labels: {window: 0s}", "labels.window must be a duration"),
        ("labels: {max_open: 1.5}", "labels.max_open must be a whole number"),
        ("labels: {max_open: 1.000}", "labels.max_open must be a whole number"),
        ("labels: {max_open: 1e999}", "labels.max_open must be a whole number"),
        ("labels: {max_open: 1,000}", "labels has an entry with no colon"),
        ("labels: {implied: maybe}", "labels.implied must be true or false"),
        ("labels: {window:7d}", "labels.window needs a colon and a space"),
        ("labels: {window: 1d, window: 2d}", "labels.window is given twice"),
        ("input: {file: other}", "input is given twice (first on line 1)"),
        ("labels: [a]", "labels must be a section with the keys window, "),
        ("model: {halflife: 5}", "did you mean model.half_life?"),
        ("model: {half_life: 7d}", 'model.half_life must be a number, not "7d"'),
        ("model: {smoothing: 0}", "model.smoothing must be a number above 0"),
        ("model: {pairs: [a, b]}", "each item of model.pairs must be a list of 2"),
        ("model: {pairs: [[a, a]]}", "model.pairs must be"),
        ("http: 8080", "http must be a section with the keys host, "),
        ("http: {port: 70000}", 'http.port must be a whole number (at least 0, at most 65535), not "70000"'),
        ("http: {host: 0.0.0.0}", "set http.token"),
        ("http: {token: short}", "http.token must be at least 16"),
        ("fields: {label: [a, b]}", "fields.label must be text, not a list"),
        ("fields: {label: }", "fields.label is empty"),
        ("fields:\n  ignore: a, b", "write a list as [a, b]"),
        ("fields:\n  features: a, b", "write a list of fields as [a, b]"),
        ("fields:\n  ignore:\n    - a: b", "each item of fields.ignore must be text"),
        ("fields: {private: card}", "fields.private needs fields.private_key"),
        ("fields: {positive: Won, negative: [won]}", "no value in common"),
        ("fields: {negative: ok}\nlabels: {void: OK}", "fields.negative and labels.void must have no value"),
        ("fields: {text: [a], numbers: [b, a]}", "fields.text and fields.numbers both list a"),
        ("fields: {entities: label}", "fields.entities must not list fields.label"),
        ("fields: {weight: label}", "fields.weight must differ from fields.label"),
        ("labels: {max_open_bytes: 5 cows}", "labels.max_open_bytes must be a size"),
        ("labels: {max_open_bytes: 500}", "labels.max_open_bytes must be a size (at least 1000B)"),
        ("labels: {expected_rate: 1}", "labels.expected_rate must be a number (above 0, below 1)"),
        ("model: {max_entities: 0}", "model.max_entities must be a whole number (at least 1"),
        ("fields: {features: [a, label]}", "would give the answer away"),
        ('fields: {id: "${NO_SUCH_VARIABLE}"}', "fields.id needs the environment variable NO_SUCH_VARIABLE"),
        ('fields: {id: "${A:default}"}', "fields.id has a ${ that starts no"),
        ('fields: {id: "${file:absent}"}', "fields.id needs the file absent: No such file"),
        ("fields: {id: ${A}}", 'quote values such as "-", "," and "${VAR}"'),
        ("fields:\n\tid: a", "line 4: not valid YAML at column 1: indent with spaces"),
        ('fields:\n  id: "a\n  time: t', "line 4: not valid YAML at column 7: close this quote"),
        ("fields:\n  label: fraud\xa0", "line 4: fields.label has a no-break or invisible space"),
        ("fields:\n\xa0\xa0label: fraud", "line 4: the config has a no-break or invisible space"),
        ("fields:\n  id:\xa0key\n  label: y", "line 4: fields has a no-break or invisible space"),
        ("fields:\n  id: key\n  label:\xa0y\n  time: t", "line 5: the config has a no-break or invisible"),
        ("fields: {positive: [\u201cfraud\u201d]}", "fields.positive has curly quotes"),
        ("fields: {id: !env A}", "fields.id starts with *, & or !"),
        ("---\nhttp: {}", "one YAML document"),
        ("kafka: {group: g}", "kafka.bootstrap_servers is required"),
        pytest.param("model: " + "[" * 50_000, "nested more than 16 deep", id="deep"),
        pytest.param("#" * 200_000, "at most 128 KB", id="large"),
    ],
)
def test_mistakes(refusal, text, expected):
    assert expected in refusal(FILES + text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "input is required"),
        ("- a", "the config must be a section"),
        (b"input: {file: caf\xe9}", "save it as UTF-8"),
        ("input: {file: a, start: 1/2/2026}\noutput: {file: c}", "or a time such as"),
        ("input: {file: a, encoding: hex}\noutput: {file: c}", "input.encoding must name a text encoding"),
        ("input: {file: a, labels_file: a}\noutput: {file: c}", "input.labels_file must differ"),
        (KAFKA + "input: {topic: a, labels_file: l}\noutput: {topic: b}", "labels_file needs input.file"),
        ("input: {file: a}\noutput: {file: c, kinds: []}", "output.kinds must list at least one"),
        ("input: {file: a}\noutput: {file: c, kinds: [scores]}", "(did you mean score?)"),
        ("input: {file: a}\noutput: {file: c, decisions: {a: 20}}", "output.decisions.a must be a number"),
        ("input: {file: a}\noutput: {file: c, decisions: {a: .5, b: .5}}", "a and b the same probability"),
        ("input: {file: a}", "output is required"),
        ("input: {file: a, topic: b}\noutput: {file: c}", "not both"),
        ("input: {file: a}\noutput: {topic: b}", "both be topics or both be files"),
        ("input: {topic: a}\noutput: {topic: b}", "kafka.bootstrap_servers is required"),
        ("input: {file: a, labels_topic: b}\noutput: {file: c}", "input.labels_topic needs input.topic"),
        ("input: {file: a}\noutput: {file: c, weights_topic: w}", "output.weights_topic needs output.topic"),
        (KAFKA + "input: {topic: a}\noutput: {topic: a}", "output.topic must differ from input.topic"),
        (KAFKA + "input: {topic: 'a,b'}\noutput: {topic: c}", "input.topic must be one topic name"),
    ],
)
def test_mistakes_in_the_whole(refusal, text, expected):
    assert expected in refusal(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DecibanError, match=r"absent\.yaml: cannot read the config: No such file"):
        load_config(str(tmp_path / "absent.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        "http: {token: %s}",
        "http: {tokn: %s}",
        "http: {token: [%s]}",
        "http: {token:%s}",
        "http: {token %s}",
        "http: {token: abc,%s}",
        "http: {token: *%s}",
        "http: {token: !%s }",
        "http: {token: '%s}",
        "http: {token: '${%s'}",
        "http:\n  token: a: %s",
        "http:\n  token=%s",
        "http:\n  port: 80\n    token %s",
        "http: {port: '${SECRET}'} # %s",
    ],
)
def test_secrets_are_never_echoed(refusal, monkeypatch, text):
    monkeypatch.setenv("SECRET", SECRET)
    assert SECRET not in refusal(FILES + text % SECRET)


PIECES = [*"{}[]:,-?&*!|>'\"#\n", ": ", "\n  ", "- ", "---\n", "${", "~", "1e9", "7d", "\\U9", "%YAML "]
KEYS = ["http", "port", "model", "pairs", "half_life", "fields", "positive", "features", "kafka", "labels"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES + KEYS + [f"{key}: " for key in KEYS]), max_size=12))
def test_any_text_is_a_config_or_a_refusal(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(FILES + "".join(pieces))
    try:
        assert load_config(str(path)).input.file == "in.jsonl"
    except DecibanError as error:
        assert str(error).startswith(str(path))
