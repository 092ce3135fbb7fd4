import { call } from "../../api/http.ts";
import type { UserMessage } from "../../api/uploads.ts";
import type { Batch } from "../../api/types.ts";
import { randomId } from "../../lib/random.ts";
import type { Pair } from "../../tasks/pickers.tsx";

export const MAX_PAIRS = 8;
export const MAX_RUNS = 10;
export const MAX_TASKS = 10;

export interface Brief {
  input: string;
  check: string;
}

export interface Plan {
  name: string;
  pairs: Pair[];
  runs: number;
  /** Of the first task, whose text is in the composer. */
  check: string;
  moreTasks: Brief[];
}

/** The server would take two braces for a placeholder. */
function escape(text: string): string {
  return text.replaceAll("{{", '{{ "{{" }}');
}

/** Creates the comparison's batch. It goes round by round, so that no pair always queues behind the others. */
export function launch({ name, pairs, runs, check, moreTasks }: Plan, messages: UserMessage[]): Promise<Batch> {
  const parts = messages.flatMap((message) => message.content);
  const first = { input: parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n"), check: check.trim() };
  const tasks = [first, ...moreTasks];
  if (tasks.some((task) => !task.input.trim())) throw new Error("Every task needs a text.");
  const items = Array.from({ length: runs }).flatMap((_, round) =>
    tasks.flatMap((task, at) =>
      pairs.map((pair) => ({ ...pair, task: `${at + 1}`, run: `${round + 1}`, ...(tasks.length > 1 && task) })),
    ),
  );
  // What all runs share stands once, in the template.
  const shared =
    tasks.length > 1
      ? { input: "{{ item.input }}", check: "{{ item.check }}" }
      : { input: escape(first.input), check: escape(first.check) };
  const arena = name.trim() || `arena-${randomId().slice(0, 10)}`;
  const template = {
    ...shared,
    harness: "{{ item.harness }}",
    model: "{{ item.model }}",
    uploads: parts.flatMap((part) =>
      "file_id" in part ? { id: part.file_id, image: part.type === "input_image" } : [],
    ),
    metadata: { arena, arena_check: shared.check },
  };
  const json = { name: arena, arena: true, parallelism: MAX_PAIRS, items, template };
  return call("/v1/batches", { method: "POST", json });
}
