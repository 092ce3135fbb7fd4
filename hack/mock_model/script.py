"""Decides what the model does: which tool it calls, or what it says and how fast."""

import json
import random
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from string import ascii_lowercase

from mock_model.conversation import Conversation, Json
from mock_model.errors import SPEND_LIMIT, OverloadError, RefusalError
from mock_model.long_task import LongTask, find_long_task
from mock_model.request import Request
from mock_model.verification import Command, follow_verification

SHELLS = [
    "Bash",
    "bash",
    "exec_command",
    "shell_command",
    "shell",
    "run_shell_command",
    "terminal",
    "exec",
    "run_commands",
    "run_terminal_command",
    "execute",
]
ANSWER = ["Hello ", "from ", "the ", "mock."]
WRITE = "echo hello > out.txt; echo wrote"
BIG_PATTERN = '0123456789é😀"\\\n'
LOOP_STEPS = 12
BROKEN_OFF: set[str] = set()
FAILED_ONCE: set[str] = set()

DIRECTIVE = re.compile(r"MOCK:(\w+)(?:<<(.*?)>>)?", re.DOTALL)
MARK = re.compile(r"MARK-[A-Za-z0-9]+")
TOKEN = re.compile(r"\buhp-[0-9a-f]{8}\b")


@dataclass(frozen=True)
class Directive:
    word: str
    argument: str = ""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json = field(default_factory=dict)
    namespace: str | None = None
    script: str | None = None
    """The input of a free-form tool, in place of arguments."""


@dataclass(frozen=True)
class Reply:
    content: Call | Iterator[str] | None
    """None if thinking uses up the output limit."""
    stop: str | None = None
    """A stop reason in the API's own words, in place of the usual one."""
    early_error: OverloadError | None = None
    """Ends the answer before its first content."""
    extra_tokens: int = 0
    """Counted as input, besides what the request holds."""
    is_summary: bool = False


def read_directive(prompt: str) -> Directive:
    if found := DIRECTIVE.findall(prompt):
        return Directive(*found[-1])
    if match := re.search(r"Reply with exactly: *(.+)", prompt):
        return Directive("exactly", match[1].strip())
    if match := re.search(r"Count slowly(?: from 1 to (\d+))?", prompt):
        return Directive("slowly", match[1] or "100")
    if "Create a file named uhp-conformance.txt" in prompt:
        return Directive("sh", "printf artifact-ok > uhp-conformance.txt")
    if "Call the tool ask_user" in prompt:
        colours = [{"id": colour, "label": colour.title()} for colour in ("red", "blue")]
        secret, choice = (
            {"kind": "secret", "prompt": "The deploy token?"},
            {"kind": "choice", "prompt": "Which colour?"},
        )
        return Directive(
            "call", f"ask_user {json.dumps(secret if 'deploy' in prompt else {**choice, 'options': colours})}"
        )
    if "secret token" in prompt:
        return Directive("token")
    return Directive("text")


def choose_reply(directive: Directive, conversation: Conversation, request: Request) -> Reply:
    """Raises ValueError if the directive's argument is not what it needs."""
    match directive.word:
        case "steps" if task := find_long_task(request, directive.argument):
            return long_task_reply(task, conversation, request)
        case "text" if task := find_long_task(request, None):
            return long_task_reply(task, conversation, request)
        case "text" if step := follow_verification(conversation, request):
            return verification_reply(step, conversation)
        case "stream_error":
            return stream_error(directive.argument)
        case "stop":
            return Reply(iter(ANSWER), stop=directive.argument)
        case "only_thinking":
            return Reply(None)
        case "spend_limit" if directive.argument in ("", request.model_name):
            raise RefusalError(SPEND_LIMIT)
    return Reply(
        choose_call(directive, conversation)
        or (paced_text(directive) if conversation.tools else None)
        or plain_text(directive, request.model_name, request.body)
    )


def long_task_reply(task: LongTask, conversation: Conversation, request: Request) -> Reply:
    if task.is_asked_to_summarize(conversation):
        return Reply(iter([task.summary()]), is_summary=True)
    if not (shell := offered_shell(conversation)):
        return Reply(iter(ANSWER))
    content = (
        shell_call(shell, task.next_command(), conversation) if task.done < task.total else iter([task.last_words()])
    )
    return Reply(content, extra_tokens=task.extra_tokens(request.model.context_tokens))


def verification_reply(step: Command | str, conversation: Conversation) -> Reply:
    if isinstance(step, str):
        return Reply(iter([step]))
    shell = offered_shell(conversation)
    return Reply(shell_call(shell, step.line, conversation) if shell else iter(ANSWER))


