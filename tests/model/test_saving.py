import copy
import gzip
import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from deciban import AgreementClassifier
from deciban.model.snapshot import FORMAT
from tests.model.streams import draw, log_loss, mixed, of_all_shapes, play, sigmoid

FIXTURE = Path(__file__).parents[1] / "fixtures" / "model-v1" / "mixed.model.gz"
STREAM = [(x | {"twin": x.get("country")}, y, p) for x, y, p in draw(2500, mixed)]


def reloaded(model, path):
    model.save(path)
    return AgreementClassifier.load(path)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"decorrelate": False},
        {"half_life": 300},
        {"max_values": 400},
        {"pairs": [("amount", "new"), ("country", "new")]},
    ],
)
@pytest.mark.long
def test_a_loaded_model_goes_on_as_one_that_never_stopped(settings, tmp_path):
    model, probabilities = AgreementClassifier(**settings), []
    for start in range(0, len(STREAM), 97):
        model = reloaded(model, tmp_path / "model")
        probabilities += play(model, STREAM[start : start + 97])
    assert probabilities == play(AgreementClassifier(**settings), STREAM)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda model: model.clone(include_attributes=True),
        lambda model: pickle.loads(pickle.dumps(model)),
    ],
)
def test_a_copy_goes_on_alike_and_apart(duplicate):
    model = AgreementClassifier()
    play(model, STREAM[:500])
    assert play(duplicate(model), STREAM[500:900]) == play(model, STREAM[500:900])


def test_any_name_and_value_survives(tmp_path):
    model = AgreementClassifier(pairs=[(np.str_("left"), np.str_("right"))])
    x = {0: "a", ("b", 1): True, 2**70: 2**70, "\ud800": "\udfff", "é": [1, "1", 2.5, 2**70], 1.5: ""}
    model.learn_one(x, True)
    model.learn_one({}, False)
    loaded = reloaded(model, tmp_path / "model")
    assert loaded.weights() == model.weights()
    assert len(loaded.explain_one(x).reasons) == 9


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda sealed: sealed[:-1], "damaged"),
        (lambda sealed: sealed[:99] + bytes([sealed[99] ^ 1]) + sealed[100:], "damaged"),
        (lambda sealed: b"", "not a deciban model"),
        (lambda sealed: pickle.dumps({"a": "b" * 50}), "not a deciban model"),
        (lambda sealed: sealed[:12] + (FORMAT.version + 1).to_bytes(2) + sealed[14:], "newer release"),
        (lambda sealed: FORMAT.seal({"learner": []}), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(damage, cause, tmp_path):
    path = tmp_path / "model"
    AgreementClassifier().save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        AgreementClassifier.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*model"):
        AgreementClassifier().save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_format_1_opens_whole(tmp_path):
    """The fixture is a default model that learned the first 2,000 events of STREAM."""
    (tmp_path / "model").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    model = AgreementClassifier.load(tmp_path / "model")
    users = Counter(x["user"] for x, _, _ in STREAM[:2000] if "user" in x)
    assert {
        row.value: row.positives + row.negatives for row in model.weights() if row.feature == "user"
    } == users
    assert {"amount", "tags", ("amount", "new")} <= {row.feature for row in model.weights()}
    as_stored = log_loss([model.predict_proba_one(x)[True] for x, _, _ in STREAM[2000:]], STREAM[2000:])
    assert log_loss(play(model, STREAM[2000:]), STREAM[2000:]) < 1.02 * as_stored


def test_format_1_scores_as_its_release_did(tmp_path):
    released = [
        -0.865365145,
        1.78518343,
        0.484359881,
        0.932444585,
        -0.278187359,
        1.248630546,
        -0.521529821,
        -0.45108563,
    ]
    (tmp_path / "model").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    model = AgreementClassifier.load(tmp_path / "model")
    for each in model, reloaded(model, tmp_path / "model"):
        said = [each.explain_one(x).log_odds for x, _, _ in STREAM[2000:2008]]
        assert said == pytest.approx(released, abs=1e-9)


def test_format_2_scores_as_its_release_did_and_goes_on(tmp_path):
    """The fixture is a default model that learned the first 10,000 events, and its scores of the next."""
    stream, folder = draw(11_000, of_all_shapes), FIXTURE.parents[1] / "model-v2"
    (tmp_path / "model").write_bytes(gzip.decompress((folder / "all-shapes.model.gz").read_bytes()))
    model, later = AgreementClassifier.load(tmp_path / "model"), stream[10_000:]
    released = json.loads((folder / "log-odds.json").read_text())
    assert [model.explain_one(x).log_odds for x, _, _ in later] == pytest.approx(released, abs=1e-6)
    again = reloaded(model, tmp_path / "model")
    assert [again.explain_one(x).log_odds for x, _, _ in later] == pytest.approx(released, abs=1e-6)
    assert log_loss(play(model, later), later) < 1.02 * log_loss(list(map(sigmoid, released)), later)


@pytest.mark.long
def test_leaves_take_over_from_what_format_2_had_found(tmp_path):
    stream, folder = draw(70_000, of_all_shapes), FIXTURE.parents[1] / "model-v2"
    (tmp_path / "model").write_bytes(gzip.decompress((folder / "all-shapes.model.gz").read_bytes()))
    model = AgreementClassifier.load(tmp_path / "model")
    for start in range(10_000, 70_000, 15_000):
        part = stream[start : start + 15_000]
        stored = AgreementClassifier.load(tmp_path / "model")
        as_stored = [stored.predict_proba_one(x)[True] for x, _, _ in part]
        assert log_loss(play(model, part), part) < log_loss(as_stored, part)


def test_format_2_does_not_add_the_weight_that_its_release_learned_and_never_used(tmp_path):
    """The fixture learned 40,000 events, of which 1% lacked a category and were mostly yeses."""
    sealed = (FIXTURE.parents[1] / "model-v2" / "rare-absence.model.gz").read_bytes()
    (tmp_path / "model").write_bytes(gzip.decompress(sealed))
    explanation = AgreementClassifier.load(tmp_path / "model").explain_one(
        {"a": 0.0, "b": "x", "c": 0.0, "d": 0.0}
    )
    assert explanation.log_odds == pytest.approx(0.45629223666939467, abs=1e-9)  # as that release said
