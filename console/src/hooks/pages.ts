import { useState } from "preact/hooks";
import { entryState, keepWithEntry } from "./route.ts";

export interface Pages {
  cursor: string;
  /** Absent on the first page. */
  back?: () => void;
  forward: (cursor: string) => void;
  reset: () => void;
}

/** The place in a listing that is shown a page at a time. With a `name`, Back and a reload return to it. */
export function usePages(name?: string): Pages {
  const key = `pages:${name}`;
  const [cursors, show] = useState(() => (entryState()[key] as string[] | undefined) ?? []);
  const setCursors = (next: string[]) => {
    show(next);
    if (name) keepWithEntry({ [key]: next });
  };
  return {
    cursor: cursors.at(-1) ?? "",
    back: cursors.length > 0 ? () => setCursors(cursors.slice(0, -1)) : undefined,
    forward: (cursor) => setCursors([...cursors, cursor]),
    reset: () => setCursors([]),
  };
}
