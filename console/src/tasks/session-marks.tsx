// How a session and its turns are named and marked, wherever they are shown.
import type { Session, SessionState, Status } from "../api/types.ts";
import { Badge, StatusBadge, STATUSES, type Tone } from "../ui/badges.tsx";

export const SESSION_STATES: Record<SessionState, { label: string; tone: Tone }> = {
  input_required: { label: "Needs an answer", tone: "warn" },
  ...STATUSES,
};

export function titleOf(session: Session): string {
  return session.title || "Untitled";
}

/** The task that it was branched or handed off from. */
export function originOf(session: Session) {
  return session.branched_from ?? session.handed_off_from;
}

export function OriginTag({ session }: { session: Session }) {
  if (!originOf(session)) return null;
  return <span class="tag">{session.branched_from ? "branch" : "handoff"}</span>;
}

export function StateBadge({ session }: { session: Session }) {
  const { label, tone } = SESSION_STATES[session.uhpop_state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function EndBadge({ status, hasAsked }: { status: Status; hasAsked: boolean }) {
  return hasAsked ? <Badge tone="warn">Asked</Badge> : <StatusBadge status={status} />;
}
