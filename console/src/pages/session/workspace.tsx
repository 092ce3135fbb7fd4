import { useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import type { Artifact } from "../../api/types.ts";
import { FileTree } from "../../content/file-tree.tsx";
import type { Loaded } from "../../hooks/load.ts";
import { Icon } from "../../ui/icon.tsx";
import { Await, Empty } from "../../ui/states.tsx";

const MANY = 12;

export function Workspace({ sessionId, files }: { sessionId: string; files: Loaded<{ files: Artifact[] }> }) {
  const [filter, setFilter] = useState("");
  const matches = (file: Artifact) => file.filename.toLowerCase().includes(filter.toLowerCase());
  return (
    <aside class="workspace stack tight" aria-label="Files">
      <Await value={files}>
        {({ files }) =>
          files.length === 0 ? (
            <Empty icon="file" title="No files yet">
              <p>What the agent makes or changes appears here when its task ends.</p>
            </Empty>
          ) : (
            <>
              <div class="row">
                <h2>Files</h2>
                <a class="button quiet push" href={path`/v1/sessions/${sessionId}/files/archive`} download>
                  <Icon name="download" /> Download all
                </a>
              </div>
              {(files.length > MANY || filter) && (
                <input
                  type="search"
                  aria-label="Filter files"
                  placeholder="Filter"
                  value={filter}
                  onInput={(event) => setFilter(event.currentTarget.value)}
                />
              )}
              <FileTree key={filter} files={files.filter(matches)} />
              {!files.some(matches) && <p class="muted">No file matches.</p>}
            </>
          )
        }
      </Await>
    </aside>
  );
}
