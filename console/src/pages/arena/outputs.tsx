import { useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import type { Task } from "../../api/types.ts";
import { Files } from "../../content/files.tsx";
import { Markdown } from "../../content/markdown.tsx";
import { succeeded, type Contender } from "../../lib/arena.ts";
import { answerOf, filesOf } from "../../lib/output.ts";
import { Figures, Outcome } from "../../tasks/outcome.tsx";
import { Badge, STATUSES } from "../../ui/badges.tsx";

function verdict(task: Task): (typeof STATUSES)["completed"] {
  if (succeeded(task)) return { label: "Succeeded", tone: "good" };
  return task.status === "completed" ? { label: "Failed the check", tone: "bad" } : STATUSES[task.status];
}

export function Outputs({ contenders, nameOf }: { contenders: Contender[]; nameOf: (harness: string) => string }) {
  return (
    <div class="outputs">
      {contenders.map((contender) => (
        <Column key={contender.runs[0]?.id} name={nameOf(contender.harnessId)} {...contender} />
      ))}
    </div>
  );
}

function Column({ name, model, runs }: Contender & { name: string }) {
  const [chosen, setChosen] = useState(0);
  const task = runs[chosen] ?? runs[0]!;
  const { label, tone } = verdict(task);
  return (
    <section class="card" aria-label={`${name} ${model}`}>
      <header class="row apart snug">
        <div>
          <h2 class="clip">{name}</h2>
          <small>{model}</small>
        </div>
        <Badge tone={tone}>{label}</Badge>
      </header>
      {runs.length > 1 && (
        <div class="segments" role="group" aria-label="Runs">
          {runs.map((run, index) => (
            <button
              key={run.id}
              aria-pressed={run === task}
              title={verdict(run).label}
              onClick={() => setChosen(index)}
            >
              <i class={`dot ${verdict(run).tone}`} /> Run {index + 1}
            </button>
          ))}
        </div>
      )}
      <div key={task.id} class="stack tight output">
        {answerOf(task) ? (
          <Markdown text={answerOf(task)} />
        ) : (
          <p class="muted">{task.status === "in_progress" ? "No answer yet." : "It gave no answer."}</p>
        )}
        <Files files={filesOf(task)} />
        <Outcome task={task} />
      </div>
      <footer>
        <Figures task={task} />
        <a href={path`#/sessions/${task.metadata.session_id}`}>Open the session</a>
      </footer>
    </section>
  );
}
