import { path } from "../../api/http.ts";
import { cancelTask } from "../../api/tasks.ts";
import type { InputItem, Task } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { checkOf, contenders, exportRows } from "../../lib/arena.ts";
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

export function ComparisonPage({ id, runIds }: { id: string; runIds: string[] }) {
  const { canRun, findHarness } = useTenant();
  const ids = [...new Set(runIds)].filter(Boolean).slice(0, MAX_PAIRS * MAX_RUNS);
  const runs = useRuns(ids);
  const stopping = useAction();
  const tasks = runs.data ?? [];
  const running = tasks.filter((task) => task.status === "in_progress");
  const refusals = (history.state as { refusals?: string[] } | null)?.refusals ?? [];

  const rows = () => exportRows(tasks, (harnessId) => findHarness(harnessId)?.uhpop_resource ?? harnessId);
  const filename = `arena-${id.slice(0, 8)}`;
  const stop = () => Promise.all(running.map((task) => cancelTask(task.id))).then(runs.reload);
  const actions = tasks.length > 0 && (
    <>
      {canRun && running.length > 0 && (
        <button disabled={stopping.isBusy} onClick={() => stopping.run(stop)}>
          <Icon name="stop" /> Stop all
        </button>
      )}
      <button onClick={() => save(`${filename}.csv`, "text/csv", writeCsv(rows()))}>
        <Icon name="download" /> CSV
      </button>
      <button onClick={() => save(`${filename}.json`, "application/json", JSON.stringify(rows(), null, 2))}>
        <Icon name="download" /> JSON
      </button>
    </>
  );
  const progress = tasks.length > 0 && `${tasks.length - running.length} of ${plural(tasks.length, "run")} finished`;
  return (
    <Page title="Comparison" lead={progress} actions={actions}>
      <Failure error={stopping.error} />
      {refusals.map((refusal) => (
        <Notice tone="warn">Not every run started. {refusal}</Notice>
      ))}
      <Await value={runs}>
        {([first]) =>
          first ? (
            <>
              {tasks.length < ids.length && (
                <Notice tone="warn">The figures leave out {plural(ids.length - tasks.length, "deleted run")}.</Notice>
              )}
              <Brief task={first} />
              <Scoreboard contenders={contenders(tasks)} />
              <Outputs contenders={contenders(tasks)} />
            </>
          ) : (
            <Empty icon="arena" title="These runs are not here">
              <p>They were deleted, have expired, or belong to another tenant.</p>
            </Empty>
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
