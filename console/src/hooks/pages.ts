import { useState } from "preact/hooks";

export interface Pages {
  cursor: string;
  /** Absent on the first page. */
  back?: () => void;
  forward: (cursor: string) => void;
  reset: () => void;
}

/** The place in a listing that is shown a page at a time. */
export function usePages(): Pages {
  const [cursors, setCursors] = useState<string[]>([]);
  return {
    cursor: cursors.at(-1) ?? "",
    back: cursors.length > 0 ? () => setCursors(cursors.slice(0, -1)) : undefined,
    forward: (cursor) => setCursors([...cursors, cursor]),
    reset: () => setCursors([]),
  };
}
