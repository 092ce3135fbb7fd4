import { useEffect, useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import type { InputItem, Task, Turn } from "../../api/types.ts";
import { Files } from "../../content/files.tsx";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useQuestion, useTask } from "../../hooks/task.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { answerOf, questionOf } from "../../lib/output.ts";
import { Figures, Outcome } from "../../tasks/outcome.tsx";
import { QuestionCard } from "../../tasks/question.tsx";
import { Request } from "../../tasks/request.tsx";
import { Transcript } from "../../tasks/transcript.tsx";
import { Badge, StatusBadge } from "../../ui/badges.tsx";
import { CopyButton } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Failure, Loading } from "../../ui/states.tsx";
import { BranchDialog, HandoffDialog } from "./fork.tsx";

interface TurnProps {
  turn: Turn;
  harnessId: string;
  /** Given to the last turn, which alone can be answered or resumed. */
  onContinue?: (fields: object) => Promise<unknown>;
  onEnded: () => void;
}

export function FullTurn({ turn, harnessId, onContinue, onEnded }: TurnProps) {
  const { findHarness } = useTenant();
  const { task, isCut, error, retry } = useTask(turn.id, turn.status === "in_progress");
  const input = useGet<{ data: InputItem[] }>(path`/v1/responses/${turn.id}/input_items`);
  const isAnswer = input.data?.data.some((item) => item.type === "input_response");
  const asked = useQuestion(isAnswer ? task?.previous_response_id : null);
  const resuming = useAction();
  const hasEnded = task !== undefined && task.status !== "in_progress";
  useEffect(() => void (hasEnded && turn.status === "in_progress" && onEnded()), [hasEnded]);

  const question = hasEnded ? questionOf(task) : undefined;
  const answer = (fields: object) =>
    onContinue!({ input: [{ type: "input_response", input_request_id: question?.id, ...fields }] });
  return (
    <article class="turn" aria-busy={!hasEnded}>
      <Request text={turn.user} items={input.data?.data} asked={asked} />
      {task ? <Transcript task={task} /> : !error && !isCut && <Loading />}
      {question && (
        <QuestionCard
          question={question}
          onAnswer={onContinue && answer}
          canAlwaysAllow={findHarness(harnessId)?.base === "builtin"}
        />
      )}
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
      {hasEnded && <Ending task={task} />}
      {!hasEnded && !error && (task || isCut) && (
        <footer>
          <i class="spinner" />
          <small role="status">{isCut ? "Reconnecting…" : task?.output.length ? "Working…" : "Starting…"}</small>
        </footer>
      )}
    </article>
  );
}

function Ending({ task }: { task: Task }) {
  const { canRun, findHarness } = useTenant();
  const [dialog, setDialog] = useState<"branch" | "handoff">();
  const close = () => setDialog(undefined);
  const answer = answerOf(task);
  return (
    <>
      <footer>
        {questionOf(task) ? <Badge tone="warn">Asked</Badge> : <StatusBadge status={task.status} />}
        <Figures task={task} hasModel />
        <div class="row snug push">
          {answer && <CopyButton text={answer} label="Copy the answer" />}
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
