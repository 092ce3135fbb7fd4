import { useState } from "preact/hooks";
import { allItems, hasEnded, steerBatch, type BatchAction } from "../../api/batches.ts";
import { path, request } from "../../api/http.ts";
import type { Batch, BatchItem, BatchItemPage } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { usePages } from "../../hooks/pages.ts";
import { chosen, navigate, setQuery } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { writeCsv } from "../../lib/csv.ts";
import { count, dollars } from "../../lib/format.ts";
import { save } from "../../lib/save.ts";
import { RunBadge, RunResult } from "../../tasks/run.tsx";
import { Segments } from "../../ui/buttons.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Await, Empty, Failure, Notice } from "../../ui/states.tsx";
import { PhaseBadge } from "./list.tsx";

const POLL_MS = 1500;
const FILTERS = { all: "All", running: "Running", completed: "Completed", failed: "Failed" };

export function BatchPage({ name, query }: { name: string; query: URLSearchParams }) {
  const batch = useGet<Batch>(path`/v1/batches/${name}`, POLL_MS);
  return (
    <Page title={name} actions={batch.data && <Actions batch={batch.data} onChanged={batch.reload} />}>
      <Await value={batch}>
        {(batch) => (
          <>
            <Progress {...batch} />
            <Items name={name} filter={chosen(FILTERS, query.get("state"), "all")} />
          </>
        )}
      </Await>
    </Page>
  );
}

function Actions({ batch, onChanged }: { batch: Batch; onChanged: () => Promise<void> }) {
  const { name, phase, reason, failed } = batch;
  const { canRun } = useTenant();
  const action = useAction();
  const [asked, setAsked] = useState<"cancel" | "delete">();
  const steer = (verb: BatchAction) => steerBatch(name, verb).then(onChanged);
  const button = (label: string, verb: BatchAction) => (
    <button disabled={action.isBusy} onClick={() => action.run(() => steer(verb))}>
      {label}
    </button>
  );
  const download = async () => save(`${name}.csv`, "text/csv", writeCsv(exportRows(await allItems(name))));
  const remove = () => request(path`/v1/batches/${name}`, { method: "DELETE" }).then(() => navigate("/batches"));
  return (
    <>
      <Failure error={action.error} />
      {canRun &&
        !hasEnded(batch) &&
        (phase === "Suspended" ? button("Resume", "resume") : button("Suspend", "suspend"))}
      {canRun && failed > 0 && reason !== "Cancelled" && button("Retry failed items", "retry")}
      {canRun && (
        <button onClick={() => setAsked(hasEnded(batch) ? "delete" : "cancel")}>
          {hasEnded(batch) ? "Delete" : "Cancel"}
        </button>
      )}
      <button disabled={action.isBusy} onClick={() => action.run(download)}>
        <Icon name="download" /> CSV
      </button>
      {asked && (
        <Confirm
          title={asked === "cancel" ? `Cancel ${name}?` : `Delete ${name}?`}
          verb={asked === "cancel" ? "Cancel the batch" : "Delete"}
          onConfirm={asked === "cancel" ? () => steer("cancel") : remove}
          onClose={() => setAsked(undefined)}
        >
          {asked === "cancel"
            ? "Its running tasks stop, and no more start. This cannot be taken back."
            : "Its table of results goes. The sessions of its tasks stay."}
        </Confirm>
      )}
    </>
  );
}

function Progress(batch: Batch) {
  const { name, total, waiting, active, completed, failed, cancelled, reason, message, trigger } = batch;
  const isPlain = ["", "Running", "Completed", "Suspended", "Cancelled", "ItemsFailed"].includes(reason);
  return (
    <section class="card padded stack" aria-label="Progress">
      <div class="row apart">
        <span>
          <PhaseBadge {...batch} /> {completed} of {total} completed, {failed} failed, {cancelled} cancelled, {active}{" "}
          running and {waiting} waiting
        </span>
        <span class="muted">
          {count(batch.total_tokens)} tokens, {dollars(batch.cost_usd)}
        </span>
      </div>
      <progress aria-label="Items that have ended" max={total || 1} value={completed + failed + cancelled} />
      {!isPlain && <Notice tone="warn">{message}</Notice>}
      {trigger && <a href={path`#/triggers/${trigger}`}>Made by the trigger {trigger}</a>}
      {batch.arena && <a href={path`#/arena/${name}`}>Show it as a comparison</a>}
    </section>
  );
}

function Items({ name, filter }: { name: string; filter: keyof typeof FILTERS }) {
  const pages = usePages("items");
  const state = filter === "all" ? "" : `&state=${filter}`;
  const listing = useGet<BatchItemPage>(path`/v1/batches/${name}/items?cursor=${pages.cursor}` + state, POLL_MS);
  const choose = (filter: keyof typeof FILTERS) => {
    setQuery({ state: filter === "all" ? "" : filter });
    pages.reset();
  };
  return (
    <>
      <div class="row">
        <Segments label="Items" options={FILTERS} value={filter} onChange={choose} />
      </div>
      <Await value={listing}>
        {({ items, next_cursor }) =>
          items.length === 0 && !pages.back ? (
            <Empty icon="batch" title={filter === "all" ? "No items yet" : `No ${filter} items`} />
          ) : (
            <>
              <Table columns={["Item", "Status", "Result", "#Cost"]}>
                {items.map(({ number, item, state, attempt, details }) => (
                  <tr key={number}>
                    <td class="main">
                      <span class="clamp verbatim" title={JSON.stringify(item, null, 1)}>
                        {number}. {Object.values(item).join(" ")}
                      </span>
                    </td>
                    <td>
                      <RunBadge state={state} details={details} /> {attempt > 1 && <small>try {attempt}</small>}
                    </td>
                    <td>
                      <RunResult details={details} />
                    </td>
                    <td class="number">{dollars(details.cost_usd)}</td>
                  </tr>
                ))}
              </Table>
              <Pager pages={pages} next={next_cursor} />
            </>
          )
        }
      </Await>
    </>
  );
}

/** With the columns of `uhpctl batches results`. */
function exportRows(items: BatchItem[]) {
  const keys = [...new Set(items.flatMap(({ item }) => Object.keys(item)))].sort();
  return items.map(({ number, item, state, attempt, task, details }) => ({
    number,
    ...Object.fromEntries(keys.map((key) => [`item.${key}`, item[key] ?? null])),
    state,
    attempt,
    task,
    ...details,
  }));
}
