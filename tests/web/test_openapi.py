"""The OpenAPI document is valid, and true of the server."""

import jsonschema
import pytest
from openapi_spec_validator import validate


@pytest.fixture(scope="module")
def document(daemon):
    return daemon.get("/openapi.json").json


def test_it_is_valid(document):
    validate(document)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/score", {"id": 1, "country": "XX", "amount": 5}, "200"),
        ("/v1/score", [{"country": "XX"}, {"unseen": 1, "amount": 2}], "200"),
        ("/v1/score", b"oops", "4XX"),
        ("/v1/weights", None, "200"),
        ("/v1/weights?limit=1", None, "200"),
        ("/v1/weights?cursor=unknown", None, "4XX"),
        ("/healthz", None, "200"),
        ("/readyz", None, "200"),
    ],
)
def test_answers_have_the_documented_shape(daemon, document, path, body, status):
    answer = daemon.get(path) if body is None else daemon.score(body)
    response = document["paths"][path.partition("?")[0]]["get" if body is None else "post"]["responses"][
        status
    ]
    if "$ref" in response:
        response = document["components"]["responses"][response["$ref"].rpartition("/")[2]]
    schema = response["content"][answer.headers["Content-Type"]]["schema"]
    assert str(answer.status)[0] == status[0]
    jsonschema.validate(answer.json, {**schema, "components": document["components"]})


def test_posts_and_cases_have_the_documented_shape(start, tmp_path, document):
    def check(answer, schema, status=200):
        assert answer.status == status
        reference = {"$ref": f"#/components/schemas/{schema}", "components": document["components"]}
        for each in answer.json if isinstance(answer.json, list) else [answer.json]:
            jsonschema.validate(each, reference)

    shop = start(input={"http": True}, state={"dir": str(tmp_path / "state")}).await_readiness()
    example = document["paths"]["/v1/events"]["post"]["requestBody"]["content"]["application/json"]["example"]
    labels = [{"id": "p-1", "label": True}, {"id": "p-1", "label": False}, {"id": "early", "label": True}]
    check(shop.post([example, example | {"more": 1}, *labels, example | {"late": 1}]), "Answer")
    check(shop.post({"a": 1}), "Error", 422)
    for case_id in "p-1", "early":
        check(shop.case(case_id), "Case")


def test_its_example_is_scored(daemon, document):
    example = document["paths"]["/v1/score"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert daemon.score(example).status == 200


def test_a_wrong_path_or_method_points_to_it(daemon):
    assert "/openapi.json" in daemon.get("/v2/score").json["error"]
    answer = daemon.get("/v1/score")
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")
