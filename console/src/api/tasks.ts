import { fold } from "../lib/fold.ts";
import { randomId } from "../lib/random.ts";
import { SseParser } from "../lib/sse.ts";
import { ApiError, call, isRefusal, path, pause, request } from "./http.ts";
import type { Task, TaskEvent } from "./types.ts";

const ATTEMPTS = 4;

export interface UserMessage {
  role: "user";
  content: (
    { type: "input_text"; text: string } | { type: "input_file" | "input_image"; file_id: string; filename: string }
  )[];
}

/** Uploads the files, and gives the `input` items that hold them and the text. */
export async function userInput(text: string, files: File[]): Promise<UserMessage[]> {
  const content: UserMessage["content"] = text.trim() ? [{ type: "input_text", text }] : [];
  for (const file of files) {
    const body = new FormData();
    body.append("file", file);
    const { id } = await call<{ id: string }>("/v1/files", { method: "POST", body });
    const type = /^image\/(png|jpeg|gif|webp)$/.test(file.type) ? "input_image" : "input_file";
    content.push({ type, file_id: id, filename: file.name });
  }
  return [{ role: "user", content }];
}

/** The key makes it safe to ask again when the answer is lost. */
export async function startTask(fields: object, url = "/v1/responses"): Promise<Task> {
  const options = { method: "POST", json: { ...fields, background: true }, headers: { "Idempotency-Key": randomId() } };
  for (let attempt = 1; ; attempt++) {
    try {
      return await call<Task>(url, options);
    } catch (error) {
      if (attempt === ATTEMPTS || !(error instanceof ApiError && error.code === "unreachable")) throw error;
      await pause(attempt * 700);
    }
  }
}

export function cancelTask(id: string): Promise<Task> {
  return call(path`/v1/responses/${id}/cancel`, { method: "POST" });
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
