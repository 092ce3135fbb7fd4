import { useRef } from "preact/hooks";
import { ApiError, call, path } from "../../api/http.ts";
import type { Task } from "../../api/types.ts";
import { useLoad, type Loaded } from "../../hooks/load.ts";

const POLL_MS = 1000;

/** Polls those that are running. A stream for each would pass a browser's six connections to a host. */
export function useRuns(ids: string[]): Loaded<Task[]> {
  // Null for one that was deleted.
  const known = useRef(new Map<string, Task | null>());
  const isOpen = (id: string) => !known.current.has(id) || known.current.get(id)?.status === "in_progress";

  async function load(signal: AbortSignal) {
    const read = async (id: string) => {
      const task = await call<Task>(path`/v1/responses/${id}`, { signal }).catch((error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return null;
        throw error;
      });
      known.current.set(id, task);
    };
    await Promise.all(ids.filter(isOpen).map(read));
    return ids.flatMap((id) => known.current.get(id) ?? []);
  }

  return useLoad(ids.join(), load, ids.some(isOpen) ? POLL_MS : 0);
}
