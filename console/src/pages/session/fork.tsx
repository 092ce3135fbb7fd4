// The two ways to start a new session from a task.
import { useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import { startTask } from "../../api/tasks.ts";
import type { Task } from "../../api/types.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Composer } from "../../tasks/composer.tsx";
import { defaultPair, ModelPicker, onPair, PairPicker } from "../../tasks/pickers.tsx";
import { Dialog } from "../../ui/dialog.tsx";

interface ForkProps {
  task: Task;
  onClose: () => void;
}

const sessionRoute = (task: Task) => path`/sessions/${task.metadata.session_id}`;

export function BranchDialog({ task, onClose }: ForkProps) {
  const [pair, setPair] = useState({ harness: task.metadata.harness_id, model: task.model });
  const branch = (input: object[]) =>
    startTask({ input, previous_response_id: task.id, branch: true, ...onPair(pair) }).then(sessionRoute);
  return (
    <Dialog title="Branch from here" onClose={onClose}>
      <p class="muted">A new session starts with the files and conversation as this task left them.</p>
      <Composer draftKey={`branch:${task.id}`} placeholder="What should it try instead?" verb="Branch" onSend={branch}>
        <ModelPicker pair={pair} onChange={(model) => setPair({ ...pair, model })} />
      </Composer>
    </Dialog>
  );
}

export function HandoffDialog({ task, onClose }: ForkProps) {
  const harnesses = useTenant().harnesses.data ?? [];
  const others = harnesses.filter((each) => each.id !== task.metadata.harness_id);
  const [pair, setPair] = useState(defaultPair(others.length > 0 ? others : harnesses));
  const handOff = (input: object[]) =>
    startTask({ input, ...onPair(pair) }, path`/v1/responses/${task.id}/handoff`).then(sessionRoute);
  return (
    <Dialog title="Hand off to another harness" onClose={onClose}>
      <p class="muted">It gets the files and a recap of the conversation, in a new session.</p>
      <Composer draftKey={`handoff:${task.id}`} placeholder="What should it do next?" verb="Hand off" onSend={handOff}>
        <PairPicker harnesses={harnesses} pair={pair} onChange={setPair} />
      </Composer>
    </Dialog>
  );
}
