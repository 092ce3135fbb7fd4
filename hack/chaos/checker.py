"""The guarantees of docs/reliability.md, as functions of the evidence."""

from collections.abc import Iterator

from chaos.evidence import Remains, Witnessed
from chaos.triggers import Fired
from support.uhp import TERMINAL


def of_task(seen: Witnessed) -> Iterator[str]:
    events, status = seen.task.events, seen.read_back["status"]
    ends = [event for event in events if event["type"] in TERMINAL]
    if len(ends) != 1 or ends != events[-1:]:
        yield "its stream did not end exactly once"
    elif ends[0]["response"] != seen.read_back:
        yield "its stream and its read-back differ"
    if (seen.resource.get("phase", "").lower(), seen.resource.get("responseId")) != (status, seen.task.response_id):
        yield "its resource and its read-back differ"
    if [event["sequence_number"] for event in events] != list(range(len(events))):
        yield "its stream has a gap or a repeat"
    if events != seen.replay:
        yield "its stream and its replay differ"
    if seen.effects > 1:
        yield "its side effect ran more than once"
    if status == "completed" and seen.task.writes_file and seen.file != seen.task.token.encode():
        yield "its file is lost"
    if not seen.webhooks:
        yield "its webhook is lost"
    elif [kind for _, kind in seen.webhooks] != [f"response.{status}"]:
        yield "its webhook and its read-back differ"


def of_tasks(witnessed: list[Witnessed]) -> list[str]:
    violations = [f"{seen.task.response_id}: {fault}" for seen in witnessed for fault in of_task(seen)]
    # A server that failed every task, or ran no command, would break none of the rules above.
    if 2 * sum(seen.read_back["status"] == "completed" and seen.effects == 1 for seen in witnessed) < len(witnessed):
        violations.append("fewer than half of the tasks completed with their side effect")
    return violations


def of_firings(fired: Fired) -> list[str]:
    counts = fired.counts()
    lost = [f"the firing for {cause} is lost" for cause in sorted(fired.causes - counts.keys())]
    return lost + [f"the firing for {cause} is doubled" for cause, count in counts.items() if count > 1]


def of_remains(left: Remains) -> list[str]:
    kinds = {"Pod": left.pods, "HarnessTask": left.resources, "blob": left.blobs}
    return [f"{kind} {name} leaked" for kind, names in kinds.items() for name in sorted(names)]
