"""A checkout that posts to whichever worker it finds, and retries. Half of its events go to the topic too."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
from collections import defaultdict

PATIENCE_SECONDS = 60  # well within the time for which a case is kept


def request(address, path="/metrics", body=None, timeout=1):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=timeout)) as connection:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


class Shop(threading.Thread):
    """`addresses` gives those of the running workers, and `now` the stream's time."""

    def __init__(self, group, addresses, now, seed):
        super().__init__(daemon=True)
        self._group, self._addresses, self._now, self._random = group, addresses, now, random.Random(seed)
        self._ending = threading.Event()
        self._events, self._copied, self._refusals = {}, set(), []
        self.answers = defaultdict(list)

    def run(self):
        group, rng = self._group, self._random
        producer = group.cluster.producer()
        for number in itertools.count():
            while not self._addresses() and not self._ending.wait(0.2):
                pass
            if self._ending.wait(0.1):
                break
            features = {"card": f"posted-{number // 10}", "amount": rng.gauss(0, 1)}
            event = {"id": f"posted-{number}", "time": self._now(), "piece": 0, "features": features}
            self._events[event["id"]] = event
            for step in rng.sample(["post", "post", "produce"], rng.choice([2, 3])):
                if step == "post":
                    self._post(event)
                else:
                    self._copied.add(event["id"])
                    producer.produce(
                        group.events, json.dumps(event), event["id"], rng.randrange(group.partitions)
                    )
        assert producer.flush(PATIENCE_SECONDS) == 0

    def stop(self):
        self._ending.set()
        self.join()

    def records(self, published):
        """The events that must have been taken, and those of the others that were."""
        return [
            it
            for key, it in self._events.items()
            if key in self._copied or self.answers[key] or key in published
        ]

    def problems(self, scores):
        published = defaultdict(list)
        for score in scores:
            published[score["id"]].append(score)
        wrong = [
            (answer, published[key])
            for key, answers in self.answers.items()
            for answer in answers
            if published[key] != [answer]
        ]
        return {"answered but not published so": wrong, "refused posts": self._refusals}

    def _post(self, event):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and not self._ending.is_set():
            with contextlib.suppress(IndexError, OSError, http.client.HTTPException):
                status, text = request(
                    self._random.choice(self._addresses()), "/v1/events", json.dumps(event), 2
                )
                if status == 200:
                    self.answers[event["id"]].append(json.loads(text))
                    return
                if status != 503:
                    self._refusals.append((status, text))
                    return
            time.sleep(0.1)
