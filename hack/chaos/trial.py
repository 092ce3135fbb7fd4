"""One run of tasks on one storage set-up."""

import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from chaos import evidence, simulation, webhooks
from chaos.clients import Clients, Task, call, effect_counter, kubernetes
from chaos.faults import Faults
from chaos.setups import Setup
from chaos.triggers import Fired, Triggers
from support.host_servers import webhook
from support.kube import Kube
from support.uhp import session_path

MAX_ERRORS = 20
WORKERS = 5
# Beside simulated clients, which need their share of the machine.
FEWER_WORKERS = 2
# These take up to a minute or two each, so a run has each once.
RARE = {"lose_node"}
# These take half a minute or more each, so after the first rounds they come only in every fourth.
SLOW = {"hang_cli", "upgrade", "exhaust_memory"}


def schedule(kinds: list[str], count: int, dice: random.Random) -> list[str]:
    """Rounds of every kind of fault, each in an order of its own."""
    order: list[str] = []
    for round_number in range(3 * count):
        left_out = (RARE if round_number else set()) | (SLOW if round_number > 2 and round_number % 4 else set())
        names = [name for name in kinds if name not in left_out]
        order += dice.sample(names, len(names))
    return order[:count]


@dataclass
class Trial:
    kube: Kube
    setup: Setup
    clients: Clients
    blobs_before: set[str]
    seed: int
    simulated_workers: int
    triggers: Triggers | None = None
    """They fire from the start of a run under faults."""
    errors: list[str] = field(default_factory=list)
    """What went other than a client or a fault expected. Each fails the run, but only at its end."""

    @contextmanager
    def noting_errors(self, doer: str) -> Iterator[None]:
        try:
            yield
        except (AssertionError, RuntimeError, TimeoutError, httpx.HTTPError) as error:
            self.errors.append(f"{doer}: {error!r}")
            print(self.errors[-1], file=sys.stderr, flush=True)
            if len(self.errors) > MAX_ERRORS:
                raise

    def work_while(self, is_wanted: Callable[[], bool], *, tidies: bool = False) -> None:
        real_workers = FEWER_WORKERS if self.simulated_workers else WORKERS

        def session(dice: random.Random, harness: str) -> None:
            previous: Task | None = None
            for _ in range(dice.randint(1, 12)):
                if not is_wanted():
                    break
                previous = self.clients.next_task(dice, harness, previous)
                if error := previous.response["error"]:
                    # Among the faults' own lines, which shows what caused it.
                    print(f"{time.strftime('%T')} a task on {harness} failed: {error['message']}", flush=True)
                # A request that never reached its Pod joins the next prompt, which is then no script.
                may_not_have_begun = previous.response["status"] != "completed" and not previous.response["output"]
                if may_not_have_begun and harness == self.clients.simulated_harness:
                    break
            if previous and tidies:
                call(self.clients.api, "DELETE", session_path(previous.response))

        def work(worker: int) -> None:
            dice = random.Random(f"{self.seed}/{worker}")
            # A real CLI takes far more of the machine than the built-in engine, so one worker has it.
            harness = self.clients.harnesses[worker == 0]
            if worker >= real_workers and self.clients.simulated_harness:
                harness = self.clients.simulated_harness
            while is_wanted():
                with self.noting_errors(f"client {worker}"):
                    session(dice, harness)

        workers = real_workers + self.simulated_workers
        with ThreadPoolExecutor(workers) as threads:
            list(threads.map(work, range(workers)))

    def witness_firings(self) -> Fired:
        """Also deletes their sessions."""
        assert self.triggers
        fired = self.triggers.witness()
        for session in fired.sessions:
            call(self.clients.api, "DELETE", f"/v1/sessions/{session['id']}")
        return fired

    def run(self, tasks: int, count: int, only: list[str] | None = None) -> Faults:
        """Goes on until it has had both `tasks` tasks and `count` faults, of every kind in turn."""
        faults, is_done = Faults(self.kube, self.clients, self.setup, random.Random(self.seed)), threading.Event()
        kinds = faults.all()
        order = schedule(only or list(kinds), count, random.Random(self.seed))
        simulated = self.clients.simulated_harness
        work = (simulated, simulation.script()) if simulated else (self.clients.harnesses[0], "hi")
        self.triggers = Triggers(self.kube, self.clients, *work)
        with ThreadPoolExecutor(3) as threads:
            sending = threads.submit(self.triggers.send_until, is_done)
            working = threads.submit(self.work_while, lambda: not is_done.is_set() or len(self.clients.tasks) < tasks)
            retiring = threads.submit(evidence.retire_old_resources, self.clients, is_done)
            try:
                for number, name in enumerate(order, 1):
                    # So that the faults are spread over the tasks.
                    while len(self.clients.tasks) < tasks * number / (count + 1) and not working.done():
                        time.sleep(0.1)
                    print(
                        f"{time.strftime('%T')} fault {number}, at task {len(self.clients.tasks)}: {name}", flush=True
                    )
                    with self.noting_errors(f"fault {number}, {name}"):
                        kinds[name]()
            except BaseException:
                tasks = 0
                raise
            finally:
                is_done.set()
            working.result()
            retiring.result()
            sending.result()
        return faults


@contextmanager
def trial(kube: Kube, setup: Setup, seed: int, simulated_workers: int = 0) -> Iterator[Trial]:
    """The operator must be running on `setup`, and for simulated workers the simulated node too."""
    # Little memory and patience, so that running out of either takes little time.
    limits = {"stallSeconds": 30, "pod": {"resources": {"limits": {"memory": "600Mi"}}}}
    with kubernetes() as cluster, effect_counter() as (url, effects), webhooks.receiver() as receiver:
        notify = [webhook(kube, receiver.url)]
        harnesses = [
            kube.harness("builtin", pool={"warm": 2}, notify=notify, **limits),
            kube.harness("claude-code", notify=notify, **limits),
        ]
        simulated = kube.harness("claude-code", pod=simulation.ON_NODE, notify=notify) if simulated_workers else None
        clients = Clients(cluster, harnesses, url, effects, receiver, simulated)
        with clients.api:
            yield Trial(kube, setup, clients, setup.objects(), seed, simulated_workers)
