import type { BudgetUse } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count, dollars } from "../../lib/format.ts";
import { Badge } from "../../ui/badges.tsx";
import { Table } from "../../ui/page.tsx";
import { Notice } from "../../ui/states.tsx";

const PERIODS = {
  day: { name: "today", renewal: "at midnight UTC" },
  month: { name: "this month", renewal: "on the first of next month" },
};

/** A member may not read them. */
export function useBudgets(everyMs: number) {
  return useGet<{ budgets: BudgetUse[] }>(useTenant().isMember ? null : "/v1/budgets", everyMs);
}

export function isSpent({ left }: BudgetUse): boolean {
  return left <= 0;
}

/** Those that can stop a harness's tasks: its own and the tenant's. */
export function budgetsOf(resource: string, budgets: BudgetUse[] = []): BudgetUse[] {
  return budgets.filter(({ harness }) => harness === null || harness === resource);
}

function amount(value: number, unit: BudgetUse["unit"]): string {
  return unit === "usd" ? dollars(value) : `${count(value)} tokens`;
}

export function SpentBudget({ harness, period, unit, limit }: BudgetUse) {
  return (
    <Notice tone="warn">
      {harness === null ? "The tenant's" : "This harness's"} budget of {amount(limit, unit)} for {PERIODS[period].name}{" "}
      is spent. New tasks are refused until it is raised, or renews {PERIODS[period].renewal}.
    </Notice>
  );
}

export function Budgets({ budgets }: { budgets: BudgetUse[] }) {
  const { findHarness } = useTenant();
  if (budgets.length === 0) return null;
  return (
    <section class="stack tight" aria-label="Budgets">
      <h2>Budgets</h2>
      <Table columns={["For", "Period", "Spent", "#Limit", "#Left"]}>
        {budgets.map((budget) => {
          const { harness, period, unit, limit, spent, left } = budget;
          const name = harness === null ? "The whole tenant" : (findHarness(harness)?.name ?? harness);
          return (
            <tr key={`${harness} ${period} ${unit}`}>
              <td class="main">
                <span class="clip" title={name}>
                  {name}
                </span>
              </td>
              <td class="muted">{period === "day" ? "Today" : "This month"}</td>
              <td class={isSpent(budget) ? "meter spent" : "meter"}>
                {amount(spent, unit)}
                <progress aria-hidden="true" max={limit || 1} value={isSpent(budget) ? limit || 1 : spent} />
              </td>
              <td class="number">{amount(limit, unit)}</td>
              <td class="number">
                {isSpent(budget) ? <Badge tone="bad">Nothing</Badge> : <b>{amount(left, unit)}</b>}
              </td>
            </tr>
          );
        })}
      </Table>
    </section>
  );
}
