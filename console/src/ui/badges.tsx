import type { ComponentChildren } from "preact";
import type { Status } from "../api/types.ts";
import { ago } from "../lib/format.ts";

export type Tone = "good" | "warn" | "bad" | "busy" | "plain";

export const STATUSES: Record<Status, { label: string; tone: Tone }> = {
  in_progress: { label: "Running", tone: "busy" },
  completed: { label: "Completed", tone: "good" },
  incomplete: { label: "Incomplete", tone: "warn" },
  failed: { label: "Failed", tone: "bad" },
  cancelled: { label: "Cancelled", tone: "plain" },
};

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ status }: { status: Status }) {
  return <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>;
}

export function Ago({ seconds }: { seconds: number }) {
  const moment = new Date(seconds * 1000);
  return (
    <time dateTime={moment.toISOString()} title={moment.toLocaleString()}>
      {ago(moment)}
    </time>
  );
}
