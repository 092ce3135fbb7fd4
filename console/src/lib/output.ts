// What can be read off a task's output.
import type { Artifact, Part, Question, Task } from "../api/types.ts";

export function textOf(parts: Part[]): string {
  return parts.map((part) => part.text).join("\n\n");
}

function messages(task: Task): Part[][] {
  return task.output.flatMap((item) => (item.type === "message" ? [item.content] : []));
}

export function answerOf(task: Task): string {
  return messages(task).map(textOf).findLast(Boolean) ?? "";
}

export function questionOf(task: Task): Question | undefined {
  return task.output.find((item) => item.type === "input_request");
}

export function stepsOf(task: Task): number {
  return task.output.filter((item) => item.type === "function_call").length;
}

export function filesOf(task: Task): Artifact[] {
  const citations = messages(task).flatMap((parts) =>
    parts.flatMap((part) => ("annotations" in part ? part.annotations : [])),
  );
  return citations.map(({ file_id, container_id, filename }) => ({ id: file_id, container_id, filename }));
}
