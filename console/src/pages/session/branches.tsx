// The sessions that were branched or handed off from this one.
import { path } from "../../api/http.ts";
import { listSessions } from "../../api/sessions.ts";
import type { Session } from "../../api/types.ts";
import { useLoad } from "../../hooks/load.ts";
import { OriginTag, StateBadge, titleOf } from "../../tasks/session-marks.tsx";
import { Ago } from "../../ui/badges.tsx";

const MAX_PAGES = 4;

export function useForks(sessionId: string): Session[] {
  const filter = path`uhpop_origin=${sessionId}`;
  return useLoad(filter, (signal) => listSessions(filter, MAX_PAGES, signal), 15_000).data?.sessions ?? [];
}

export function Forks({ sessions }: { sessions: Session[] }) {
  if (sessions.length === 0) return null;
  return (
    <nav class="forks" aria-label="Branches and handoffs">
      {sessions.map((session) => (
        <div key={session.id} class="row snug">
          <OriginTag session={session} />
          <a class="clip" href={path`#/sessions/${session.id}`}>
            {titleOf(session)}
          </a>
          <StateBadge session={session} />
          <small>
            <Ago seconds={session.created_at} />
          </small>
        </div>
      ))}
    </nav>
  );
}
