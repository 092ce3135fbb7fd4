import type { Item, Task } from "../src/api/types.ts";

export function message(text: string): Item & { type: "message" } {
  return { id: "msg_1", status: "completed", type: "message", content: [{ text }] };
}

export function task(fields: Partial<Task> = {}, metadata: Partial<Task["metadata"]> = {}): Task {
  return {
    id: "resp_1",
    status: "completed",
    model: "small",
    previous_response_id: null,
    output: [],
    usage: null,
    error: null,
    incomplete_details: null,
    metadata: { session_id: "hsess1", harness_id: "chrn_1", ...metadata },
    ...fields,
  };
}
