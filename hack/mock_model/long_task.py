"""`MOCK:steps<<N WORD>>`: a task of N shell calls that cannot be finished without compression.

Each command names its step, and so does the summary, so the progress is read from the request alone.
Sending a whole context would be slow. Instead, from two thirds of the way, one early step's output
counts as most of the context, and as more with each step, for as long as the request holds it whole.
"""

import re
from dataclasses import dataclass

from mock_model.conversation import Conversation
from mock_model.request import Request

STEP = re.compile(rb"MOCK-STEP ([\w-]+) (\d+)/(\d+)")
SUMMARY_MARK = "MOCK-SUMMARY"
ASKS_FOR_SUMMARY = re.compile(r"summar|compact|snapshot", re.IGNORECASE)
# Some CLIs never compress the first few messages.
HEAVY_STEP = 5
# About 1,000 tokens for each step, since CLIs keep up to 20,000 of the latest as they are.
# Some CLIs cut long lines, and Cline cuts a result of over 8,000 characters.
FILLER = "yes 'Some output of this step, which takes up room.' | head -n 78"
# Prints a mark that the command itself lacks, where cutting the output short loses it.
HEAVY_OUTPUT, HEAVY_MARK = f"{FILLER}; printf MOCK-%s HEAVY; {FILLER}", b"MOCK-HEAVY"


@dataclass(frozen=True)
class LongTask:
    word: str
    total: int
    done: int
    holds_heavy_output: bool

    def next_command(self) -> str:
        step = self.done + 1
        return f"echo MOCK-STEP {self.word} {step}/{self.total}; {HEAVY_OUTPUT if step == HEAVY_STEP else FILLER}"

    def summary(self) -> str:
        # Claude Code looks for the outer element, and Gemini CLI and Qwen Code for the inner one.
        progress = f"{SUMMARY_MARK}: the task goes on after MOCK-STEP {self.word} {self.done}/{self.total}."
        # Grok Build rejects a short summary.
        details = " Each step so far has printed its number and some filler." * 12
        return f"<summary><state_snapshot>{progress}{details}</state_snapshot></summary>"

    def last_words(self) -> str:
        return f"Finished all steps of {self.word}."

    def is_asked_to_summarize(self, conversation: Conversation) -> bool:
        prompt = conversation.prompt
        is_asked = not conversation.results and SUMMARY_MARK not in prompt and ASKS_FOR_SUMMARY.search(prompt)
        return self.done > 0 and (not conversation.tools or bool(is_asked))

    def extra_tokens(self, context_tokens: int) -> int:
        late_steps = self.done - self.total * 2 // 3
        return context_tokens * (88 + 2 * late_steps) // 100 if late_steps >= 0 and self.holds_heavy_output else 0


def find_long_task(request: Request, argument: str | None) -> LongTask | None:
    """The task that the directive's argument names, or without one the unfinished task that the request holds."""
    found = [(word.decode(), int(step), int(total)) for word, step, total in STEP.findall(request.raw)]
    if argument is not None:
        count, word = argument.split()
        total = int(count)
    elif found:
        word, _, total = found[-1]
    else:
        return None
    done = max((step for named, step, _ in found if named == word), default=0)
    task = LongTask(word, total, done, HEAVY_MARK in request.raw)
    return None if argument is None and task.last_words().encode() in request.raw else task
