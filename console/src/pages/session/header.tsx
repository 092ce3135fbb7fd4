import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Session } from "../../api/types.ts";
import { useListRoute } from "../../hooks/list-route.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count } from "../../lib/format.ts";
import { originOf, OriginTag, titleOf } from "../../tasks/session-marks.tsx";
import { Ago } from "../../ui/badges.tsx";
import { IconButton } from "../../ui/buttons.tsx";
import { Confirm, FormDialog } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Field } from "../../ui/page.tsx";
import { ShareDialog } from "./share.tsx";

const MAX_TITLE_CHARACTERS = 120;

interface HeaderProps {
  session: Session;
  fileCount?: number;
  showsFiles: boolean;
  onToggleFiles: () => void;
  /** Given if the session has changed a repository. */
  onShowChanges?: () => void;
  onRenamed: () => Promise<void>;
}

export function SessionHeader({
  session,
  fileCount,
  showsFiles,
  onToggleFiles,
  onShowChanges,
  onRenamed,
}: HeaderProps) {
  const { canRun, harnessName } = useTenant();
  const [dialog, setDialog] = useState<"rename" | "share" | "delete">();
  const [listRoute] = useListRoute();
  const close = () => setDialog(undefined);
  const origin = originOf(session);
  const remove = async () => {
    await request(path`/v1/sessions/${session.id}`, { method: "DELETE" });
    navigate(listRoute, { replace: true });
  };
  const rename = (title: string) =>
    request(path`/v1/sessions/${session.id}`, { method: "PATCH", json: { title } }).then(onRenamed);
  return (
    <header class="session-head">
      <div>
        <div class="row snug">
          <OriginTag session={session} />
          <h1 class="clip">{titleOf(session)}</h1>
          {canRun && <IconButton icon="edit" label="Rename session" onClick={() => setDialog("rename")} />}
        </div>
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
      {onShowChanges && <button onClick={onShowChanges}>Changes</button>}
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
      {dialog === "rename" && (
        <FormDialog
          title="Rename this session"
          verb="Rename"
          onSubmit={(field) => rename(field("title"))}
          onClose={close}
        >
          <Field label="Title" hint="Leave it empty to use the start of the first request.">
            <input
              name="title"
              dir="auto"
              autocomplete="off"
              maxLength={MAX_TITLE_CHARACTERS}
              defaultValue={session.title}
            />
          </Field>
        </FormDialog>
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
