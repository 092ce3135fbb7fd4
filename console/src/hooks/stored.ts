import { useState } from "preact/hooks";

type Place = "localStorage" | "sessionStorage";

// Storage may be turned off or full, and the console works without it.
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function useStored<T>(place: Place, key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(
    () => attempt(() => JSON.parse(window[place].getItem(key) ?? "null") as T | null) ?? initial,
  );
  const store = (next: T) => {
    setValue(next);
    attempt(() =>
      next === initial ? window[place].removeItem(key) : window[place].setItem(key, JSON.stringify(next)),
    );
  };
  return [value, store];
}

export function forgetDrafts(): void {
  attempt(() => sessionStorage.clear());
}
