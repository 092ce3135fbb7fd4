import { call, path } from "./http.ts";
import type { Batch, BatchItem, BatchItemPage } from "./types.ts";

export type BatchAction = "suspend" | "resume" | "cancel" | "retry";

export function hasEnded({ phase }: Batch): boolean {
  return phase === "Completed" || phase === "Failed" || phase === "Cancelled";
}

export function steerBatch(name: string, action: BatchAction): Promise<Batch> {
  return call(path`/v1/batches/${name}/actions/${action}`, { method: "POST" });
}

export async function allItems(name: string, signal?: AbortSignal): Promise<BatchItem[]> {
  const items: BatchItem[] = [];
  for (let cursor: string | null = ""; cursor !== null;) {
    const page: BatchItemPage = await call(path`/v1/batches/${name}/items?limit=1000&cursor=${cursor}`, { signal });
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}
