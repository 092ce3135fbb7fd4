import type { ActivityKind, Timeline } from "../../api/types.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { reveal } from "../../lib/arguments.ts";
import { count, dollars, duration } from "../../lib/format.ts";
import { spending, useTimeline } from "../../tasks/activity.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Await } from "../../ui/states.tsx";
import { ModelCalls } from "./model-calls.tsx";

/** The server lists no more, though its totals cover all. */
const MAX_SPANS = 500;

const KINDS: Record<ActivityKind, string> = {
  waiting: "Waiting for a Pod",
  setup: "Setup",
  model: "Model",
  tool: "Tools",
  check: "Check",
  finishing: "Finishing",
};

interface TimelineProps {
  taskId: string;
  isRunning: boolean;
  onClose: () => void;
}

/** Where a task's time and money went. */
export function TimelineDialog({ taskId, isRunning, onClose }: TimelineProps) {
  const { isAdmin } = useTenant();
  return (
    <Dialog title="Timeline" onClose={onClose} isWide>
      {/* The key loads both once more when the task ends. */}
      <div class="stack" key={String(isRunning)}>
        <Charts taskId={taskId} isRunning={isRunning} />
        {isAdmin && <ModelCalls taskId={taskId} isRunning={isRunning} />}
      </div>
    </Dialog>
  );
}

function Charts({ taskId, isRunning }: { taskId: string; isRunning: boolean }) {
  return (
    <Await value={useTimeline(taskId, isRunning)}>
      {(timeline) => {
        const { spans, totals, duration_ms } = timeline;
        const totalRows = totals.map((total) => ({ ...total, name: "", start_ms: 0 }));
        return (
          <>
            <p>{[duration(duration_ms), ...spending(timeline)].join(" · ")}</p>
            {spans.length === 0 ? (
              <p class="muted">{isRunning ? "Nothing is recorded yet." : "No timeline was recorded for this task."}</p>
            ) : (
              <>
                <Chart title="In total" rows={totalRows} wholeMs={duration_ms} />
                <Chart title="In order" rows={spans} wholeMs={duration_ms} />
              </>
            )}
            {spans.length >= MAX_SPANS && <small>Only the first {MAX_SPANS} are listed. The totals cover all.</small>}
          </>
        );
      }}
    </Await>
  );
}

function Chart({ title, rows, wholeMs }: { title: string; rows: Timeline["spans"]; wholeMs: number }) {
  const percent = (ms: number) => `${Math.min((100 * ms) / (wholeMs || 1), 100)}%`;
  return (
    <div class="card">
      <table class="timeline" aria-label={title}>
        <thead>
          <tr>
            <th>{title}</th>
            <td />
            <th class="number">Time</th>
            <th class="number">Tokens</th>
            <th class="number">Cost</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ kind, name, start_ms, duration_ms, total_tokens, cost_usd }) => (
            <tr>
              <th scope="row" class="clip" title={reveal(name)}>
                {reveal(name) || KINDS[kind]}
              </th>
              <td>
                <i class={`span-${kind}`} style={{ marginLeft: percent(start_ms), width: percent(duration_ms) }} />
              </td>
              <td class="number">{duration(duration_ms)}</td>
              <td class="number">{count(total_tokens || null)}</td>
              <td class="number">{dollars(cost_usd || null)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
