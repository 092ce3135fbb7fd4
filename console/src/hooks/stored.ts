import { useState } from "preact/hooks";

type Place = "localStorage" | "sessionStorage";

const OWNER_KEY = "owner";

// Storage may be turned off or full, and the console works without it.
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function read<T>(place: Place, key: string): T | undefined {
  return attempt(() => JSON.parse(window[place].getItem(key) ?? "null") as T | null) ?? undefined;
}

function write(place: Place, key: string, value: unknown): void {
  attempt(() =>
    value === undefined ? window[place].removeItem(key) : window[place].setItem(key, JSON.stringify(value)),
  );
}

export function useStored<T>(place: Place, key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => read<T>(place, key) ?? initial);
  const store = (next: T) => {
    setValue(next);
    write(place, key, next === initial ? undefined : next);
  };
  return [value, store];
}

/** What the user has typed and not yet sent. It survives a reload, and belongs to whoever is signed in. */
export function useDraft<T>(name: string, initial: T): [T, (value: T) => void] {
  return useStored("sessionStorage", `draft:${name}`, initial);
}

/** Forgets a draft that has been sent, unless something else has been typed in its place since. */
export function forgetSentDraft(name: string, sent: string): void {
  if (read("sessionStorage", `draft:${name}`) === sent) write("sessionStorage", `draft:${name}`, undefined);
}

export function forgetDrafts(): void {
  attempt(() => sessionStorage.clear());
}

/** Someone whose sign-in has expired finds their drafts again, and nobody else does. */
export function keepOnlyDraftsOf(owner: string): void {
  if ((read("sessionStorage", OWNER_KEY) ?? owner) !== owner) forgetDrafts();
  write("sessionStorage", OWNER_KEY, owner);
}
