"""A daemon that serves HTTP and reads a pipe, a client for it, and events to feed it."""

import http.client
import json
import random
import re
import subprocess
import sys
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from prometheus_client.parser import text_string_to_metric_families

from deciban import AgreementClassifier
from deciban.scoring.results import Results
from tests.broker.cluster import DEADLINE, wait_until

TOKEN = "a-token-for-the-tests"


def payments(count, seed=0):
    """Fraud rises with the amount and depends on the country, which `region` repeats."""
    draw = random.Random(seed)
    for number in range(count):
        country, amount = draw.choice(["DE", "FR", "XX"]), round(draw.uniform(0, 100), 2)
        label = draw.random() < amount / 250 + (0.5 if country == "XX" else 0)
        features = {"country": country, "region": country.lower(), "amount": amount}
        yield {"id": f"p{seed}-{number}", "features": features, "label": label}


def trained(events):
    model = AgreementClassifier()
    for event in events:
        model.learn_one(event["features"], event["label"])
    return model


def figure(page, name):
    return page.locator(".tile").filter(has=page.get_by_text(name, exact=True)).locator(".figure")


def pick(page, feature):
    page.locator("#features button").filter(has=page.get_by_title(feature, exact=True)).click()
    page.locator("#feature-name").get_by_title(feature, exact=True).wait_for()


def readouts(page, part):
    """What a plot says of each of its points, from the first to the last."""
    return page.locator(f"{part} figure").first.evaluate(
        """figure => {
          const found = [];
          for (let key = "Home"; ; key = "ArrowRight") {
            figure.dispatchEvent(new KeyboardEvent("keydown", { key }));
            if (figure.lastChild.textContent === found.at(-1)) return found;
            found.push(figure.lastChild.textContent);
          }
        }"""
    )


def axis_texts(page, part):
    """As last drawn on a plot's canvas."""
    return page.wait_for_function(f"document.querySelector('{part} canvas')?.texts").json_value()


def commit(monitor, scores=(), judged=(), withdrawn=(), causes=(), events=0):
    """Tell a monitor of a batch. `judged` and `withdrawn` have a probability and a label each."""
    results = Results(publishes=True)
    results.events = events
    results.records.extend(scores)
    results.causes.update(causes)
    results.withdrawn.extend(withdrawn)
    for probability, label in judged:
        results.probabilities.append(probability)
        results.answers.append(label)
    monitor.record(results, 0.01)


class Answer(NamedTuple):
    status: int
    headers: Any
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, url, token=None):
        self.url = url
        self.address = urlsplit(url).hostname, urlsplit(url).port
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection(*self.address, timeout=DEADLINE)
        try:
            connection.request(method, path, body, self._headers | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def score(self, body, headers=None):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        return self.request("POST", "/v1/score", body, headers)

    def post(self, body, headers=None):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        return self.request("POST", "/v1/events", body, headers)

    def case(self, case_id):
        return self.get("/v1/cases/" + quote(str(case_id), safe=""))

    def await_readiness(self):
        wait_until(lambda: self.get("/readyz").status == 200, "readiness", interval=0.02)
        return self

    def metrics(self):
        """By name, or by name and label values."""
        return {
            (sample.name, *sample.labels.values()) if sample.labels else sample.name: sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
        }


class Served(Client):
    """A `deciban` command that is running, and has said where it serves."""

    def __init__(self, folder, *arguments, token=None):
        self._log, self._output = folder / "log", folder / "output"
        with self._log.open("wb") as log, self._output.open("wb") as output:
            command = [sys.executable, "-m", "deciban", *arguments]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=log)
        try:
            wait_until(lambda: "/\n" in self.log or self.process.poll() is not None, "the URL", interval=0.02)
            announced = re.search(r"serving (\S+)", self.log)
            assert announced, self.log
        except BaseException:
            self.__exit__()
            raise
        super().__init__(announced[1], token)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def output(self):
        return self._output.read_text()


class Daemon(Served):
    """`deciban run`, on a pipe by default. Keyword arguments are sections of the config."""

    def __init__(self, folder, http=None, **sections):
        http = {"port": 0, **(http or {})}
        config = {"input": {"file": "-"}, "output": {"file": "-"}, "http": http, **sections}
        (folder / "config.yaml").write_text(json.dumps(config))
        super().__init__(folder, "run", folder / "config.yaml", token=http.get("token"))
        self._sent = 0

    def send(self, records):
        for record in records:
            self.process.stdin.write(
                (record if isinstance(record, bytes) else json.dumps(record).encode()) + b"\n"
            )
            self._sent += 1
        self.process.stdin.flush()

    def feed(self, records):
        """Returns once they are committed."""
        self.send(records)
        wait_until(lambda: self.metrics()["deciban_events_total"] == self._sent, "the events", interval=0.02)
