import type { Task } from "../api/types.ts";
import { Markdown } from "../content/markdown.tsx";
import { Reasoning, ToolCall } from "../content/steps.tsx";
import { questionOf, textOf } from "../lib/output.ts";

/** How the result of a skipped call begins on base `builtin`. The other bases report no such call. */
const SKIPPED = "The user did not let this call run.";

/** What the agent thought, did and said. Its question is left to the caller. */
export function Transcript({ task, followsApproval }: { task: Task; followsApproval?: boolean }) {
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
            if (!text || text === asked) return null;
            // An answer that broke off is followed by the model's next try.
            const isAbandoned = item.status === "incomplete" && item !== task.output.at(-1);
            return isAbandoned ? <CutOff key={item.id} text={text} /> : <Markdown key={item.id} text={text} />;
          }
          case "reasoning":
            return <Reasoning key={item.id} text={textOf(item.summary)} isBusy={item.status === "in_progress"} />;
          case "function_call": {
            const output = results.get(item.call_id);
            const isBusy = isRunning && output === undefined;
            const isSkipped = followsApproval && output?.startsWith(SKIPPED);
            return <ToolCall key={item.id} {...item} output={output} isBusy={isBusy} isSkipped={isSkipped} />;
          }
          default:
            return null;
        }
      })}
    </>
  );
}

function CutOff({ text }: { text: string }) {
  return (
    <div class="cut-off stack tight">
      <Markdown text={text} />
      <small>This answer was cut off.</small>
    </div>
  );
}
