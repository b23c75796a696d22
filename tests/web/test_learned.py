"""Which of a feature's weights the page is given."""

from deciban.web import dashboard
from deciban.web.learned import VALUES_SHOWN


def test_a_number_is_a_curve_and_its_other_values_are_not(server):
    for n in range(90):
        server.engine.learner.learn({"size": [n % 2, "none", [7, "big"]][n % 3]}, n % 2 == 0)
    detail = server.client.get("/page/feature?feature=size&kind=number").json
    assert [row["value"] for row in detail["curve"]] == [0, 1]
    assert {row["value"] for row in detail["values"]} == {"none", 7, "big"}


def test_of_many_values_the_telling_ones_are_shown_and_a_cut_is_admitted(server, monkeypatch):
    for n in range(400):
        server.engine.learner.learn({"user": f"rare {n}"}, n % 2 == 0)
        server.engine.learner.learn({"user": "bad" if n % 2 else "good"}, n % 2 == 1)
    detail = server.client.get("/page/feature?feature=user").json
    values = [row["value"] for row in detail["values"]]
    assert (values[0], values[-1], len(values)) == ("bad", "good", VALUES_SHOWN)
    assert (detail["values_read"], detail["complete"]) == (402, True)
    monkeypatch.setattr(dashboard, "MAX_VALUES_READ", 100)
    detail = server.client.get("/page/feature?feature=user").json
    assert (detail["values_read"], detail["complete"]) == (100, False)
