import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/http.ts";

export interface Loaded<T> {
  data?: T;
  error?: Error;
  /** The last data under any key, to show while the next loads. */
  latest?: T;
  reload: () => Promise<void>;
}

/** Loads whenever `key` changes, and again every `everyMs` while the page is in view. A null key loads nothing. */
export function useLoad<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>, everyMs = 0): Loaded<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: Error }>({});
  const run = useRef(() => Promise.resolve());
  const isBusy = useRef(false);

  useEffect(() => {
    if (key === null) return;
    const controller = new AbortController();
    let [started, shown] = [0, 0];
    run.current = async () => {
      const number = ++started;
      isBusy.current = true;
      const result = await load(controller.signal).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (controller.signal.aborted || number < shown) return;
      shown = number;
      isBusy.current = number < started;
      setState((old) => ({ ...(old.key === key ? old : { key }), ...result }));
    };
    void run.current();
    return () => controller.abort();
  }, [key]);

  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => void (document.hidden || isBusy.current || run.current()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);

  return { ...(state.key === key ? state : {}), latest: state.data, reload: () => run.current() };
}

export function useGet<T>(url: string | null, everyMs = 0): Loaded<T> {
  return useLoad(url, (signal) => call<T>(url!, { signal }), everyMs);
}
