import { fold } from "../lib/fold.ts";
import { SseParser } from "../lib/sse.ts";
import { create } from "./create.ts";
import { call, isRefusal, path, pause, request } from "./http.ts";
import type { Message, Task, TaskEvent } from "./types.ts";

export function startTask(fields: object, url = "/v1/responses"): Promise<Task> {
  return create(url, { ...fields, background: true });
}

export function cancelTask(id: string): Promise<Task> {
  return call(path`/v1/responses/${id}/cancel`, { method: "POST" });
}

/** The task's agent gets it at its next step, or else it runs as the session's next task. */
export function sendMessage(taskId: string, text: string): Promise<Message> {
  return create(path`/v1/responses/${taskId}/messages`, { input: text });
}

export interface Progress {
  task?: Task;
  isCut: boolean;
}

/** Replays a task from its start and follows it to its end, resuming whenever the stream is cut. */
export async function followTask(id: string, signal: AbortSignal, report: (progress: Progress) => void): Promise<void> {
  let task: Task | undefined;
  let seen = -1;
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      const resume = seen < 0 ? "" : `&starting_after=${seen}`;
      const reply = await request(path`/v1/responses/${id}?stream=true` + resume, { signal });
      report({ task, isCut: false });
      const reader = reply.body!.pipeThrough(new TextDecoderStream()).getReader();
      const parser = new SseParser();
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        for (const data of parser.push(read.value)) {
          const event = JSON.parse(data) as TaskEvent;
          task = fold(task, event);
          seen = event.sequence_number;
          failures = 0;
        }
        report({ task, isCut: false });
        if (task && task.status !== "in_progress") return;
      }
    } catch (error) {
      if (isRefusal(error)) throw error;
    }
    if (!signal.aborted) report({ task, isCut: true });
    await pause(Math.min(250 * 2 ** failures, 5000));
  }
}
