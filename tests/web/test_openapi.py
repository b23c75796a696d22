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
        ("/v1/score", [{"country": "XX"}, {"unseen": 1}], "200"),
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


def test_its_example_is_scored(daemon, document):
    example = document["paths"]["/v1/score"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert daemon.score(example).status == 200


def test_a_wrong_path_or_method_points_to_it(daemon):
    assert "/openapi.json" in daemon.get("/v2/score").json["error"]
    answer = daemon.get("/v1/score")
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")
