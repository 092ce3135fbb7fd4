/** In lower case. A Dockerfile counts as having its name for one. */
export function extensionOf(path: string): string {
  return /(?:\.|(?:^|\/)(?=dockerfile$))(\w+)$/.exec(path.toLowerCase())?.[1] ?? "text";
}

export interface Folder<File> {
  /** It has several parts, such as `src/main/java`, where folders hold nothing but the next. */
  name: string;
  folders: Folder<File>[];
  files: { name: string; file: File }[];
  /** With those in its folders. */
  fileCount: number;
}

const collator = new Intl.Collator(undefined, { numeric: true });
const byName = (a: { name: string }, b: { name: string }) => collator.compare(a.name, b.name);

export function fileTree<File extends { filename: string }>(files: File[]): Folder<File> {
  const entries = files.map((file) => ({ parts: file.filename.split("/"), file }));
  return folderOf("", entries, 0);
}

function folderOf<File>(name: string, entries: { parts: string[]; file: File }[], depth: number): Folder<File> {
  const files: Folder<File>["files"] = [];
  const below = new Map<string, typeof entries>();
  for (const entry of entries) {
    const part = entry.parts[depth]!;
    if (entry.parts.length === depth + 1) files.push({ name: part, file: entry.file });
    else if (below.has(part)) below.get(part)!.push(entry);
    else below.set(part, [entry]);
  }
  const folders = [...below].map(([part, inside]) => folderOf(part, inside, depth + 1));
  const only = depth > 0 && files.length === 0 && folders.length === 1 && folders[0];
  if (only) return { ...only, name: `${name}/${only.name}` };
  return { name, folders: folders.sort(byName), files: files.sort(byName), fileCount: entries.length };
}
