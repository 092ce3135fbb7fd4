// The messages that were sent while a task ran.
import { useEffect, useRef, useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Message, MessageList, Session } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Words } from "../../tasks/request.tsx";
import { Badge } from "../../ui/badges.tsx";
import { CopyButton } from "../../ui/buttons.tsx";
import { Failure } from "../../ui/states.tsx";

/** `onStarted` is called when a message has become a task. */
export function useMessages(session: Session, isRunning: boolean, onStarted: () => Promise<unknown>) {
  const [everyMs, setEveryMs] = useState(0);
  const { data, reload } = useGet<MessageList>(path`/v1/sessions/${session.id}/messages`, everyMs);
  const all = data?.messages ?? [];
  const hasQueued = all.some(({ status }) => status === "queued");
  // Nothing moves while a question is open, but another tab or uhpctl may send one at any time.
  const isMoving = hasQueued && session.uhpop_state !== "input_required";
  useEffect(() => setEveryMs(isMoving ? 1000 : isRunning || hasQueued ? 4000 : 0), [isMoving, isRunning, hasQueued]);
  useEffect(() => void (data && reload()), [session.updated_at, isRunning]);

  const latestStarted = data && (all.findLast(({ status }) => status === "started")?.id ?? "");
  const known = useRef(latestStarted);
  useEffect(() => {
    if (known.current !== undefined) void onStarted();
    known.current = latestStarted;
  }, [latestStarted]);

  return { all, hasQueued, reload };
}

interface WaitingProps {
  sessionId: string;
  awaitsAnswer: boolean;
  onChange: () => Promise<void>;
}

/** Those that have not reached the agent. */
export function WaitingMessages({ messages, ...props }: WaitingProps & { messages: Message[] }) {
  const waiting = messages.filter(({ status }) => status === "queued" || status === "failed");
  if (waiting.length === 0) return null;
  return (
    <section class="turn" aria-label="Waiting messages">
      {waiting.map((message) => (
        <WaitingMessage key={message.id} message={message} {...props} />
      ))}
    </section>
  );
}

function WaitingMessage({ message, sessionId, awaitsAnswer, onChange }: WaitingProps & { message: Message }) {
  const { canRun } = useTenant();
  const action = useAction();
  const withdraw = () =>
    request(path`/v1/sessions/${sessionId}/messages/${message.id}`, { method: "DELETE" }).then(onChange);
  const hasFailed = message.status === "failed";
  const outlook = awaitsAnswer
    ? "It waits until the question is answered."
    : "The agent gets it at its next step, or as its next task.";
  return (
    <div class="request message waiting">
      <Words text={message.text} />
      <div class="row">
        <Badge tone={hasFailed ? "bad" : "plain"}>{hasFailed ? "Not sent" : "Queued"}</Badge>
        <small role={hasFailed ? "alert" : undefined}>{hasFailed ? message.error : outlook}</small>
        <div class="row snug push">
          {hasFailed && <CopyButton text={message.text} label="Copy the message" />}
          {canRun && (
            <button disabled={action.isBusy} onClick={() => action.run(withdraw)}>
              Withdraw
            </button>
          )}
        </div>
      </div>
      <Failure error={action.error} />
    </div>
  );
}
