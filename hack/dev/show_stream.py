"""Prints a response's stream for a person, and fails unless the response completes.

Usage: show_stream.py RESPONSE_ID, with UHP_URL and UHP_API_KEY in the environment.
"""

import json
import os
import sys
import textwrap
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]

TEXT_LABELS = {"response.reasoning_summary_text.delta": "thinking", "response.output_text.delta": "answer"}
MARGIN = " " * 12


def events(lines: Iterable[bytes]) -> Iterator[Json]:
    for line in lines:
        if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()) != b"[DONE]":
            yield json.loads(data)


def begin(label: str, text: str = "") -> None:
    print(f"\n  {label:<10}{textwrap.indent(text, MARGIN).strip()}", end="", flush=True)


def describe_call(item: Json) -> str:
    try:
        arguments = json.loads(item["arguments"])
        return f"{item['name']}: {arguments.get('command') or arguments['cmd']}"
    except (AttributeError, KeyError, ValueError):
        return f"{item['name']}: {item.get('arguments', '')}"


def show(stream: Iterable[Json]) -> Json | None:
    """Returns the final response, unless the stream ends without one."""
    speaking = None
    for event in stream:
        kind, item, response = event["type"], event.get("item", {}), event.get("response")
        if label := TEXT_LABELS.get(kind):
            if speaking != (label, event.get("item_id")):
                speaking = (label, event.get("item_id"))
                begin(label)
            print(event["delta"].replace("\n", "\n" + MARGIN), end="", flush=True)
        elif kind == "response.output_item.done" and item["type"] == "function_call":
            begin("tool", describe_call(item))
        elif kind == "response.output_item.done" and item["type"] == "function_call_output":
            begin("result", str(item["output"]))
        elif response and response["status"] not in ("queued", "in_progress"):
            return dict(response)
    return None


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    request = urllib.request.Request(
        f"{os.environ['UHP_URL']}/v1/responses/{sys.argv[1]}?stream=true",
        headers={"Authorization": f"Bearer {os.environ['UHP_API_KEY']}"},
    )
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with without_proxy.open(request, timeout=60) as lines:
            response = show(events(lines))
    except urllib.error.HTTPError as refusal:
        sys.exit(f"The operator answered {refusal.code}: {refusal.read().decode()}")
    except OSError as error:
        sys.exit(f"\nThe stream broke: {error}")
    print("\n")
    if response is None:
        sys.exit("The stream ended before the response did.")
    if response["status"] != "completed":
        sys.exit(f"The response is {response['status']}: {response.get('error') or response.get('incomplete_details')}")
    usage = response.get("usage")
    print(f"Completed, using {usage['total_tokens']} tokens." if usage else "Completed.")


if __name__ == "__main__":
    main()
