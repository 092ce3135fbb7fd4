import { call, path } from "../../api/http.ts";
import type { FiringPage, Trigger } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { usePages } from "../../hooks/pages.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Request } from "../../tasks/request.tsx";
import { RunBadge, RunResult } from "../../tasks/run.tsx";
import { Ago } from "../../ui/badges.tsx";
import { CopyField } from "../../ui/buttons.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Await, Empty, Failure, Notice } from "../../ui/states.tsx";
import { sourceOf, TriggerBadge } from "./list.tsx";

const POLL_MS = 2000;
const CAUSES = { schedule: "Schedule", webhook: "Webhook", manual: "By hand" };

export function TriggerPage({ name }: { name: string }) {
  const { principal, canRun, isAdmin } = useTenant();
  const home = path`/v1/triggers/${principal.tenant}/${name}`;
  const pages = usePages("firings");
  const trigger = useGet<Trigger>(home, POLL_MS);
  const firings = useGet<FiringPage>(home + path`/firings?cursor=${pages.cursor}`, POLL_MS);
  const action = useAction();
  const button = (label: string, route: string) => {
    const post = () => call(`${home}/${route}`, { method: "POST" }).then(trigger.reload).then(firings.reload);
    return (
      <button disabled={action.isBusy} onClick={() => action.run(post)}>
        {label}
      </button>
    );
  };
  const isHeld = ["Suspended", "Paused"].includes(trigger.data?.reason ?? "");
  const actions = trigger.data && (
    <>
      {isAdmin && (isHeld ? button("Resume", "actions/resume") : button("Suspend", "actions/suspend"))}
      {canRun && button("Run now", "firings")}
    </>
  );
  return (
    <Page title={name} lead={trigger.data && sourceOf(trigger.data)} actions={actions}>
      <Failure error={action.error} />
      <Await value={trigger}>
        {(trigger) => (
          <>
            <Settings {...trigger} />
            <Await value={firings}>
              {({ firings, next_cursor }) => (
                <>
                  <Firings firings={firings} />
                  <Pager pages={pages} next={next_cursor} />
                </>
              )}
            </Await>
          </>
        )}
      </Await>
    </Page>
  );
}

function Settings(trigger: Trigger) {
  const { reason, message, url, filter, input, next_schedule_time } = trigger;
  return (
    <section class="card padded stack" aria-label="Settings">
      <div class="row apart">
        <TriggerBadge {...trigger} />
        {next_schedule_time !== null && (
          <span class="muted">Next on {new Date(next_schedule_time * 1000).toLocaleString()}</span>
        )}
      </div>
      {message && reason !== "Ready" && <Notice tone="warn">{message}</Notice>}
      {url && <CopyField label="Webhook URL" text={url} />}
      {filter && (
        <small>
          Only if <code>{filter}</code>
        </small>
      )}
      {input && <Request text={input} />}
    </section>
  );
}

function Firings({ firings }: Pick<FiringPage, "firings">) {
  if (firings.length === 0) return <Empty icon="trigger" title="It has not fired yet" />;
  return (
    <Table columns={["Firing", "Status", "Result", "#Time"]}>
      {firings.map(({ number, cause, event_type, state, name, resource, details, created_at }) => (
        <tr key={number}>
          <td>
            {number}. {CAUSES[cause]} <span class="muted">{event_type}</span>
          </td>
          <td>
            <RunBadge state={state} details={details} />
          </td>
          <td>
            <RunResult details={details} />
            {resource === "batch" && <a href={path`#/batches/${name}`}>Batch</a>}
          </td>
          <td class="muted number">
            <Ago seconds={created_at} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
