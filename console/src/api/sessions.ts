import { call, path } from "./http.ts";
import type { SessionPage } from "./types.ts";

/** The first `pages` pages as one, by last activity. `filters` is a query string. */
export async function listSessions(filters: string, pages: number, signal: AbortSignal): Promise<SessionPage> {
  const all: SessionPage = { sessions: [], next_cursor: "" };
  for (let page = 0; page < pages && all.next_cursor !== null; page++) {
    const url = path`/v1/sessions?limit=50&uhpop_order=updated&cursor=${all.next_cursor}&` + filters;
    const next = await call<SessionPage>(url, { signal });
    all.sessions.push(...next.sessions);
    all.next_cursor = next.next_cursor;
  }
  return all;
}
