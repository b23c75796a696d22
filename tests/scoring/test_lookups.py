"""What a case says afterwards, which model scored it, and events that cannot be what was meant."""

import copy
import pickle
import random

import pytest

from deciban import Scorer
from deciban.scoring.kept_scores import MOST_OTHER_SCORES

CONFIG = {"fields": {"entities": ["card"], "times": ["time"]}, "output": {"decisions": {"review": 0.3}}}


def payment(number, **fields):
    return {
        "id": f"p{number}",
        "time": 1.7e9 + 60 * number,
        "card": "k1",
        "amount": 20,
        "land": "NO",
    } | fields


@pytest.fixture(scope="module")
def learned():
    """Fraud is large, or follows another on its card."""
    scorer, rng = Scorer(CONFIG | {"output": CONFIG["output"] | {"rescore": True}}), random.Random(0)
    for number in range(-1500, 0):
        card, amount = number // 100 * 30 + rng.randrange(30), round(rng.expovariate(0.01), 2)
        label = amount > 300 or card % 10 == 0
        scorer.process(payment(number, card=f"c{card}", amount=amount, land=rng.choice("AB"), label=label))
    return scorer


@pytest.fixture
def scorer(learned):
    return copy.copy(learned)


def test_a_case_has_each_score_as_it_was_published_after_the_model_has_moved(scorer, tmp_path):
    records = [payment(0), payment(1), {"id": "p1", "amount": 25}, {"id": "p0", "label": True}]
    records += [{"id": "p1", "amount": 900}, {"id": "p1", "label": False}]
    published = [it for record in records for it in scorer.process(record) if it["id"] == "p1"]
    assert [it["kind"] for it in published] == ["score", *["revision"] * 3, "outcome"]
    scorer.save(tmp_path / "model")
    later = Scorer.load(tmp_path / "model", {"output": {"decisions": {"other": 0.0}}}).case("p1")
    assert later["scores"] == published[:-1] and later["decision"] == "review"
    assert (later["label"], later["inputs"]["amount"]) == (False, 900)


def test_an_event_that_came_late_shows_all_that_it_was_scored_with(scorer):
    scorer.process(payment(100))
    scorer.process(payment(0))
    assert scorer.case("p0")["inputs"]["card:count_30d"] == 1
    assert "card:count_30d" not in scorer.state.partitions[0].entry("p0").features


def test_a_flood_of_evidence_leaves_the_first_score_and_the_latest(scorer):
    published = [scorer.process(payment(0, amount=amount))[0] for amount in range(100)]
    assert scorer.case("p0")["scores"] == [published[0], *published[-MOST_OTHER_SCORES:]]


def test_the_model_id_follows_the_lineage_and_the_config(scorer, tmp_path):
    def named(scorer):
        return scorer.preview(payment(0))["model_id"]

    first = named(scorer)
    scorer.process(payment(1, label=True))
    assert named(scorer) == named(pickle.loads(pickle.dumps(scorer))) == first
    assert (
        named(Scorer(CONFIG)) == named(Scorer(CONFIG)) != named(Scorer(CONFIG | {"model": {"smoothing": 3}}))
    )
    scorer.save(tmp_path / "model")
    assert len({first, named(Scorer.load(tmp_path / "model")), named(Scorer.load(tmp_path / "model"))}) == 3


@pytest.mark.parametrize("label", [None, True])
def test_a_preview_does_not_count_a_known_event_against_itself(scorer, label):
    scorer.process(payment(0))
    scorer.process({"id": "p0", "land": "B", "seen": 3})
    if label:
        scorer.process({"id": "p0", "label": label})
    model = scorer.state.learner
    inputs = {"card": "k1", "amount": 20, "land": "NO", "card:count_10m": 0}
    assert scorer.case("p0")["inputs"].items() >= (inputs | {"land": "B"}).items()
    again, other = scorer.preview(payment(0, land="B")), scorer.preview(payment(0, land="B", id="new"))
    as_then = {name: it for name, it in scorer.case("p0")["inputs"].items() if name != "seen"}
    assert again["log_odds"] == model.score(as_then).log_odds != other["log_odds"]


@pytest.mark.parametrize("written", ["600.00", "600", "$600.00", " 600 ", "6e2", "600,00 EUR"])
def test_a_number_that_comes_as_text_is_read(scorer, written):
    due = scorer.preview(payment(0, amount=600))
    assert due["probability"] > 0.5
    assert scorer.preview(payment(0, amount=written)) == due == scorer.process(payment(0, amount=written))[0]


def test_one_that_is_unclear_is_named_and_a_word_or_a_code_stays_text(scorer):
    with pytest.raises(ValueError, match="'amount' has always been a number, and '1,234' cannot"):
        scorer.preview(payment(0, amount="1,234"))
    scorer.process(payment(0, amount="unknown", land="47", card="12"))
    assert scorer.case("p0")["inputs"].items() >= {"amount": "unknown", "land": "47", "card": "12"}.items()


def test_an_event_with_no_field_that_a_trained_model_knows_is_refused(scorer):
    event = {"id": 1, "time": 1.7e9, "foo": 1}
    with pytest.raises(ValueError, match=r"none of the fields \['foo'\]: it has .*'amount'") as error:
        scorer.preview(event)
    assert error.value.cause == "unknown_fields"
    assert Scorer(CONFIG).preview(event)["probability"] == 0.5
    assert scorer.preview(event | {"card": "new"})["id"] == "1"
