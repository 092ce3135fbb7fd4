import { useEffect, useState } from "preact/hooks";
import { isRefusal, path } from "../../api/http.ts";
import type { Artifact, Session, Turn } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { useTitle } from "../../hooks/title.ts";
import { titleOf } from "../../tasks/session-marks.tsx";
import { Page } from "../../ui/page.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { ChangesDialog, DIFF_FILE } from "./changes.tsx";
import { Conversation } from "./conversation.tsx";
import { SessionHeader } from "./header.tsx";
import { Workspace } from "./workspace.tsx";

export function SessionPage({ id }: { id: string }) {
  // Tasks can also come from kubectl, the API or another tab.
  const session = useGet<Session>(path`/v1/sessions/${id}`, 4000);
  if (session.data && !isRefusal(session.error))
    return <OpenSession session={session.data} onChange={session.reload} />;
  return (
    <Page title="Session">
      {isRefusal(session.error) ? (
        <Empty icon="sessions" title="This session is not here">
          <p>It was deleted, has expired, or belongs to another tenant.</p>
        </Empty>
      ) : (
        <Await value={session}>{() => null}</Await>
      )}
    </Page>
  );
}

function OpenSession({ session, onChange }: { session: Session; onChange: () => Promise<void> }) {
  useTitle(titleOf(session));
  const turns = useGet<{ turns: Turn[] }>(path`/v1/sessions/${session.id}/turns`);
  const files = useGet<{ files: Artifact[] }>(path`/v1/sessions/${session.id}/files`);
  const [showsFiles, setShowsFiles] = useState(false);
  const [showsChanges, setShowsChanges] = useState(false);
  const diff = files.data?.files.find((file) => file.filename === DIFF_FILE);

  const version = `${session.updated_at} ${session.status}`;
  const [seen, setSeen] = useState(version);
  const reloadParts = () => {
    // A large workspace must not hold up the conversation.
    void files.reload();
    return turns.reload();
  };
  useEffect(() => {
    if (seen !== version) void reloadParts();
    setSeen(version);
  }, [version]);

  return (
    <div class="session">
      <SessionHeader
        session={session}
        fileCount={files.data?.files.length}
        showsFiles={showsFiles}
        onToggleFiles={() => setShowsFiles(!showsFiles)}
        onShowChanges={diff && (() => setShowsChanges(true))}
        onRenamed={onChange}
      />
      <Conversation session={session} turns={turns} onChange={() => Promise.all([onChange(), reloadParts()])} />
      {showsFiles && <Workspace sessionId={session.id} files={files} />}
      {showsChanges && diff && (
        <ChangesDialog diff={diff} turns={turns.data?.turns ?? []} onClose={() => setShowsChanges(false)} />
      )}
    </div>
  );
}
