import { path } from "../../api/http.ts";
import type { Harness } from "../../api/types.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Badge } from "../../ui/badges.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { budgetsOf, isSpent, useBudgets } from "../usage/budgets.tsx";

export function HarnessesPage() {
  const budgets = useBudgets(10_000).data?.budgets;
  return (
    <Page
      title="Harnesses"
      lead="A harness is a base with your model, prompt, tools and limits."
      actions={<NewHarness />}
    >
      <Await value={useTenant().harnesses}>
        {(harnesses) =>
          harnesses.length === 0 ? (
            <NoHarnesses />
          ) : (
            <Table columns={["Harness", "Status", "Base", "Default model", "Warm Pods", "Managed in"]}>
              {harnesses.map((harness) => (
                <Row
                  key={harness.id}
                  harness={harness}
                  isOverBudget={budgetsOf(harness.uhpop_resource, budgets).some(isSpent)}
                />
              ))}
            </Table>
          )
        }
      </Await>
    </Page>
  );
}

function Row({ harness, isOverBudget }: { harness: Harness; isOverBudget: boolean }) {
  const { ready, message, pool, not_honoured, default: isDefault } = harness.uhpop_status;
  const warnings = [
    isOverBudget && "A budget is spent.",
    not_honoured.length > 0 && "Some settings have no effect.",
    ready && pool?.problem,
  ].filter(Boolean);
  return (
    <tr class="linked">
      <td class="main">
        <div class="row snug">
          <a class="clip" href={path`#/harnesses/${harness.id}`}>
            {harness.name}
          </a>
          {isDefault && <span class="tag">default</span>}
        </div>
        {!ready && <small class="verbatim">{message}</small>}
        {warnings.length > 0 && <small class="mark warn verbatim">{warnings.join(" ")}</small>}
      </td>
      <td>
        <Readiness harness={harness} />
      </td>
      <td>{harness.baseLabel}</td>
      <td>{harness.defaultModel || "–"}</td>
      <td class="muted">{pool ? `${pool.warm} of ${pool.wanted}` : "–"}</td>
      <td class="muted">{harness.uhpop_writable ? "Console" : "Kubernetes"}</td>
    </tr>
  );
}

export function Readiness({ harness }: { harness: Harness }) {
  return harness.uhpop_status.ready ? <Badge tone="good">Ready</Badge> : <Badge tone="bad">Not ready</Badge>;
}

function NewHarness() {
  if (!useTenant().isAdmin) return null;
  return (
    <a class="button primary" href="#/new-harness">
      <Icon name="plus" /> New harness
    </a>
  );
}

export function NoHarnesses() {
  return (
    <Empty icon="harness" title="No harnesses yet">
      <p>Tasks run on a harness. An admin can create one here or with kubectl.</p>
      <NewHarness />
    </Empty>
  );
}
