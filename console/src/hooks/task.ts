import { useEffect, useState } from "preact/hooks";
import { call, path } from "../api/http.ts";
import { followTask, type Progress } from "../api/tasks.ts";
import type { Question, Task } from "../api/types.ts";
import { questionOf } from "../lib/output.ts";
import { useGet } from "./load.ts";

/** Markdown is lexed anew for each paint, so a fast stream is shown in steps. */
const PAINT_MS = 60;

/** A task as it stands. One that was running when first seen is followed to its end. */
export function useTask(id: string, isRunning: boolean) {
  const [state, setState] = useState<Progress & { error?: Error }>({ isCut: false });
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let newest: Progress = { isCut: false };
    let timer = 0;
    const paint = (error?: Error) => {
      clearTimeout(timer);
      timer = 0;
      if (!signal.aborted) setState({ ...newest, error });
    };
    const report = (progress: Progress) => {
      newest = progress;
      timer ||= window.setTimeout(() => paint(), PAINT_MS);
    };
    const read = async () => report({ task: await call<Task>(path`/v1/responses/${id}`, { signal }), isCut: false });
    (isRunning ? followTask(id, signal, report) : read()).then(() => paint(), paint);
    return () => controller.abort();
  }, [id, attempt]);

  return { ...state, retry: () => setAttempt(attempt + 1) };
}

/** The question that a task ended on, if any. */
export function useQuestion(id: string | null | undefined): Question | undefined {
  const { data } = useGet<Task>(id ? path`/v1/responses/${id}` : null);
  return data && questionOf(data);
}
