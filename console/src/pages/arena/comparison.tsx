import { Fragment } from "preact";
import { steerBatch } from "../../api/batches.ts";
import { path } from "../../api/http.ts";
import { cancelTask } from "../../api/tasks.ts";
import type { InputItem, Task } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { checkOf, contenders, exportRows, refusals } from "../../lib/arena.ts";
import { writeCsv } from "../../lib/csv.ts";
import { plural } from "../../lib/format.ts";
import { save } from "../../lib/save.ts";
import { Request } from "../../tasks/request.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page } from "../../ui/page.tsx";
import { Await, Empty, Failure, Notice } from "../../ui/states.tsx";
import { MAX_PAIRS, MAX_RUNS } from "./launch.ts";
import { Outputs } from "./outputs.tsx";
import { useRuns } from "./runs.ts";
import { Scoreboard } from "./scoreboard.tsx";

export function ComparisonPage({ id, runIds }: { id: string; runIds?: string[] }) {
  const { canRun, findHarness, harnessName } = useTenant();
  const runs = useRuns(id, runIds && [...new Set(runIds)].filter(Boolean).slice(0, MAX_PAIRS * MAX_RUNS));
  const stopping = useAction();
  const { batch, items = [], tasks = [], deleted = 0 } = runs.data ?? {};
  const running = tasks.filter((task) => task.status === "in_progress");
  const total = batch?.total ?? tasks.length;
  const unfinished = batch ? batch.waiting + batch.active : running.length;
  const nameOf = (harness: string) =>
    findHarness(harness)?.name ??
    items.find(({ item }) => item.harness === harness)?.item.harness_name ??
    harnessName(harness);
  const taskNumbers = new Map(items.map(({ item, details }) => [details.response_id, Number(item.task ?? 1)]));
  const numberOf = (task: Task) => taskNumbers.get(task.id) ?? 1;
  const sets = [...new Set(tasks.map(numberOf))]
    .sort((a, b) => a - b)
    .map((number) => tasks.filter((task) => numberOf(task) === number));

  const rows = () => exportRows(tasks, nameOf, numberOf);
  const filename = batch?.name ?? `arena-${id.slice(0, 8)}`;
  const stop = async () => {
    await (batch ? steerBatch(id, "cancel") : Promise.all(running.map((task) => cancelTask(task.id))));
    await runs.reload();
  };
  const actions = total > 0 && (
    <>
      {canRun && unfinished > 0 && (
        <button disabled={stopping.isBusy} onClick={() => stopping.run(stop)}>
          <Icon name="stop" /> Stop all
        </button>
      )}
      {batch && (
        <a class="button" href={path`#/batches/${id}`}>
          <Icon name="batch" /> Batch
        </a>
      )}
      <button onClick={() => save(`${filename}.csv`, "text/csv", writeCsv(rows()))}>
        <Icon name="download" /> CSV
      </button>
      <button onClick={() => save(`${filename}.json`, "application/json", JSON.stringify(rows(), null, 2))}>
        <Icon name="download" /> JSON
      </button>
    </>
  );
  const progress = total > 0 && `${total - unfinished} of ${plural(total, "run")} finished`;
  return (
    <Page title={batch ? `Comparison ${batch.name}` : "Comparison"} lead={progress} actions={actions}>
      <Failure error={stopping.error} />
      {refusals(items).map(({ harness, model, message, runs }) => (
        <Notice tone="warn">
          {plural(runs, "run")} of <b>{nameOf(harness)}</b> {model && `with ${model} `}did not start. {message}
        </Notice>
      ))}
      {batch?.reason === "InvalidSpec" && <Notice tone="warn">{batch.message}</Notice>}
      {deleted > 0 && tasks.length > 0 && (
        <Notice tone="warn">The figures leave out {plural(deleted, "deleted run")}.</Notice>
      )}
      <Await value={runs}>
        {() =>
          tasks.length > 0 ? (
            <>
              <Scoreboard contenders={contenders(tasks)} nameOf={nameOf} />
              {sets.map((set) => (
                <Fragment key={numberOf(set[0]!)}>
                  <Brief task={set[0]!} />
                  <Outputs contenders={contenders(set)} nameOf={nameOf} />
                </Fragment>
              ))}
            </>
          ) : deleted > 0 || !batch ? (
            <Empty icon="arena" title="These runs are not here">
              <p>They were deleted, have expired, or belong to another tenant.</p>
            </Empty>
          ) : (
            <Empty icon="arena" title="No run has begun" />
          )
        }
      </Await>
    </Page>
  );
}

function Brief({ task }: { task: Task }) {
  const items = useGet<{ data: InputItem[] }>(path`/v1/responses/${task.id}/input_items`).data?.data;
  const parts = items?.flatMap((item) => (item.type === "message" ? item.content : [])) ?? [];
  const check = checkOf(task);
  return (
    <div class="brief stack tight">
      <Request text={parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n")} items={items} />
      {check && (
        <small>
          Checked with <code>{check}</code>
        </small>
      )}
    </div>
  );
}
