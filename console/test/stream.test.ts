import assert from "node:assert/strict";
import { test } from "node:test";
import { followTask, startTask, type Progress } from "../src/api/tasks.ts";
import type { Item, Task, TaskEvent } from "../src/api/types.ts";
import { fold } from "../src/lib/fold.ts";
import { answerOf } from "../src/lib/output.ts";
import { SseParser } from "../src/lib/sse.ts";
import { message, task } from "./samples.ts";

const delta = (sequence_number: number, output_index: number, delta: string): TaskEvent => ({
  type: "response.output_text.delta",
  sequence_number,
  item_id: "msg_1",
  output_index,
  delta,
});

const EVENTS: TaskEvent[] = [
  { type: "response.created", sequence_number: 0, response: task({ status: "in_progress" }) },
  { type: "response.output_item.added", sequence_number: 1, output_index: 0, item: { ...message(""), content: [] } },
  delta(2, 0, "Hel"),
  delta(3, 0, "lo"),
  { type: "response.completed", sequence_number: 4, response: task({ output: [message("Hello")] }) },
];

const encode = (events: TaskEvent[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");

test("events are the same wherever the stream is cut", () => {
  const text = "id: 0\r\ndata: one\r\n\r\n: keep-alive\nevent: x\ndata:two\ndata:  lines\n\ndata: unfinished\n";
  for (let at = 0; at <= text.length; at++) {
    const parser = new SseParser();
    assert.deepEqual([...parser.push(text.slice(0, at)), ...parser.push(text.slice(at))], ["one", "two\n lines"]);
  }
});

test("deltas extend their own item and leave the earlier state alone", () => {
  const call: Item = {
    id: "fc",
    status: "in_progress",
    type: "function_call",
    call_id: "c",
    name: "sh",
    arguments: "{",
  };
  const before = task({
    output: [message("Hi"), call, { id: "rs", status: "in_progress", type: "reasoning", summary: [] }],
  });
  const copy = structuredClone(before);
  const deltas = ["!", "}", "Hm"].map((text, at) => delta(at, at, text));
  assert.deepEqual(deltas.reduce<Task | undefined>(fold, before)?.output, [
    message("Hi!"),
    { ...call, arguments: "{}" },
    { id: "rs", status: "in_progress", type: "reasoning", summary: [{ type: "summary_text", text: "Hm" }] },
  ]);
  assert.deepEqual(before, copy);
});

test("a cut stream resumes after the last whole event", async (t) => {
  const replies = [encode(EVENTS.slice(0, 3)) + 'data: {"half', encode(EVENTS.slice(3, 4)), encode(EVENTS.slice(4))];
  const fetch = t.mock.method(globalThis, "fetch", () => Promise.resolve(new Response(replies.shift())));
  const seen: Progress[] = [];
  await followTask("resp_1", new AbortController().signal, (progress) => seen.push(progress));
  assert.deepEqual(
    fetch.mock.calls.map((call) => call.arguments[0]),
    ["", "&starting_after=2", "&starting_after=3"].map((resume) => `/v1/responses/resp_1?stream=true${resume}`),
  );
  assert.deepEqual(
    seen.filter((each) => each.isCut).map((each) => answerOf(each.task!)),
    ["Hel", "Hello"],
  );
  assert.equal(seen.at(-1)?.task?.status, "completed");
});

test("a refused stream is not asked for again", async (t) => {
  const refusal = Response.json({ error: { code: "response_not_found", message: "Gone." } }, { status: 404 });
  t.mock.method(globalThis, "fetch", () => Promise.resolve(refusal));
  await assert.rejects(
    followTask("resp_1", new AbortController().signal, () => {}),
    { message: "Gone." },
  );
});

test("a task whose answer was lost is sent again under the same key", async (t) => {
  const replies = [new Response("Bad gateway", { status: 502 }), Response.json(task())];
  const fetch = t.mock.method(globalThis, "fetch", () => Promise.resolve(replies.shift()));
  assert.equal((await startTask({ input: "hi" })).id, "resp_1");
  const keys = fetch.mock.calls.map((call) => new Headers(call.arguments[1]?.headers).get("Idempotency-Key"));
  assert.match(keys.join(" "), /^([0-9a-f]{32}) \1$/);
});
