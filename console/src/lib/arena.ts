// Scores the runs of a comparison.
import type { BatchItem, Task } from "../api/types.ts";
import { answerOf, stepsOf } from "./output.ts";

export function checkOf(task: Task): string | undefined {
  const check = task.metadata.arena_check;
  return typeof check === "string" && check.trim() ? check : undefined;
}

export function succeeded(task: Task): boolean {
  return task.status === "completed" && (task.metadata.uhpop_check?.passed ?? checkOf(task) === undefined);
}

function figuresOf(task: Task) {
  return {
    cost_usd: task.usage?.uhpop_cost_usd ?? null,
    tokens: task.usage?.total_tokens ?? null,
    duration_ms: task.uhpop_duration_ms ?? null,
    steps: stepsOf(task),
  };
}

export type Figure = keyof ReturnType<typeof figuresOf>;

export interface Contender {
  harnessId: string;
  model: string;
  runs: Task[];
  ended: Task[];
  successes: number;
}

/** The runs of each harness and model, in the order in which the pairs first appear. */
export function contenders(tasks: Task[]): Contender[] {
  const pairOf = (task: Task) => `${task.metadata.harness_id} ${task.model}`;
  return [...new Map(tasks.map((task) => [pairOf(task), task]))].map(([pair, { model, metadata }]) => {
    const runs = tasks.filter((task) => pairOf(task) === pair);
    const ended = runs.filter((task) => task.status !== "in_progress");
    return { harnessId: metadata.harness_id, model, runs, ended, successes: runs.filter(succeeded).length };
  });
}

/** Over the runs that have ended and have the figure. */
export function mean({ ended }: Contender, figure: Figure): number | null {
  const values = ended.flatMap((task) => figuresOf(task)[figure] ?? []);
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}

/** The runs that were not admitted, counted by their pair and the reason. They have no task to be scored. */
export function refusals(items: BatchItem[]) {
  const found = new Map<string, { harness: string; model: string; message: string; runs: number }>();
  for (const { item, state, details } of items) {
    if (state !== "failed" || details.response_id) continue;
    const refusal = { harness: item.harness ?? "", model: item.model ?? "", message: details.message };
    const key = JSON.stringify(refusal);
    found.set(key, { ...refusal, runs: (found.get(key)?.runs ?? 0) + 1 });
  }
  return [...found.values()];
}

/** With the fields of `uhpctl arena`, and the harness's id, since two can have one name. */
export function exportRows(
  tasks: Task[],
  harnessName: (id: string) => string,
  numberOf: (task: Task) => number = () => 1,
) {
  return contenders(tasks).flatMap(({ harnessId, model, runs }) =>
    runs.map((task, index) => ({
      harness: harnessName(harnessId),
      model,
      run: runs.slice(0, index + 1).filter((earlier) => numberOf(earlier) === numberOf(task)).length,
      status: task.status,
      success: succeeded(task),
      check_passed: task.metadata.uhpop_check?.passed ?? null,
      cost_usd: task.usage?.uhpop_cost_usd ?? null,
      input_tokens: task.usage?.input_tokens ?? null,
      output_tokens: task.usage?.output_tokens ?? null,
      seconds: task.uhpop_duration_ms === undefined ? null : task.uhpop_duration_ms / 1000,
      steps: stepsOf(task),
      response_id: task.id,
      session_id: task.metadata.session_id,
      error: task.error?.message ?? task.incomplete_details?.reason ?? null,
      output: answerOf(task),
      check_output: task.metadata.uhpop_check?.output ?? null,
      task: numberOf(task),
      harness_id: harnessId,
    })),
  );
}
