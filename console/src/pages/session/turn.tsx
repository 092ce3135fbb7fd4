import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import type { InputItem, Message, Task, Turn } from "../../api/types.ts";
import { Files } from "../../content/files.tsx";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useQuestion, useTask } from "../../hooks/task.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { answerOf, questionOf } from "../../lib/output.ts";
import { Activity } from "../../tasks/activity.tsx";
import { Figures, Outcome } from "../../tasks/outcome.tsx";
import { OpenQuestion, QuestionCard } from "../../tasks/question.tsx";
import { DeliveredMessage, Request } from "../../tasks/request.tsx";
import { EndBadge } from "../../tasks/session-marks.tsx";
import { Transcript } from "../../tasks/transcript.tsx";
import { CopyButton } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Failure, Loading } from "../../ui/states.tsx";
import { BranchDialog, HandoffDialog } from "./fork.tsx";
import { TimelineDialog } from "./timeline.tsx";

interface TurnProps {
  turn: Turn;
  harnessId: string;
  /** Those that were delivered to it. */
  messages: Message[];
  /** Given to the last turn, which alone can be answered or resumed. */
  onContinue?: (fields: object) => Promise<unknown>;
  onEnded: () => void;
}

export function FullTurn({ turn, harnessId, messages, onContinue, onEnded }: TurnProps) {
  const { findHarness } = useTenant();
  const { task, isCut, error, retry } = useTask(turn.id, turn.status === "in_progress");
  const input = useGet<{ data: InputItem[] }>(path`/v1/responses/${turn.id}/input_items`);
  const isAnswer = input.data?.data.some((item) => item.type === "input_response");
  const asked = useQuestion(isAnswer ? task?.previous_response_id : null);
  const resuming = useAction();
  const [showsTimeline, setShowsTimeline] = useState(false);
  const hasEnded = task !== undefined && task.status !== "in_progress";
  useEffect(() => void (hasEnded && turn.status === "in_progress" && onEnded()), [hasEnded]);

  const question = hasEnded ? questionOf(task) : undefined;
  const answer = (fields: object) =>
    onContinue!({ input: [{ type: "input_response", input_request_id: question?.id, ...fields }] });
  const delivered = messages.map(({ id, text }) => <DeliveredMessage key={id} text={text} />);
  const timelineButton = (
    <button class="quiet" onClick={() => setShowsTimeline(true)}>
      <Icon name="usage" /> Timeline
    </button>
  );
  return (
    <article class="turn" aria-busy={!hasEnded}>
      <Request text={turn.user} items={input.data?.data} asked={asked} />
      {hasEnded && delivered}
      {task ? <Transcript task={task} followsApproval={!!asked?.uhpop_call} /> : !error && !isCut && <Loading />}
      {/* While the task runs, they stay where their sender is looking. */}
      {!hasEnded && delivered}
      {question &&
        (onContinue ? (
          <OpenQuestion
            question={question}
            onAnswer={answer}
            canAlwaysAllow={findHarness(harnessId)?.base === "builtin"}
          />
        ) : (
          <QuestionCard question={question} />
        ))}
      <Files files={turn.files} />
      {hasEnded && <Outcome task={task} />}
      {onContinue && task?.error?.code === "uhpop_interrupted" && (
        <div>
          <button
            disabled={resuming.isBusy}
            onClick={() => resuming.run(() => onContinue({ input: [{ type: "resume" }] }))}
          >
            Resume the task
          </button>
        </div>
      )}
      <Failure error={resuming.error} />
      <Failure error={error} retry={retry} />
      {hasEnded && <Ending task={task}>{timelineButton}</Ending>}
      {!hasEnded && !error && (task || isCut) && (
        <footer>
          <i class="spinner" />
          {isCut ? <small role="status">Reconnecting…</small> : <Activity taskId={turn.id} />}
          <div class="push">{timelineButton}</div>
        </footer>
      )}
      {showsTimeline && (
        <TimelineDialog taskId={turn.id} isRunning={!hasEnded} onClose={() => setShowsTimeline(false)} />
      )}
    </article>
  );
}

function Ending({ task, children }: { task: Task; children: ComponentChildren }) {
  const { canRun, findHarness } = useTenant();
  const [dialog, setDialog] = useState<"branch" | "handoff">();
  const close = () => setDialog(undefined);
  const answer = answerOf(task);
  return (
    <>
      <footer>
        <EndBadge status={task.status} hasAsked={!!questionOf(task)} />
        <Figures task={task} hasModel />
        <div class="row snug push">
          {answer && <CopyButton text={answer} label="Copy the answer" />}
          {children}
          {canRun && findHarness(task.metadata.harness_id) && (
            <button class="quiet" onClick={() => setDialog("branch")}>
              <Icon name="branch" /> Branch
            </button>
          )}
          {canRun && (
            <button class="quiet" onClick={() => setDialog("handoff")}>
              <Icon name="handoff" /> Hand off
            </button>
          )}
        </div>
      </footer>
      {dialog === "branch" && <BranchDialog task={task} onClose={close} />}
      {dialog === "handoff" && <HandoffDialog task={task} onClose={close} />}
    </>
  );
}
