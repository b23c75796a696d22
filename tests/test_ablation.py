"""The ablation benchmark edits the model's source, so it must keep up with it."""

import ast

import pytest

from benchmarks.ablation.__main__ import summary
from benchmarks.ablation.build import PACKAGE
from benchmarks.ablation.mechanisms import MECHANISMS, Edit
from benchmarks.ablation.suite import Result


@pytest.mark.parametrize("name", MECHANISMS)
def test_an_edit_applies_and_changes_the_code(name):
    edit = MECHANISMS[name]
    assert ast.dump(ast.parse(edit.applied(PACKAGE))) != ast.dump(ast.parse(edit.path(PACKAGE).read_text()))


@pytest.mark.parametrize("text", ["no such code", "self.model"])
def test_an_edit_must_match_exactly_once(text):
    with pytest.raises(ValueError, match="needs it once"):
        Edit("update", text).applied(PACKAGE)


def test_an_edit_is_flagged_by_its_scores_and_not_by_its_loss():
    on = {"adult": Result(0.3, scores=1)}
    assert summary(on, on) == ["NO SCORE CHANGED"]
    assert summary(on, {"adult": Result(0.3, scores=2)})[0] == "0 (0)"


def test_a_summary_has_each_group_and_the_extremes():
    losses = {"adult": 8.0, "sms": 2.0, "weather": 0.5, "bookings": 1.1}
    on, off = dict.fromkeys(losses, Result(1.0, 1)), {name: Result(it, 2) for name, it in losses.items()}
    means, extremes = ["+100.0% (+100.0%)", "+10.0% (+10.0%)", ""], ["+700.0% adult", "-50.0% weather"]
    assert summary(on, off) == [*means, *extremes]
