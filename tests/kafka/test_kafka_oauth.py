"""SASL OAUTHBEARER on the test broker, with a token endpoint of our own and with AWS's signer."""

import base64
import hashlib
import hmac
import logging
import os
import ssl
import time
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
import trustme
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from msgspec.structs import replace

from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.kafka.drivers import tokens
from deciban_connectors.settings import Sasl
from tests.broker.security import OAUTH_SCOPE
from tests.broker.tokens import TokenEndpoint, unsigned_token
from tests.kafka.workers import Group

AWS_KEY, AWS_SECRET = "AKIAMADEUPFORATEST00", "made-up-secret"


@pytest.fixture(autouse=True)
def nothing_but_made_up_credentials(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "BOTO_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", AWS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS_SECRET)
    tokens._shared_source.cache_clear()


@pytest.fixture
def endpoint():
    with TokenEndpoint() as running:
        yield running


@pytest.fixture
def group(own_broker, driver):
    group = Group(own_broker, driver)
    group.signed_in = lambda sasl: group.worker(
        bootstrap_servers=own_broker.addresses["OAUTH"], security_protocol="SASL_PLAINTEXT", sasl=sasl
    )
    yield group
    group.close()


def client_of(endpoint, **changes):
    keys = {"client_id": endpoint.client_id, "client_secret": endpoint.client_secret, "scope": OAUTH_SCOPE}
    return Sasl("OAUTHBEARER", token_url=endpoint.url, **keys | changes)


@pytest.mark.clients
def test_a_worker_outlives_its_tokens_busy_or_idle(group, endpoint, caplog):
    caplog.set_level(logging.DEBUG)
    endpoint.seconds = 14  # the broker ends a connection whose token has expired
    worker = group.signed_in(client_of(endpoint, extensions={"logicalCluster": "lkc-1"})).in_background()
    for pause in 0, 15, *[1] * 14:
        time.sleep(pause)
        group.send(1)
    assert group.scores(len(group.sent)) == group.sent
    assert worker.state.assigned == [0] and len(endpoint.granted) >= 3
    assert not any(secret in caplog.text for secret in (endpoint.client_secret, *endpoint.granted))


def test_a_token_that_the_broker_refuses_is_named(group, endpoint):
    with pytest.raises(ConnectorError, match="it refused the token"):
        group.signed_in(client_of(endpoint, scope="another"))


def test_a_signed_token_reaches_the_broker(group, monkeypatch):
    sign, signed = MSKAuthTokenProvider.generate_auth_token, []

    def in_a_jwt(region):  # which is all that this broker can check
        value, expires_at_ms = sign(region)
        signed.append(value)
        return unsigned_token(900, signed=value), expires_at_ms

    monkeypatch.setattr(MSKAuthTokenProvider, "generate_auth_token", in_a_jwt)
    group.send(3)
    group.signed_in(Sasl("OAUTHBEARER", aws_region="eu-west-1")).run_until(3)
    assert group.scores(3) == group.sent and len(signed) == 1


def test_msk_gets_a_request_to_connect_with_signature_version_4():
    token = tokens.token_source(Sasl("OAUTHBEARER", aws_region="eu-west-1")).token()
    url = urlsplit(base64.urlsafe_b64decode(token.value + "==").decode())
    query = dict(parse_qsl(url.query))
    signature, _ = query.pop("X-Amz-Signature"), query.pop("User-Agent")
    key_id, scope = query["X-Amz-Credential"].split("/", 1)
    assert (key_id, query["Action"]) == (AWS_KEY, "kafka-cluster:Connect")
    assert (
        scope.endswith("/eu-west-1/kafka-cluster/aws4_request")
        and 600 < token.expires_at - time.time() <= 900
    )

    sorted_query = urlencode(sorted(query.items()), quote_via=quote, safe="")
    request = f"GET\n/\n{sorted_query}\nhost:{url.netloc}\n\nhost\n{hashlib.sha256().hexdigest()}"
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{AWS_SECRET}".encode()
    for text in *scope.split("/"), f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{digest}":
        key = hmac.digest(key, text.encode(), "sha256")
    assert key.hex() == signature


def test_missing_aws_credentials_are_named(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(RetriableError, match=r"AWS credentials \(none were found\)"):
        tokens.token_source(Sasl("OAUTHBEARER", aws_region="eu-west-1"))


def test_refused_client_credentials_are_final(endpoint):
    with pytest.raises(ConnectorError, match=r"refused us \(HTTP 401\)") as refusal:
        tokens.token_source(client_of(endpoint, client_secret="not-the-secret"))
    assert "not-the-secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "fault", [(503, {}), (302, {}), (200, "<html>"), (200, {"access_token": "a\x01b"}), (200, {"token": "a"})]
)
def test_an_endpoint_in_trouble_matters_only_once_the_token_has_expired(endpoint, fault, monkeypatch):
    source, now = tokens.token_source(client_of(endpoint)), time.time()
    first, endpoint.fault = source.token(), fault
    monkeypatch.setattr(time, "time", lambda: now + 3000)
    assert source.token() == first
    monkeypatch.setattr(time, "time", lambda: now + 3700)
    with pytest.raises(RetriableError, match="gave no token"):
        source.token()
    endpoint.fault = None
    assert source.token().value == endpoint.granted[1]


def test_the_endpoint_may_have_an_authority_of_its_own(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    with TokenEndpoint(tls=context) as endpoint:
        with pytest.raises(RetriableError, match=r"CERTIFICATE_VERIFY_FAILED.*token_ca_file"):
            tokens.token_source(client_of(endpoint))
        source = tokens.token_source(replace(client_of(endpoint), token_ca_file=ca_file))
        assert [source.token().value] == endpoint.granted
