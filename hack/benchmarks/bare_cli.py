"""Times the CLI of the Pod that it is run in, as a bare process that calls the model directly.

It starts the CLI with the arguments and environment that the runner gave its own, in a fresh
home folder. Standard input has the model's URL and key, and the number of rounds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RELAY = "http://127.0.0.1:7071"
SETTLE_SECONDS = 1.5


class Cli:
    def __init__(self, home: str, url: str, key: str, conversation: str | None = None) -> None:
        (pid,) = Path("/proc/1/task/1/children").read_text().split()
        command, variables = (
            Path(f"/proc/{pid}/{name}").read_text().replace(RELAY, url).split("\0")[:-1]
            for name in ("cmdline", "environ")
        )
        self.is_codex, self.conversation = "app-server" in command, conversation
        if self.is_codex:
            command += ["-c", 'model_providers.uhp.env_key="ANTHROPIC_API_KEY"']
        elif conversation:
            command[-2:] = ["--resume", conversation]
        else:
            self.conversation = command[-1]
        environment = {**dict(variable.split("=", 1) for variable in variables), "HOME": home, "ANTHROPIC_API_KEY": key}
        environment = {name: value for name, value in environment.items() if not name.upper().endswith("_PROXY")}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=environment, cwd=home, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )

    def send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def read_until(self, marker: bytes) -> Json:
        assert self.process.stdout
        message: Json = json.loads(next(line for line in self.process.stdout if marker in line))
        return message

    def open(self) -> None:
        if not self.is_codex:
            self.send({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}})
            return
        self.send(
            {"id": "greeting", "method": "initialize", "params": {"clientInfo": {"name": "bench", "version": "1"}}}
        )
        self.read_until(b'"greeting"')
        self.send({"method": "initialized"})
        model = json.loads(os.environ["UHP_RUNNER_PROFILE"])["model"]["name"]
        params = {
            "model": model,
            "approvalPolicy": "never",
            "sandbox": "danger-full-access",
            "threadId": self.conversation,
        }
        self.send(
            {"id": "opening", "method": "thread/resume" if self.conversation else "thread/start", "params": params}
        )
        self.conversation = self.read_until(b'"opening"')["result"]["thread"]["id"]

    def first_text(self, since: float) -> float:
        if self.is_codex:
            params = {"threadId": self.conversation, "input": [{"type": "text", "text": "hi"}]}
            self.send({"id": "turn", "method": "turn/start", "params": params})
        else:
            self.send({"type": "user", "message": {"role": "user", "content": "hi"}})
        self.read_until(b"item/agentMessage/delta" if self.is_codex else b"text_delta")
        took = time.perf_counter() - since
        self.read_until(b"turn/completed" if self.is_codex else b'"type":"result"')
        time.sleep(0.3)
        return took

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def one_round(url: str, key: str) -> dict[str, float]:
    times = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        conversation = None
        for name in ("cold", "resumed"):
            start, cli = time.perf_counter(), Cli(home, url, key, conversation)
            cli.open()
            times[name], conversation = cli.first_text(start), cli.conversation
            cli.close()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        cli = Cli(home, url, key)
        cli.open()
        time.sleep(SETTLE_SECONDS)
        for name in ("started", "followed"):
            times[name] = cli.first_text(time.perf_counter())
        cli.close()
    return times


if __name__ == "__main__":
    model_url, model_key, rounds = sys.stdin.read().split()
    print(json.dumps([one_round(model_url, model_key) for _ in range(int(rounds))]))
