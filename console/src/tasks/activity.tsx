import { path } from "../api/http.ts";
import type { ActivityKind, Timeline } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";
import { useNow } from "../hooks/now.ts";
import { gist, reveal } from "../lib/arguments.ts";
import { count, dollars, duration, plural } from "../lib/format.ts";

const REFRESH_MS = 2000;

const DOING: Record<ActivityKind, string> = {
  waiting: "Waiting for a Pod",
  setup: "Setting up the workspace",
  model: "Calling the model",
  tool: "Running",
  check: "Running the check",
  finishing: "Finishing",
};

export function useTimeline(taskId: string, isRunning: boolean) {
  return useGet<Timeline>(path`/v1/responses/${taskId}/timeline`, isRunning ? REFRESH_MS : 0);
}

/** A task's steps and cost, as far as it has any. */
export function spending({ steps, total_tokens, cost_usd }: Timeline): string[] {
  const figures = [
    steps && plural(steps, "step"),
    total_tokens && `${count(total_tokens)} tokens`,
    cost_usd && dollars(cost_usd),
  ];
  return figures.filter((figure) => typeof figure === "string");
}

/** What a running task is doing, for how long, and what it has used so far. */
export function Activity({ taskId }: { taskId: string }) {
  const timeline = useTimeline(taskId, true).data;
  const now = useNow();
  if (!timeline?.activity) return <small role="status">Working…</small>;
  const { kind, name, detail, since } = timeline.activity;
  // The server's clock may be ahead, and it gives whole seconds.
  const elapsed = duration(Math.max(now - since, 0) * 1000).replace(".0", "");
  return (
    <div class="activity">
      <small role="status" class="clip">
        {DOING[kind]} {reveal(name)} {detail && <code>{reveal(gist(detail))}</code>}
      </small>
      <small>{[`for ${elapsed}`, ...spending(timeline)].join(" · ")}</small>
    </div>
  );
}
