"""Gathers what the server and the cluster say once the faults are over."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from chaos.clients import ENDED, Clients, Task, call
from chaos.setups import Json, Setup
from support.kube import Kube
from support.uhp import session_path

SETTLING_SECONDS = 90
KEPT_RESOURCES = 500


@dataclass
class Witnessed:
    task: Task
    replay: list[Json]
    read_back: Json
    resource: Json
    effects: int
    file: bytes | None
    """The one that is named after the task, as its session has it now."""
    webhooks: set[tuple[str, str]]
    """The id and the type of each event about it."""


@dataclass
class Remains:
    """What is left after every session and resource has been deleted."""

    pods: set[str]
    resources: set[str]
    blobs: set[str]


def resource_status(clients: Clients, task: Task) -> Json:
    status = call(clients.cluster, "GET", f"{clients.tasks_path}/{task.resource}").json().get("status")
    return status if isinstance(status, dict) else {}


def retire_old_resources(clients: Clients, is_done: threading.Event) -> None:
    """Notes the status of all but the latest resources and deletes them, as their TTL would in a long run."""
    position = 0
    while not is_done.wait(1):
        end = max(0, len(clients.tasks) - KEPT_RESOURCES)
        for task in clients.tasks[position:end]:
            if task.has_ended and (status := resource_status(clients, task)).get("phase") in ENDED:
                task.last_status = status
                call(clients.cluster, "DELETE", f"{clients.tasks_path}/{task.resource}")
        position = end


def witness(clients: Clients) -> list[Witnessed]:
    api = clients.api
    deadline = time.monotonic() + SETTLING_SECONDS

    def of_task(task: Task) -> Witnessed:
        while True:
            status = task.last_status or resource_status(clients, task)
            webhooks = clients.webhooks.taken[task.response_id]
            if (status.get("phase") in ENDED and webhooks) or time.monotonic() > deadline:
                break
            time.sleep(0.5)
        read_back = call(api, "GET", f"/v1/responses/{task.response_id}").json()
        listed = api.files(read_back).get(task.token)
        replay = list(api.follow(read_back)) if read_back["status"] != "in_progress" else []
        file = listed and api.download(listed)
        return Witnessed(task, replay, read_back, status, clients.effects[task.token], file, webhooks)

    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(of_task, [task for task in clients.tasks if task.response_id]))


def delete_everything(clients: Clients, kube: Kube) -> None:
    paths = {session_path(task.events[0]["response"]) for task in clients.tasks if task.events}
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda path: call(clients.api, "DELETE", path), paths))
    kube("delete", "uhpt", "-l", "uhp-operator.dev/test", "--wait=false")


def remains(clients: Clients, kube: Kube, setup: Setup, blobs_before: set[str], seconds: float) -> Remains:
    def names(*arguments: str) -> set[str]:
        return {name.split("/")[1] for name in kube("get", *arguments, "-o", "name").stdout.split()}

    deadline = time.monotonic() + seconds
    while True:
        # One whose writer was killed is listed as garbage, and collected an hour later.
        scheduled = setup.column("SELECT key FROM garbage")
        left = Remains(
            names("pods", "-l", "uhp-operator.dev/session"),
            names("uhpt") & {task.resource for task in clients.tasks},
            setup.objects() - blobs_before - scheduled,
        )
        if not (left.pods or left.resources or left.blobs) or time.monotonic() > deadline:
            return left
        time.sleep(1)
