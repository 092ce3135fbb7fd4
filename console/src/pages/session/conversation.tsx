import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import { cancelTask, sendMessage, startTask } from "../../api/tasks.ts";
import type { Message, Session, Turn } from "../../api/types.ts";
import { useFollowEnd } from "../../hooks/follow-end.ts";
import type { Loaded } from "../../hooks/load.ts";
import { useQuestion } from "../../hooks/task.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { plural } from "../../lib/format.ts";
import { BriefTurn } from "../../tasks/brief-turn.tsx";
import { Composer } from "../../tasks/composer.tsx";
import { ModelPicker } from "../../tasks/pickers.tsx";
import { originOf } from "../../tasks/session-marks.tsx";
import { Await, Notice } from "../../ui/states.tsx";
import { Forks, useForks } from "./branches.tsx";
import { useMessages, WaitingMessages } from "./messages.tsx";
import { FullTurn } from "./turn.tsx";

/** Each turn that is shown takes requests of its own. */
const TURNS_AT_ONCE = 15;

interface ConversationProps {
  session: Session;
  turns: Loaded<{ turns: Turn[] }>;
  onChange: () => Promise<unknown>;
}

export function Conversation({ session, turns, onChange }: ConversationProps) {
  const { canRun, harnesses, findHarness } = useTenant();
  const scroller = useFollowEnd();
  const [chosenModel, setModel] = useState<string>();
  // The stream knows of a turn's end before the list does.
  const [endedId, setEndedId] = useState<string>();

  const harness = findHarness(session.harness_id);
  const last = turns.data?.turns.at(-1);
  const isRunning = last?.status === "in_progress" && last.id !== endedId;
  const question = useQuestion(last?.status === "incomplete" ? last.id : null);
  const messages = useMessages(session, isRunning, onChange);
  // Text must not overtake the messages that are about to start.
  const mustWait = isRunning || (messages.hasQueued && !question);
  const model = chosenModel ?? last?.model ?? "";

  async function carryOn(fields: object) {
    await startTask({ previous_response_id: last?.id, ...fields });
    scroller.follow();
    await onChange();
  }
  async function queue(text: string) {
    await sendMessage(last!.id, text);
    scroller.follow();
    await messages.reload();
  }
  const onEnded = (id: string) => {
    if (id === last?.id) setEndedId(id);
    void onChange();
  };

  return (
    <div class="conversation">
      <div class="scroller" ref={scroller.ref}>
        <div class="column">
          <Await value={turns}>
            {({ turns }) => (
              <Turns turns={turns} messages={messages.all} session={session} onContinue={carryOn} onEnded={onEnded} />
            )}
          </Await>
          <WaitingMessages
            sessionId={session.id}
            messages={messages.all}
            awaitsAnswer={!!question}
            onChange={messages.reload}
          />
        </div>
      </div>
      {canRun && last && (
        <div class="column">
          {harnesses.data && !harness && !isRunning ? (
            <Notice tone="warn">This session's harness was deleted. Hand off to carry on with another.</Notice>
          ) : (
            <Composer
              draftKey={session.id}
              placeholder={placeholder(mustWait, !!question)}
              verb="Send"
              onSend={(input) => carryOn({ input, model: model || undefined })}
              taskId={last.id}
              onQueue={mustWait ? queue : undefined}
              onStop={isRunning ? () => cancelTask(last.id) : undefined}
            >
              {harness && !mustWait && <ModelPicker pair={{ harness: harness.id, model }} onChange={setModel} />}
            </Composer>
          )}
        </div>
      )}
    </div>
  );
}

function placeholder(mustWait: boolean, hasQuestion: boolean): string {
  if (mustWait) return "Add to this task, or say what comes next";
  return hasQuestion ? "Or send another task, and leave the question unanswered" : "Carry on with another task";
}

interface TurnsProps {
  turns: Turn[];
  messages: Message[];
  session: Session;
  onContinue: (fields: object) => Promise<unknown>;
  onEnded: (id: string) => void;
}

function Turns({ turns, messages, session, onContinue, onEnded }: TurnsProps) {
  const { canRun, findHarness } = useTenant();
  const canContinue = canRun && findHarness(session.harness_id) !== undefined;
  const forks = useForks(session.id);
  const source = session.branched_from?.session_id;
  const [hidden, setHidden] = useState(Math.max(0, turns.length - TURNS_AT_ONCE));
  return (
    <>
      {hidden > 0 && (
        <button class="alone" data-unfolds onClick={() => setHidden(Math.max(0, hidden - TURNS_AT_ONCE))}>
          Show {plural(Math.min(hidden, TURNS_AT_ONCE), "earlier turn")}
        </button>
      )}
      {turns.slice(hidden).map((turn) =>
        turn.imported ? (
          <BriefTurn key={turn.id} turn={turn}>
            {source && <a href={path`#/sessions/${source}`}>See its tool calls and files</a>}
          </BriefTurn>
        ) : (
          <Fragment key={turn.id}>
            <FullTurn
              messages={messages.filter(({ status, response_id }) => status === "delivered" && response_id === turn.id)}
              turn={turn}
              harnessId={session.harness_id}
              onContinue={canContinue && turn === turns.at(-1) ? onContinue : undefined}
              onEnded={() => onEnded(turn.id)}
            />
            <Forks sessions={forks.filter((fork) => originOf(fork)?.response_id === turn.id)} />
          </Fragment>
        ),
      )}
    </>
  );
}
