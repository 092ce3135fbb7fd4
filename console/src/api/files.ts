import { path, request } from "./http.ts";
import type { Artifact } from "./types.ts";

/** Not `download_url`, whose origin may be another than the cookie's. */
export function contentPath(file: Artifact, shareId?: string): string {
  return shareId
    ? path`/v1/shares/${shareId}/files/${file.id}/content`
    : path`/v1/containers/${file.container_id}/files/${file.id}/content`;
}

export function uploadPath(id: string): string {
  return path`/v1/files/${id}/content`;
}

/** Reads no more than the first `limit` bytes. */
export async function readStart(url: string, limit: number, signal: AbortSignal) {
  const reader = (await request(url, { signal })).body!.getReader();
  const chunks: BlobPart[] = [];
  let size = 0;
  while (size <= limit) {
    const { done, value } = await reader.read();
    if (done) break;
    chunks.push(value);
    size += value.length;
  }
  await reader.cancel();
  return { blob: new Blob(chunks).slice(0, limit), isCut: size > limit };
}
