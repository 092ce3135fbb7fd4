import { useEffect } from "preact/hooks";
import { path as escaped } from "../api/http.ts";
import type { SessionPage } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";
import { useTenant } from "../hooks/tenant.ts";
import { STATUSES } from "../ui/badges.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";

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
  const recent = useGet<SessionPage>("/v1/sessions?limit=12", 4000);
  useEffect(() => void (recent.data && recent.reload()), [path]);
  const sessions = recent.data?.sessions ?? [];
  return (
    <nav class="recent" aria-label="Recent sessions">
      {sessions.length > 0 && <h2>Recent</h2>}
      {sessions.map(({ id, title, status }) => (
        <a key={id} href={escaped`#/sessions/${id}`} aria-current={path === `/sessions/${id}` ? "page" : undefined}>
          <i class={`dot ${STATUSES[status].tone}`} role="img" aria-label={STATUSES[status].label} />
          <span class="clip">{title || "Untitled"}</span>
        </a>
      ))}
    </nav>
  );
}
