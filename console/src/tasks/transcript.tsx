import type { Task } from "../api/types.ts";
import { Markdown } from "../content/markdown.tsx";
import { Reasoning, ToolCall } from "../content/steps.tsx";
import { questionOf, textOf } from "../lib/output.ts";

/** What the agent thought, did and said. Its question is left to the caller. */
export function Transcript({ task }: { task: Task }) {
  const isRunning = task.status === "in_progress";
  const results = new Map(
    task.output.flatMap((item) => (item.type === "function_call_output" ? [[item.call_id, item.output]] : [])),
  );
  const asked = questionOf(task)?.prompt;
  return (
    <>
      {task.output.map((item) => {
        switch (item.type) {
          case "message": {
            const text = textOf(item.content);
            return text && text !== asked && <Markdown key={item.id} text={text} />;
          }
          case "reasoning":
            return <Reasoning key={item.id} text={textOf(item.summary)} isBusy={item.status === "in_progress"} />;
          case "function_call": {
            const output = results.get(item.call_id);
            return <ToolCall key={item.id} {...item} output={output} isBusy={isRunning && output === undefined} />;
          }
          default:
            return null;
        }
      })}
    </>
  );
}
