// The cells that a batch's item and a trigger's firing have in common.
import { path } from "../api/http.ts";
import type { RunDetails, RunState } from "../api/types.ts";
import { Badge, type Tone } from "../ui/badges.tsx";

const STATES: Record<RunState, { label: string; tone: Tone }> = {
  received: { label: "Received", tone: "plain" },
  waiting: { label: "Waiting", tone: "plain" },
  starting: { label: "Starting", tone: "busy" },
  running: { label: "Running", tone: "busy" },
  completed: { label: "Completed", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  cancelled: { label: "Cancelled", tone: "plain" },
  ignored: { label: "Ignored", tone: "plain" },
};

export function RunBadge({ state, details }: { state: RunState; details: RunDetails }) {
  if (details.reason === "InputRequired") return <Badge tone="warn">Asked a question</Badge>;
  if (state === "completed" && details.check_passed === false) return <Badge tone="warn">Failed the check</Badge>;
  return <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>;
}

export function RunResult({ details }: { details: RunDetails }) {
  const { reason, message, session_id, pull_request_url } = details;
  return (
    <div class="row run-result">
      {message && reason !== "Completed" && reason !== "Running" && <small class="verbatim">{message}</small>}
      {session_id && <a href={path`#/sessions/${session_id}`}>Session</a>}
      {pull_request_url && /^https?:\/\//.test(pull_request_url) && (
        <a href={pull_request_url} target="_blank" rel="noopener noreferrer">
          Pull request
        </a>
      )}
    </div>
  );
}
