import type { ComponentChildren } from "preact";
import { isRefusal, path } from "../api/http.ts";
import type { Artifact, Session, Turn } from "../api/types.ts";
import { FileTree } from "../content/file-tree.tsx";
import { useGet } from "../hooks/load.ts";
import { useTitle } from "../hooks/title.ts";
import { plural } from "../lib/format.ts";
import { BriefTurn } from "../tasks/brief-turn.tsx";
import { titleOf } from "../tasks/session-marks.tsx";
import { Ago } from "../ui/badges.tsx";
import { Await, Empty } from "../ui/states.tsx";

interface Shared {
  session: Session;
  turns: Turn[];
  files: Artifact[];
}

export function SharedPage({ id, corner }: { id: string; corner: ComponentChildren }) {
  const shared = useGet<Shared>(path`/v1/shares/${id}`, 4000);
  useTitle(shared.data?.session.title || "Shared session");
  return (
    <main class="page narrow">
      <header class="row">
        <span class="brand">
          <img src="icon.svg" alt="" /> Shared session
        </span>
        <small class="push">Read-only</small>
        {corner}
      </header>
      {isRefusal(shared.error) ? (
        <Empty icon="lock" title="This link does not work">
          <p>It was revoked, or its session was deleted.</p>
        </Empty>
      ) : (
        <Await value={shared}>
          {({ session, turns, files }) => (
            <>
              <div class="shared-head">
                <h1>{titleOf(session)}</h1>
                <p class="muted">
                  {plural(turns.length, "turn")} · updated <Ago seconds={session.updated_at} />
                </p>
              </div>
              {turns.map((turn, position) => (
                <BriefTurn key={turn.id} turn={turn} asked={turns[position - 1]?.question} shareId={id} />
              ))}
              {files.length > 0 && (
                <section class="card padded stack tight">
                  <h2>Files</h2>
                  <FileTree files={files} shareId={id} />
                </section>
              )}
            </>
          )}
        </Await>
      )}
    </main>
  );
}
