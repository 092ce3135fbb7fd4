import { useStored } from "./stored.ts";

/** The list of sessions as it was last shown in this tab, with its filters. */
export function useListRoute() {
  return useStored<string>("sessionStorage", "sessions-route", "/sessions");
}
