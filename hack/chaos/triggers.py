"""Two triggers that fire throughout a run: one on a schedule, and one on webhooks that a sender repeats."""

import json
import threading
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx

from chaos.clients import Clients, call, patiently
from chaos.setups import Json
from support import eventually
from support.automation import OPEN_STATES, Trigger, standard_headers
from support.kube import Kube

PERIOD_SECONDS = 10


@dataclass
class Fired:
    """What should have fired, and what did."""

    causes: set[str]
    sessions: list[Json]
    """Each has its cause in its metadata."""

    def counts(self) -> Counter[str]:
        return Counter(session["metadata"]["cause"] for session in self.sessions)


class Triggers:
    def __init__(self, kube: Kube, clients: Clients, harness: str, text: str) -> None:
        self.kube, self.api = kube, clients.api
        self.acknowledged: set[str] = set()

        def trigger(cause: str, **source: Json) -> Trigger:
            template = {"harness": harness, "input": text, "metadata": {"cause": cause, "fired": "yes"}}
            return Trigger(kube, self.api, template, historyLimit=3, pauseAfterFailures=0, **source)

        self.webhook = trigger("{{ event.id }}", webhook={})
        self.schedule = trigger(
            "{{ event.time }}", schedule={"cron": f"*/{PERIOD_SECONDS} * * * * *", "overlap": "Allow"}
        )
        self.began = time.time()

    def send_until(self, is_done: threading.Event) -> None:
        while not is_done.wait(PERIOD_SECONDS):
            delivery = f"delivery-{len(self.acknowledged)}"
            body = json.dumps({"id": delivery}).encode()
            # The second time, as if the first answer had been lost.
            for _ in range(2):
                self.deliver(body, delivery)
            self.acknowledged.add(delivery)

    def deliver(self, body: bytes, delivery: str) -> None:
        for _ in patiently():
            try:
                reply = self.webhook.post(body, standard_headers(body, delivery))
            except httpx.TransportError:
                continue
            if reply.status_code < 429:
                assert reply.status_code == 202, reply.text
                return

    def witness(self) -> Fired:
        """Stops the triggers. It is called once the faults are over."""
        ended = time.time()

        def has_caught_up() -> bool:
            latest = self.schedule.firings()[-1:]
            firings = [firing for trigger in (self.schedule, self.webhook) for firing in trigger.firings()]
            is_behind = any(firing["state"] in OPEN_STATES and firing["created_at"] <= ended + 1 for firing in firings)
            return bool(latest) and latest[0]["created_at"] > ended + 1 and not is_behind

        eventually(has_caught_up, 180)
        self.kube("delete", "uhptr", self.schedule.name, self.webhook.name, "--cascade=foreground")
        first = int(self.began) // PERIOD_SECONDS * PERIOD_SECONDS + PERIOD_SECONDS
        times = {datetime.fromtimestamp(at, UTC).isoformat() for at in range(first, int(ended), PERIOD_SECONDS)}
        sessions: list[Json] = []
        cursor = ""
        while cursor is not None:
            page = call(self.api, "GET", f"/v1/sessions?metadata[fired]=yes&limit=100&cursor={cursor}").json()
            sessions += page["sessions"]
            cursor = page["next_cursor"]
        return Fired(times | self.acknowledged, sessions)
