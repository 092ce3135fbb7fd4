import { useState } from "preact/hooks";
import { path } from "../api/http.ts";
import { startTask } from "../api/tasks.ts";
import type { Harness } from "../api/types.ts";
import { useTenant } from "../hooks/tenant.ts";
import { useTitle } from "../hooks/title.ts";
import { Composer } from "../tasks/composer.tsx";
import { defaultPair, onPair, PairPicker, type Pair } from "../tasks/pickers.tsx";
import { Await, Notice } from "../ui/states.tsx";
import { NoHarnesses } from "./harnesses/list.tsx";

export function NewTaskPage({ harness }: { harness: string | null }) {
  useTitle("New task");
  return (
    <div class="page narrow start">
      <Await value={useTenant().harnesses}>
        {(harnesses) => (harnesses.length > 0 ? <Start harnesses={harnesses} wanted={harness} /> : <NoHarnesses />)}
      </Await>
    </div>
  );
}

function Start({ harnesses, wanted }: { harnesses: Harness[]; wanted: string | null }) {
  const [pair, setPair] = useState<Pair>(() =>
    wanted && harnesses.some((each) => each.id === wanted) ? { harness: wanted, model: "" } : defaultPair(harnesses),
  );
  const status = harnesses.find((each) => each.id === pair.harness)?.uhpop_status;
  const start = async (input: object[]) => {
    const task = await startTask({ input, ...onPair(pair) });
    return path`/sessions/${task.metadata.session_id}`;
  };
  return (
    <>
      <div>
        <h1>What should the agent do?</h1>
        <p class="muted">It works in a Pod of its own, and carries on if you close this page.</p>
      </div>
      {status?.ready === false && <Notice tone="warn">This harness is not ready. {status.message}</Notice>}
      <Composer draftKey="new" placeholder="Describe a task, and drop in any files it needs" verb="Run" onSend={start}>
        <PairPicker harnesses={harnesses} pair={pair} onChange={setPair} />
      </Composer>
      <small>
        <span class="keyboard-hint">
          <kbd>Enter</kbd> runs it, and <kbd>Shift</kbd> <kbd>Enter</kbd> starts a new line.{" "}
        </span>
        Unsure which harness suits? Compare them in the <a href="#/arena">Arena</a>.
      </small>
    </>
  );
}
