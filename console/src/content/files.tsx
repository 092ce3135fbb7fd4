import { useState } from "preact/hooks";
import { contentPath } from "../api/files.ts";
import type { Artifact } from "../api/types.ts";
import { reveal } from "../lib/arguments.ts";
import { count } from "../lib/format.ts";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Preview } from "./preview.tsx";

interface FileButtonProps {
  path: string;
  url: string;
  look: "chip" | "quiet";
  /** By default it is the path. */
  label?: string;
  icon?: IconName;
}

/** Opens a file's preview. */
export function FileButton({ path, url, look, label = path, icon = "file" }: FileButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} title={reveal(path)} onClick={() => setOpen(true)}>
        <Icon name={icon} />
        <PathText path={label} />
      </button>
      {isOpen && <Preview filename={reveal(path)} url={url} onClose={() => setOpen(false)} />}
    </>
  );
}

/** If it is too long, it loses its start. */
export function PathText({ path }: { path: string }) {
  return (
    <span class="clip start">
      <bdi dir="ltr">{reveal(path)}</bdi>
    </span>
  );
}

/** The files of one task, as a few chips. */
export function Files({ files, shareId }: { files: Artifact[]; shareId?: string }) {
  const [limit, setLimit] = useState(8);
  if (files.length === 0) return null;
  return (
    <ul class="chips">
      {files.slice(0, limit).map((file) => (
        <li key={file.id}>
          <FileButton path={file.filename} url={contentPath(file, shareId)} look="chip" />
        </li>
      ))}
      {files.length > limit && (
        <li>
          <button type="button" class="link" onClick={() => setLimit(limit + 200)}>
            {count(files.length - limit)} more
          </button>
        </li>
      )}
    </ul>
  );
}
