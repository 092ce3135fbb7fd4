import { ApiError, call, isRefusal } from "../../api/http.ts";
import type { UserMessage } from "../../api/uploads.ts";
import type { Harness } from "../../api/types.ts";
import { randomId } from "../../lib/random.ts";
import type { Pair } from "../../tasks/pickers.tsx";

export const MAX_PAIRS = 8;
export const MAX_RUNS = 10;
export const MAX_TASKS = 10;
const NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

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

/** The names given to comparisons whose creation had no answer, so that starting one again makes no second. */
const unsettled = new Map<string, string>();

/** Creates the comparison's batch, and gives its name. */
export async function launch(plan: Plan, messages: UserMessage[], harnesses: Harness[]): Promise<string> {
  const request = JSON.stringify([plan, messages]);
  const earlier = unsettled.get(request);
  const name = earlier ?? (plan.name.trim() || `arena-${randomId().slice(0, 10)}`);
  if (!NAME.test(name)) throw new Error("The name can have only lower-case letters, digits and inner hyphens.");
  const json = batchOf({ ...plan, name }, messages, harnesses);
  try {
    await call("/v1/batches", { method: "POST", json });
  } catch (error) {
    const isTaken = error instanceof ApiError && error.code === "uhpop_name_taken";
    if (!isRefusal(error)) unsettled.set(request, name);
    if (!isTaken) throw error;
    if (!earlier) throw new Error(`Another comparison or batch is called ${name}.`, { cause: error });
  }
  unsettled.delete(request);
  return name;
}

/** It goes round by round, so that no pair always queues behind the others. */
function batchOf({ name, pairs, runs, check, moreTasks }: Plan, messages: UserMessage[], harnesses: Harness[]) {
  const parts = messages.flatMap((message) => message.content);
  const first = { input: parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n"), check: check.trim() };
  const tasks = [first, ...moreTasks];
  if (tasks.some((task) => !task.input.trim())) throw new Error("Every task needs a text.");
  // The name outlasts the harness.
  const named = pairs.map((pair) => ({ ...pair, harness_name: harnesses.find(({ id }) => id === pair.harness)?.name }));
  const items = Array.from({ length: runs }).flatMap((_, round) =>
    tasks.flatMap((task, at) =>
      named.map((pair) => ({ ...pair, task: `${at + 1}`, run: `${round + 1}`, ...(tasks.length > 1 && task) })),
    ),
  );
  // What all runs share stands once, in the template.
  const shared =
    tasks.length > 1
      ? { input: "{{ item.input }}", check: "{{ item.check }}" }
      : { input: escape(first.input), check: escape(first.check) };
  const template = {
    ...shared,
    harness: "{{ item.harness }}",
    model: "{{ item.model }}",
    uploads: parts.flatMap((part) =>
      "file_id" in part ? { id: part.file_id, image: part.type === "input_image" } : [],
    ),
    metadata: { arena: name, arena_check: shared.check },
  };
  return { name, arena: true, parallelism: MAX_PAIRS, items, template };
}
