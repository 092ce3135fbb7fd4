// Sums a usage report for the chart.
import type { UsageRow } from "../api/types.ts";

const DAY_MS = 86_400_000;

export type Totals = Omit<UsageRow, "day" | "harness" | "model">;

export function total(rows: UsageRow[]): Totals {
  const sum = (name: keyof Totals) => rows.reduce((sum, row) => sum + row[name], 0);
  return {
    model_calls: sum("model_calls"),
    input_tokens: sum("input_tokens"),
    output_tokens: sum("output_tokens"),
    cost_usd: sum("cost_usd"),
  };
}

/** The last `count` days, oldest first. The server's days are in UTC. */
export function lastDays(count: number, now: number): string[] {
  return Array.from({ length: count }, (_, at) => new Date(now - (count - 1 - at) * DAY_MS).toISOString().slice(0, 10));
}

/** The rows of each harness or model, the largest by `measure` first. */
export function ranked(rows: UsageRow[], by: "harness" | "model", measure: (totals: Totals) => number) {
  const groups = new Map<string, UsageRow[]>();
  for (const row of rows) groups.set(row[by], [...(groups.get(row[by]) ?? []), row]);
  const summed = [...groups].map(([name, rows]) => ({ name, rows, totals: total(rows) }));
  return summed.sort((a, b) => measure(b.totals) - measure(a.totals));
}

/** The least round number for the top of an axis whose half is round too. */
export function axisTop(highest: number): number {
  if (highest <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(highest));
  return ([1, 2, 4, 6, 8].find((factor) => factor * unit >= highest) ?? 10) * unit;
}
