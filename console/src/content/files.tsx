import { useState } from "preact/hooks";
import { contentPath } from "../api/files.ts";
import type { Artifact } from "../api/types.ts";
import { reveal } from "../lib/arguments.ts";
import { count, size } from "../lib/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Preview } from "./preview.tsx";

interface FilesProps {
  files: Artifact[];
  shareId?: string;
  /** A column with sizes, in place of a few chips. */
  isList?: boolean;
}

export function Files({ files, shareId, isList }: FilesProps) {
  const [open, setOpen] = useState<Artifact>();
  const [limit, setLimit] = useState(isList ? 200 : 8);
  if (files.length === 0) return null;
  return (
    <>
      <ul class={isList ? "file-list" : "chips"}>
        {files.slice(0, limit).map((file) => {
          const name = reveal(file.filename);
          return (
            <li key={file.id}>
              <button type="button" class={isList ? "quiet" : "chip"} title={name} onClick={() => setOpen(file)}>
                <Icon name="file" />
                <span class="clip start">
                  <bdi dir="ltr">{name}</bdi>
                </span>
              </button>
              {isList && file.bytes !== undefined && <small>{size(file.bytes)}</small>}
              {isList && (
                <a
                  class="button quiet square"
                  href={contentPath(file, shareId)}
                  download
                  aria-label={`Download ${name}`}
                >
                  <Icon name="download" />
                </a>
              )}
            </li>
          );
        })}
        {files.length > limit && (
          <li>
            <button type="button" class="link" onClick={() => setLimit(limit + 200)}>
              {count(files.length - limit)} more
            </button>
          </li>
        )}
      </ul>
      {open && (
        <Preview filename={reveal(open.filename)} url={contentPath(open, shareId)} onClose={() => setOpen(undefined)} />
      )}
    </>
  );
}
