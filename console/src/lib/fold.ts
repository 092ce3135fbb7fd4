import type { Item, Part, Task, TaskEvent } from "../api/types.ts";

/** The task after one more event. Items that did not change keep their identity. */
export function fold(task: Task | undefined, event: TaskEvent): Task | undefined {
  if (event.response) return event.response;
  if (!task || !("output_index" in event)) return task;
  const old = task.output[event.output_index];
  const item = "item" in event ? event.item : old && "delta" in event ? extend(old, event.delta) : undefined;
  if (!item) return task;
  const output = [...task.output];
  output[event.output_index] = item;
  return { ...task, output };
}

function extend(item: Item, delta: string): Item {
  const longer = (part: Part) => [{ ...part, text: part.text + delta }];
  switch (item.type) {
    case "message":
      return { ...item, content: longer(item.content[0] ?? { type: "output_text", text: "", annotations: [] }) };
    case "reasoning":
      return { ...item, summary: longer(item.summary[0] ?? { type: "summary_text", text: "" }) };
    case "function_call":
      return { ...item, arguments: item.arguments + delta };
    default:
      return item;
  }
}
