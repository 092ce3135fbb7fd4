import { useEffect } from "preact/hooks";
import { path as escaped } from "../api/http.ts";
import type { SessionPage } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";
import { useTenant } from "../hooks/tenant.ts";
import { OriginTag, SESSION_STATES, titleOf } from "../tasks/session-marks.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";

const MOST_COUNTED = 20;

/** The pages that the role may use. `letter` follows `g` in a shortcut. */
export function useDestinations() {
  const { canRun, isAdmin, isMember } = useTenant();
  const all: { to: string; label: string; icon: IconName; letter: string; isHidden?: boolean }[] = [
    { to: "/", label: "New task", icon: "plus", letter: "n", isHidden: !canRun },
    { to: "/sessions", label: "Sessions", icon: "sessions", letter: "s" },
    { to: "/arena", label: "Arena", icon: "arena", letter: "a", isHidden: !canRun || isMember },
    { to: "/batches", label: "Batches", icon: "batch", letter: "c", isHidden: isMember },
    { to: "/triggers", label: "Triggers", icon: "trigger", letter: "t", isHidden: isMember },
    { to: "/harnesses", label: "Harnesses", icon: "harness", letter: "h" },
    { to: "/environments", label: "Environments", icon: "environment", letter: "e", isHidden: isMember },
    { to: "/memories", label: "Memories", icon: "thought", letter: "m" },
    { to: "/bases", label: "Bases and models", icon: "base", letter: "b" },
    { to: "/usage", label: "Usage", icon: "usage", letter: "u", isHidden: isMember },
    { to: "/keys", label: "API keys", icon: "key", letter: "k", isHidden: !isAdmin },
  ];
  return all.filter((each) => !each.isHidden);
}

export function Navigation({ path }: { path: string }) {
  const section = `/${path.split("/")[1]}`;
  return (
    <nav aria-label="Pages">
      {useDestinations().map(({ to, label, icon }) => (
        <a key={to} href={`#${to}`} aria-current={to === section ? "page" : undefined}>
          <Icon name={icon} /> {label}
        </a>
      ))}
    </nav>
  );
}

export function RecentSessions({ path }: { path: string }) {
  const recent = useGet<SessionPage>("/v1/sessions?limit=12&uhpop_order=updated", 4000);
  const waiting = useGet<SessionPage>(`/v1/sessions?limit=${MOST_COUNTED}&uhpop_state=input_required`, 4000);
  useEffect(() => void (recent.data && Promise.all([recent.reload(), waiting.reload()])), [path]);
  const sessions = recent.data?.sessions ?? [];
  return (
    <nav class="recent" aria-label="Recent sessions">
      {!!waiting.data?.sessions.length && (
        <a class="waiting warn" href="#/sessions?status=input_required">
          <i class="dot" />
          <span class="clip">{SESSION_STATES.input_required.label}</span>{" "}
          <b class="push">
            {waiting.data.sessions.length}
            {waiting.data.next_cursor && "+"}
          </b>
        </a>
      )}
      {sessions.length > 0 && <h2>Recent</h2>}
      {sessions.map((session) => {
        const { label, tone } = SESSION_STATES[session.uhpop_state];
        const route = escaped`/sessions/${session.id}`;
        return (
          <a key={session.id} href={`#${route}`} aria-current={path === route ? "page" : undefined}>
            <i class={`dot ${tone} ${session.uhpop_state}`} role="img" aria-label={label} title={label} />
            <span class="clip">
              <OriginTag session={session} /> {titleOf(session)}
            </span>
          </a>
        );
      })}
    </nav>
  );
}
