import { contentPath } from "../../api/files.ts";
import { path } from "../../api/http.ts";
import type { Artifact, Task, Turn } from "../../api/types.ts";
import { Diff } from "../../content/diff.tsx";
import { useGet } from "../../hooks/load.ts";
import { CheckResult, GitResult } from "../../tasks/outcome.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Failure } from "../../ui/states.tsx";

/** The artifact with all that a session has changed in its repository. */
export const DIFF_FILE = "uhp-changes.diff";

function useTaskOf(turn?: Turn) {
  return useGet<Task>(turn ? path`/v1/responses/${turn.id}` : null);
}

export function ChangesDialog({ diff, turns, onClose }: { diff: Artifact; turns: Turn[]; onClose: () => void }) {
  const ended = turns.filter((turn) => !turn.imported && turn.status !== "in_progress");
  // An earlier task's check says nothing about these changes, but its pull request is still the session's.
  const latest = useTaskOf(ended.at(-1));
  const metadata = latest.data?.metadata;
  const lacksGit = metadata && !metadata.uhpop_git;
  const completed = useTaskOf(lacksGit ? ended.findLast((turn) => turn.status === "completed") : undefined);
  const note = metadata?.uhpop_git_note && `About the latest task: ${metadata.uhpop_git_note}`;
  const url = contentPath(diff);
  const download = (
    <a class="button" href={url} download>
      <Icon name="download" /> Download
    </a>
  );
  return (
    <Dialog title="Changes" actions={download} onClose={onClose} isWide>
      <Failure error={latest.error} retry={latest.reload} />
      <GitResult git={metadata?.uhpop_git ?? completed.data?.metadata.uhpop_git} note={note} />
      <CheckResult check={metadata?.uhpop_check} />
      <Diff url={url} />
    </Dialog>
  );
}
