"""Write tests/fixtures/engine-state-v1: `python -m tests.daemon.make_state_fixture`.

A released fixture is never made again. A new format gets a new folder.
"""

from pathlib import Path

from tests.scoring.harness import Daemon

FOLDER = Path(__file__).parents[1] / "fixtures" / "engine-state-v1"
CARD = "4111111111111111"


def new_daemon():
    return Daemon(
        stored=True,
        fields={"private": ["card"], "private_key": "a secret of some length"},
        labels={"window": 100, "on_expiry": "negative", "max_open": 30},
    )


def event(case_id, time):
    return {"id": case_id, "time": time, "amount": time % 7, "card": CARD, "words": ["a", "b"]}


def main():
    daemon = new_daemon()
    # In the snapshots: 10 labels, and a crowd that shrinks the sample, and then leaves.
    daemon.send(*[event(None, 0) | {"label": number % 5 == 0} for number in range(10)])
    daemon.send(*[{"id": f"stray {number}", "time": 0, "label": True} for number in range(31)])
    daemon.pass_time(100)
    daemon.send(event("silent", 100), event("clicked", 100), {"id": "clicked", "label": True})
    daemon.snapshot()
    # In the journals: those two lessons, and an entry of each kind.
    daemon.pass_time(200)
    daemon.send(event("open", 200), {"id": "open", "device": "new"})
    daemon.send(event("deferred", 210), {"id": "deferred", "label": True, "why": "stolen"})
    daemon.send({"id": "early", "time": 220, "label": True}, {"id": "unmatched", "time": 220, "label": True})

    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "model.bin").write_bytes(daemon.model)
    for kind, entries in ("lessons", daemon.lessons), ("cases", [entry for _, entry in daemon.cases]):
        for number, entry in enumerate(entries):
            (FOLDER / f"{kind}-{number}.bin").write_bytes(entry)


if __name__ == "__main__":
    main()
