import { path } from "../../api/http.ts";
import type { ModelCall, ModelCallList } from "../../api/types.ts";
import { Code } from "../../content/code.tsx";
import { Gradual } from "../../content/gradual.tsx";
import { Fold } from "../../content/steps.tsx";
import { useGet } from "../../hooks/load.ts";
import { parseObject } from "../../lib/arguments.ts";
import { duration } from "../../lib/format.ts";
import { Await } from "../../ui/states.tsx";

/** The requests to the model and its answers, where the harness keeps them. Only admins may read them. */
export function ModelCalls({ taskId, isRunning }: { taskId: string; isRunning: boolean }) {
  const url = path`/v1/responses/${taskId}/model_calls`;
  const list = useGet<ModelCallList>(url, isRunning ? 4000 : 0);
  return (
    <section class="stack tight" aria-label="Model calls">
      <h2>Model calls</h2>
      <Await value={list}>
        {({ model_calls: calls }) =>
          calls.length === 0 ? (
            <p class="muted">
              None are kept. A harness keeps them for as long as its <code>keepModelCalls</code> says.
            </p>
          ) : (
            <Gradual items={calls} step={200} noun="call">
              {(shown) =>
                shown.map((call) => (
                  <Call key={call.id} call={call} url={url + path`/${call.id}`} isRunning={isRunning} />
                ))
              }
            </Gradual>
          )
        }
      </Await>
    </section>
  );
}

interface CallProps {
  call: ModelCallList["model_calls"][number];
  url: string;
  isRunning: boolean;
}

function Call({ call: { model, status, created_at, duration_ms }, url, isRunning }: CallProps) {
  const hasEnded = duration_ms !== null;
  const facts = [
    new Date(created_at * 1000).toLocaleTimeString(),
    status === null ? "no answer" : `HTTP ${status}`,
    hasEnded && duration(duration_ms),
  ];
  return (
    <Fold
      icon={status !== null && status < 300 ? "check" : "close"}
      title={model}
      hint={facts.filter(Boolean).join(" · ")}
      isBusy={isRunning && !hasEnded}
    >
      <Bodies key={duration_ms} url={url} />
    </Fold>
  );
}

function Bodies({ url }: { url: string }) {
  return (
    <Await value={useGet<ModelCall>(url)}>
      {({ request, answer, expires_at }) => (
        <>
          <Body label="request" text={request} />
          <Body label="answer" text={answer} />
          <small>Known secrets are masked. It is kept until {new Date(expires_at * 1000).toLocaleString()}.</small>
        </>
      )}
    </Await>
  );
}

function Body({ label, text }: { label: string; text: string }) {
  const json = parseObject(text);
  return <Code label={label} text={json ? JSON.stringify(json, null, 2) : text} language={json ? "json" : "text"} />;
}
