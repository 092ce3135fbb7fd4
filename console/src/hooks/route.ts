import { useLayoutEffect, useState } from "preact/hooks";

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
  navigate(kept.length > 0 ? `${path}?${new URLSearchParams(kept)}` : path, { replace: true });
}
