import { useState } from "preact/hooks";
import { cancelTask, startTask } from "../../api/tasks.ts";
import type { Session, Turn } from "../../api/types.ts";
import { useFollowEnd } from "../../hooks/follow-end.ts";
import type { Loaded } from "../../hooks/load.ts";
import { useQuestion } from "../../hooks/task.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { plural } from "../../lib/format.ts";
import { BriefTurn } from "../../tasks/brief-turn.tsx";
import { Composer } from "../../tasks/composer.tsx";
import { ModelPicker } from "../../tasks/pickers.tsx";
import { Await, Notice } from "../../ui/states.tsx";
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
  const model = chosenModel ?? last?.model ?? "";

  async function carryOn(fields: object) {
    await startTask({ previous_response_id: last?.id, ...fields });
    scroller.follow();
    await onChange();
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
            {({ turns }) => <Turns turns={turns} session={session} onContinue={carryOn} onEnded={onEnded} />}
          </Await>
        </div>
      </div>
      {canRun && last && (
        <div class="column">
          {harnesses.data && !harness && !isRunning ? (
            <Notice tone="warn">This session's harness was deleted. Hand off to carry on with another.</Notice>
          ) : (
            <Composer
              draftKey={session.id}
              placeholder={
                question ? "Or send another task, and leave the question unanswered" : "Carry on with another task"
              }
              verb="Send"
              onSend={(input) => carryOn({ input, model: model || undefined })}
              onStop={isRunning ? () => cancelTask(last.id) : undefined}
            >
              {harness && <ModelPicker pair={{ harness: harness.id, model }} onChange={setModel} />}
            </Composer>
          )}
        </div>
      )}
    </div>
  );
}

interface TurnsProps {
  turns: Turn[];
  session: Session;
  onContinue: (fields: object) => Promise<unknown>;
  onEnded: (id: string) => void;
}

function Turns({ turns, session, onContinue, onEnded }: TurnsProps) {
  const { canRun, findHarness } = useTenant();
  const canContinue = canRun && findHarness(session.harness_id) !== undefined;
  const [hidden, setHidden] = useState(Math.max(0, turns.length - TURNS_AT_ONCE));
  return (
    <>
      {hidden > 0 && (
        <button class="alone" data-unfolds onClick={() => setHidden(Math.max(0, hidden - TURNS_AT_ONCE))}>
          Show {plural(Math.min(hidden, TURNS_AT_ONCE), "earlier turn")}
        </button>
      )}
      {turns
        .slice(hidden)
        .map((turn) =>
          turn.imported ? (
            <BriefTurn key={turn.id} turn={turn} />
          ) : (
            <FullTurn
              key={turn.id}
              turn={turn}
              harnessId={session.harness_id}
              onContinue={canContinue && turn === turns.at(-1) ? onContinue : undefined}
              onEnded={() => onEnded(turn.id)}
            />
          ),
        )}
    </>
  );
}
