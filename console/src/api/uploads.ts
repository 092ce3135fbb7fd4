import { call } from "./http.ts";

export interface UserMessage {
  role: "user";
  content: (
    { type: "input_text"; text: string } | { type: "input_file" | "input_image"; file_id: string; filename: string }
  )[];
}

interface UploadOptions {
  signal: AbortSignal;
  /** Is told each file's position as its upload begins. */
  onFile: (position: number) => void;
}

/** A second try sends no file again, and so makes the very same request as the first. */
const uploadIds = new WeakMap<File, string>();

async function upload(file: File, signal: AbortSignal): Promise<string> {
  const body = new FormData();
  body.append("file", file);
  const id = uploadIds.get(file) ?? (await call<{ id: string }>("/v1/files", { method: "POST", body, signal })).id;
  uploadIds.set(file, id);
  return id;
}

/** Uploads the files, and gives the `input` items that hold them and the text. */
export async function userInput(
  text: string,
  files: File[],
  { signal, onFile }: UploadOptions,
): Promise<UserMessage[]> {
  const content: UserMessage["content"] = text.trim() ? [{ type: "input_text", text }] : [];
  for (const [position, file] of files.entries()) {
    onFile(position);
    const type = /^image\/(png|jpeg|gif|webp)$/.test(file.type) ? "input_image" : "input_file";
    content.push({ type, file_id: await upload(file, signal), filename: file.name });
  }
  return [{ role: "user", content }];
}
