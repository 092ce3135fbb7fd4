import type { Item, Part, Task, TaskEvent } from "../api/types.ts";

/** The task after one more event. Items that did not change keep their identity. */
export function fold(task: Task | undefined, event: TaskEvent): Task | undefined {
  if (event.response) return event.response;
  if (!task || event.output_index === undefined) return task;
  const old = task.output[event.output_index];
  const item = event.item ?? (old && event.delta ? extend(old, event.delta) : undefined);
  if (!item) return task;
  const output = [...task.output];
  output[event.output_index] = item;
  return { ...task, output };
}

function extend(item: Item, delta: string): Item {
  const longer = (parts: Part[]) => [{ ...parts[0], text: (parts[0]?.text ?? "") + delta }];
  switch (item.type) {
    case "message":
      return { ...item, content: longer(item.content) };
    case "reasoning":
      return { ...item, summary: longer(item.summary) };
    case "function_call":
      return { ...item, arguments: item.arguments + delta };
    default:
      return item;
  }
}
