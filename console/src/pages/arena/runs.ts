import { useRef } from "preact/hooks";
import { allItems, hasEnded } from "../../api/batches.ts";
import { ApiError, call, path } from "../../api/http.ts";
import type { Batch, BatchItem, Task } from "../../api/types.ts";
import { useLoad, type Loaded } from "../../hooks/load.ts";

const POLL_MS = 1000;

export interface Runs {
  /** Absent for a link that names its runs, as those from before batches do. */
  batch?: Batch;
  items: BatchItem[];
  /** Those that have begun, and have not been deleted. */
  tasks: Task[];
  deleted: number;
}

/** Polls what is running. A stream for each run would pass a browser's six connections to a host. */
export function useRuns(name: string, runIds?: string[]): Loaded<Runs> {
  // Null for one that was deleted.
  const known = useRef(new Map<string, Task | null>());
  const isOver = useRef(false);
  const isOpen = (id: string) => !known.current.has(id) || known.current.get(id)?.status === "in_progress";

  async function load(signal: AbortSignal): Promise<Runs> {
    const batch = runIds ? undefined : await call<Batch>(path`/v1/batches/${name}`, { signal });
    const items = batch ? await allItems(name, signal) : [];
    const ids = runIds ?? items.flatMap((item) => item.details.response_id ?? []);
    const read = async (id: string) => {
      const task = await call<Task>(path`/v1/responses/${id}`, { signal }).catch((error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return null;
        throw error;
      });
      known.current.set(id, task);
    };
    await Promise.all(ids.filter(isOpen).map(read));
    isOver.current = !ids.some(isOpen) && (!batch || hasEnded(batch));
    const tasks = ids.flatMap((id) => known.current.get(id) ?? []);
    return { batch, items, tasks, deleted: ids.length - tasks.length };
  }

  return useLoad(`${name} ${runIds?.join()}`, load, isOver.current ? 0 : POLL_MS);
}