def stream_error(argument: str) -> Reply:
    if not (match := re.fullmatch(r"(rate_limit|overloaded) (before|after)(?: (\S+))?", argument)):
        raise ValueError("stream_error takes rate_limit or overloaded, then before or after, then perhaps a word")
    kind, when, word = match.groups()
    if word in FAILED_ONCE:
        return Reply(iter(ANSWER))
    if word:
        FAILED_ONCE.add(word)
    error = OverloadError(is_rate_limit=kind == "rate_limit")
    return Reply(failing(error), early_error=error if when == "before" else None)


def failing(error: OverloadError) -> Iterator[str]:
    yield from ANSWER[:2]
    raise error


def offered_shell(conversation: Conversation) -> str | None:
    return next((name for name in SHELLS if name in conversation.tools), None)


def choose_call(directive: Directive, conversation: Conversation) -> Call | None:
    tools, results = conversation.tools, conversation.results
    shell = offered_shell(conversation)
    match directive.word:
        case "loop" if shell and results < LOOP_STEPS:
            return shell_call(shell, f"echo step{results}", conversation)
        case _ if results:
            return None
        case "write" | "sh" if shell:
            return shell_call(shell, directive.argument or WRITE, conversation)
        case "force" if tools:
            return shell_call(directive.argument, WRITE, conversation)
        case "call":
            part, _, arguments = directive.argument.partition(" ")
            return named_call(tools, part, json.loads(arguments or "{}")) if tools else None
    return None


def named_call(tools: dict[str, str | None], part: str, arguments: Json) -> Call | None:
    if name := next((name for name in tools if part in name), None):
        return Call(name, arguments, tools[name])
    if "exec" not in tools:
        return None
    # In Codex's code mode, only a script can reach the tools of an MCP server.
    found = f"ALL_TOOLS.find(tool => tool.name.includes({json.dumps(part)}))"
    return Call("exec", script=f"text(await tools[{found}.name]({json.dumps(arguments)}))")


def shell_call(name: str, command: str, conversation: Conversation) -> Call:
    match name:
        case "exec":  # Codex's code mode, whose input is JavaScript
            return Call(name, script=f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")
        case "exec_command":
            return Call(name, {"cmd": command})
        case "run_commands":
            return Call(name, {"commands": [command]})
        case _ if name in conversation.need_description:
            return Call(name, {"command": command, "description": "Run the command"})
    return Call(name, {"command": command})


def paced_text(directive: Directive) -> Iterator[str] | None:
    match directive.word:
        case "slow":
            return paced((f"tick{i} " for i in range(150)), 0.2)
        case "clock":
            return paced((f"t={time.time_ns()} " for _ in range(30)), 0.1)
        case "count":
            return paced((f"{i} " for i in range(int(directive.argument))), 0.1)
        case "flood":
            return paced((f"{i:07d} {'x' * 991}\n" for i in range(int(directive.argument))), 0.002)
        case "noise":
            return paced(
                ("".join(random.choices(ascii_lowercase, k=1000)) for _ in range(int(directive.argument))), 0.002
            )
        case "break":
            return broken_off_once(directive.argument)
        case "silence":
            return with_silence(float(directive.argument))
        case "slowly":
            return paced((f"{i + 1}\n" for i in range(int(directive.argument))), 0.15)
    return None


def with_silence(seconds: float) -> Iterator[str]:
    yield from ANSWER[:2]
    time.sleep(seconds)
    yield from ANSWER[2:]


def broken_off_once(word: str) -> Iterator[str]:
    yield from ANSWER[:2]
    if word not in BROKEN_OFF:
        BROKEN_OFF.add(word)
        raise ConnectionAbortedError
    yield from ANSWER[2:]


def plain_text(directive: Directive, model: str, body: Json) -> Iterator[str]:
    match directive.word:
        case "exactly":
            # The conformance suite skips its check of progressive delivery if the answer is quicker.
            return paced([directive.argument], 0.65)
        case "big":
            size = int(directive.argument)
            return iter([(BIG_PATTERN * (size // len(BIG_PATTERN) + 1))[:size]])
        case "say":
            return iter([directive.argument])
        case "model":
            return iter([model])
        case "recall":
            return iter(["Recalled:", *(f" {mark}" for mark in sorted(set(MARK.findall(json.dumps(body)))))])
        case "token" if tokens := TOKEN.findall(json.dumps(body)):
            return iter(tokens[-1:])
    return paced(ANSWER, 0.02)


def paced(pieces: Iterable[str], period: float) -> Iterator[str]:
    """Waits after each piece, by a schedule, so that oversleeping does not lower the rate."""
    start = time.monotonic()
    for sent, piece in enumerate(pieces, 1):
        yield piece
        time.sleep(max(0.0, start + sent * period - time.monotonic()))
