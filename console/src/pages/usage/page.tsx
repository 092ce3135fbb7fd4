import { path } from "../../api/http.ts";
import type { UsageReport, UsageRow } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { chosen, setQuery } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { writeCsv } from "../../lib/csv.ts";
import { count, dollars } from "../../lib/format.ts";
import { save } from "../../lib/save.ts";
import { lastDays, ranked, total, type Totals } from "../../lib/usage.ts";
import { Segments } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Await, Empty, Failure } from "../../ui/states.tsx";
import { Budgets, useBudgets } from "./budgets.tsx";
import { Chart, Swatch } from "./chart.tsx";

const REFRESH_MS = 30_000;
const SPANS = { "7": "7 days", "30": "30 days", "90": "90 days" };
const GROUPS = { harness: "By harness", model: "By model" };
const METRICS = { cost: "Cost", tokens: "Tokens", calls: "Calls" };
const MEASURES = {
  cost: (totals: Totals) => totals.cost_usd,
  tokens: (totals: Totals) => totals.input_tokens + totals.output_tokens,
  calls: (totals: Totals) => totals.model_calls,
};
/** The rest share one more colour. */
const COLOURS = 5;

export function UsagePage({ query }: { query: URLSearchParams }) {
  const span = chosen(SPANS, query.get("days"), "30");
  const days = lastDays(Number(span), Date.now());
  const [from = "", today = ""] = [days[0], days.at(-1)];
  const report = useGet<UsageReport>(path`/v1/usage?from=${from}&to=${today}`, REFRESH_MS);
  const budgets = useBudgets(REFRESH_MS);
  const rows = report.data?.data ?? [];
  const { findHarness } = useTenant();
  const exported = (row: UsageRow) => ({
    ...row,
    harness: findHarness(row.harness)?.name ?? row.harness,
    harness_resource: row.harness,
  });
  const actions = (
    <>
      <Segments label="Period" options={SPANS} value={span} onChange={(days) => setQuery({ days })} />
      <button
        disabled={rows.length === 0}
        onClick={() => save(`usage-${today}.csv`, "text/csv", writeCsv(rows.map(exported)))}
      >
        <Icon name="download" /> CSV
      </button>
    </>
  );
  return (
    <Page title="Usage" lead="Days are in UTC. A model without a price adds no cost." actions={actions}>
      <Await value={report}>
        {() => (
          <>
            <Tiles totals={total(rows)} />
            <Failure error={budgets.error} retry={budgets.reload} />
            <Budgets budgets={budgets.data?.budgets ?? []} />
            {rows.length > 0 ? (
              <Breakdown rows={rows} days={days} query={query} />
            ) : (
              <Empty icon="usage" title="No model calls in this period" />
            )}
          </>
        )}
      </Await>
    </Page>
  );
}

function Tiles({ totals }: { totals: Totals }) {
  const tiles = {
    Cost: dollars(totals.cost_usd),
    "Input tokens": count(totals.input_tokens),
    "Output tokens": count(totals.output_tokens),
    "Model calls": count(totals.model_calls),
  };
  return (
    <dl class="tiles">
      {Object.entries(tiles).map(([name, value]) => (
        <div key={name} class="card padded">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Breakdown({ rows, days, query }: { rows: UsageRow[]; days: string[]; query: URLSearchParams }) {
  const { findHarness } = useTenant();
  const by = chosen(GROUPS, query.get("by"), "harness");
  const metric = chosen(METRICS, query.get("metric"), total(rows).cost_usd > 0 ? "cost" : "tokens");
  const measure = MEASURES[metric];
  const label = (name: string) => (by === "harness" && findHarness(name)?.name) || name;
  const groups = ranked(rows, by, measure);
  const others = groups.slice(COLOURS).flatMap((group) => group.rows);
  const shown = [...groups.slice(0, COLOURS), ...(others.length > 0 ? [{ name: "Others", rows: others }] : [])];
  const series = shown.map(({ name, rows }) => ({
    name: label(name),
    values: days.map((day) => measure(total(rows.filter((row) => row.day === day)))),
  }));
  return (
    <>
      <section class="card padded stack">
        <div class="row apart">
          <Segments label="Figure" options={METRICS} value={metric} onChange={(metric) => setQuery({ metric })} />
          <Segments label="Grouping" options={GROUPS} value={by} onChange={(by) => setQuery({ by })} />
        </div>
        <Chart days={days} series={series} format={metric === "cost" ? dollars : count} />
      </section>
      <Table columns={[by === "harness" ? "Harness" : "Model", "#Calls", "#Input tokens", "#Output tokens", "#Cost"]}>
        {groups.map(({ name, totals }, index) => (
          <tr key={name}>
            <td class="main">
              <span class="clip" title={label(name)}>
                <Swatch index={Math.min(index, COLOURS)} /> {label(name)}
              </span>
            </td>
            <td class="number">{count(totals.model_calls)}</td>
            <td class="number">{count(totals.input_tokens)}</td>
            <td class="number">{count(totals.output_tokens)}</td>
            <td class="number">{dollars(totals.cost_usd)}</td>
          </tr>
        ))}
      </Table>
    </>
  );
}
