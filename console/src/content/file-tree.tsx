import { useMemo, useState } from "preact/hooks";
import { contentPath } from "../api/files.ts";
import type { Artifact } from "../api/types.ts";
import { reveal } from "../lib/arguments.ts";
import { count, size } from "../lib/format.ts";
import { fileTree, type Folder } from "../lib/paths.ts";
import { Icon } from "../ui/icon.tsx";
import { FileButton, PathText } from "./files.tsx";
import { Gradual } from "./gradual.tsx";

const ENTRIES_AT_ONCE = 200;
/** With more files than this, the folders start folded. */
const MAX_UNFOLDED_FILES = 60;

interface FolderProps {
  folder: Folder<Artifact>;
  startsOpen: boolean;
  shareId?: string;
}

export function FileTree({ files, shareId }: { files: Artifact[]; shareId?: string }) {
  const root = useMemo(() => fileTree(files), [files]);
  return (
    <div class="file-tree">
      <Entries folder={root} startsOpen={files.length <= MAX_UNFOLDED_FILES} shareId={shareId} />
    </div>
  );
}

function Entries({ folder, startsOpen, shareId }: FolderProps) {
  return (
    <Gradual items={[...folder.folders, ...folder.files]} step={ENTRIES_AT_ONCE} noun="item">
      {(shown) => (
        <ul>
          {shown.map((entry) =>
            "file" in entry ? (
              <FileRow key={entry.name} {...entry} shareId={shareId} />
            ) : (
              <FolderRow key={`${entry.name}/`} folder={entry} startsOpen={startsOpen} shareId={shareId} />
            ),
          )}
        </ul>
      )}
    </Gradual>
  );
}

function FolderRow(props: FolderProps) {
  const { folder, startsOpen } = props;
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <li>
      <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="folder" title={reveal(folder.name)}>
          <Icon name="chevron" />
          <PathText path={folder.name} />
          <small>{count(folder.fileCount)}</small>
        </summary>
        {isOpen && <Entries {...props} />}
      </details>
    </li>
  );
}

function FileRow({ name, file, shareId }: { name: string; file: Artifact; shareId?: string }) {
  const url = contentPath(file, shareId);
  return (
    <li class="file">
      <FileButton path={file.filename} label={name} url={url} look="quiet" />
      {file.bytes !== undefined && <small>{size(file.bytes)}</small>}
      <a class="button quiet square" href={url} download aria-label={`Download ${reveal(file.filename)}`}>
        <Icon name="download" />
      </a>
    </li>
  );
}
