import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Session } from "../../api/types.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count } from "../../lib/format.ts";
import { Ago } from "../../ui/badges.tsx";
import { IconButton } from "../../ui/buttons.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { ShareDialog } from "./share.tsx";

interface HeaderProps {
  session: Session;
  fileCount?: number;
  showsFiles: boolean;
  onToggleFiles: () => void;
}

export function SessionHeader({ session, fileCount, showsFiles, onToggleFiles }: HeaderProps) {
  const { canRun, harnessName } = useTenant();
  const [dialog, setDialog] = useState<"share" | "delete">();
  const close = () => setDialog(undefined);
  const origin = session.branched_from ?? session.handed_off_from;
  const remove = async () => {
    await request(path`/v1/sessions/${session.id}`, { method: "DELETE" });
    navigate("/sessions");
  };
  return (
    <header class="session-head">
      <div>
        <h1 class="clip">{session.title || "Untitled"}</h1>
        <small>
          <a href={path`#/harnesses/${session.harness_id}`}>{harnessName(session.harness_id)}</a> · started{" "}
          <Ago seconds={session.created_at} />
          {origin && (
            <>
              {" · "}
              <a href={path`#/sessions/${origin.session_id}`}>
                {session.branched_from ? "branched" : "handed off"} from another session
              </a>
            </>
          )}
        </small>
      </div>
      <button aria-expanded={showsFiles} onClick={onToggleFiles}>
        <Icon name="file" /> Files {!!fileCount && <span class="tag">{count(fileCount)}</span>}
      </button>
      {canRun && (
        <>
          <button onClick={() => setDialog("share")}>
            <Icon name="share" /> Share
          </button>
          <IconButton icon="trash" label="Delete session" onClick={() => setDialog("delete")} />
        </>
      )}
      {dialog === "share" && <ShareDialog sessionId={session.id} onClose={close} />}
      {dialog === "delete" && (
        <Confirm title="Delete this session?" verb="Delete" onConfirm={remove} onClose={close}>
          Its history and files are deleted for good, and any running task is cancelled. Its branches keep their own.
        </Confirm>
      )}
    </header>
  );
}
