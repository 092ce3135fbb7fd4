import { useLayoutEffect, useState } from "preact/hooks";
import { randomId } from "../lib/random.ts";

export interface Route {
  path: string;
  query: URLSearchParams;
}

function current(): Route {
  const [path, ...query] = location.hash.slice(1).split("?");
  return { path: path || "/", query: new URLSearchParams(query.join("?")) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

/** `state` survives a reload, and stays out of the address. */
export function navigate(to: string, { replace, state }: { replace?: boolean; state?: object } = {}): void {
  history[replace ? "replaceState" : "pushState"](state, "", `#${to}`);
  dispatchEvent(new Event("hashchange"));
}

/** Filters live in the address, so that they can be reloaded and passed on. */
export function setQuery(changes: Record<string, string>): void {
  const { path, query } = current();
  const kept = Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value);
  navigate(kept.length > 0 ? `${path}?${new URLSearchParams(kept)}` : path, { replace: true, state: entryState() });
}

/** What is kept with the current entry of the browser's history, and comes back with it. */
export function entryState(): Record<string, unknown> {
  return (history.state as Record<string, unknown> | null) ?? {};
}

export function keepWithEntry(changes: Record<string, unknown>): void {
  history.replaceState({ ...entryState(), ...changes }, "");
}

/** Tells the current entry of the history from others with the same address. */
export function entryId(): string {
  if (!entryState().entry) keepWithEntry({ entry: randomId() });
  return entryState().entry as string;
}

/** The option that a value from the address names, or else the usual one. */
export function chosen<T extends string>(options: Record<T, string>, value: string | null, usual: NoInfer<T>): T {
  return value !== null && Object.hasOwn(options, value) ? (value as T) : usual;
}
