import type { Item, Task } from "../src/api/types.ts";

export function message(text: string): Item & { type: "message" } {
  return {
    id: "msg_1",
    status: "completed",
    type: "message",
    role: "assistant",
    content: [{ type: "output_text", text, annotations: [] }],
  };
}

export function task(fields: Partial<Task> = {}, metadata: Partial<Task["metadata"]> = {}): Task {
  return {
    id: "resp_1",
    object: "response",
    created_at: 0,
    store: true,
    background: false,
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
